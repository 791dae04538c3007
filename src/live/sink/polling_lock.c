#include "live/sink/polling_lock.h"

#include "base/array.h"

enum {
    /* Few, since all the samples go for as long as a lock is remembered. */
    READINGS_REMEMBERED = 128,
    /* Enough for a loop that drifts through the tick to even out. */
    SAMPLES_REMEMBERED = 512,
    /* Without a reading of each kind, the loop may have ended. After the second it has. */
    MOST_SAMPLES_UNCONFIRMED = 48,
    MOST_SAMPLES_IN_PAUSE = 128,
};

/* Of the thread's time, for each of polling and work. Less may be periodic interrupts. */
static const float LEAST_PART = 0.08F;

static uint32_t samples_unconfirmed(const struct polling_lock *lock)
{
    return MAXIMUM(lock->samples_since_polling, lock->samples_since_work);
}

void polling_lock_settle(struct polling_lock *lock, const struct phase_sums *moments,
                         uint32_t count)
{
    const struct phased_answers *readings = &lock->readings;
    const unsigned counted = readings->pending & ((1U << count) - 1);
    if (counted & readings->pending_yes)
        lock->samples_since_polling = 0;
    if (counted & ~(unsigned)readings->pending_yes)
        lock->samples_since_work = 0;
    phased_answers_settle(&lock->readings, moments, count, READINGS_REMEMBERED);
}

void polling_lock_add_sample(struct polling_lock *lock, bool is_in_clock)
{
    lock->samples_since_polling++;
    lock->samples_since_work++;
    if (samples_unconfirmed(lock) > MOST_SAMPLES_IN_PAUSE)
        *lock = (struct polling_lock){0};
    const float kept = 1 - 1.0F / SAMPLES_REMEMBERED;
    lock->samples = lock->samples * kept + 1;
    lock->samples_in_clock = lock->samples_in_clock * kept + (float)is_in_clock;
}

bool polls_in_step(const struct polling_lock *lock)
{
    const float polling = lock->readings.mean, sampled = lock->samples_in_clock / lock->samples;
    return samples_unconfirmed(lock) <= MOST_SAMPLES_UNCONFIRMED &&
           (sampled < polling / 3 || 1 - sampled < (1 - polling) * 2 / 3) &&
           depends_on_phase(&lock->readings, LEAST_PART);
}
