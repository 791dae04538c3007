/* pattern.h - PCRE2 patterns that ignore case unless they hold a capital. One thread each. */
#ifndef PROFTUI_PATTERN_H
#define PROFTUI_PATTERN_H

#include "base/error.h"

struct pattern;

/* NULL, with the error, if it is not valid. */
struct pattern *pattern_compile(const char *text, struct error *error);
/* Matches the text itself where it is no valid pattern, as half-typed searches often are not. */
RETURNS_MEMORY struct pattern *pattern_or_literal(const char *text);
/* Also true where the subject holds the pattern's very text, so that `add(int)` can be pasted. */
bool pattern_matches(struct pattern *pattern, const char *subject);
/* For a plain pattern: where its text first occurs, or NULL. */
const char *pattern_find(struct pattern *pattern, const char *subject);
/* Whether it has no special character, and so matches only its own text. */
bool pattern_is_plain(const char *text);
void pattern_free(struct pattern *pattern);

#endif
