/* V8's .cpuprofile and .heapprofile, as Node, Deno and Chrome write them. */
#include "base/system.h"
#include "load/scan.h"
#include "load/v8/tree.h"

enum { SAMPLES_A_STEP = 1 << 15 };

struct v8_reader {
    struct profile *profile;
    struct input *input;
    struct json_stream *json;
    struct v8_chunk chunk;
    bool has_document;
    uint64_t later_documents;
    struct v8_tree *tree; /* NULL until all the text is read */
    size_t added_samples;
};

static void begin(void *state, int place)
{
    struct v8_reader *reader = state;
    if (!reader->has_document)
        v8_chunk_begin(&reader->chunk, place);
    else
        reader->later_documents += place == V8_NODES;
}

static void take(void *state, int place, struct json_scalar value)
{
    struct v8_reader *reader = state;
    if (!reader->has_document)
        v8_chunk_take(&reader->chunk, place, value);
}

static void end(void *state, int place, bool is_whole)
{
    struct v8_reader *reader = state;
    if (!reader->has_document)
        v8_chunk_end(&reader->chunk, place, is_whole);
    reader->has_document |= place == V8_PROFILE && reader->chunk.nodes.count;
}

static const struct json_member members[] = {
    {JSON_TOP, NULL, JSON_OBJECT, V8_PROFILE},
    {V8_PROFILE, "profile", JSON_OBJECT, V8_PROFILE}, /* the inspector's reply, saved whole */
    V8_MEMBERS,
};
static const struct json_schema schema = {members, COUNT_OF(members), .begin = begin, .take = take,
                                          .end = end};

static enum probe probe(struct bytes head)
{
    const uint64_t places = json_places_in(&schema, head);
    const uint64_t samples_first = JSON_BIT(V8_SAMPLE) | JSON_BIT(V8_START_TIME);
    return places & JSON_BIT(V8_FUNCTION_NAME)         ? PROBE_YES
           : (places & samples_first) == samples_first ? PROBE_MAYBE
                                                       : PROBE_NO;
}

static void *open_v8(struct load_context *context, struct input *input)
{
    struct v8_reader *reader = allocate(sizeof *reader);
    *reader = (struct v8_reader){.profile = context->profile,
                                 .input = input,
                                 .json = json_stream_new(&schema, reader),
                                 .chunk = {.profile = context->profile}};
    v8_chunk_clear(&reader->chunk);
    return reader;
}

/* Node names its files CPU.DATE.TIME.PID.THREAD.SEQUENCE.cpuprofile, and its main thread is 0. */
static thread_id add_thread(struct profile *profile, const char *path)
{
    enum { PID = 2, THREAD, NUMBER_COUNT = 5 };
    struct line name = {base_name(path), strlen(base_name(path))};
    uint64_t numbers[NUMBER_COUNT];
    bool is_nodes = take_prefix(&name, "CPU") || take_prefix(&name, "Heap");
    for (size_t i = 0; is_nodes && i < NUMBER_COUNT; i++)
        is_nodes =
            take_prefix(&name, ".") && take_decimal(&name, &numbers[i]) && numbers[i] <= INT32_MAX;
    if (!is_nodes)
        return profile_add_thread(profile, UNKNOWN_NUMBER, UNKNOWN_NUMBER, NULL, path);
    char *worker = format_string("worker %u", (unsigned)numbers[THREAD]);
    const thread_id thread = profile_add_thread(profile, (int64_t)numbers[PID], UNKNOWN_NUMBER,
                                                numbers[THREAD] ? worker : "main", path);
    free(worker);
    return thread;
}

/* The times come last, so a file that is cut still has each node's count. */
static bool has_times(const struct v8_chunk *chunk)
{
    return chunk->samples.count && chunk->has_whole_deltas &&
           chunk->deltas.count >= chunk->samples.count;
}

static enum step step(void *state, struct error *error)
{
    struct v8_reader *reader = state;
    const struct v8_chunk *chunk = &reader->chunk;
    const char *name = input_name(reader->input);
    if (!reader->tree) {
        const enum step result = json_step(reader->json, reader->input);
        if (result != STEP_DONE)
            return result;
        if (!chunk->nodes.count) {
            fail(error, "%s: this V8 profile has no functions. Copy or record it again.", name);
            return STEP_FAILED;
        }
        reader->tree = v8_tree_new(reader->profile, add_thread(reader->profile, name), 0);
        v8_tree_add_nodes(reader->tree, chunk);
    }
    if (!has_times(chunk)) {
        v8_tree_add_totals(reader->tree, chunk);
        return STEP_DONE;
    }
    const size_t last = MINIMUM(reader->added_samples + SAMPLES_A_STEP, chunk->samples.count);
    v8_tree_add_samples(reader->tree, chunk, reader->added_samples, last);
    reader->added_samples = last;
    if (last < chunk->samples.count)
        return STEP_MORE;
    v8_tree_end(reader->tree, chunk->end_time);
    return STEP_DONE;
}

static void settle(void *state, enum settle reason)
{
    const struct v8_reader *reader = state;
    const struct v8_chunk *chunk = &reader->chunk;
    struct profile *profile = reader->profile;
    const char *name = input_name(reader->input);
    if (reason != SETTLE_ENDED || !reader->tree)
        return;
    const uint64_t unreadable = chunk->unreadable + v8_tree_strays(reader->tree);
    if (unreadable)
        origin_damaged(profile, "%s: %s value%s could not be read. Copy or record it again.", name,
                       figure_exact(unreadable).text, plural(unreadable));
    else if (chunk->deltas.count && !has_times(chunk))
        origin_damaged(profile,
                       "%s lacks the times of some samples, so they are only counted. Copy or "
                       "record it again.",
                       name);
    if (reader->later_documents)
        origin_damaged(profile,
                       "%s holds several profiles, and only the first is shown. Give each as a "
                       "file of its own.",
                       name);
    json_state_damage(reader->json, profile, name);
    if (json_flaws(reader->json)->is_cut)
        origin_truncated(profile, "%s ends early. %s Copy or record it again.", name,
                         has_times(chunk) ? "Its samples are all there."
                         : chunk->samples.count
                             ? "Its samples are counted, but have no times."
                             : "Only the functions before that are shown, with no times.");
    if (!v8_tree_amount(reader->tree))
        note_set(&profile->notes, NOTE_NO_DATA, name,
                 "%s has no samples. Record a longer run, or use a shorter interval.", name);
}

static void close_v8(void *state)
{
    struct v8_reader *reader = state;
    json_stream_free(reader->json);
    v8_chunk_free(&reader->chunk);
    v8_tree_free(reader->tree);
    free(reader);
}

const struct format v8_format = {
    .name = "v8",
    .probe = probe,
    .open = open_v8,
    .step = step,
    .settle = settle,
    .close = close_v8,
};
