/* tick_weights.h - how much CPU time each of the timer's samples may stand for.
 *
 * The kernel looks at a CPU timer only on its tick, and a sample reports what its thread's clock
 * has gained since the one before. That is the right weight for a thread that keeps running.
 *
 * If it sleeps between bursts, a sample late in a burst has gained more than an early one, though
 * each is as likely. So a sample gets one period, and the surplus goes into the thread's reserve,
 * which fills up later samples. What is left of that in the end is [not sampled]. A sample in a
 * system call keeps its gain, because one signal stands for all the ticks of the call, unless the
 * thread was seen idle too lately for that.
 *
 * A thread that is shorter than a tick is seldom sampled. If one in ten is, its sample stands for
 * ten threads, though it gained only a part of one. So a thread's first sample is topped up to a
 * whole period. The time comes from what threads of the same start routine used after their last
 * sample, so the total stays exact. What is left of that is [not sampled], under the routine.
 *
 * A thread that wakes in step with the ticks is always caught at the same points, or never
 * (tick_lock.h). The time that those cannot stand for is [not sampled] too (burst_points.h).
 * So is what a call gets beyond its share, in a thread that need not sleep (call_site_shares.h). */
#ifndef PROFTUI_SINK_TICK_WEIGHTS_H
#define PROFTUI_SINK_TICK_WEIGHTS_H

#include "live/sink/cpu_accounting.h"
#include "live/sink/resolved_sample.h"

struct owed_time {
    struct sample_gap gap;
    stack_id stack;
};

/* The threads of one start routine in one program. */
struct routine_pool {
    ARRAY(struct owed_time) top_ups, remainders;
};

/* All zeros is a new one. */
struct tick_weights {
    ARRAY(struct routine_pool) pools;
    struct idmap pool_of_routine;
    uint64_t next_settling;
    uint64_t discarded_samples; /* of threads that are in step */
};

/* For each observation of a thread but its first, which is only of its totals. */
void ticks_take_look(struct sink *sink, const struct live_event *event);
/* The observer finds that the thread has used this much more than it has explained. */
void ticks_expect(const struct sink *sink, struct live_thread *thread, uint64_t missing);
/* The weight that a sample's stack gets, which may be none. The caller counts that as explained. */
uint64_t ticks_weigh(struct sink *sink, struct live_thread *thread, const struct live_event *event);
/* Adds the sample to the profile, or holds it back while its thread may be in step with the ticks.
 * Returns false if it is already known not to stand for its time. */
bool ticks_add_sample(struct sink *sink, struct live_thread *thread, const struct live_event *event,
                      struct resolved_sample resolved);
void ticks_add_first_sample(struct sink *sink, const struct live_event *event, stack_id stack,
                            uint64_t weight);
void ticks_take_unsampled(struct sink *sink, const struct live_event *event);
/* Adds the top-ups to the profile, if that is due. With NO_TIME it always is. */
void ticks_settle(struct sink *sink, uint64_t time);
/* Before a sweep: marks the threads that still have something to come as being in use. */
void ticks_keep_threads(struct sink *sink);
void tick_weights_free(struct tick_weights *ticks);

#endif
