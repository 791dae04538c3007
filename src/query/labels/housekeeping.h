/* housekeeping.h - the threads and stacks in which a runtime waits for work of its own. */
#ifndef PROFTUI_HOUSEKEEPING_H
#define PROFTUI_HOUSEKEEPING_H

#include "model/profile.h"

struct housekeeping {
    unsigned runtimes; /* a bit for each that the profile shows signs of */
    bool *threads;
    bool *stacks; /* NULL if there are none */
    bool is_empty;
};

struct housekeeping find_housekeeping(const struct profile *profile);
void housekeeping_free(struct housekeeping *housekeeping);

static inline bool is_housekeeping_wait(const struct housekeeping *housekeeping,
                                        const struct series *series, stack_id stack)
{
    return series->state > WAITING_CPU && (housekeeping->threads[series->thread] ||
                                           (housekeeping->stacks && housekeeping->stacks[stack]));
}

#endif
