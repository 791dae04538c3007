/* resolved_sample.h - a sample whose stack and weight are final. */
#ifndef PROFTUI_SINK_RESOLVED_SAMPLE_H
#define PROFTUI_SINK_RESOLVED_SAMPLE_H

#include "load/native/native.h"

struct resolved_sample {
    int32_t pid, tid;
    uint64_t time, weight;
    uint64_t saved_time; /* from perf_writer_take_time, if there is a writer */
    stack_id stack;
    enum gap cut;
};

#endif
