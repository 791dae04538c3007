/* thread_account.h - what wait accounting knows of one thread, for the files that share that job.
 */
#ifndef PROFTUI_SINK_THREAD_ACCOUNT_H
#define PROFTUI_SINK_THREAD_ACCOUNT_H

#include "live/sink/state.h"

/* Where and how a thread waits. */
struct wait_place {
    stack_id stack; /* STACK_ROOT if we may not see it */
    enum thread_state state;
    const char *object; /* or NULL */
    bool is_cut;
    uint64_t call, frames_hash;
    bool is_unseen; /* no look fell in the wait */
};

struct wait_interval {
    uint64_t from, to, duration;
    struct wait_place place;
    uint32_t waits; /* how many began in it */
    bool is_claim;
};

struct thread_account {
    int32_t pid, tid;
    uint32_t number;
    uint64_t time; /* these three are of its last observation */
    enum observed_state observed;
    struct schedule schedule;
    uint64_t gap;            /* between that and the one before */
    uint64_t queued_since;   /* at the earliest, if it now waits for a processor */
    uint64_t mean_sleep;     /* in that gap, or 0 if it did not wake */
    struct wait_place place; /* of the wait that it is in, or has not run since; or all zeros */
    ARRAY(struct wait_place) intact_places; /* that lately had a copy that was not torn */

    uint64_t settled; /* the time up to which all is in the profile */
    ARRAY(struct wait_interval) waits, run_queue_waits;
    int64_t unexplained; /* neither running nor ready, and not in the profile */
    uint64_t running;

    struct lock_waiter locks;
    uint32_t awaited;       /* the account of the thread that it waits for; or 0 */
    uint64_t awaited_since; /* without waking */
    bool is_deadlocked;
};

/* NULL once the thread has ended. */
struct thread_account *find_account(const struct wait_accounting *waits, uint32_t number);

/* deadlocks.c */

/* After its `awaited` has been set. Notes a cycle that has lasted. */
void look_for_deadlock(struct sink *sink, struct thread_account *account);
/* For a thread that has woken, as one does whose wait has a time limit. */
void forget_deadlock(struct sink *sink, struct thread_account *account);

#endif
