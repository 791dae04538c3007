/* bursts.h - when the breakpoints are on, so that they cost the program under 5%.
 *
 * The kernel does not throttle them. So their hits are paid for from a credit that grows with time.
 * When that has run out, they are off until it has grown again. The calls in each such gap are
 * estimated from the bursts on both sides of it. */
#ifndef PROFTUI_CALLS_BURSTS_H
#define PROFTUI_CALLS_BURSTS_H

#include "live/calls/pairing.h"

struct bursts {
    uint64_t hit_cost, processors;
    bool is_on;
    bool has_run_out, was_paused; /* why they have ever been off */
    int64_t credit;               /* in nanoseconds */
    uint64_t time;                /* that it is as of */
    /* The thread that last had most hits, and how long it had been queued for a processor. */
    int32_t pid, tid;
    uint64_t queued, queue_read_time;
    /* Of the burst in hand, or of the last one. */
    uint64_t start, end, gap_before;
    uint64_t cost, calls, hurried_calls;
    enum count_certainty certainty;
};

struct bursts bursts_new(uint64_t hit_cost, uint64_t now);
/* Takes the hits since it was last called, and sets `is_on`. Adds EVENT_BURST. */
void bursts_update(struct bursts *bursts, struct hit_counts counts, bool must_pause, uint64_t now,
                   struct event_buffer *events);
/* Whether the credit is running low. */
bool bursts_are_near(const struct bursts *bursts);
/* Estimates the calls of a gap that lasted until the end. */
void bursts_finish(struct bursts *bursts, struct hit_counts counts, uint64_t end,
                   struct event_buffer *events);

#endif
