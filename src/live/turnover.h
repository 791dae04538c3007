/* turnover.h - letting go of threads and processes that have ended, so that a run in which they
 * come and go for hours takes no more memory or time than a short one. */
#ifndef PROFTUI_TURNOVER_H
#define PROFTUI_TURNOVER_H

#include "live/source.h"
#include "load/native/tasks.h"

/* Start with all zeros. */
struct turnover {
    size_t survivors; /* the tasks that were alive at the last sweep */
    uint64_t swept;
};

struct departures {
    dropped_pids pids;
    thread_id *heirs; /* from profile_merge_ended_threads; or NULL */
};

/* Gives each thread the rank and the command of its process. */
void label_threads(const struct watched *watched);

/* When the sources have caught up. False if it is not yet worth it; otherwise they must all be
 * told. */
bool turnover_sweep(struct turnover *turnover, struct watched *watched, struct departures *gone);
/* The same once they have finished, so that the bound holds exactly. */
bool turnover_finish(struct watched *watched, struct departures *gone);
void departures_free(struct departures *gone);

#endif
