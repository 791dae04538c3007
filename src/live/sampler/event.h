/* event.h - what the kernel is asked to sample, and why it may refuse. */
#ifndef PROFTUI_SAMPLER_EVENT_H
#define PROFTUI_SAMPLER_EVENT_H

#include "live/target.h"
#include "load/perf/abi.h"

struct event_kind {
    const char *name;
    uint64_t config;
    uint32_t type;
    bool is_in_kernel; /* it never happens in user code */
};

/* The first is the clock. A NULL name ends them. */
extern const struct event_kind event_kinds[];

/* The most that this user and this kernel allow of what the options ask for. */
bool event_choose(const struct event_kind *kind, const struct target_options *options,
                  struct perf_event_attr *attr, struct error *error);
/* Of a sample that has a copy of the stack. */
uint64_t event_stack_pointer(struct cursor registers);
/* A descriptor, or -1 with errno set. */
int event_open(const struct perf_event_attr *attr, pid_t tid, int cpu);
/* From errno. Returns false. */
bool event_explain(const struct target_options *options, struct error *error);

#endif
