/* short_names.h - the names of a text report's rows. JSON and TSV have the whole ones. */
#ifndef PROFTUI_SHORT_NAMES_H
#define PROFTUI_SHORT_NAMES_H

#include "query/answer.h"

/* One for each row: its own, or a shorter one in `strings` that tells it from the others. */
RETURNS_MEMORY const char **short_names_of(const struct answer *answer, struct arena *strings);

#endif
