#include "report/shorten.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "query/labels/name_parts.h"

enum { DEEPEST_KEPT = 3, VAGUE_NAME_LENGTH = 4, LONGEST_DIFFERENCE = 18 };

static bool fits(const struct ruler *ruler, const struct text *text, int width)
{
    return !text_string(text)[ruler->fitting(text_string(text), width)];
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
    if (*at != 'o' && *at != '-')
        return 1;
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
static void collapse(const struct ruler *ruler, struct text *text, const char *pair, int kept)
{
    const char stops[] = {pair[0], pair[1], 'o', '-', '\0'};
    struct text result = {0};
    int depth = 0;
    size_t length;
    for (const char *at = text_string(text); *at; at += length) {
        length = strcspn(at, stops);
        length = length ? length : plain_token(at);
        const int change = depth_change(at, length, pair);
        if (change < 0 && depth)
            depth--;
        if (depth <= kept)
            text_add_n(&result, at, length);
        if (change > 0 && depth++ == kept && at[1] != pair[1])
            text_add(&result, ruler->ellipsis);
    }
    /* An unmatched bracket is no bracket. */
    text_free(depth ? &result : text);
    *text = depth ? *text : result;
}

/* Where the function's qualified name has its parts. */
struct outline {
    size_t start;  /* after any return type */
    size_t scopes; /* how many there are */
    size_t second_part, last_part;
};

static struct outline outline_of(const char *name)
{
    struct outline outline = {0};
    int depth = 0;
    size_t length;
    for (const char *at = name; *at; at += length) {
        if (!depth && (starts_with(at, "operator") || (*at == '(' && at > name)))
            break;
        length = plain_token(at);
        depth += depth_change(at, length, "<>()[]{}");
        length = starts_with(at, "::") ? 2 : length;
        const size_t next = (size_t)(at - name) + length;
        if (depth || at == name || !strchr(" .:/", *at) ||
            !(is_word_character(name[next]) || name[next] == '~'))
            continue;
        if (*at == ' ')
            outline = (struct outline){.start = next};
        else if (!outline.scopes++)
            outline.second_part = next;
        outline.last_part = next;
    }
    return outline;
}

static void drop_front(struct text *text, size_t length)
{
    struct text rest = {0};
    text_add(&rest, text_string(text) + length);
    text_free(text);
    *text = rest;
}

/* Only C++ templates have one, and it is the least of what their names say. */
static void drop_return_type(struct text *text)
{
    if (strstr(text_string(text), ">("))
        drop_front(text, outline_of(text_string(text)).start);
}

static void drop_scopes(const struct ruler *ruler, struct text *text, size_t kept, int width,
                        bool *dropped)
{
    const int mark = ruler->width(ruler->ellipsis);
    /* The bound keeps a name of a thousand scopes from taking a thousand passes. */
    for (int passes = 64; passes && !fits(ruler, text, width - (*dropped ? mark : 0)); passes--) {
        const struct outline outline = outline_of(text_string(text));
        if (outline.scopes <= kept)
            return;
        drop_front(text, outline.second_part);
        *dropped = true;
    }
}

static void drop_emptied_brackets(const struct ruler *ruler, struct text *text)
{
    static const char *const pairs[] = {"()", "<>"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        char *emptied = format_string("%c%s%c", pairs[i][0], ruler->ellipsis, pairs[i][1]);
        replace_all(text, emptied, "");
        free(emptied);
    }
}

/* Its type stands inside the brackets, as in "<geo::Mesh as Debug>::fmt", and must outlast them. */
static bool is_rust_generic(const char *name)
{
    return *name == '<' || strstr(name, "::<");
}

void fit_name(const struct ruler *ruler, struct text *out, const char *name, int width)
{
    text_clear(out);
    text_add(out, name);
    if (fits(ruler, out, width))
        return;
    use_common_spellings(out);
    if (!fits(ruler, out, width))
        drop_return_type(out);
    for (int kept = DEEPEST_KEPT; kept >= 0 && !fits(ruler, out, width); kept--) {
        if (!kept && is_rust_generic(name)) {
            text_clear(out);
            text_add(out, bare_name_of(name).text);
        }
        collapse(ruler, out, "<>", kept);
    }
    if (!fits(ruler, out, width))
        collapse(ruler, out, "()", 0);

    const int mark = ruler->width(ruler->ellipsis);
    bool dropped = false;
    drop_scopes(ruler, out, 1, width, &dropped);
    if (!fits(ruler, out, width - (dropped ? mark : 0)))
        drop_emptied_brackets(ruler, out);
    /* A name such as "run" says less than its class's. */
    if (strcspn(text_string(out) + outline_of(text_string(out)).last_part, "(< ") >
        VAGUE_NAME_LENGTH)
        drop_scopes(ruler, out, 0, width, &dropped);

    struct text rest = *out;
    *out = (struct text){0};
    text_format(out, "%s%s", dropped && fits(ruler, &rest, width - mark) ? ruler->ellipsis : "",
                text_string(&rest));
    text_free(&rest);
    if (!fits(ruler, out, width)) {
        out->length = ruler->fitting(text_string(out), width > mark + 1 ? width - mark : width);
        text_add(out, width > mark + 1 ? ruler->ellipsis : "");
    }
}

/* The type or name in which the two first differ, without its scopes. */
static void add_difference(struct text *difference, const char *name, const char *rival,
                           size_t most)
{
    static const char separators[] = ",<>()[]";
    size_t at = 0;
    while (name[at] && name[at] == rival[at])
        at++;
    /* Where this one merely ends, its last word is what it has. */
    while (at && (!name[at] || strchr(separators, name[at])))
        at--;
    size_t start = at, end = at + strcspn(name + at, separators);
    while (start && !strchr(separators, name[start - 1]))
        start--;
    for (size_t i = start; i + 1 < end; i++)
        start = strchr(".:/", name[i]) && (i < at || end - start > most) ? i + 1 : start;
    start += strspn(name + start, " ");
    text_add_n(difference, name + start, MINIMUM(end - MINIMUM(start, end), most));
}

static void fit_name_apart(const struct ruler *ruler, struct text *out, const char *name,
                           const char *rival, int width)
{
    struct text difference = {0};
    add_difference(&difference, name, rival,
                   (size_t)MINIMUM(LONGEST_DIFFERENCE, MAXIMUM(width / 2 - 3, 1)));
    fit_name(ruler, out, name, width - ruler->width(text_string(&difference)) - 3);
    text_format(out, " {%s}", text_string(&difference));
    text_free(&difference);
}

static bool has_words_of(const char *name, const char *shortened)
{
    const size_t name_length = strlen(name);
    for (size_t length; *shortened; shortened += length ? length : 1) {
        for (length = 0; isalnum((unsigned char)shortened[length]) || shortened[length] == '_';)
            length++;
        if (length && !memmem(name, name_length, shortened, length))
            return false;
    }
    return true;
}

/* Of the different names that would be shortened to the same text, the most alike. */
static const char *rival_of(const struct ruler *ruler, const char *name, const char *shortened,
                            int width, const struct row *rows, size_t count)
{
    const char *rival = NULL;
    size_t most_shared = 0;
    struct text other = {0};
    for (size_t i = 0; i < count; i++) {
        size_t shared = 0;
        while (name[shared] && name[shared] == rows[i].name[shared])
            shared++;
        if (name[shared] == rows[i].name[shared] || (rival && shared <= most_shared))
            continue;
        /* A name that lacks a word cannot be one, and is quick to pass over. */
        if (!has_words_of(rows[i].name, shortened))
            continue;
        fit_name(ruler, &other, rows[i].name, width);
        if (strcmp(text_string(&other), shortened) == 0) {
            rival = rows[i].name;
            most_shared = shared;
        }
    }
    text_free(&other);
    return rival;
}

void fit_name_among(const struct ruler *ruler, struct text *out, const char *name, int width,
                    const struct row *rows, size_t count)
{
    fit_name(ruler, out, name, width);
    const char *rival = strcmp(text_string(out), name) != 0
                            ? rival_of(ruler, name, text_string(out), width, rows, count)
                            : NULL;
    if (rival)
        fit_name_apart(ruler, out, name, rival, width);
}
