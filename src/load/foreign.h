/* foreign.h - files that we know but do not read, and the way from each to one that we do. */
#ifndef PROFTUI_FOREIGN_H
#define PROFTUI_FOREIGN_H

#include "load/input.h"

/* Whether an input that starts like this is of such a kind. */
bool is_foreign(struct bytes head);
/* Says what an input that no format knows is instead, and what to open. */
void explain_unrecognised(const char *name, struct bytes head, struct error *error);

#endif
