/* V8 names code by its kind, its tier, the function and where that starts:
 *
 *     JS:*price /srv/shop.js:2:15
 *     LazyCompile:~ file:///srv/shop.mjs:1
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "runtimes/node/node.h"

#define TIERS "~^+*"
#define FILE_URL "file://"

static const char *after_tier(const char *text)
{
    text += text[0] == 'o' && text[1] && strchr(TIERS, text[1]); /* entered from inside a loop */
    if (!*text || !strchr(TIERS, *text))
        return text;
    return text + 1 + (text[1] == '\''); /* specialised for one closure */
}

/* Takes ":12" off the end. 0 if there is none. */
static uint32_t take_number(const char *text, size_t *length)
{
    enum { MOST_DIGITS = 9 };
    size_t start = *length;
    while (start && isdigit((unsigned char)text[start - 1]))
        start--;
    if (!start || start == *length || *length - start > MOST_DIGITS || text[start - 1] != ':')
        return 0;
    *length = start - 1;
    return (uint32_t)strtoul(text + start, NULL, 10);
}

/* Both can hold spaces, as in "get size /my app/a.js". */
static const char *space_before_file(const char *text)
{
    for (const char *at = text; (at = strchr(at, ' ')); at++)
        if (starts_with_any(at + 1, STRINGS("/", FILE_URL, "node:")))
            return at;
    return strrchr(text, ' ');
}

/* An ES module goes by its URL. */
static char *copy_path(const char *text, size_t length)
{
    char *path = copy_string_n(text, length), *to = path;
    if (!starts_with(path, FILE_URL))
        return path;
    for (const char *at = path + strlen(FILE_URL); *at && *at != '?' && *at != '#'; at++) {
        const bool is_escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        *to = *at;
        if (is_escape) {
            *to = (char)strtoul((const char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        to++;
    }
    *to = '\0';
    return path;
}

bool node_read_compiled_name(const char *text, struct compiled_name *found)
{
    if (!starts_with_any(text, STRINGS("JS:", "LazyCompile:", "Function:", "InterpretedFunction:",
                                       "Script:", "Eval:")))
        return false;
    const char *name = after_tier(strchr(text, ':') + 1), *space = space_before_file(name);
    if (!space)
        return false;
    size_t length = strlen(space + 1);
    const uint32_t last = take_number(space + 1, &length), first = take_number(space + 1, &length);
    if (!last)
        return false;
    *found =
        (struct compiled_name){.name = space > name ? copy_string_n(name, (size_t)(space - name))
                                                    : copy_string("(anonymous)"),
                               .file = length ? copy_path(space + 1, length) : NULL,
                               .line = first ? first : last,
                               .column = first ? last : 0};
    return true;
}
