#include "live/sink/tick_lock.h"

#include <complex.h>
#include <math.h>

/* A thread's clock can fall this far behind between two ticks even if it never sleeps. */
#define LONGEST_INTERRUPTION (MILLISECOND / 10)

enum {
    SAMPLES_REMEMBERED = 256,
    RUNNING_LOOKS_REMEMBERED = 256,
    LOOKS_REMEMBERED = 1024,
    /* The end of a longer burst says little about the points at which it was caught. */
    MOST_BURST_TICKS = 2,
};

/* Of the thread's running time. Less than this is not worth the loss of all its samples. */
static const float LEAST_LOCKED_SHARE = 0.45F;

static void add_phase(struct phase_sums *sums, uint64_t time, uint64_t tick, float weight)
{
    const struct phase_sums moment = phase_of(time, tick);
    phase_sums_add(sums, &moment, weight);
}

static void end_burst(struct tick_lock *lock, uint64_t tick)
{
    const float weight = (float)lock->burst_looks;
    if (lock->burst_end - lock->burst_start <= MOST_BURST_TICKS * tick) {
        add_phase(&lock->burst_ends, lock->burst_end, tick, weight);
        lock->squared_weights += weight * weight;
    }
    lock->burst_looks = 0;
}

/* The thread sleeps, so its `clock` is exact. Out of step, a burst's first sample is as likely
 * anywhere in its first tick. Harmonic N shows N points in that time. */
static void add_position(struct tick_lock *lock, uint64_t clock, uint64_t tick)
{
    const uint64_t start = lock->clock_asleep, first = lock->first_clock;
    if (first > start && first <= clock) {
        const float span = (float)MINIMUM(clock - start, tick),
                    weight = (float)(clock - start) / span;
        for (int i = 0; (float)(i + 1) * weight <= MOST_BURST_POINTS; i++) {
            lock->positions[i] +=
                weight * phase_vector((float)(i + 1) * (float)(first - start) / span);
            lock->squared_positions[i] += weight * weight;
        }
    }
    lock->has_sample_in_burst = false;
    lock->first_clock = 0;
    lock->clock_asleep = clock;
}

void tick_lock_add_look(struct tick_lock *lock, uint64_t time, const struct observation_event *seen,
                        uint64_t tick)
{
    if (lock->looks.weight >= LOOKS_REMEMBERED)
        phase_sums_halve(&lock->looks);
    add_phase(&lock->looks, time, tick, 1);
    if (lock->samples) {
        lock->recent_looks++;
        lock->recent_sleeps += seen->observed != SEEN_RUNNING;
        lock->ready_time +=
            seen->schedule.ready - MINIMUM(seen->schedule.ready, lock->ready_at_look);
    }
    lock->ready_at_look = seen->schedule.ready;
    if (seen->observed != SEEN_RUNNING) {
        add_position(lock, seen->schedule.running, tick);
        if (lock->burst_looks)
            end_burst(lock, tick);
        return;
    }
    if (lock->running_looks >= RUNNING_LOOKS_REMEMBERED) {
        phase_sums_halve(&lock->burst_ends);
        lock->squared_weights /= 4;
        lock->running_looks /= 2;
    }
    lock->running_looks++;
    if (!lock->burst_looks++)
        lock->burst_start = time;
    lock->burst_end = time;
}

static void halve_samples(struct tick_lock *lock)
{
    lock->samples /= 2;
    lock->sampled_time /= 2;
    lock->idle_time /= 2;
    lock->ready_time /= 2;
    lock->recent_looks /= 2;
    lock->recent_sleeps /= 2;
    for (int i = 0; i < MOST_BURST_POINTS; i++) {
        lock->positions[i] /= 2;
        lock->squared_positions[i] /= 4;
    }
}

void tick_lock_add_sample(struct tick_lock *lock, const struct live_event *event, uint64_t period,
                          uint64_t tick)
{
    const struct sample_event *sample = event_body(event);
    const uint64_t elapsed = lock->last_sample_time ? event->time - lock->last_sample_time : 0,
                   pause = elapsed - MINIMUM(elapsed, sample->weight);
    /* At a lower rate than the tick's, the clock is that of the timer's expiry. */
    const bool is_clock_exact = period <= tick;
    const bool has_paused =
        pause > LONGEST_INTERRUPTION + (is_clock_exact ? 0 : tick) || !lock->has_sample_in_burst;
    lock->burst_point = has_paused ? 0 : lock->burst_point + 1;
    lock->last_sample_time = event->time;
    if (lock->samples == SAMPLES_REMEMBERED)
        halve_samples(lock);
    lock->samples++;
    lock->clock = sample->tick.clock;
    lock->sampled_time += sample->weight;
    lock->idle_time += pause;
    if (!lock->has_sample_in_burst && is_clock_exact && !sample->tick.is_in_call)
        lock->first_clock = sample->tick.clock;
    lock->has_sample_in_burst = true;
}

/* For counts of rare events. */
static bool is_twice_as_many(double more, double fewer, enum significance significance)
{
    const double deviations = significance == CONVINCING ? 4 : 1.6;
    return more > 2 * fewer && more - fewer > deviations * sqrt(more);
}

static bool has_too_many_samples(const struct tick_lock *lock, uint64_t period,
                                 enum significance significance)
{
    return is_twice_as_many((double)lock->samples, (double)lock->sampled_time / (double)period,
                            significance);
}

static bool sleeps_between_ticks(const struct tick_lock *lock, uint64_t period,
                                 enum significance significance)
{
    const double idle = (double)lock->idle_time / (double)period,
                 asleep = idle - (double)lock->ready_time / (double)period,
                 all = idle + (double)lock->sampled_time / (double)period;
    /* What a virtual machine's host takes from it looks like sleep, except to the observer. */
    const bool sleeps = 4 * (double)lock->recent_sleeps * all > (double)lock->recent_looks * asleep;
    return sleeps && asleep > 0 &&
           is_twice_as_many(asleep, all - (double)lock->samples, significance);
}

static bool has_samples_at_one_position(const struct tick_lock *lock, uint64_t period,
                                        enum significance significance)
{
    /* A long system call is many ticks of a burst, but one sample. */
    const float whole = (float)MAXIMUM(lock->samples, lock->sampled_time / period);
    for (int i = 0; i < MOST_BURST_POINTS; i++)
        if (is_concentrated(lock->positions[i], LEAST_LOCKED_SHARE * whole,
                            lock->squared_positions[i], significance))
            return true;
    return false;
}

static bool ends_bursts_at_one_phase(const struct tick_lock *lock, enum significance significance)
{
    const struct phase_sums *ends = &lock->burst_ends;
    for (int i = 0; i < TICK_HARMONICS && ends->weight > 0; i++) {
        /* On a busy machine the looks themselves favour some phases. */
        const float complex expected = lock->looks.harmonics[i] * ends->weight / lock->looks.weight;
        if (is_concentrated(ends->harmonics[i] - expected, LEAST_LOCKED_SHARE * lock->running_looks,
                            lock->squared_weights, significance))
            return true;
    }
    return false;
}

bool is_locked_to_ticks(const struct tick_lock *lock, uint64_t period, uint64_t tick,
                        enum significance significance)
{
    if (sleeps_between_ticks(lock, period, significance))
        return true;
    /* A long burst is sampled fairly, whatever the thread did before. */
    if (lock->burst_looks > 1 && lock->clock > lock->clock_asleep + MOST_BURST_POINTS * tick)
        return false;
    return has_too_many_samples(lock, period, significance) ||
           ends_bursts_at_one_phase(lock, significance) ||
           has_samples_at_one_position(lock, period, significance);
}
