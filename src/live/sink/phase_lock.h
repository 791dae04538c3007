/* phase_lock.h - whether a state that a thread keeps entering and leaving is locked to a period.
 *
 * It is, while readings at random moments depend on the phase. The verdict follows the thread from
 * one loop to the next. */
#ifndef PROFTUI_SINK_PHASE_LOCK_H
#define PROFTUI_SINK_PHASE_LOCK_H

#include "live/sink/tick_phases.h"

/* All zeros is a new one. */
struct phase_lock {
    struct phased_answers readings;
    uint64_t time_since_yes, time_since_no;
    uint64_t time_since_halving;
    float peak_dependence;
};

/* As phased_answers_settle. */
void phase_lock_settle(struct phase_lock *lock, const struct phase_sums *moments, uint32_t count);
/* The thread has run for that much longer. */
void phase_lock_add_time(struct phase_lock *lock, uint64_t time);
bool is_phase_locked(const struct phase_lock *lock);

#endif
