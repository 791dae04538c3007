/* Chrome's trace events, which clang, Node, uftrace and many others write. The file is
 * read to its end first, and then its calls are nested in order of time. */
#include "base/system.h"
#include "load/chrome/collection.h"

enum { CALLS_A_STEP = 1 << 14 };

struct chrome {
    struct profile *profile;
    struct input *input;
    struct json_stream *json;
    struct trace_event event;
    struct collection collection;
    bool is_read;
};

static enum probe probe(struct bytes head)
{
    return starts_as_trace(head) ? PROBE_YES : PROBE_NO;
}

static void *open_chrome(struct load_context *context, struct input *input)
{
    struct chrome *chrome = allocate(sizeof *chrome);
    *chrome = (struct chrome){
        .profile = context->profile,
        .input = input,
        .json = json_stream_new(&trace_schema, &chrome->event),
        .event = {collection_add, &chrome->collection, .chunk = {.profile = context->profile}},
        .collection = {context->profile, input_name(input), .earliest = INT64_MAX,
                       .latest = INT64_MIN}};
    trace_event_clear(&chrome->event);
    return chrome;
}

/* Calls that were estimated from samples are not counted. */
static void start_nesting(struct chrome *chrome)
{
    struct profile *profile = chrome->profile;
    struct collection *collection = &chrome->collection;
    const bool is_exact = !collection->estimated_calls;
    const metric_id time =
        profile_metric(profile, (struct metric){.name = "time",
                                                .unit = UNIT_SECONDS,
                                                .tally = is_exact ? TALLY_CALLS : TALLY_NONE,
                                                .order = 2});
    profile->metrics.items[time].is_approximate |= !is_exact;
    if (is_exact)
        profile_count_metric(
            profile, time, (struct metric){.name = "calls", .measure = MEASURE_CALLS, .order = 4});
    ARRAY_EACH (track, collection->tracks)
        if (track->thread != NO_ID)
            track->nesting = (struct nesting){profile, profile_series(profile, time, track->thread),
                                              .callees_come_first =
                                                  collection->complete.rule == LONGER_THEN_LATER,
                                              .counts_calls = is_exact};
}

static enum step nest_calls(struct chrome *chrome)
{
    struct collection *collection = &chrome->collection;
    const bool is_from_clang = collection->is_from_clang || chrome->event.is_from_clang;
    const int64_t shift = -MINIMUM(collection->earliest, 0);
    struct event_call call;
    for (size_t i = 0; i < CALLS_A_STEP; i++) {
        if (!collection_next(collection, &call)) {
            ARRAY_EACH (track, collection->tracks)
                nesting_finish(&track->nesting);
            return STEP_DONE;
        }
        call.start += shift;
        call.end += shift;
        nesting_add(
            &collection->tracks.items[call.track].nesting, call,
            event_names_frame(&collection->names, call.name, chrome->profile, is_from_clang));
    }
    return STEP_MORE;
}

static enum step read_events(struct chrome *chrome)
{
    const enum step result = json_step(chrome->json, chrome->input);
    if (result != STEP_DONE)
        return result;
    chrome->is_read = true;
    collection_finish(&chrome->collection);
    if (chrome->collection.calls)
        start_nesting(chrome);
    return STEP_MORE;
}

static enum step step(void *state, struct error *error)
{
    struct chrome *chrome = state;
    const struct collection *collection = &chrome->collection;
    const enum step result = chrome->is_read ? nest_calls(chrome) : read_events(chrome);
    const int cause =
        collection->paired.error ? collection->paired.error : collection->complete.error;
    if (!cause)
        return result;
    fail(error, "%s: its calls could not be sorted in %s: %s. Set TMPDIR to a folder with room.",
         input_name(chrome->input), temporary_folder(), strerror(cause));
    return STEP_FAILED;
}

static void state_flaws(const struct chrome *chrome, const char *name)
{
    const struct collection *collection = &chrome->collection;
    const struct json_flaws *flaws = json_flaws(chrome->json);
    uint64_t unreadable = collection->unreadable + chrome->event.chunk.unreadable;
    ARRAY_EACH (tree, collection->trees)
        unreadable += v8_tree_strays(*tree);
    if (unreadable)
        origin_damaged(chrome->profile,
                       "%s: %s event%s could not be read. The rest is shown. Check that each has a "
                       "\"ts\" in microseconds.",
                       name, figure_exact(unreadable).text, plural(unreadable));
    json_state_damage(chrome->json, chrome->profile, name);
    /* The format lets a bare list go without its closing bracket. */
    if (flaws->is_cut && !(chrome->event.is_bare_list && flaws->open_at_cut == 1))
        origin_truncated(chrome->profile,
                         "%s ends early. Its complete events are shown, but their callers may be "
                         "missing. Copy or record it again.",
                         name);
}

static void note_calls(const struct chrome *chrome, const char *name)
{
    const struct collection *collection = &chrome->collection;
    struct notes *notes = &chrome->profile->notes;
    uint64_t cut_short = 0, too_deep = 0;
    ARRAY_EACH (track, collection->tracks) {
        cut_short += track->nesting.cut_short;
        too_deep += track->nesting.too_deep;
    }
    if (cut_short)
        note_set(notes, NOTE_ESTIMATED, "overlap",
                 "%s call%s overlapped too many others in one thread, and were cut short. Have the "
                 "writer give each concurrent task a tid of its own.",
                 figure_exact(cut_short).text, plural(cut_short));
    if (collection->unfinished)
        note_set(notes, NOTE_ESTIMATED, name,
                 "%s call%s had not ended when the trace did, and count up to its last event.",
                 figure_exact(collection->unfinished).text, plural(collection->unfinished));
    if (too_deep)
        note_set(notes, NOTE_CUT_STACKS, name,
                 "%s stack%s had more than %d frames. Their innermost are kept, below %s.",
                 figure_exact(too_deep).text, plural(too_deep), DEEPEST_STACK, TRUNCATED_NAME);
    if (!collection->calls && !collection->trees.count)
        note_set(notes, NOTE_NO_DATA, name,
                 "%s has no calls among its %s event%s. proftui reads B, E and X events, and V8's "
                 "samples. Open the others with Perfetto.",
                 name, figure_exact(collection->events).text, plural(collection->events));
}

static void settle(void *state, enum settle reason)
{
    const struct chrome *chrome = state;
    const struct collection *collection = &chrome->collection;
    struct facts *facts = &chrome->profile->facts;
    if (reason != SETTLE_ENDED)
        return;
    state_flaws(chrome, input_name(chrome->input));
    note_calls(chrome, input_name(chrome->input));
    fact_amount(facts, "trace", "events", collection->events, UNIT_COUNT);
    fact_amount(facts, "trace", "calls", collection->calls, UNIT_COUNT);
    fact_amount(facts, "trace", "ends_without_a_start", collection->unbegun, UNIT_COUNT);
    fact_amount(facts, "trace", "async_events_left_out", collection->asynchronous, UNIT_COUNT);
    fact_amount(facts, "trace", "other_events_left_out", collection->others, UNIT_COUNT);
}

static void close_chrome(void *state)
{
    struct chrome *chrome = state;
    json_stream_free(chrome->json);
    trace_event_free(&chrome->event);
    collection_free(&chrome->collection);
    free(chrome);
}

const struct format chrome_format = {
    .name = "chrome-trace",
    .probe = probe,
    .open = open_chrome,
    .step = step,
    .settle = settle,
    .close = close_chrome,
};
