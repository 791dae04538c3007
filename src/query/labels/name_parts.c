#include "query/labels/name_parts.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/runtime.h"

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (c & 0x80);
}

/* Just past the bracket that closes the one at `at`, or at the end. */
static const char *skip_brackets(const char *at)
{
    for (int depth = 0; *(at += strcspn(at, "<>()"));) {
        const char bracket = *at++;
        if (bracket == '<' || bracket == '(')
            depth++;
        else if (!(bracket == '>' && at[-2] == '-') && --depth == 0)
            break;
    }
    return at;
}

/* Rust names a method by its type, or by the trait where the type is the language's own. */
static const char *implementer_of(const char *name)
{
    const char *type = name + strspn(name, "<&*["), *trait = strstr(type, " as ");
    type += starts_with(type, "mut ") || starts_with(type, "dyn ") ? strlen("mut ") : 0;
    return !trait || type[strcspn(type, ": <>")] == ':' ? type : trait + strlen(" as ");
}

/* "Map" of "<impl a::Map<K>>" or "<impl Drop for a::Map<K>>". Returns its length. */
static size_t copy_implemented_type(char *to, size_t room, const char *bracket)
{
    const char *end = skip_brackets(bracket), *type = bracket + strlen("<impl ");
    const char *subject = memmem(type, (size_t)(end - type), " for ", strlen(" for "));
    type = subject ? subject + strlen(" for ") : type;
    size_t length = strcspn(type, "<>");
    const char *scope = memrchr(type, ':', length);
    length -= scope ? (size_t)(scope + 1 - type) : 0;
    memcpy(to, scope ? scope + 1 : type, MINIMUM(length, room));
    return MINIMUM(length, room);
}

struct bare_name bare_name_of(const char *name)
{
    struct bare_name bare;
    size_t length = 0;
    const char *at = name;
    if (*name == '<') {
        const char *type = implementer_of(name);
        length = MINIMUM(strcspn(type, " <>;]"), sizeof bare.text / 2);
        memcpy(bare.text, type, length);
        at = skip_brackets(name);
    }
    while (*at && length + 1 < sizeof bare.text) {
        if (*at == 'o' && starts_with(at, "operator") &&
            !is_word_character(at[strlen("operator")])) {
            const size_t rest = MINIMUM(
                strcspn(at + strlen("operator") + 1, "(") + strlen("operator") + 1, strlen(at));
            const size_t taken = MINIMUM(rest, sizeof bare.text - 1 - length);
            memcpy(bare.text + length, at, taken);
            length += taken;
            break;
        }
        if (*at == '(' && at > name && at[-1] == '.') {
            at += 1 + (at[1] == '*'); /* Go's pkg.(*Type).Method */
        } else if (starts_with(at, "<impl ")) {
            length += copy_implemented_type(bare.text + length, sizeof bare.text - 1 - length, at);
            at = skip_brackets(at);
        } else if (*at == '<' || *at == '(') {
            const bool has_parameters = *at == '(' && length && bare.text[length - 1] != ':';
            at = skip_brackets(at);
            if (has_parameters && *at != ':')
                break;
            at += starts_with(at, "::") && (!length || bare.text[length - 1] == ':') ? 2 : 0;
        } else if (*at == ' ' && at[1] != '(' && *name != '[') {
            length = 0; /* that was the return type */
            at++;
        } else if (*at == ')' || (*at == ' ' && at[1] == '(')) {
            at++;
        } else {
            bare.text[length++] = *at++;
        }
    }
    bare.text[length] = '\0';
    return bare;
}

char *package_of(const char *name)
{
    /* A method of one of Rust's own types, such as "<str>::trim". */
    if (*name == '<' && strcspn(name, ":") > strcspn(name, ">") && strstr(name, ">::"))
        return copy_string("core");
    if (is_garbage_collector(name))
        return copy_string("[garbage collector]");
    const struct bare_name bare = bare_name_of(name);
    /* Go's packages are paths, whose first part may have dots. */
    const char *slash = strchr(bare.text, ':') ? NULL : strrchr(bare.text, '/');
    const char *last_part = slash ? slash : bare.text;
    const char *end = last_part + strcspn(last_part, ":.@");
    if (*name == '[' || end == bare.text || (*end != ':' && *end != '.'))
        return NULL;
    return copy_string_n(bare.text, (size_t)(end - bare.text));
}

bool is_interrupt(const char *name)
{
    return starts_with(name, "asm_sysvec_") || starts_with(name, "asm_common_interrupt") ||
           starts_with(name, "asm_exc_nmi") || strcmp(name, "el0t_64_irq") == 0 ||
           ends_with(name, "apic_timer_interrupt");
}

bool matches_outside_brackets(struct pattern *pattern, const char *name)
{
    return !strpbrk(name, "<(") || pattern_matches(pattern, bare_name_of(name).text);
}

static bool starts_word(const char *text, const char *at)
{
    return at == text || !isalnum((unsigned char)at[-1]) ||
           (isupper((unsigned char)*at) && islower((unsigned char)at[-1]));
}

/* Each letter is taken where it goes on from the last, or else starts a word, or else first occurs.
 */
static uint32_t score_in(const char *letters, const char *text, bool prefers_words)
{
    enum { GOES_ON = 6, STARTS_WORD = 5 };
    uint32_t score = 1;
    for (const char *next = text; *letters; letters++) {
        const char *found = NULL;
        for (const char *at = next; *at; at++) {
            if (tolower((unsigned char)*at) != tolower((unsigned char)*letters))
                continue;
            const bool is_good = at == next || starts_word(text, at);
            found = !found || is_good ? at : found;
            if (is_good || !prefers_words)
                break;
        }
        if (!found)
            return 0;
        score += found == next ? GOES_ON : starts_word(text, found) ? STARTS_WORD : 0;
        next = found + 1;
    }
    return score;
}

uint32_t fuzzy_score(const char *letters, const char *name)
{
    enum { IN_OWN_NAME = 4, WHOLE_OWN_NAME = 20 };
    const struct bare_name bare = bare_name_of(name);
    const uint32_t plain = score_in(letters, bare.text, false);
    if (!plain)
        return 0;
    const char *own = bare.text + strlen(bare.text);
    while (own > bare.text && !strchr(":./", own[-1]))
        own--;
    const uint32_t in_own = MAXIMUM(score_in(letters, own, false), score_in(letters, own, true));
    const uint32_t anywhere = MAXIMUM(plain, score_in(letters, bare.text, true));
    return MAXIMUM(anywhere,
                   in_own ? in_own + (strcasecmp(letters, own) == 0 ? WHOLE_OWN_NAME : IN_OWN_NAME)
                          : 0);
}
