#include "ui/terminfo.h"

#include <string.h>

#include "base/array.h"

#pragma GCC diagnostic ignored "-Woverlength-strings"

static const struct {
    const char *term, *entry;
} terminals[] = {
#include <terminfo_entries.h> /* written by data/packaging/terminfo-entries */
};

const char *builtin_terminfo(const char *term)
{
    for (size_t i = 0; term && i < COUNT_OF(terminals); i++)
        if (strcmp(terminals[i].term, term) == 0)
            return terminals[i].entry;
    return NULL;
}
