#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool fail(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    error->kind = ERROR_OTHER;
    error->choice_count = 0;
    return false;
}

void error_add_choice(struct error *error, const char *path)
{
    if (error->choice_count < ERROR_MOST_CHOICES)
        snprintf(error->choices[error->choice_count++], ERROR_CHOICE_SIZE, "%s", path);
}
