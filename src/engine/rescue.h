/* rescue.h - where a live run is kept when a hang-up or a lack of memory ends it: a snapshot in
 * $XDG_STATE_HOME/proftui. */
#ifndef PROFTUI_RESCUE_H
#define PROFTUI_RESCUE_H

#include <stdbool.h>

#include "base/alloc.h"

/* A new name for a run of that program, which the caller frees. It makes the folder, or falls back
 * on the current one. */
RETURNS_MEMORY char *rescue_path(const char *program);
/* Removes all but the newest few. */
void rescue_prune(void);
/* A sentence about the newest, which the caller frees; or NULL if there is none. It gives each one
 * only once, unless it may repeat itself. */
char *rescue_mention(bool may_repeat);

#endif
