/* polling_lock.h - whether a thread that waits by polling the clock is locked to the ticks.
 *
 * Its work may make no call, and then leaves no trace that call_site_shares.h could find. So the
 * observer reads whether it is polling (waits/clock_polling.h). It is locked while that depends on
 * the phase of the tick. */
#ifndef PROFTUI_SINK_POLLING_LOCK_H
#define PROFTUI_SINK_POLLING_LOCK_H

#include "live/sink/tick_phases.h"

/* All zeros is a new one. */
struct polling_lock {
    struct phased_answers readings;
    uint64_t time_since_polling, time_since_work; /* as the readings have found those */
    uint64_t time_since_halving;
    float peak_dependence;
};

/* As phased_answers_settle. */
void polling_lock_settle(struct polling_lock *lock, const struct phase_sums *moments,
                         uint32_t count);
/* The thread has run for that much longer. */
void polling_lock_add_time(struct polling_lock *lock, uint64_t time);
bool polls_in_step(const struct polling_lock *lock);

#endif
