/* Each line is judged alone, since a listing starts anywhere in a file. */
#include "ui/syntax.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

static const char keywords[] = " async auto await begin break case catch class const continue def "
                               "default defer do done elif else elsif end enum fn for"
                               " foreach fun func function goto if impl in inline let loop match "
                               "mut namespace new package procedure pub public private"
                               " raise rec return static struct subroutine switch template then "
                               "throw try typename unsafe using var when while with yield ";

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] & 0x80)
        length++;
    return length;
}

static bool is_keyword(const char *word, size_t length)
{
    char *spaced = format_string(" %.*s ", (int)length, word);
    const bool is_listed = strstr(keywords, spaced);
    free(spaced);
    return is_listed;
}

static size_t length_through(const char *at, const char *ending)
{
    const char *end = strstr(at + 1, ending);
    return end ? (size_t)(end - at) + strlen(ending) : strlen(at);
}

/* 0 if none starts here. A mark that can also be an operator must stand between blanks. */
static size_t comment_length(const char *line, const char *at)
{
    const bool is_first = at == line + strspn(line, " "), stands_apart = is_first || at[-1] == ' ';
    if (starts_with(at, "/*") ||
        (is_first && (starts_with(at, "* ") || starts_with(at, "*/") || strcmp(at, "*") == 0)))
        return starts_with(at, "*/") ? strlen("*/") : length_through(at, "*/");
    if (stands_apart && starts_with(at, "(* "))
        return length_through(at, "*)");
    const bool takes_rest = starts_with(at, "//") || (is_first && starts_with(at, "! ")) ||
                            (stands_apart && (starts_with(at, "# ") || starts_with(at, "-- ")));
    return takes_rest ? strlen(at) : 0;
}

/* 0 if none starts here. A lone apostrophe is Rust's lifetime, Ada's attribute or OCaml's type. */
static size_t string_length(const char *at)
{
    enum { LONGEST_CHARACTER = 6 };
    if (*at != '"' && *at != '\'')
        return 0;
    size_t length = 1;
    while (at[length] && at[length] != *at)
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    const bool is_character = length == 2 || (at[1] == '\\' && length < LONGEST_CHARACTER);
    return *at == '"' || (at[length] && is_character) ? length + (at[length] != '\0') : 0;
}

static size_t next_token(const char *line, const char *at, enum style *style)
{
    size_t length;
    if ((length = comment_length(line, at)))
        *style = STYLE_COMMENT;
    else if ((length = string_length(at)))
        *style = STYLE_STRING;
    else if ((length = word_length(at)) && is_keyword(at, length))
        *style = STYLE_KEYWORD;
    return length ? length : 1;
}

void write_source(struct pen *pen, enum style style, const char *line, int shift)
{
    const char *shown = line + text_fitting(line, shift);
    const bool is_cut = shown[text_fitting(shown, pen_room(pen))];
    if (is_cut)
        pen_write_last(pen, style, glyphs->ellipsis);
    for (const char *at = line, *end; *at && pen_room(pen); at = end) {
        enum style token_style = style;
        end = at + next_token(line, at, &token_style);
        if (end <= shown)
            continue;
        char *token = copy_string_n(MAXIMUM(at, shown), (size_t)(end - MAXIMUM(at, shown)));
        pen_write(pen, style == STYLE_SELECTED || style == STYLE_MATCH ? style : token_style,
                  token);
        free(token);
    }
}
