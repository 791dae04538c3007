/* wall.h - the metric `wall`: each thread's time, running or not.
 *
 * Its running part is the samples of a CPU clock, which are not stored again. Each wait ends its
 * stack in one more frame, such as "[waiting: lock]", so every view and filter works on it. */
#ifndef PROFTUI_WALL_H
#define PROFTUI_WALL_H

#include "model/profile.h"

#define WALL_METRIC "wall"
#define BLOCKING_METRIC "blocking"
#define LATENCY_METRIC "latency"

/* Adds the metric. It takes in the samples of `running`, a metric in seconds; or NO_ID. */
metric_id profile_wall_metric(struct profile *profile, metric_id running);
/* NO_ID if the profile has none. */
metric_id profile_find_wall(const struct profile *profile);

/* Whether threads waited for longer than any program does to start. Otherwise `wall` says nothing
 * that a CPU clock does not. */
bool profile_has_waits(const struct profile *profile);

/* The row that running time gets when no sample stands for it. Saved files hold these numbers. */
enum unsampled_kind {
    UNSAMPLED_ANYWHERE,    /* [not sampled] */
    UNSAMPLED_IN_KERNEL,   /* [kernel, not sampled] */
    UNSAMPLED_START_UP,    /* [exec and linking] */
    UNSAMPLED_LIKE_SAMPLE, /* none: it adds to the weight of a sample with that stack */
};

/* Whether it is that of one of those rows. */
bool is_unsampled_name(const char *name);

struct activity_record {
    thread_id thread;
    stack_id stack; /* without the waiting frame; STACK_ROOT if it is not known */
    /* THREAD_RUNNING is for time on a processor that the CPU clock did not sample. */
    enum thread_state state;
    uint64_t from, to; /* `to` is NO_TIME for a sum of waits that have no times */
    uint64_t duration; /* how much of that time it was so; `to - from` for one whole wait */
    uint64_t waits;    /* how many began in it: 0 goes on with the wait that was added last */
    enum unsampled_kind unsampled; /* for THREAD_RUNNING */
    const char *object;            /* what was waited for, from profile_string; or NULL */
    /* The duration is what others waited for the object, while this thread held it and was so. It
     * goes to the metric `blocking`. A thread without a tid is an unknown holder. */
    bool is_blocking;
};

/* `metric` is wall, or for running time perhaps a clock that wall takes in. A wait that goes on is
 * cheap to add again and again, and takes no more memory. */
void profile_add_activity(struct profile *profile, metric_id metric, struct activity_record record);

/* Whether one wait took nearly all of the thread's wall time. */
static inline bool thread_never_ran(const struct thread *thread, uint64_t wall_time)
{
    return wall_time && thread->longest_wait >= wall_time - wall_time / 20;
}

/* The series' type or object. Time without an object goes by how it was spent, as "[running]". */
const char *series_type_name(const struct profile *profile, const struct series *series);
/* "lock" for WAITING_LOCK. */
const char *thread_state_name(enum thread_state state);

#endif
