/* text.h - building strings, and making untrusted ones safe to show. */
#ifndef PROFTUI_TEXT_H
#define PROFTUI_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/alloc.h"

/* All zeros is an empty text. */
struct text {
    char *data;
    size_t length, capacity;
};

void text_add_n(struct text *text, const char *more, size_t length);
void text_add(struct text *text, const char *more);
void text_format(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vformat(struct text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* Adds valid UTF-8 with no control characters: those, and stray bytes, become U+FFFD. */
void text_add_clean(struct text *text, const char *untrusted);
/* Never NULL; good until the next change. */
const char *text_string(const struct text *text);
void text_clear(struct text *text);
void text_free(struct text *text);

/* Decodes one character and moves past it, with the replacements of text_add_clean. 0 at the end.
 */
wchar_t next_clean_character(const char **untrusted);

/* How many bytes at the start are printable ASCII, and so safe as they are. */
size_t plain_length(const char *untrusted);

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

#endif
