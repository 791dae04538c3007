/* blocking.h - charges the time that threads wait for a lock to what its holder is doing.
 *
 * Each look at a waiter reads the lock's holder, and then looks at that thread. If it sleeps, that
 * gives its stack. If it runs, only its samples have one, and only those count that were taken
 * while it was seen to hold the lock. A hold that is too short to be sure of a sample stands for
 * other such holds that had none, in inverse proportion to its chance. */
#ifndef PROFTUI_SINK_BLOCKING_H
#define PROFTUI_SINK_BLOCKING_H

#include "live/sink/processes.h"

/* Who held a lock at one look, and where it was. */
struct hold_sighting {
    uint64_t time, weight;
    const char *object;
    int32_t pid, tid;        /* UNKNOWN_NUMBER for an unknown holder */
    enum thread_state state; /* with `stack`, unless it runs */
    stack_id stack;
    bool goes_on;        /* the waiter has not woken since the sighting before */
    bool is_of_process;  /* any of its threads may be the holder */
    uint64_t mean_sleep; /* of the waiter since the look before, or 0 if it did not wake */
};

struct lock_time {
    const char *object;
    uint64_t duration;
};

/* Of one thread. All zeros is a new one. */
struct lock_waiter {
    ARRAY(struct hold_sighting) sightings; /* since it was last settled */
    ARRAY(struct lock_time) waits;         /* likewise */
    /* Holds that had no sample, and the samples that can stand for them. */
    ARRAY(struct hold_sighting) unsampled, stand_ins;
};

struct dated_stack {
    uint64_t time;
    stack_id stack;
};

struct holder_samples {
    int32_t tid;
    uint64_t last_hold;
    ARRAY(struct dated_stack) recent;
};

/* All zeros is a new one. */
struct blocking {
    ARRAY(struct holder_samples) holders; /* the threads that have lately made others wait */
};

void blocking_add_sighting(struct sink *sink, struct lock_waiter *waiter,
                           struct hold_sighting sighting);
void blocking_add_sample(struct blocking *blocking, const struct live_event *sample,
                         stack_id stack);
/* The wait's true length, which the sightings only share out. */
void blocking_add_wait(struct lock_waiter *waiter, const char *object, uint64_t duration);
/* Adds all that to the profile. `time` is now, or NO_TIME to wait for no more samples. */
void blocking_settle(struct sink *sink, struct lock_waiter *waiter, uint64_t time);
void lock_waiter_free(struct lock_waiter *waiter);
void blocking_free(struct blocking *blocking);

#endif
