/* chains.h - samples with a copy of the stack into samples with a whole call chain.
 *
 * Where the copy ends before the stack does, the rest comes from the frame pointers; or else from
 * the callers that the same frame had in another sample; or from the thread's stack as it is
 * now. The last two are guesses if that frame has had other callers too. */
#ifndef PROFTUI_SAMPLER_CHAINS_H
#define PROFTUI_SAMPLER_CHAINS_H

#include "load/native/native.h"
#include "load/perf/events.h"

/* One function at one depth of one thread's stack. */
struct activation {
    uint64_t return_address; /* 0 for the root */
    uint32_t caller;         /* NO_ID for the root */
    bool is_doubtful, is_from_memory, was_seen_in_time;
    uint64_t next_reading; /* by the samples' times, so that a late one puts off no timely one */
};

/* Start with the first two set. */
struct chains {
    struct native *native;
    struct perf_event *event; /* as the kernel samples it */

    struct unwind_trail trail;
    ARRAY(struct activation) activations;
    struct idmap activation_ids, unreadable;
    uint64_t reading_time, first_time;
    ARRAY(uint64_t) words; /* the record in the making */
    ARRAY(uint8_t) stack;
    bool is_cut; /* the last chain that it made */
    uint64_t guessed_samples;
};

/* The event of the records that chains_finish makes. */
struct perf_event_attr chains_attr(struct perf_event_attr attr);
/* The mappings must be those of the sample's time. The result is good until the next call. */
struct perf_record chains_finish(struct chains *chains, const struct perf_record *record);
/* What other samples have shown, much of which is of threads that have ended. */
void chains_forget(struct chains *chains);
void chains_free(struct chains *chains);

#endif
