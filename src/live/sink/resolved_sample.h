/* resolved_sample.h - a sample whose stack and weight are final. */
#ifndef PROFTUI_SINK_RESOLVED_SAMPLE_H
#define PROFTUI_SINK_RESOLVED_SAMPLE_H

#include "load/native/native.h"

struct resolved_sample {
    int32_t pid, tid;
    uint64_t time, weight;
    stack_id stack;
    enum gap cut;
    bool was_held; /* so later events have come before it */
};

#endif
