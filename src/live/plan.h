/* plan.h - what will watch a target, and what that cannot see. It is decided here, before any
 * source opens, so that no source needs to know of another. */
#ifndef PROFTUI_PLAN_H
#define PROFTUI_PLAN_H

#include "live/perf/attr.h"

#define AGENT_FILE_NAME "proftui-agent.so"

/* What records where the program's cost is. A run has one. */
enum method {
    METHOD_NONE, /* there may still be waits, and the counters of -pg */
    METHOD_PERF,
    METHOD_TIMER,
    METHOD_PYTHON, /* only python/sampler.h, which comes with the waits */
    METHOD_HEAP,
    METHOD_MONO_LOG,
};

/* All zeros, unless the method is a sampler. */
struct sampling {
    const struct sampled_event *event;
    uint32_t frequency;  /* as far as the kernel allows */
    uint32_t stack_copy; /* in bytes; 0 where it follows frame pointers */
    bool excludes_kernel;
    uint32_t tick; /* the kernel's, in nanoseconds, if samples can fall only on that; or 0 */
};

struct plan {
    enum method method;
    struct sampling sampling;
    struct perf_event_attr attr; /* for METHOD_PERF */
    bool reads_waits;
    bool samples_python;      /* from outside, wherever it turns up */
    const char *why_no_waits; /* if this system cannot show them; or NULL */

    struct error why_unsampled; /* why there is no perf sampler, and perhaps no other */
    bool lacks_locked_memory;   /* is the reason in `why_unsampled` */
    bool could_use_timer;       /* in place of the perf sampler */
    bool prefers_timer;         /* for Python, so the perf sampler was not tried */
    bool could_use_perf;        /* although it prefers the timer */
    const char *agent_path;     /* of the preloaded library, once its source has placed it */
};

/* `program` is NULL when attaching. `earlier` is the plan of a repeated command's first run, or
 * NULL. False refuses the run. */
bool plan_make(struct plan *plan, const struct target_options *options, const char *program,
               const struct plan *earlier, struct error *error);
/* For a sampler that could not start after all, and has said why in `why_unsampled`. False if the
 * run makes no sense without it. */
bool plan_drop_sampler(struct plan *plan, const struct target_options *options,
                       struct error *error);

/* "perf", say; NULL for METHOD_NONE. */
const char *method_name(enum method method);

static inline bool plan_samples_clock(const struct plan *plan)
{
    return plan->sampling.event == sampled_events;
}

/* The nanoseconds that one sample stands for. */
uint64_t plan_period(const struct plan *plan);

#endif
