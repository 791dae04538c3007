/* tick_lock.h - whether a thread's work is locked to the phase of the kernel's ticks.
 *
 * The timer samples only on a tick, so it always catches such a thread at the same point. Two
 * things show that:
 *
 * - The thread has far more samples than its CPU time predicts.
 * - Its bursts of work keep ending at the same phase of the tick. The observer's looks tell that,
 *   since they fall at random moments. This also finds a thread whose count of samples happens to
 *   be right, as when the tick falls on the edge of its bursts, or those are one tick long. */
#ifndef PROFTUI_SINK_TICK_LOCK_H
#define PROFTUI_SINK_TICK_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Work that repeats N times in a whole number of ticks shows in the Nth harmonic. */
enum { TICK_HARMONICS = 10 };

/* Recent moments, each as a vector at its phase of the tick. */
struct phase_sums {
    float _Complex harmonics[TICK_HARMONICS];
    float weight;
};

/* All zeros is a new one. */
struct tick_lock {
    uint64_t samples, sampled_time; /* recent ones */

    struct phase_sums looks;
    struct phase_sums burst_ends; /* of short bursts, weighted by the looks that saw each */
    float squared_weights;        /* of those */
    float running_looks;          /* recent ones, in bursts of any length */
    uint64_t burst_start, burst_end;
    uint32_t burst_looks; /* 0 unless the last look saw it running */
};

/* `tick` is the time between ticks. */
void tick_lock_add_look(struct tick_lock *lock, uint64_t time, bool is_running, uint64_t tick);
/* `gain` is the thread's CPU time since its last sample. */
void tick_lock_add_sample(struct tick_lock *lock, uint64_t gain);
/* `period` is the CPU time that a sample should stand for. */
bool is_locked_to_ticks(const struct tick_lock *lock, uint64_t period);

#endif
