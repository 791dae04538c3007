#include "load/mlpd/activity.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"

enum { MOST_LISTED = 500, MOST_COUNTERS = 4096 };

static void end_duration(struct timed_intervals *durations, uint64_t *since, uint64_t now)
{
    if (*since && *since <= now) {
        durations->count++;
        durations->total += now - *since;
        durations->longest = MAXIMUM(durations->longest, now - *since);
    }
    *since = 0;
}

static void learn_phase(struct activity *activity, const struct mono_event *event,
                        struct mono_thread *thread)
{
    const size_t generation = event->generation != 0;
    if (event->what == GC_STOPS_WORLD)
        thread->stopping_since = event->time;
    else if (event->what == GC_RESTARTED_WORLD)
        end_duration(&activity->pauses, &thread->stopping_since, event->time);
    else if (event->what == GC_STARTS)
        activity->collecting_since[generation] = event->time;
    else if (event->what == GC_ENDS)
        end_duration(&activity->collections[generation], &activity->collecting_since[generation],
                     event->time);
}

static void add_words(struct text *key, const char *name)
{
    bool is_new_word = true;
    for (const unsigned char *at = (const unsigned char *)name; at && *at; at++) {
        const bool is_kept = *at < 0x80 && isalnum(*at);
        if (is_kept)
            text_format(key, "%s%c", is_new_word && key->length ? "_" : "", tolower(*at));
        is_new_word = !is_kept;
    }
}

static void define_counter(struct activity *activity, const struct counter_item *item)
{
    struct text key = {0};
    add_words(&key, item->group);
    add_words(&key, item->text);
    if (key.length && activity->counters.count < MOST_COUNTERS) {
        idmap_put(&activity->counter_of_index, item->index, (uint32_t)activity->counters.count);
        ARRAY_PUSH(
            activity->counters,
            (struct counter){.key = profile_string(activity->profile, text_string(&key)),
                             .unit = item->unit,
                             .counts_precompiled = starts_with(item->text, "Methods from AOT"),
                             .is_absolute = item->section == PERFORMANCE_SECTION});
    }
    text_free(&key);
}

static void set_counter(struct activity *activity, const struct counter_item *item)
{
    const uint32_t known = idmap_get(&activity->counter_of_index, item->index);
    if (known == NO_ID)
        return;
    struct counter *counter = &activity->counters.items[known];
    counter->has_moved |= item->integer || item->real != 0 || (item->text && *item->text);
    if (item->part == COUNTER_INTEGER) {
        counter->integer = item->integer + (counter->is_absolute ? 0 : counter->integer);
        return;
    }
    free(counter->text);
    counter->text =
        item->part == COUNTER_REAL ? format_string("%g", item->real) : copy_string(item->text);
}

static void learn_image(struct activity *activity, const char *path)
{
    if (!activity->executable && ends_with(path, ".exe"))
        activity->executable = profile_string(activity->profile, path);
    if (activity->images.count < MOST_LISTED)
        ARRAY_PUSH(activity->images, profile_string(activity->profile, path));
}

void activity_learn(struct activity *activity, const struct mono_event *event,
                    struct mono_thread *thread)
{
    switch (event->kind) {
    case EVENT_JIT:
        activity->compiled_methods += event->size != 0;
        activity->code_bytes += event->size;
        break;
    case EVENT_CODE_BUFFER:
        activity->runtime_code_bytes += event->size;
        break;
    case EVENT_GC_PHASE:
        learn_phase(activity, event, thread);
        break;
    case EVENT_GC_RESIZE:
        activity->largest_heap = MAXIMUM(activity->largest_heap, event->size);
        break;
    case EVENT_GC_MOVES:
        activity->moves += event->count / 2;
        break;
    case EVENT_CLAUSE:
        if (event->what < CLAUSE_KINDS)
            activity->clauses[event->what]++;
        break;
    case EVENT_IMAGE:
        learn_image(activity, event->name);
        break;
    case EVENT_COUNTERS:
        ARRAY_EACH (item, event->counters)
            (item->part == COUNTER_DEFINITION ? define_counter : set_counter)(activity, item);
        break;
    default:
        break;
    }
}

struct figure_row {
    const char *key;
    uint64_t amount;
    enum unit unit;
};

/* A section of nothing but zeros was not recorded, so it is left out. The rows end with no key. */
static void describe_section(struct facts *facts, const char *section,
                             const struct figure_row *rows)
{
    bool has_data = false;
    for (const struct figure_row *row = rows; row->key; row++)
        has_data |= row->amount != 0;
    for (const struct figure_row *row = rows; has_data && row->key; row++)
        fact_amount(facts, section, row->key, row->amount, row->unit);
}

#define SECTION(facts, name, ...) \
    describe_section(facts, name, (const struct figure_row[]){__VA_ARGS__, {0}})

static void describe_collector(const struct activity *activity, struct facts *facts)
{
    const uint64_t *events = activity->events;
    const struct timed_intervals *minor = &activity->collections[0],
                                 *major = &activity->collections[1];
    /* clang-format off */
    SECTION(facts, "gc",
            {"pauses", activity->pauses.count, UNIT_COUNT},
            {"pause_time", activity->pauses.total, UNIT_SECONDS},
            {"longest_pause", activity->pauses.longest, UNIT_SECONDS},
            {"minor_collections", minor->count, UNIT_COUNT},
            {"minor_time", minor->total, UNIT_SECONDS},
            {"major_collections", major->count, UNIT_COUNT},
            {"major_time", major->total, UNIT_SECONDS});
    SECTION(facts, "gc",
            {"resizes", events[EVENT_GC_RESIZE], UNIT_COUNT},
            {"largest_heap", activity->largest_heap, UNIT_BYTES});
    SECTION(facts, "gc", {"moves", activity->moves, UNIT_COUNT});
    SECTION(facts, "gc",
            {"handles_created", events[EVENT_HANDLE_NEW], UNIT_COUNT},
            {"handles_freed", events[EVENT_HANDLE_FREE], UNIT_COUNT});
    SECTION(facts, "gc", {"finalized_objects", events[EVENT_FINALIZE], UNIT_COUNT});
    SECTION(facts, "gc", {"heap_shots", events[EVENT_HEAP_END], UNIT_COUNT});
    /* clang-format on */
}

static void describe_threads(const struct mono_threads *threads, struct facts *facts)
{
    size_t count = 0, listed = 0;
    for (size_t i = 0; i < threads->list.count; i++) {
        const struct mono_thread *thread = threads->list.items[i];
        if (!thread_belongs_to_program(thread))
            continue;
        fact_amount(facts, "threads", "count", ++count, UNIT_COUNT);
        if (!thread->name || listed == MOST_LISTED)
            continue;
        if (!listed++)
            fact_list_clear(facts, "threads", "names");
        fact_list_add(facts, "threads", "names", "%s", thread->name);
    }
}

static void describe_counter(const struct counter *counter, struct facts *facts)
{
    enum { UNIT_SHIFT = 24, BYTES = 1, TENTHS_OF_MICROSECONDS = 2 };
    const uint64_t unit = counter->unit >> UNIT_SHIFT;
    if (counter->text)
        fact_text(facts, "counters", counter->key, "%s", counter->text);
    else if ((int64_t)counter->integer < 0)
        fact_text(facts, "counters", counter->key, "%" PRId64, (int64_t)counter->integer);
    else if (unit == TENTHS_OF_MICROSECONDS)
        fact_amount(facts, "counters", counter->key, counter->integer * 100, UNIT_SECONDS);
    else
        fact_amount(facts, "counters", counter->key, counter->integer,
                    unit == BYTES ? UNIT_BYTES : UNIT_COUNT);
}

void activity_describe(const struct activity *activity, const struct mono_threads *threads)
{
    enum { CATCH = 0, FILTER = 1, FINALLY = 2, FAULT = 4 };
    struct facts *facts = &activity->profile->facts;
    const uint64_t *events = activity->events;
    if (activity->executable)
        origin_executable(activity->profile, activity->executable);
    /* clang-format off */
    SECTION(facts, "jit",
            {"compiled_methods", activity->compiled_methods, UNIT_COUNT},
            {"code_size", activity->code_bytes, UNIT_BYTES});
    SECTION(facts, "jit", {"runtime_code_size", activity->runtime_code_bytes, UNIT_BYTES});
    describe_collector(activity, facts);
    SECTION(facts, "metadata", {"classes", events[EVENT_CLASS], UNIT_COUNT});
    SECTION(facts, "metadata", {"assemblies", events[EVENT_ASSEMBLY], UNIT_COUNT});
    SECTION(facts, "metadata",
            {"domains", events[EVENT_DOMAIN], UNIT_COUNT},
            {"domains_unloaded", events[EVENT_DOMAIN_UNLOAD], UNIT_COUNT});
    if (activity->images.count)
        fact_list_clear(facts, "metadata", "images");
    for (size_t i = 0; i < activity->images.count; i++)
        fact_list_add(facts, "metadata", "images", "%s", activity->images.items[i]);
    SECTION(facts, "exceptions",
            {"throws", events[EVENT_THROW], UNIT_COUNT},
            {"catch_clauses", activity->clauses[CATCH], UNIT_COUNT},
            {"filter_clauses", activity->clauses[FILTER], UNIT_COUNT},
            {"finally_clauses", activity->clauses[FINALLY], UNIT_COUNT},
            {"fault_clauses", activity->clauses[FAULT], UNIT_COUNT});
    SECTION(facts, "locks",
            {"waits", events[EVENT_LOCK_WAIT], UNIT_COUNT},
            {"acquired", events[EVENT_LOCK_GOT], UNIT_COUNT},
            {"given_up", events[EVENT_LOCK_FAILED], UNIT_COUNT});
    /* clang-format on */
    describe_threads(threads, facts);
    ARRAY_EACH (counter, activity->counters)
        if (counter->has_moved)
            describe_counter(counter, facts);
}

bool activity_ran_precompiled(const struct activity *activity)
{
    ARRAY_EACH (counter, activity->counters)
        if (counter->counts_precompiled && counter->has_moved)
            return true;
    return false;
}

void activity_free(struct activity *activity)
{
    ARRAY_EACH (counter, activity->counters)
        free(counter->text);
    ARRAY_FREE(activity->counters);
    ARRAY_FREE(activity->images);
    idmap_free(&activity->counter_of_index);
}
