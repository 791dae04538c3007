/* Where threads wait, read from /proc. Nothing is loaded into the program, and it is never stopped
 * or signalled. */
#include "live/source.h"
#include "live/waits/observer.h"

struct wait_reader {
    struct watched *watched;
    struct observer *observer;
    struct python_sampler *python_sampler; /* the observer tells it of threads; or NULL */
    struct event_buffer first_events;      /* until its recorder takes them */
};

static bool open_waits(struct watched *watched, void **state, struct error *error)
{
    (void)error;
    struct wait_reader *waits = *state = allocate_zeroed(1, sizeof *waits);
    waits->watched = watched;
    return true;
}

static bool start(void *state, struct error *error)
{
    (void)error;
    struct wait_reader *waits = state;
    struct watched *watched = waits->watched;
    /* The sampler may have just found that the process is not ours to watch. */
    if (!watched->plan.reads_waits)
        return true;
    fact_text(&watched->profile->facts, "run", "waits", "%s",
              "read from /proc at random moments, without stopping or waking the threads");
    if (watched->plan.samples_python)
        waits->python_sampler = python_sampler_new(watched->options->frequency);
    waits->observer =
        observer_new(watched->tracker, watched->pid, SECOND / watched->options->frequency,
                     watched->plan.method != METHOD_PERF, waits->python_sampler,
                     watched->plan.method == METHOD_TIMER ? &watched->call_site_reader : NULL,
                     &waits->first_events);
    return true;
}

/* Not before the command runs, which until then waits in code of ours. */
static bool begin_observing(void *state, struct error *error)
{
    struct wait_reader *waits = state;
    const struct event_buffer first = waits->first_events;
    waits->first_events = (struct event_buffer){0};
    struct event_stream *stream = &waits->watched->stream;
    return !waits->observer ||
           (stream_add_recorder(stream, observer_job(waits->observer), first, error) &&
            (!waits->python_sampler ||
             stream_add_recorder(stream, python_sampler_job(waits->python_sampler),
                                 (struct event_buffer){0}, error)));
}

static void close_waits(void *state)
{
    struct wait_reader *waits = state;
    observer_free(waits->observer);
    python_sampler_free(waits->python_sampler);
    ARRAY_FREE(waits->first_events.words);
    free(state);
}

const struct live_source waits_source = {
    .open = open_waits,
    .start = start,
    .started = begin_observing,
    .close = close_waits,
};
