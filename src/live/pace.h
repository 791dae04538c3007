/* pace.h - when to repeat a job whose cost grows with the target, so that its share of a core does
 * not. All zeros is due at once. */
#ifndef PROFTUI_PACE_H
#define PROFTUI_PACE_H

#include <stdint.h>

struct pace {
    uint64_t due;              /* on the monotonic clock */
    uint64_t began, last_cost; /* in CPU time, or a busy machine would stretch the pauses */
};

void pace_begin(struct pace *pace);
/* The job is next due after `interval`, or later if it would use over 1/`share` of a core. */
void pace_end(struct pace *pace, uint64_t interval, unsigned share);

#endif
