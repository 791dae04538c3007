#include "live/plan.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent/shared/obstacle.h"
#include "agent/shared/protocol.h"
#include "live/mono/mono.h"
#include "live/perf/rings.h"
#include "live/python/sampler.h"
#include "live/timer/harm.h"
#include "live/waits/probe.h"
#include "model/wall.h"

static const char *const heap_metrics[] = {"alloc-bytes", "alloc-count", "heap-bytes",
                                           "peak-bytes",  "leak-bytes",  NULL};
/* Any program may turn out to be built with -pg. */
static const char *const usual_metrics[] = {WALL_METRIC, BLOCKING_METRIC, LATENCY_METRIC,
                                            "time",      "calls",         NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (name && *names && strcmp(*names, name) != 0)
        names++;
    return name && *names;
}

static void list_names(struct text *list, const char *const *names)
{
    for (; *names; names++)
        if (!strstr(text_string(list), *names))
            text_format(list, ", %s", *names);
}

/* The clock, unless the metric is another event. NULL if no source measures it. */
static const struct sampled_event *event_for(const struct target_options *options)
{
    if (!options->metric || is_among(options->metric, usual_metrics))
        return sampled_events;
    for (const struct sampled_event *event = sampled_events; event->name; event++)
        if (strcmp(event->name, options->metric) == 0 &&
            (event == sampled_events || options->sampler != SAMPLER_TIMER))
            return event;
    return NULL;
}

static bool refuse_metric(const struct target_options *options, struct error *error)
{
    struct text list = {0};
    text_add(&list, CLOCK_METRIC);
    for (const struct sampled_event *event = sampled_events + 1;
         event->name && options->sampler != SAMPLER_TIMER; event++)
        text_format(&list, ", %s", event->name);
    list_names(&list, usual_metrics);
    if (options->command)
        list_names(&list, heap_metrics);
    for (size_t i = 0; mono_log_metric(options, i); i++)
        list_names(&list, (const char *[]){mono_log_metric(options, i), NULL});
    fail(error, "'%s' cannot be measured while %s runs. Choose one of: %s.", options->metric,
         options->command ? base_name(options->command[0]) : "a process", list.data);
    text_free(&list);
    return false;
}

/* ---- The samplers ---- */

static bool try_perf(struct plan *plan, const struct target_options *options,
                     const struct sampled_event *event, const struct plan *earlier)
{
    if (options->sampler == SAMPLER_TIMER ||
        !attr_choose(event, options, &plan->attr, &plan->why_unsampled))
        return false;
    /* Rings are tried now, since the timer can replace perf only before the launch. The two differ
     * a little, so with --repeat every run uses the first one's sampler. */
    plan->lacks_locked_memory = earlier
                                    ? earlier->lacks_locked_memory
                                    : options->command && rings_lack_memory(&plan->attr, options);
    if (plan->lacks_locked_memory)
        return fail(&plan->why_unsampled, NO_LOCKED_MEMORY);
    plan->method = METHOD_PERF;
    plan->sampling =
        (struct sampling){event, (uint32_t)plan->attr.sample_freq, plan->attr.sample_stack_user,
                          .excludes_kernel = plan->attr.exclude_kernel};
    return true;
}

/* The kernel looks at CPU timers only on its tick. */
static struct sampling timer_sampling(uint32_t wanted)
{
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    const uint32_t tick = (uint32_t)resolution.tv_nsec;
    return (struct sampling){sampled_events,
                             tick ? (uint32_t)MINIMUM(wanted, (SECOND + tick / 2) / tick) : wanted,
                             .stack_copy = MOST_STACK_BYTES, .tick = tick};
}

/* On failure it adds to the reason that the perf sampler gave. */
static bool try_timer(struct plan *plan, const struct target_options *options)
{
    const struct error earlier = plan->why_unsampled;
    const char *const space = *earlier.text ? " " : "";
    if (!options->command)
        return fail(&plan->why_unsampled,
                    "%s%sOnly a command that proftui launches can be sampled without "
                    "perf_event_open: use `proftui -- COMMAND`.",
                    earlier.text, space);
    const char *harm = options->sampler == SAMPLER_TIMER ? NULL : timer_harm();
    if (harm)
        return fail(
            &plan->why_unsampled,
            "%s%sThe timer sampler is not used, because %s. `--sampler timer` accepts that.",
            earlier.text, space, harm);
    plan->method = METHOD_TIMER;
    plan->sampling = timer_sampling(options->frequency);
    return true;
}

static bool may_probe_any(const pid_t *pids)
{
    while (*pids && !probe_is_allowed(*pids))
        pids++;
    return *pids;
}

static void plan_waits(struct plan *plan, const struct target_options *options)
{
    struct schedule schedule = {0};
    plan->reads_waits = false;
    if (plan->sampling.event && !plan_samples_clock(plan))
        return;
    if (!probe_schedule(getpid(), getpid(), &schedule) || !schedule.timeslices)
        plan->why_no_waits = "Waits cannot be read: there is no /proc/PID/schedstat here. It takes "
                             "a kernel with CONFIG_SCHED_INFO, outside any sandbox that hides it.";
    else
        plan->reads_waits = plan->method || options->command || may_probe_any(options->pids);
    plan->samples_python =
        plan->reads_waits && plan->method == METHOD_PERF && options->sampler == SAMPLER_AUTO;
}

static void try_python(struct plan *plan, const struct target_options *options)
{
    const pid_t *pid = options->pids;
    while (!options->command && *pid && !python_runs_in(*pid))
        pid++;
    if (options->command || !*pid || !plan->reads_waits)
        return;
    plan->method = METHOD_PYTHON;
    plan->samples_python = true;
    plan->sampling = (struct sampling){
        sampled_events, .frequency = MINIMUM(options->frequency, PYTHON_SAMPLER_FREQUENCY)};
}

/* By default a run goes on without a sampler, for its waits and -pg counters. It is refused if the
 * user asked for this event or this sampler. */
bool plan_drop_sampler(struct plan *plan, const struct target_options *options, struct error *error)
{
    const struct sampled_event *event = event_for(options);
    plan->method = METHOD_NONE;
    plan->sampling = (struct sampling){0};
    plan_waits(plan, options);
    if (options->sampler == SAMPLER_TIMER)
        return fail(error, "--sampler timer: %s", plan->why_unsampled.text);
    if (event != sampled_events || options->sampler != SAMPLER_AUTO)
        return fail(error, "%s cannot be sampled. %s", event->name, plan->why_unsampled.text);
    try_python(plan, options);
    return true;
}

static bool plan_sampling(struct plan *plan, const struct target_options *options,
                          const char *program, const struct plan *earlier, struct error *error)
{
    const struct sampled_event *event = event_for(options);
    if (!event)
        return refuse_metric(options, error);
    const bool may_use_timer = event == sampled_events && options->sampler != SAMPLER_PERF;
    /* Only a signal handler has Python's frames and the native ones of the same moment. But a
     * command can have only one agent, and --trace needs its own to miss no call. */
    plan->prefers_timer = may_use_timer && program && !options->traced_name &&
                          options->call_graph == CALL_GRAPH_AUTO && python_is_command(program) &&
                          !obstacle_of(program) && !timer_harm();
    if ((plan->prefers_timer || !try_perf(plan, options, event, earlier)) &&
        !(may_use_timer && try_timer(plan, options)))
        return plan_drop_sampler(plan, options, error);
    plan->could_use_timer =
        plan->sampling.excludes_kernel && program && !obstacle_of(program) && !timer_harm();
    plan->could_use_perf =
        plan->prefers_timer && options->sampler == SAMPLER_AUTO &&
        attr_choose(event, options, &(struct perf_event_attr){0}, &(struct error){0});
    plan_waits(plan, options);
    return true;
}

bool plan_make(struct plan *plan, const struct target_options *options, const char *program,
               const struct plan *earlier, struct error *error)
{
    *plan = (struct plan){0};
    /* The heap that matters in Mono is the managed one. */
    if (mono_log_is_wanted(options))
        plan->method = METHOD_MONO_LOG;
    else if (is_among(options->metric, heap_metrics))
        plan->method = METHOD_HEAP;
    if (plan->method == METHOD_HEAP && !program)
        return fail(error,
                    "The heap of process %d cannot be seen, because it is already running. Launch "
                    "it with `proftui -m %s -- COMMAND`, or see where its memory grows with "
                    "`proftui -m page-faults -p %d`.",
                    options->pids[0], options->metric, options->pids[0]);
    if (options->alloc_interval && plan->method != METHOD_HEAP)
        return fail(error, "--alloc-interval is for the heap of a native command. Choose a metric "
                           "of that, such as -m alloc-bytes.");
    return plan->method || plan_sampling(plan, options, program, earlier, error);
}

const char *method_name(enum method method)
{
    static const char *const names[] = {[METHOD_PERF] = "perf",
                                        [METHOD_TIMER] = "timer",
                                        [METHOD_PYTHON] = "reading",
                                        [METHOD_HEAP] = "heap",
                                        [METHOD_MONO_LOG] = "mono"};
    return names[method];
}

uint64_t plan_period(const struct plan *plan)
{
    return plan->sampling.frequency ? SECOND / plan->sampling.frequency : MILLISECOND;
}
