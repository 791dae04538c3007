/* pairing.h - from each thread's hits to its calls.
 *
 * A call is known by where its return address lies on the stack. So recursion and tail calls pair
 * rightly, and a call that an exception or longjmp has left is dropped once the stack is above it.
 */
#ifndef PROFTUI_CALLS_PAIRING_H
#define PROFTUI_CALLS_PAIRING_H

#include "live/calls/hit_cost.h"
#include "live/calls/probe_points.h"

struct open_call {
    struct hit entry;
    uint64_t delay;  /* of its thread, up to and with the entry */
    bool is_untimed; /* it may stand for several calls */
};

struct paired_thread {
    int32_t tid;
    uint64_t delay; /* what all its hits have cost it */
    uint64_t last_hit_time, last_unwinding_time, round, hits_in_round;
    struct open_call latest;
    ARRAY(struct open_call) open; /* outermost first */
};

/* What the hits of one round add up to. */
struct hit_counts {
    uint64_t all, most_in_one_thread;
    int32_t busiest_pid, busiest_tid; /* the thread that had those */
    uint32_t only_cpu;                /* that they were all on, or NO_ID */
    uint64_t calls;
    uint64_t hurried_calls; /* that came less than a few hits' cost after the one before */
    struct hit nested;      /* the last that began a call within a call; or all zeros */
};

/* Start with `costs` set. */
struct pairing {
    struct hit_costs costs;
    ARRAY(struct paired_thread) threads;
    struct idmap place_of_tid;
    uint64_t round;
    struct hit_counts counts;
    bool may_have_merged_calls; /* a pass of the entry was taken for a loop, and may not be one */
};

/* A thread's hits must come in order. Adds EVENT_CALL and EVENT_RETURN. */
void pairing_take(struct pairing *pairing, struct probe_points *points, const struct hit *hit,
                  struct event_buffer *events);
/* Of the hits since it was last called. */
struct hit_counts pairing_end_round(struct pairing *pairing);
/* The thread has ended, or has called exec. */
void pairing_forget_thread(struct pairing *pairing, int32_t tid);
/* After hits have been missed, no open call can be trusted. It also frees everything. */
void pairing_forget_all(struct pairing *pairing);

#endif
