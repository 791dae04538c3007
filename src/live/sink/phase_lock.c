#include "live/sink/phase_lock.h"

#include "base/array.h"
#include "base/system.h"

/* Enough to convince, where a thread is seldom read. */
enum { LEAST_READINGS_TO_HALVE = 128 };

/* Of the thread's time, as are the next two. Enough for a loop that slips to even out. */
#define HALF_LIFE SECOND
/* Without a reading of each kind for this long, the loop may have ended. */
#define LONGEST_UNCONFIRMED (200 * MILLISECOND)
/* After this long, what was known of the loop says nothing about the next. */
#define LONGEST_PAUSE (500 * MILLISECOND)

/* Of the thread's time, in the state and out of it. Less may be periodic interrupts. */
static const float LEAST_PART = 0.08F;
/* As a loop slips through the tick, the dependence vanishes and returns to a third of its peak. */
static const float LEAST_PART_OF_PEAK = 0.4F;

static uint64_t time_unconfirmed(const struct phase_lock *lock)
{
    return MAXIMUM(lock->time_since_yes, lock->time_since_no);
}

void phase_lock_settle(struct phase_lock *lock, const struct phase_sums *moments, uint32_t count)
{
    struct phased_answers *readings = &lock->readings;
    const unsigned counted = readings->pending & ((1U << count) - 1);
    if (counted & readings->pending_yes)
        lock->time_since_yes = 0;
    if (counted & ~(unsigned)readings->pending_yes)
        lock->time_since_no = 0;
    phased_answers_settle(readings, moments, count);
    if (lock->time_since_halving >= HALF_LIFE && readings->count >= LEAST_READINGS_TO_HALVE) {
        phased_answers_halve(readings);
        lock->peak_dependence /= 2;
        lock->time_since_halving = 0;
    }
    lock->peak_dependence = MAXIMUM(lock->peak_dependence, dependence_on_phase(readings));
    /* Readings from before the loop began would dilute the evidence. */
    if (readings->squared_deviations == 0 && readings->count > 1)
        readings->count = 1;
}

void phase_lock_add_time(struct phase_lock *lock, uint64_t time)
{
    lock->time_since_halving += time;
    /* At a very low rate, one sample must not outweigh the readings taken meanwhile. */
    time = MINIMUM(time, LONGEST_UNCONFIRMED / 2);
    lock->time_since_yes += time;
    lock->time_since_no += time;
    if (time_unconfirmed(lock) > LONGEST_PAUSE)
        *lock = (struct phase_lock){0};
}

bool is_phase_locked(const struct phase_lock *lock)
{
    return time_unconfirmed(lock) <= LONGEST_UNCONFIRMED &&
           dependence_on_phase(&lock->readings) >
               MAXIMUM(LEAST_PART, LEAST_PART_OF_PEAK * lock->peak_dependence);
}
