/* state.h - the inside of the sink, which the files of this folder share. */
#ifndef PROFTUI_SINK_STATE_H
#define PROFTUI_SINK_STATE_H

#include "live/sink/call_site_shares.h"
#include "live/sink/cpu_accounting.h"
#include "live/sink/heap_accounting.h"
#include "live/sink/held_samples.h"
#include "live/sink/perf_writer.h"
#include "live/sink/processes.h"
#include "live/sink/python_stacks.h"
#include "live/sink/sink.h"
#include "live/sink/stacks.h"
#include "live/sink/tick_weights.h"
#include "live/sink/traced_calls.h"
#include "live/sink/wait_accounting.h"

#define SINK_SUBJECT "sampler"

struct sink {
    struct sink_options options;
    const struct plan *plan;
    struct profile *profile;
    struct native *native; /* it holds the threads' names and the processes' mappings */
    metric_id sampled;     /* of the samples, or NO_ID */
    metric_id wall;        /* or NO_ID */
    uint64_t start;

    struct live_processes processes;
    struct stack_resolver stacks;
    struct python_stacks python;
    struct cpu_accounting cpu;
    struct tick_weights ticks;
    held_samples held;
    struct call_site_shares call_sites;
    struct wait_accounting waits;
    struct traced_calls calls;
    struct heap_accounting *heap; /* or NULL */
    struct perf_writer *writer;   /* or NULL */
};

/* Adds it to the profile and the saved file. */
void sink_add_sample(struct sink *sink, const struct resolved_sample *sample);
/* Adds a wait, or running time that has no sample, to the profile and the saved file. The record's
 * `thread` is set here. */
void sink_add_activity(struct sink *sink, int32_t pid, int32_t tid, struct activity_record record);

#endif
