/* lookout.h - reads the arguments and ranks of a family while the worker is late for its own look.
 *
 * /proc has them only while a process lives, and a query or a large binary can hold the worker for
 * longer than that. */
#ifndef PROFTUI_LOOKOUT_H
#define PROFTUI_LOOKOUT_H

#include "live/pace.h"
#include "live/source.h"

struct lookout;

/* Ends a look at a family that began at `start`, and sets when the next is due. */
void pace_next_look(struct pace *looking, uint64_t start);

/* Once the command runs. NULL on failure. */
struct lookout *lookout_start(const struct watched *watched, struct error *error);
/* After each family_update: adds what it has seen, and /proc may no longer show. */
void lookout_report(struct lookout *lookout, struct family *family);
/* It rests until the worker has missed that time. */
void lookout_expect_look(struct lookout *lookout, uint64_t due);
/* Accepts NULL. */
void lookout_free(struct lookout *lookout);

#endif
