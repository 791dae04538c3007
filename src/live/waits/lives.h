/* lives.h - observations of threads into records of how each spent its life.
 *
 * The scheduler knows how long a thread ran and was ready to, so the rest of its time is known too:
 * it waited. Observations only share that time out. Between two that saw the same wait, all of it
 * goes there. Otherwise each that saw a wait claims half of the time between them, and a few times
 * a second the claims are scaled to fit. So a wait of 0.1 ms that is seen one time in ten gets
 * 1 ms then, and running and waiting add up to the thread's life. */
#ifndef PROFTUI_WAITS_LIVES_H
#define PROFTUI_WAITS_LIVES_H

#include "live/waits/sites.h"

struct thread_life;

/* Start with `finder.recording` set. */
struct lives {
    struct site_finder finder;
    ARRAY(struct thread_life *) by_slot;
    struct text record;
    uint64_t waiting, denied, cut; /* in all, and of that without a stack or its root */
};

/* Makes the metric. */
void lives_begin(struct lives *lives);
/* The sampler's records up to its time must have been added. */
void lives_observe(struct lives *lives, const struct observation *seen, const void *copy);
void lives_free(struct lives *lives);

#endif
