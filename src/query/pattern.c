#include "query/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* A pattern that backtracks further than this on one name does not match it. */
enum { MOST_STEPS = 200000 };

struct pattern {
    pcre2_code *code; /* NULL for a literal */
    pcre2_match_data *match;
    pcre2_match_context *limits;
    char *text;
    bool ignores_case, is_plain;
};

static bool has_capital(const char *text)
{
    for (; *text; text++) {
        if (*text == '\\' && text[1])
            text++; /* \W and \S are not capitals */
        else if (*text >= 'A' && *text <= 'Z')
            return true;
    }
    return false;
}

bool pattern_is_plain(const char *text)
{
    return !strpbrk(text, "\\^$.|?*+()[]{}");
}

static struct pattern *build(const char *text, struct error *error)
{
    struct pattern *pattern = allocate_zeroed(1, sizeof *pattern);
    pattern->text = copy_string(text);
    pattern->ignores_case = !has_capital(text);
    pattern->is_plain = pattern_is_plain(text);
    int code;
    PCRE2_SIZE offset;
    pattern->code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                  PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
                                      (pattern->ignores_case ? PCRE2_CASELESS : 0),
                                  &code, &offset, NULL);
    if (!pattern->code) {
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(code, cause, sizeof cause);
        fail(error,
             "bad pattern '%s': %s, at character %zu. Put a backslash before a special character "
             "to match it as it is.",
             text, (const char *)cause, offset);
        return pattern;
    }
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
    pattern->match = pcre2_match_data_create(1, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    if (!pattern->match || !pattern->limits)
        out_of_memory();
    pcre2_set_match_limit(pattern->limits, MOST_STEPS);
    return pattern;
}

struct pattern *pattern_compile(const char *text, struct error *error)
{
    struct pattern *pattern = build(text, error);
    if (pattern->code)
        return pattern;
    pattern_free(pattern);
    return NULL;
}

struct pattern *pattern_or_literal(const char *text)
{
    struct error unused;
    return build(text, &unused);
}

bool pattern_matches(struct pattern *pattern, const char *subject)
{
    if (pattern->code && pcre2_match(pattern->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0,
                                     0, pattern->match, pattern->limits) >= 0)
        return true;
    return !(pattern->is_plain && pattern->code) &&
           (pattern->ignores_case ? strcasestr : strstr)(subject, pattern->text);
}

const char *pattern_find(struct pattern *pattern, const char *subject)
{
    const char *text = pattern->text;
    if (!pattern->code)
        return (pattern->ignores_case ? strcasestr : strstr)(subject, text);
    if (!pattern->ignores_case)
        return strstr(subject, text);
    /* PCRE2 reads to the end of a name first. These two cases seldom need to. */
    if (strncasecmp(subject, text, strlen(text)) == 0)
        return subject;
    const char *letter =
        text[1] ? NULL : strpbrk(subject, ((const char[]){*text, (char)toupper(*text), '\0'}));
    if (letter)
        return letter;
    return pcre2_match(pattern->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0,
                       pattern->match, pattern->limits) >= 0
               ? subject + *pcre2_get_ovector_pointer(pattern->match)
               : NULL;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern->text);
    free(pattern);
}
