/* tick_lock.h - whether a thread's work is locked to the phase of the kernel's ticks.
 *
 * The timer samples only on a tick, so it always catches such a thread at the same points. Four
 * things show that, and each misses cases that another finds:
 *
 * - It has far more samples than its CPU time predicts. This needs no observer, but the count is
 *   right if the tick falls on the edge of its bursts of work, or those are one tick long.
 * - It is mostly busy, and far fewer ticks find it asleep than should. Most of its sleeps are then
 *   too short for the observer, which the next two need.
 * - Its bursts keep ending at the same phase of the tick. The observer's looks tell that, since
 *   they fall at random moments, but only to within the time between them.
 * - The first sample of a burst keeps falling at the same time into it, by its CPU clock. This
 *   needs only a look in each sleep, but cannot use a sample that has waited for a system call. */
#ifndef PROFTUI_SINK_TICK_LOCK_H
#define PROFTUI_SINK_TICK_LOCK_H

#include "live/events.h"
#include "live/sink/tick_phases.h"

/* A burst that is caught at more points is resolved to within a tenth, which is fine enough. */
enum { MOST_BURST_POINTS = 10 };

/* All zeros is a new one. */
struct tick_lock {
    uint64_t samples, sampled_time; /* recent ones */
    uint64_t idle_time;             /* between those */
    uint64_t ready_time;            /* the part of that in which it waited for a processor */
    uint64_t recent_looks, recent_sleeps;
    uint64_t ready_at_look;

    struct phase_sums looks;
    struct phase_sums burst_ends; /* of short bursts, weighted by the looks that saw each */
    float squared_weights;        /* of those */
    float running_looks;          /* recent ones, in bursts of any length */
    uint64_t burst_start, burst_end;
    uint32_t burst_looks; /* 0 unless the last look saw it running */

    uint64_t last_sample_time;
    uint32_t burst_point;  /* how many samples came before the latest, with no pause since */
    uint64_t clock;        /* at the last sample */
    uint64_t clock_asleep; /* at the last look that saw it waiting */
    uint64_t first_clock;  /* of the first sample since then; 0 if that tells nothing */
    bool has_sample_in_burst;
    /* Harmonics of those samples' times into their bursts, weighted by the bursts' lengths. */
    float _Complex positions[MOST_BURST_POINTS];
    float squared_positions[MOST_BURST_POINTS];
};

/* `tick` is the time between ticks. */
void tick_lock_add_look(struct tick_lock *lock, uint64_t time, const struct observation_event *seen,
                        uint64_t tick);
/* `period` is the CPU time that a sample should stand for. */
void tick_lock_add_sample(struct tick_lock *lock, const struct live_event *event, uint64_t period,
                          uint64_t tick);

bool is_locked_to_ticks(const struct tick_lock *lock, uint64_t period, uint64_t tick,
                        enum significance significance);

#endif
