/* held_samples.h - the samples of threads that may be in step with the ticks (tick_lock.h).
 *
 * It takes a few dozen samples to be sure, and a short run would be made of those. So they are held
 * from the first suspicion. They are sifted if it proves true, and else join the profile a little
 * late. */
#ifndef PROFTUI_SINK_HELD_SAMPLES_H
#define PROFTUI_SINK_HELD_SAMPLES_H

#include "live/sink/processes.h"
#include "live/sink/resolved_sample.h"

struct held_sample {
    struct resolved_sample sample;
    stack_id known; /* the part of its stack that holds even if its thread is in step */
};

/* All zeros is an empty list. The oldest comes first. */
typedef ARRAY(struct held_sample) held_samples;

void held_samples_add(struct sink *sink, struct live_thread *thread, struct held_sample held);
/* Adds the thread's to the profile. */
void held_samples_accept(struct sink *sink, struct live_thread *thread);
/* It becomes [not sampled], under the known part of its stack, or else under `routine`. */
void held_samples_discard(struct sink *sink, const struct held_sample *held, stack_id routine);
/* For a thread that is in step: discards its samples whose stacks are not all known. */
void held_samples_sift(struct sink *sink, struct live_thread *thread, stack_id routine);
/* Before an exec, an exit or a new mapping, while its addresses still hold. */
void held_samples_accept_process(struct sink *sink, int32_t pid);
/* Accepts those that have been held for too long by that time. With NO_TIME, all have. */
void held_samples_accept_old(struct sink *sink, uint64_t time);
/* Its time in the saved file, or NO_TIME if none is held. */
uint64_t held_samples_oldest(const struct sink *sink);

#endif
