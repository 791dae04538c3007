#include "load/mlpd/advice.h"

#include "base/system.h"

enum { DEFAULT_CALL_DEPTH = 100, DEFAULT_SAMPLE_RATE = 100 };

static size_t deepest_call(const struct run *run)
{
    size_t deepest = 0;
    for (size_t i = 0; i < run->threads.list.count; i++)
        deepest = MAXIMUM(deepest, run->threads.list.items[i]->calls.deepest);
    return deepest;
}

static void explain_bare_header(const struct run *run, struct text *text)
{
    text_add(text,
             "The profiler saved no events: the program ended before Mono wrote them. Let it "
             "exit normally: a signal, an unhandled exception or a native exit() loses them.");
    if (run->header.major == 0)
        text_add(text, " A Mono this old never overwrites a profile, so check the start time in "
                       "Info, and delete an old file first. On macOS, check that the profiler "
                       "module matches mono-sgen.");
}

static void explain_missing_samples(bool writer_is_alive, struct text *text)
{
    text_format(text,
                "No samples %s. Mono holds them back until it has thousands or exits normally, "
                "and loses them if it is killed. With --profile=log:sample-real=1000 they arrive "
                "every few seconds. ",
                writer_is_alive ? "have arrived yet" : "were saved");
}

static const char *why_no_shots(const struct run *run, bool writer_is_alive)
{
    if (mlpd_has_option(&run->header, "heapshot=ondemand") &&
        !mlpd_has_option(&run->header, "heapshot-on-shutdown"))
        return "There is no whole heap shot, since none was demanded. For one at exit, add "
               "heapshot-on-shutdown to the options.";
    return writer_is_alive
               ? "There is no whole heap shot yet. Mono takes one at a major collection, "
                 "and when it exits normally."
               : "There is no whole heap shot. Mono takes one at a major collection, and "
                 "when it exits normally: let the program finish.";
}

static void explain_missing_option(const struct run *run, bool writer_is_alive, struct text *text)
{
    const struct mlpd_header *header = &run->header;
    if (writer_is_alive && (mlpd_has_option(header, "calls") || mlpd_has_option(header, "alloc"))) {
        text_add(text, "Waiting for the first calls or allocations.");
        return;
    }
    /* Every run has calls and allocations. */
    if (mlpd_has_option(header, "calls") || mlpd_has_option(header, "alloc")) {
        text_add(text, "The program ended before Mono wrote its events. Mono writes them once a "
                       "second and at a normal exit, but not after an unhandled exception, a "
                       "signal or a native exit(). Let the program exit normally.");
        return;
    }
    text_add(text, "No calls, samples, allocations or heap shots were recorded. ");
    if (header->options)
        text_format(text, "The options were `%.200s`. ", header->options);
    text_add(text, "Run `mono --profile=log:OPTIONS` with `calls`, `sample`, `alloc` or `heapshot` "
                   "among them.");
}

/* Leaves the text empty when the file has what its options asked for. */
static void explain_missing_data(const struct run *run, bool has_buffers, bool writer_is_alive,
                                 struct text *text)
{
    const uint64_t *events = run->activity.events;
    if (!has_buffers) {
        if (writer_is_alive)
            text_format(text, "Waiting for the first data from process %u.", run->header.pid);
        else
            explain_bare_header(run, text);
        return;
    }
    if (!events[EVENT_SAMPLE] && mlpd_has_option(&run->header, "sample"))
        explain_missing_samples(writer_is_alive, text);
    if (!run->shots.finished && (run->shots.begun || mlpd_has_option(&run->header, "heapshot"))) {
        run->profile->heap.why_empty = why_no_shots(run, writer_is_alive);
        text_add(text, run->profile->heap.why_empty);
        if (!mlpd_has_option(&run->header, "heapshot=ondemand"))
            text_add(text, " With heapshot=ondemand, it takes one whenever its port receives the "
                           "line \"heapshot\".");
    }
    /* Throws are recorded unasked, so alone they are rarely what was wanted. */
    const bool has_data = events[EVENT_SAMPLE] || events[EVENT_ALLOC] || events[EVENT_LOCK_WAIT] ||
                          run->shots.finished || deepest_call(run) ||
                          (events[EVENT_THROW] && mlpd_has_option(&run->header, "exception"));
    if (!text->length && !has_data)
        explain_missing_option(run, writer_is_alive, text);
}

static void explain_cut_stacks(const struct run *run, struct text *text)
{
    const uint64_t depth = mlpd_option_number(&run->header, "calldepth=", DEFAULT_CALL_DEPTH);
    const size_t deepest = deepest_call(run);
    if (run->methods.cut_backtraces)
        text_format(text,
                    "%s of the stacks (%s) reach Mono's limit of %s frames. Their outer frames may "
                    "be missing, so they are shown below %s. ",
                    figure_share(run->methods.cut_backtraces, run->methods.backtraces).text,
                    figure_exact(run->methods.cut_backtraces).text,
                    figure_exact(run->methods.most_frames).text, TRUNCATED_NAME);
    if (deepest && deepest - 1 == depth)
        text_format(text,
                    "Calls reach Mono's limit of %s frames. Deeper ones are not counted, and their "
                    "time goes to the deepest frame kept. Record with calldepth=10000. ",
                    figure_exact(deepest).text);
    if (deepest > DEEPEST_STACK)
        text_format(text, "Calls nest more than %d deep. Deeper ones start again below %s. ",
                    DEEPEST_STACK, TRUNCATED_NAME);
}

static void explain_missing_stacks(const struct run *run, struct text *text)
{
    const uint64_t *events = run->activity.events;
    struct metric *metrics = run->profile->metrics.items;
    const bool bare_samples = events[EVENT_SAMPLE] && run->header.version < 6;
    const bool bare_allocations =
        events[EVENT_ALLOC] && !run->methods.backtraces && !deepest_call(run);
    metrics[run->metrics.samples].lacks_callers = bare_samples;
    metrics[run->metrics.allocated].lacks_callers = bare_allocations;
    metrics[run->metrics.held].lacks_callers = bare_allocations;
    /* A run that has had no shot yet can be watched for its first. */
    metrics[run->metrics.held].always_listed |= events[EVENT_ALLOC] && run->survivors.is_following;
    if (bare_samples)
        text_add(text, "Samples from a Mono before 3.6 have no callers. Record with a newer one, "
                       "or with --profile=log:calls. ");
    if (bare_allocations)
        text_add(text, "No allocation has a stack. Group them with --by type, or record again "
                       "without maxframes=0. ");
}

static void explain_unnamed(const struct run *run, struct text *text)
{
    if (run->methods.unnamed)
        text_format(text,
                    "Mono has not named %s of %s methods. They count as %s. Names can be lost with "
                    "the end of a run: let the program exit normally.",
                    figure_exact(run->methods.unnamed).text,
                    figure_exact(run->methods.frames.count).text, UNKNOWN_NAME);
}

/* Mono signals a thread again only once it has answered, and one that is still starting does not.
 * Only the wall clock ticks steadily enough to tell. Returns the share of the threads' time. */
static double explain_unsampled_threads(const struct run *run, struct text *text)
{
    if (run->metrics.wall == NO_ID)
        return 0;
    const uint64_t rate = mlpd_option_number(&run->header, "sample-real=", DEFAULT_SAMPLE_RATE);
    const uint64_t surely_sampled = MAXIMUM(SECOND / 10, 10 * SECOND / MAXIMUM(rate, 1));
    uint64_t latest_sample = 0, missed_time = 0, missed_threads = 0;
    for (size_t i = 0; i < run->threads.list.count; i++)
        latest_sample = MAXIMUM(latest_sample, run->threads.list.items[i]->sampled_time);
    for (size_t i = 0; i < run->threads.list.count; i++) {
        const struct mono_thread *thread = run->threads.list.items[i];
        const uint64_t end = MINIMUM(thread->end_time, latest_sample);
        if (thread->sampled_time || !thread_belongs_to_program(thread) ||
            end < thread->start_time + surely_sampled)
            continue;
        missed_time += end - thread->start_time;
        missed_threads++;
    }
    if (missed_threads)
        text_format(text,
                    "Mono never sampled %s of the threads, so %s is missing. It loses a thread "
                    "that starts just as a sample is due. Record again; a lower rate makes this "
                    "rarer.",
                    figure_exact(missed_threads).text, figure_time(missed_time).text);
    return note_share(missed_time,
                      missed_time + profile_metric_total(run->profile, run->metrics.wall).value);
}

/* Returns the share of the time. */
static double explain_precompiled(const struct run *run, struct text *text)
{
    const uint64_t total = profile_metric_total(run->profile, run->metrics.time).value;
    if (!total || !activity_ran_precompiled(&run->activity))
        return 0;
    const uint64_t hidden =
        time_around_precompiled(&run->first_calls, run->profile, run->metrics.time);
    if (hidden > total / 3)
        text_format(
            text,
            "Up to %s of the time is in precompiled code, which reports no calls. It counts in "
            "its callers, or in [runtime]. To see inside it, record with `mono -O=-aot`.",
            figure_share(hidden, total).text);
    return note_share(hidden, total);
}

/* Returns the share of the last shot. A few objects are older than the profiler. */
static double explain_untraced(const struct run *run, struct text *text)
{
    const uint64_t untraced = run->survivors.untraced_bytes,
                   total = untraced + run->survivors.traced_bytes;
    if (untraced > total / 20)
        text_format(text, "%s of the last shot has no known allocation, and counts as %s. %s",
                    figure_share(untraced, total).text, UNKNOWN_NAME,
                    run->activity.moves
                        ? "Mono did not log it, or that part of the file is lost."
                        : "The file lacks the collector's moves: add gcmove to the options.");
    return note_share(untraced, total);
}

/* An empty text withdraws the note. Leaves the text empty. A `share` of 0 is not known. */
static void post(const struct run *run, enum note_code code, const char *name, double share,
                 metric_id metric, struct text *text)
{
    const int length = (int)text->length - ends_with(text_string(text), " ");
    if (length) {
        struct note *note =
            note_set(&run->profile->notes, code, name, "%.*s", length, text_string(text));
        note->metric = metric;
        note->share = share > 0 ? share : note->share;
    } else {
        note_withdraw(&run->profile->notes, code, name);
    }
    text_clear(text);
}

void mlpd_advise(const struct run *run, const char *name, bool has_buffers, bool writer_is_alive)
{
    const struct methods *methods = &run->methods;
    struct text text = {0};
    explain_missing_data(run, has_buffers, writer_is_alive, &text);
    post(run, NOTE_NO_DATA, name, 0, NO_ID, &text);
    explain_cut_stacks(run, &text);
    post(run, NOTE_CUT_STACKS, name, note_share(methods->cut_backtraces, methods->backtraces),
         NO_ID, &text);
    explain_missing_stacks(run, &text);
    post(run, NOTE_NO_STACKS, name, 0, NO_ID, &text);
    explain_unnamed(run, &text);
    post(run, NOTE_NO_SYMBOLS, name, note_share(methods->unnamed, methods->frames.count), NO_ID,
         &text);
    const double unsampled = explain_unsampled_threads(run, &text);
    char *threads = format_string("%s threads", name);
    post(run, NOTE_UNSAMPLED, threads, unsampled, run->metrics.samples, &text);
    free(threads);
    const double precompiled = explain_precompiled(run, &text);
    post(run, NOTE_UNSAMPLED, name, precompiled, run->metrics.time, &text);
    const double untraced = explain_untraced(run, &text);
    post(run, NOTE_LOST_SAMPLES, name, untraced, run->metrics.held, &text);
    text_free(&text);
}
