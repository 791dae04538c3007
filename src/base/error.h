/* error.h - why something could not be done, in words for the user. */
#ifndef PROFTUI_ERROR_H
#define PROFTUI_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#include "base/alloc.h"

enum { ERROR_TEXT_SIZE = 2048, ERROR_MOST_CHOICES = 9, ERROR_CHOICE_SIZE = 1024 };

enum error_kind {
    ERROR_OTHER,
    ERROR_EXECUTABLE, /* it is missing or wrong, so naming another may help */
};

/* The text names the file, the cause and the remedy: "FILE: cause. Remedy." */
struct error {
    enum error_kind kind;
    char text[ERROR_TEXT_SIZE];
    /* Executables that fit equally well. The viewer asks; the text lists them for reports. */
    char choices[ERROR_MOST_CHOICES][ERROR_CHOICE_SIZE];
    size_t choice_count;
};

/* Sets the text, and clears the kind and the choices. Returns false, for `return fail(...)`. */
bool fail(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_add_choice(struct error *error, const char *path);

#endif
