/* switches.h - a recording's context switches and off-CPU samples, into the metric `wall`.
 *
 * A wait lasts from when a thread leaves the processor until it is back, so it includes the time
 * for which the woken thread was queued. Events must come in the order of their times. */
#ifndef PROFTUI_SWITCHES_H
#define PROFTUI_SWITCHES_H

#include "model/wall.h"

#define SWITCH_TRACEPOINT "sched:sched_switch"

/* Whether a thread's latest leaving was seen, and how. */
enum leaving { NOT_LEFT, LEFT_BY_TRACEPOINT, LEFT_BY_RECORD };

struct switched_thread {
    enum leaving leaving;
    bool is_preempted;
    uint64_t since;       /* its time is accounted for up to here; 0 before any */
    stack_id last_sample; /* while it ran */
    stack_id exit_stack;  /* where it left the processor, or is about to */
};

/* Start with `profile` set, and `wall` NO_ID. */
struct switches {
    struct profile *profile;
    metric_id wall;
    bool has_clock; /* whose samples are the running part */
    bool has_records;
    ARRAY(struct switched_thread) threads;
    ARRAY(struct activity_record) early; /* running time, until a switch shows that it is needed */
    ARRAY(uint8_t) state_of_stack;       /* 0 until it is needed */
    uint64_t latest;
    uint64_t ended_waits, endless_waits, unseen_returns;
    uint64_t waiting, waiting_without_stack;
};

/* A sample of whatever measures running. `period` is 0 unless that is a clock. */
void switches_sample(struct switches *switches, thread_id id, uint64_t time, stack_id stack,
                     uint64_t period);
/* A sample taken just before it leaves. */
void switches_set_stack(struct switches *switches, thread_id id, uint64_t time, stack_id stack);
void switches_leave(struct switches *switches, thread_id id, uint64_t time, enum leaving how,
                    bool is_preempted);
void switches_arrive(struct switches *switches, thread_id id, uint64_t time);
/* It has ended, so it will not be back. */
void switches_forget(struct switches *switches, thread_id id);
/* A whole wait of `perf record --off-cpu`, or the sum of many if `end` is NO_TIME. */
void switches_add_wait(struct switches *switches, thread_id id, stack_id stack, uint64_t end,
                       uint64_t duration);
/* Writes the notes. Once the recording `has_ended`, so have the waits that are still open. */
void switches_settle(struct switches *switches, const char *subject, bool has_ended);
void switches_free(struct switches *switches);

#endif
