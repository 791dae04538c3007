/* outcome.h - the notes on how a run ended. */
#ifndef PROFTUI_OUTCOME_H
#define PROFTUI_OUTCOME_H

#include "live/source.h"

/* Of the processes that have outlived a launched command, while we still watch them or after. */
void note_orphans(const struct watched *watched, bool is_over);
/* `count` processes got SIGKILL, so long after they were asked to stop. */
void note_kill(const struct watched *watched, const char *name, uint32_t count, uint64_t delay);
/* Once everything has been read: whether it failed, and whether anything was measured. */
void note_outcome(const struct watched *watched, struct target_status status);

#endif
