#include "ui/shorten.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "ui/pen.h"

enum { DEEPEST_KEPT = 3, LONGEST_DIFFERENCE = 18 };

static bool fits(const struct text *text, int width)
{
    return !text_string(text)[text_fitting(text_string(text), width)];
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (c & 0x80);
}

/* The length of the token at `at` that holds no real bracket: "operator<<", "->" or a character. */
static size_t plain_token(const char *at)
{
    static const char *const operators[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                            "<=",  ">=",  "->",  "()",  "<",  ">"};
    for (size_t i = 0; starts_with(at, "operator") && i < COUNT_OF(operators); i++)
        if (starts_with(at + strlen("operator"), operators[i]))
            return strlen("operator") + strlen(operators[i]);
    return starts_with(at, "->") ? 2 : 1;
}

/* How the token at `at` changes the depth of one kind of brackets, or of any if `pair` is longer.
 */
static int depth_change(const char *at, size_t length, const char *pairs)
{
    const char *bracket = length == 1 ? strchr(pairs, *at) : NULL;
    return !bracket ? 0 : (bracket - pairs) % 2 ? -1 : 1;
}

static void replace_all(struct text *text, const char *old, const char *replacement)
{
    struct text result = {0};
    const char *at = text_string(text);
    for (const char *found; (found = strstr(at, old)); at = found + strlen(old)) {
        text_add_n(&result, at, (size_t)(found - at));
        text_add(&result, replacement);
    }
    text_add(&result, at);
    text_free(text);
    *text = result;
}

static void use_common_spellings(struct text *text)
{
    replace_all(text, "std::__cxx11::", "std::");
    replace_all(text, "std::__1::", "std::");
    replace_all(text, "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                "std::string");
    replace_all(text, "(anonymous namespace)::", "");
}

/* Empties the brackets that lie inside `kept` others of their kind. */
static void collapse(struct text *text, const char *pair, int kept)
{
    struct text result = {0};
    int depth = 0;
    size_t length;
    for (const char *at = text_string(text); *at; at += length) {
        length = plain_token(at);
        const int change = depth_change(at, length, pair);
        if (change < 0 && depth)
            depth--;
        if (depth <= kept)
            text_add_n(&result, at, length);
        if (change > 0 && depth++ == kept && at[1] != pair[1])
            text_add(&result, glyphs->ellipsis);
    }
    /* An unmatched bracket is no bracket. */
    text_free(depth ? &result : text);
    *text = depth ? *text : result;
}

/* Drops the first scope or the return type. False when only the function's own name is left. */
static bool drop_outermost(struct text *text)
{
    const char *start = text_string(text);
    int depth = 0;
    size_t length;
    for (const char *at =
             start + (starts_with(start, glyphs->ellipsis) ? strlen(glyphs->ellipsis) : 0);
         *at && !(depth == 0 && (starts_with(at, "operator") || (*at == '(' && at > start)));
         at += length) {
        length = plain_token(at);
        depth += depth_change(at, length, "<>()[]{}");
        const size_t separator = starts_with(at, "::") ? 2 : strchr(" .:/", *at) != NULL;
        if (depth || !separator || !(is_word_character(at[separator]) || at[separator] == '~'))
            continue;
        struct text rest = {0};
        text_format(&rest, "%s%s", glyphs->ellipsis, at + separator);
        text_free(text);
        *text = rest;
        return true;
    }
    return false;
}

void shorten_name(struct text *out, const char *name, int width)
{
    text_clear(out);
    text_add(out, name);
    if (fits(out, width))
        return;
    use_common_spellings(out);
    for (int kept = DEEPEST_KEPT; kept >= 0 && !fits(out, width); kept--)
        collapse(out, "<>", kept);
    if (!fits(out, width))
        collapse(out, "()", 0);
    /* The bound keeps a name of a thousand scopes from taking a thousand passes. */
    for (int passes = 64; passes && !fits(out, width) && drop_outermost(out); passes--)
        continue;
    if (!fits(out, width)) {
        const int mark = width > 4 ? text_width(glyphs->ellipsis) : 0;
        out->length = text_fitting(out->data, width - mark);
        text_add(out, mark ? glyphs->ellipsis : "");
    }
}

void shorten_name_apart(struct text *out, const char *name, const char *rival, int width)
{
    size_t start = 0;
    while (name[start] && name[start] == rival[start])
        start++;
    size_t end = start + 1;
    while (start && is_word_character(name[start - 1]))
        start--;
    end = name[end - 1] ? end + strcspn(name + end, ",<>()") : end - 1;
    const size_t most = (size_t)MINIMUM(LONGEST_DIFFERENCE, MAXIMUM(width / 2 - 3, 1));
    start = end - start > most && !name[end] ? end - most : start;
    struct text difference = {0};
    text_add_n(&difference, name + start, MINIMUM(end - start, most));
    shorten_name(out, name, width - text_width(text_string(&difference)) - 3);
    text_format(out, " {%s}", text_string(&difference));
    text_free(&difference);
}
