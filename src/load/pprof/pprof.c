/* pprof's protocol buffer, as Go and the fleet profilers write it. */
#include <string.h>

#include "base/system.h"
#include "load/pprof/locations.h"
#include "load/pprof/wire.h"
#include "load/scan.h"
#include "pprof/comments.h"

enum { LARGEST_FILE = 512 << 20, MOST_MEASURES = 64, FRAMES_IN_A_STEP = 1 << 17 };
/* A real file unpacks to 5 to 20 times its size, and has about one frame for each byte. */
enum { MOST_GROWTH = 48, MOST_FRAMES_FOR_A_BYTE = 8, SMALL_FILE = 1 << 20 };
#define MOST_MEMORY (UINT64_C(4) << 30)

struct measure {
    metric_id metric;
    uint64_t scale;
};

struct pprof {
    struct load_context *context;
    struct input *input;
    size_t size; /* of the file, as far as it has come */

    struct arena arena; /* holds the message */
    uint64_t memory_left, frames_left;
    bool is_too_large, is_cut;
    Pprof__Profile *message;
    struct locations *locations;

    struct measure measures[MOST_MEASURES];
    size_t measure_count, counting_measure; /* the latter is MOST_MEASURES if there is none */
    struct idmap thread_of_hash;

    struct native *native;
    size_t next_sample;
    uint64_t broken, negative;
    bool has_values;
};

static void *open_pprof(struct load_context *context, struct input *input)
{
    struct pprof *pprof = allocate(sizeof *pprof);
    *pprof = (struct pprof){.context = context, .input = input};
    return pprof;
}

static const char *text_at(struct pprof *pprof, int64_t position)
{
    return locations_text(pprof->locations, position);
}

/* ---- The header ---- */

static void *take_memory(void *state, size_t size)
{
    struct pprof *pprof = state;
    pprof->is_too_large |= size > pprof->memory_left;
    if (pprof->is_too_large)
        return NULL;
    pprof->memory_left -= size;
    return arena_take(&pprof->arena, size);
}

static void keep_memory(void *state, void *memory)
{
    (void)state;
    (void)memory;
}

static enum unit unit_named(const char *name, uint64_t *scale)
{
    static const struct {
        const char *name, *short_name;
        enum unit unit;
        uint64_t scale;
    } units[] = {
        {"nanosecond", "ns", UNIT_SECONDS, 1},
        {"microsecond", "us", UNIT_SECONDS, 1000},
        {"millisecond", "ms", UNIT_SECONDS, MILLISECOND},
        {"second", "s", UNIT_SECONDS, SECOND},
        {"byte", "b", UNIT_BYTES, 1},
        {"kilobyte", "kb", UNIT_BYTES, 1 << 10},
        {"megabyte", "mb", UNIT_BYTES, 1 << 20},
        {"millionth", "millionth", UNIT_FRACTIONAL, 1},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (starts_with(name, units[i].name) || strcasecmp(name, units[i].short_name) == 0) {
            *scale = units[i].scale;
            return units[i].unit;
        }
    *scale = 1;
    return UNIT_COUNT;
}

/* pprof opens on the measure that the file names, or else on the last. */
static size_t default_measure(struct pprof *pprof)
{
    const char *name = text_at(pprof, pprof->message->default_measure_text);
    size_t at = 0;
    while (at + 1 < pprof->measure_count &&
           text_at(pprof, pprof->message->measures[at]->name_text) != name)
        at++;
    return at;
}

/* One of our own files says what it called the metric. */
static const char *metric_name(struct pprof *pprof, const char *type)
{
    const Pprof__Profile *message = pprof->message;
    char *start = format_string(METRIC_COMMENT "%s=", type);
    const char *name = type;
    for (size_t i = 0; i < message->n_comments_text && name == type; i++)
        if (starts_with(text_at(pprof, message->comments_text[i]), start))
            name = text_at(pprof, message->comments_text[i]) + strlen(start);
    free(start);
    return name;
}

static void read_measures(struct pprof *pprof)
{
    const Pprof__Profile *message = pprof->message;
    pprof->measure_count = MINIMUM(message->n_measures, MOST_MEASURES);
    /* A CPU profile has the number of samples beside their time. */
    pprof->counting_measure = MOST_MEASURES;
    for (size_t i = 0; i < pprof->measure_count && pprof->measure_count <= 2; i++)
        if (strcmp(text_at(pprof, message->measures[i]->name_text), "samples") == 0)
            pprof->counting_measure = i;
    const size_t first = default_measure(pprof);
    for (size_t i = 0; i < pprof->measure_count; i++) {
        struct measure *measure = &pprof->measures[i];
        const char *name = metric_name(pprof, text_at(pprof, message->measures[i]->name_text));
        measure->metric = profile_metric(
            pprof->context->profile,
            (struct metric){
                .name = *name ? name : "value",
                .measure = measure_of_event(name),
                .unit =
                    unit_named(text_at(pprof, message->measures[i]->unit_text), &measure->scale),
                .tally = pprof->counting_measure == MOST_MEASURES ? TALLY_NONE : TALLY_SAMPLES,
                .order = i == first ? -1 : 0});
    }
}

static void read_facts(struct pprof *pprof)
{
    enum { MOST_COMMENTS = 100 };
    const Pprof__Profile *message = pprof->message;
    struct facts *facts = &pprof->context->profile->facts;
    const char *program =
        message->n_mappings ? text_at(pprof, message->mappings[0]->path_text) : "";
    if (*program)
        origin_executable(pprof->context->profile, program);
    if (message->duration_nanoseconds > 0)
        fact_amount(facts, "pprof", "duration", (uint64_t)message->duration_nanoseconds,
                    UNIT_SECONDS);
    if (message->period > 1 && message->period_measure) {
        uint64_t scale;
        const enum unit unit =
            unit_named(text_at(pprof, message->period_measure->unit_text), &scale);
        fact_amount(facts, "pprof", "period", (uint64_t)message->period * scale, unit);
    }
    for (size_t i = 0; i < MINIMUM(message->n_comments_text, MOST_COMMENTS); i++)
        if (!starts_with(text_at(pprof, message->comments_text[i]), METRIC_COMMENT))
            fact_list_add(facts, "pprof", "comments", "%s",
                          text_at(pprof, message->comments_text[i]));
}

static bool unpack(struct pprof *pprof, struct bytes file, struct error *error)
{
    const char *name = input_name(pprof->input);
    const size_t length = pprof_whole_length(file);
    pprof->is_cut = length < file.size;
    pprof->memory_left = MINIMUM((uint64_t)(length + SMALL_FILE) * MOST_GROWTH, MOST_MEMORY);
    pprof->frames_left = (uint64_t)(length + SMALL_FILE) * MOST_FRAMES_FOR_A_BYTE;
    ProtobufCAllocator allocator = {take_memory, keep_memory, pprof};
    if (file.size <= LARGEST_FILE)
        pprof->message = pprof__profile__unpack(&allocator, length, file.data);
    if (file.size > LARGEST_FILE || pprof->is_too_large)
        return fail(error,
                    "%s: this pprof profile needs more memory than any real one of its size, or is "
                    "over %s. Trim it with `pprof -proto -focus`.",
                    name, figure_bytes(LARGEST_FILE).text);
    if (!pprof->message)
        return fail(error, "%s: this pprof profile is damaged. Copy or record it again.", name);
    input_skip(pprof->input, file.size);
    pprof->native = native_new(pprof->context, (struct native_source){.name = name}, error);
    if (!pprof->native)
        return false;
    pprof->locations = locations_new(pprof->native, pprof->message);
    read_measures(pprof);
    read_facts(pprof);
    return true;
}

/* ---- Samples ---- */

static bool is_one_of(const char *key, const char *const *names)
{
    while (*names && strcasecmp(key, *names) != 0)
        names++;
    return *names;
}

static int64_t number_of(struct pprof *pprof, const Pprof__Label *label)
{
    const char *text = text_at(pprof, label->value_text);
    uint64_t number = (uint64_t)label->number;
    const bool is_number = !*text || is_decimal((struct line){text, strlen(text)}, &number);
    return is_number && number <= INT64_MAX ? (int64_t)number : UNKNOWN_NUMBER;
}

static struct thread thread_in_labels(struct pprof *pprof, const Pprof__Sample *sample)
{
    static const char *const pids[] = {"pid", "process_id", "process id", "process.pid", NULL};
    static const char *const tids[] = {"tid", "thread_id", "thread id", "thread.id", NULL};
    static const char *const names[] = {"thread",      "thread_name", "thread name", "thread.name",
                                        "thread_comm", "comm",        NULL};
    struct thread thread = {.pid = UNKNOWN_NUMBER, .tid = UNKNOWN_NUMBER, .rank = UNKNOWN_NUMBER};
    for (size_t i = 0; i < sample->n_labels; i++) {
        const Pprof__Label *label = sample->labels[i];
        const char *key = text_at(pprof, label->key_text);
        if (is_one_of(key, pids))
            thread.pid = number_of(pprof, label);
        else if (strcmp(key, "rank") == 0)
            thread.rank = number_of(pprof, label);
        else if (is_one_of(key, tids) || (!label->value_text && strcmp(key, "thread") == 0))
            thread.tid = number_of(pprof, label);
        else if (is_one_of(key, names) && *text_at(pprof, label->value_text))
            thread.name = text_at(pprof, label->value_text);
    }
    return thread;
}

static thread_id thread_of(struct pprof *pprof, const Pprof__Sample *sample)
{
    const struct thread thread = thread_in_labels(pprof, sample);
    const uint64_t hash = hash_pair(hash_pair((uint64_t)thread.pid, (uint64_t)thread.tid),
                                    hash_pair((uintptr_t)thread.name, (uint64_t)thread.rank));
    struct profile *profile = pprof->context->profile;
    thread_id id = idmap_get(&pprof->thread_of_hash, hash);
    if (id == NO_ID) {
        id = profile_add_thread(profile, thread.pid, thread.tid, thread.name,
                                input_name(pprof->input));
        profile->threads.items[id].rank = thread.rank;
        idmap_put(&pprof->thread_of_hash, hash, id);
    }
    return id;
}

/* Returns how many frames it had. */
static size_t add_sample(struct pprof *pprof, const Pprof__Sample *sample)
{
    struct profile *profile = pprof->context->profile;
    if (sample->n_values != pprof->message->n_measures) {
        pprof->broken++;
        return 0;
    }
    bool whole = true;
    for (size_t i = 0; i < sample->n_location_ids && !pprof->native->stack.cut; i++)
        whole &= locations_extend(pprof->locations, sample->location_ids[i]);
    pprof->broken += !whole;
    const size_t depth = pprof->native->stack.frames.count;
    const bool is_counted = pprof->counting_measure < pprof->measure_count;
    const uint64_t count =
        is_counted ? (uint64_t)MAXIMUM(sample->values[pprof->counting_measure], 0) : 0;
    const stack_id stack = stack_finish(&pprof->native->stack, is_counted ? count : 1);
    const thread_id thread = thread_of(pprof, sample);
    bool is_negative = false;
    for (size_t i = 0; i < pprof->measure_count; i++) {
        is_negative |= sample->values[i] < 0;
        if (sample->values[i] < 0 || (!sample->values[i] && !count))
            continue;
        samples_add(&profile->samples, profile_series(profile, pprof->measures[i].metric, thread),
                    stack, NO_TIME, (uint64_t)sample->values[i] * pprof->measures[i].scale, count);
        pprof->has_values |= sample->values[i] != 0;
    }
    pprof->negative += is_negative;
    return depth;
}

static enum step step(void *state, struct error *error)
{
    struct pprof *pprof = state;
    if (!pprof->message) {
        const struct bytes file = input_peek(pprof->input, pprof->size + SMALL_FILE);
        const bool is_short = file.size < pprof->size + SMALL_FILE;
        pprof->size = file.size;
        if (file.size <= LARGEST_FILE && !(is_short && input_ended(pprof->input)))
            return is_short ? STEP_WAITING : STEP_MORE;
        return unpack(pprof, file, error) ? STEP_MORE : STEP_FAILED;
    }
    for (size_t work = 0; work < FRAMES_IN_A_STEP;) {
        if (pprof->next_sample == pprof->message->n_samples || !pprof->frames_left)
            return images_check_given(&pprof->native->images, error) ? STEP_DONE : STEP_FAILED;
        const size_t frames = add_sample(pprof, pprof->message->samples[pprof->next_sample++]);
        pprof->frames_left -= MINIMUM(frames, pprof->frames_left);
        work += frames + 1;
    }
    return STEP_MORE;
}

static void settle(void *state, enum settle reason)
{
    const struct pprof *pprof = state;
    struct profile *profile = pprof->context->profile;
    const char *name = input_name(pprof->input);
    if (reason != SETTLE_ENDED || !pprof->native)
        return;
    native_settle(pprof->native);
    const uint64_t samples = pprof->message->n_samples;
    const uint64_t broken = pprof->broken + samples - pprof->next_sample;
    if (pprof->is_cut || !pprof->message->n_strings)
        origin_truncated(
            profile, "%s is cut short, so samples or names are missing. Copy or record it again.",
            name);
    else if (broken)
        origin_damaged(profile,
                       "%s: %s of the records could not be read in full. Copy or record it again.",
                       name, figure_share(broken, samples).text);
    else if (pprof->negative)
        origin_damaged(profile,
                       "%s is a difference: its %s negative record%s are left out. Open the two "
                       "profiles with --base instead.",
                       name, figure_exact(pprof->negative).text, plural(pprof->negative));
    if (!pprof->has_values)
        note_set(&profile->notes, NOTE_NO_DATA, name,
                 "%s has no samples. Profile for longer, while the program is busy.", name);
}

static void close_pprof(void *state)
{
    struct pprof *pprof = state;
    locations_free(pprof->locations);
    arena_free(&pprof->arena);
    native_free(pprof->native);
    idmap_free(&pprof->thread_of_hash);
    free(pprof);
}

const struct format pprof_format = {
    .name = "pprof",
    .judges_executable = true,
    .probe = pprof_probe,
    .open = open_pprof,
    .step = step,
    .settle = settle,
    .close = close_pprof,
};
