/* Exact calls: counts and times one function at a time, by hardware breakpoints. */
#include <inttypes.h>
#include <unistd.h>

#include "live/calls/tracer.h"
#include "live/preload/preload.h"
#include "live/warning.h"

#define CALLS_FACTS "calls"

struct call_tracing {
    struct watched *watched;
    struct preload *preload; /* or NULL */
    struct tracer *tracer;   /* NULL until it is first needed */
    const char *name;        /* of the function, as it is shown; or NULL */
    bool has_warned;
    bool is_awaited; /* a note says that it is not loaded yet */
};

static bool has_room_for_calls(const struct plan *plan, struct error *error)
{
    return (plan->method != METHOD_HEAP && plan->method != METHOD_MONO_LOG) ||
           fail(error, "This run records the heap or Mono's log. Run it again without -m.");
}

static bool open_tracing(struct watched *watched, void **state, struct error *error)
{
    (void)error;
    struct call_tracing *tracing = *state = allocate_zeroed(1, sizeof *tracing);
    struct error ignored;
    tracing->watched = watched;
    /* A command can have only one agent. Without ours, its first calls may be missed. */
    if (watched->options->traced_name && watched->program && watched->plan.method == METHOD_PERF)
        tracing->preload = preload_open(watched, JOB_LOADING, (uint64_t)getpid(), &ignored);
    return true;
}

static void explain_failure(const char *name, const struct error *cause, struct error *words)
{
    fail(words, "%.200s cannot be timed exactly, so Slowest estimates its calls from samples. %s",
         name, cause->text);
}

static void warn(struct call_tracing *tracing, const struct error *cause)
{
    struct error words;
    explain_failure(tracing->name, cause, &words);
    if (!tracing->has_warned)
        warn_at_once(tracing->watched->profile, tracing->watched->options, "tracing", words.text);
    tracing->has_warned = true;
}

static bool have_tracer(struct call_tracing *tracing, struct error *error)
{
    struct watched *watched = tracing->watched;
    if (tracing->tracer)
        return true;
    tracing->tracer =
        tracer_new(watched->options, tracing->preload ? preload_channels(tracing->preload) : NULL);
    return stream_add_recorder(&watched->stream, tracer_job(tracing->tracer),
                               (struct event_buffer){0}, error);
}

/* `program` is what the command is about to run, or NULL once it runs. */
static bool begin(struct call_tracing *tracing, const char *name, const char *program,
                  struct error *error)
{
    struct watched *watched = tracing->watched;
    if (!has_room_for_calls(&watched->plan, error) || !have_tracer(tracing, error))
        return false;
    struct pid_list processes = {0};
    if (program) {
        ARRAY_PUSH(processes.pids, watched->pid);
    } else {
        process_tracker_update(watched->tracker);
        process_tracker_list(watched->tracker, &watched->processes);
        ARRAY_EACH (process, watched->processes.list)
            ARRAY_PUSH(processes.pids, process->pid);
    }
    watched->is_tracing = tracer_start(tracing->tracer, profile_string(watched->profile, name),
                                       &processes, program, error);
    ARRAY_FREE(processes.pids);
    if (watched->is_tracing)
        fact_amount(&watched->profile->facts, CALLS_FACTS, "cost_of_a_breakpoint",
                    tracer_status(tracing->tracer).hit_cost, UNIT_SECONDS);
    return watched->is_tracing;
}

static bool start(void *state, struct error *error)
{
    (void)error;
    struct call_tracing *tracing = state;
    struct error cause;
    tracing->name = tracing->watched->options->traced_name;
    if (tracing->name && !begin(tracing, tracing->name, tracing->watched->program, &cause))
        warn(tracing, &cause);
    return true;
}

#define REASONS_FOR_ABSENCE \
    "may be misspelt, inlined everywhere, or compiled at run time. Take the name from Flat."

static void warn_if_never_found(struct call_tracing *tracing)
{
    const struct tracer_status status = tracer_status(tracing->tracer);
    struct error cause;
    fail(&cause, "%s",
         status.has_gap
             ? "Its code was gone again before the breakpoints could be set. Launch a dynamically "
               "linked program with `proftui --trace NAME -- COMMAND`."
             : "No file that was loaded has a function of that name: it " REASONS_FOR_ABSENCE);
    if (!status.has_found)
        warn(tracing, &cause);
}

static bool started(void *state, struct error *error)
{
    (void)error;
    struct call_tracing *tracing = state;
    struct watched *watched = tracing->watched;
    if (watched->program || !watched->is_tracing || tracer_status(tracing->tracer).has_found)
        return true;
    struct error words;
    fail(&words,
         "%.200s is in no file that is loaded so far, and will be timed once it is. Or "
         "it " REASONS_FOR_ABSENCE,
         tracing->name);
    warn_at_once(watched->profile, watched->options, "tracing", words.text);
    tracing->is_awaited = true;
    return true;
}

static void look(void *state)
{
    struct call_tracing *tracing = state;
    if (!tracing->watched->is_tracing)
        return;
    const struct tracer_status status = tracer_status(tracing->tracer);
    if (*status.obstacle.text) {
        warn(tracing, &status.obstacle);
    } else if (status.has_found && (tracing->has_warned || tracing->is_awaited)) {
        note_withdraw(&tracing->watched->profile->notes, NOTE_LIVE_LIMITED, "tracing");
        tracing->has_warned = tracing->is_awaited = false;
    }
}

static bool trace(void *state, const struct function *function, struct error *error)
{
    struct call_tracing *tracing = state;
    struct watched *watched = tracing->watched;
    if (watched->is_tracing)
        tracer_stop(tracing->tracer);
    if (watched->is_tracing && tracing->name == watched->options->traced_name)
        note_set(&watched->profile->notes, NOTE_LIVE_LIMITED, "tracing stopped",
                 "Calls of %.200s were counted only until the tracing was stopped.", tracing->name)
            ->share = 0.01;
    watched->is_tracing = false;
    if (!function)
        return true;
    struct error cause;
    const struct module *module = &watched->profile->modules.items[function->module];
    char *name = format_string("%s+0x%" PRIx64, module->name, function->address);
    if (!module->binary || !function->size || *module->name == '[')
        fail(&cause, "Only a function in a program's or a library's file has a fixed place for a "
                     "breakpoint, and not the kernel's, or one that is compiled at run time.");
    else if (begin(tracing, name, NULL, &cause) && !tracer_status(tracing->tracer).has_found)
        watched->is_tracing = fail(&cause, "No process that still runs has its code.");
    free(name);
    tracing->name = function->name;
    if (!watched->is_tracing && tracing->tracer)
        tracer_stop(tracing->tracer);
    if (!watched->is_tracing)
        explain_failure(function->name, &cause, error);
    return watched->is_tracing;
}

static bool finish(void *state, struct error *error)
{
    (void)error;
    struct call_tracing *tracing = state;
    look(state);
    if (tracing->watched->is_tracing)
        warn_if_never_found(tracing);
    tracing->watched->is_tracing = false;
    preload_close(tracing->preload);
    tracing->preload = NULL;
    return true;
}

static void close_tracing(void *state)
{
    struct call_tracing *tracing = state;
    if (tracing->tracer)
        tracer_free(tracing->tracer);
    preload_close(tracing->preload);
    free(tracing);
}

const struct live_source calls_source = {.open = open_tracing,
                                         .start = start,
                                         .started = started,
                                         .look = look,
                                         .trace = trace,
                                         .finish = finish,
                                         .close = close_tracing};
