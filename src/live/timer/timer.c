/* The timer sampler: where the perf sampler cannot run, the agent samples a launched command from
 * inside. Its samples then take the same way as the kernel's. */
#include <time.h>

#include "live/timer/harm.h"
#include "live/timer/translator.h"
#include "load/perf/features.h"

enum { STEP_BYTES = 1 << 20 };

struct timer_sampler {
    struct watched *watched;
    struct preload *preload;
    struct recording recording;
    struct translator translator;
    uint32_t frequency;
    bool is_done;
};

/* The kernel looks at CPU timers only on its tick. */
static uint32_t possible_frequency(uint32_t wanted)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    const uint64_t length = (uint64_t)tick.tv_nsec;
    return length ? (uint32_t)MINIMUM(wanted, (SECOND + length / 2) / length) : wanted;
}

/* Adds to the reason that the perf sampler gave, unless we were asked for. */
static bool stand_back(struct watched *watched, const char *reason, struct error *error)
{
    const struct error earlier = watched->why_unsampled;
    if (watched->options->sampler == SAMPLER_TIMER)
        return fail(error, "--sampler timer: %s", reason);
    fail(&watched->why_unsampled, "%s %s", earlier.text, reason);
    return true;
}

static bool open_timer(struct watched *watched, void **state, struct error *error)
{
    if (watched->sampler)
        return true;
    offer_metric(watched, CLOCK_METRIC);
    if (!watched->program)
        return stand_back(watched,
                          "Only a command that proftui launches can be sampled without "
                          "perf_event_open: use `proftui -- COMMAND`.",
                          error);
    const char *harm = timer_harm();
    if (harm && watched->options->sampler != SAMPLER_TIMER) {
        struct error reason;
        fail(&reason, "The timer sampler is not used, because %s. `--sampler timer` accepts that.",
             harm);
        return stand_back(watched, reason.text, error);
    }
    const uint64_t period = SECOND / watched->options->frequency;
    struct error refusal;
    struct preload *preload = preload_open(watched, JOB_TIMER, period, &refusal);
    if (!preload)
        return stand_back(watched, refusal.text, error);
    struct timer_sampler *timer = *state = allocate_zeroed(1, sizeof *timer);
    timer->watched = watched;
    timer->preload = preload;
    timer->frequency = possible_frequency(watched->options->frequency);
    timer->translator =
        (struct translator){.recording = &timer->recording, .preload = preload, .period = period};
    watched->sampler = "timer";
    watched->coverage.is_preloaded = true;
    /* Unlike a refusal, this comes and goes, and the figures differ from those of other runs. */
    if (watched->lacks_locked_memory)
        note_set(&watched->profile->notes, NOTE_LIVE_LIMITED, "locked memory",
                 "proftui fell back on the timer sampler. %s", watched->why_unsampled.text);
    return recording_is_possible(watched, error);
}

static bool start(void *state, struct error *error)
{
    struct timer_sampler *timer = state;
    struct watched *watched = timer->watched;
    const struct perf_event_attr attr = translator_attr(timer->frequency);
    if (!recording_start(&timer->recording, watched, &attr, CLOCK_METRIC, error))
        return false;
    fact_text(
        &watched->profile->facts, PERF_FACTS, "sampled", "%s",
        "by a CPU timer in each thread; the kernel's time goes to the function that called it");
    timer->recording.decoder->native->run.traits |= RUN_BY_TIMER;
    timer->translator.earliest = monotonic_now();
    return preload_start(timer->preload, error);
}

static int step(void *state)
{
    struct timer_sampler *timer = state;
    struct watched *watched = timer->watched;
    if (timer->is_done)
        return LONGEST_PATIENCE;
    size_t done = 0;
    for (const struct agent_message *message; (message = preload_next(timer->preload));) {
        translator_take(&timer->translator, message);
        watched->coverage.has_losses |= message->kind == MESSAGE_LOSS;
        if ((done += sizeof *message + message->size) >= STEP_BYTES)
            return 0;
    }
    const uint64_t time = preload_time(timer->preload);
    timer->is_done = watched->end && time >= watched->end;
    if (timer->is_done)
        translator_finish(&timer->translator);
    recording_end_round(&timer->recording);
    recording_reach(&timer->recording, time);
    timer->translator.earliest = time;
    samples_mark_time(&watched->profile->samples, watched->end ? watched->end : time);
    return watched->end && !timer->is_done ? 0 : LONGEST_PATIENCE;
}

static void forget(void *state, const struct departures *gone)
{
    struct timer_sampler *timer = state;
    recording_forget(&timer->recording, gone);
    ARRAY_EACH (pid, gone->pids)
        translator_forget(&timer->translator, *pid);
}

static bool finish(void *state, struct error *error)
{
    struct timer_sampler *timer = state;
    const char *why = preload_why_absent(timer->preload);
    if (why) {
        timer->watched->sampler = NULL;
        fail(&timer->watched->why_unsampled, "%s", why);
    }
    return recording_finish(&timer->recording, error);
}

static void settle(void *state)
{
    recording_settle(&((struct timer_sampler *)state)->recording);
}

static void close_timer(void *state)
{
    struct timer_sampler *timer = state;
    preload_free(timer->preload);
    translator_free(&timer->translator);
    recording_free(&timer->recording);
    free(timer);
}

const struct live_source timer_source = {
    .open = open_timer,
    .start = start,
    .step = step,
    .forget = forget,
    .finish = finish,
    .settle = settle,
    .close = close_timer,
};
