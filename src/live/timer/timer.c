/* The timer sampler: where the perf sampler cannot run, the agent samples a launched command from
 * inside. */
#include "live/preload/preload.h"
#include "load/perf/features.h"

static bool open_timer(struct watched *watched, void **state, struct error *error)
{
    const struct target_options *options = watched->options;
    struct error refusal;
    if ((*state = preload_open(watched, JOB_TIMER, SECOND / options->frequency, &refusal))) {
        fact_text(
            &watched->profile->facts, PERF_FACTS, "sampled", "%s",
            "by a CPU timer in each thread; the kernel's time goes to the function that called it. "
            "Calls are checked between ticks by reading the stack, for which proftui may take the "
            "thread's processor for a moment");
        return true;
    }
    const struct error earlier = watched->plan.why_unsampled;
    fail(&watched->plan.why_unsampled, "%s%s%s", earlier.text, *earlier.text ? " " : "",
         refusal.text);
    return plan_drop_sampler(&watched->plan, options, error);
}

const struct live_source timer_source = {
    .open = open_timer,
    .start = preload_start,
    .look = preload_look,
    .finish = preload_finish,
    .close = preload_close,
};
