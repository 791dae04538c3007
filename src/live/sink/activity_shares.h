/* activity_shares.h - how much of a thread's time its samples stand for, by what it does to its
 * stack between the ticks (waits/stack_activity.h).
 *
 * Work that makes no call, a spin and a signal's handler change no return address that
 * call_site_shares.h could read. But they change different parts of the stack, or none. If that is
 * locked to the ticks, the samples stand only for the time in which the thread is as they find it.
 * If polling the clock is so locked, the whole loop is, and they stand for nothing. */
#ifndef PROFTUI_SINK_ACTIVITY_SHARES_H
#define PROFTUI_SINK_ACTIVITY_SHARES_H

#include "live/events.h"
#include "live/sink/phase_lock.h"
#include "live/sink/site_comparison.h"

/* A polling loop that the ticks catch at no more points than this counts as locked. */
enum { MOST_POLLING_POINTS = 3 };

struct zone_activity {
    struct phase_lock lock;
    /* Readings that found a change: at any phase, and on either side of the tick. */
    struct reading_counts overall, before_tick, after_tick;
    float samples, kept_samples; /* of the same time */
};

/* All zeros is a new one. */
struct activity_shares {
    struct phase_lock polling[MOST_POLLING_POINTS]; /* to one tick, to two, and so on */
    struct zone_activity zones[STACK_ZONES];
    uint64_t sample_time; /* of the last, which gives the phase of the tick */
};

/* `moment` counts the thread's readings that are not yet settled. */
void activity_add_reading(struct activity_shares *shares, uint32_t moment, uint16_t activity);
/* Counts those at the first `count` moments, which had these times, and drops the others. */
void activity_settle(struct activity_shares *shares, const uint64_t *times, uint32_t count,
                     uint64_t tick);
void activity_add_sample(struct activity_shares *shares, uint64_t time, uint64_t weight);
/* Whether a reading shows the thread in a state in which the ticks seldom find it. */
bool activity_is_unlike_samples(const struct activity_shares *shares, uint16_t activity);
bool activity_polls_in_step(const struct activity_shares *shares);
/* Counts the latest sample as kept, unless the samples have had their share. */
bool activity_keep_sample(struct activity_shares *shares);

#endif
