/* attr.h - what the kernel is asked to sample, and why it may refuse. */
#ifndef PROFTUI_PERF_ATTR_H
#define PROFTUI_PERF_ATTR_H

#include "live/target.h"
#include "load/perf/abi.h"

#define CLOCK_METRIC "cpu-clock"

struct sampled_event {
    const char *name;
    uint64_t config;
    uint32_t type;
    bool is_in_kernel; /* it never happens in user code */
};

/* The first is the clock. A NULL name ends them. */
extern const struct sampled_event sampled_events[];

/* The most that this user and this kernel allow of what the options ask for. */
bool attr_choose(const struct sampled_event *kind, const struct target_options *options,
                 struct perf_event_attr *attr, struct error *error);
/* A descriptor, or -1 with errno set. */
int attr_open(const struct perf_event_attr *attr, pid_t tid, int cpu);
/* From errno. Returns false. */
bool explain_refusal(const struct target_options *options, struct error *error);

#endif
