#include "load/mlpd/summary.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"

enum { MOST_LISTED = 500, MOST_COUNTERS = 4096 };

static void end_duration(struct durations *durations, uint64_t *since, uint64_t now)
{
    if (*since && *since <= now) {
        durations->count++;
        durations->total += now - *since;
        durations->longest = MAXIMUM(durations->longest, now - *since);
    }
    *since = 0;
}

static void learn_phase(struct summary *summary, const struct event *event,
                        struct mono_thread *thread)
{
    const size_t generation = event->generation != 0;
    if (event->what == GC_STOPS_WORLD)
        thread->stopping_since = event->time;
    else if (event->what == GC_RESTARTED_WORLD)
        end_duration(&summary->pauses, &thread->stopping_since, event->time);
    else if (event->what == GC_STARTS)
        summary->collecting_since[generation] = event->time;
    else if (event->what == GC_ENDS)
        end_duration(&summary->collections[generation], &summary->collecting_since[generation],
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

static void define_counter(struct summary *summary, const struct counter_item *item)
{
    struct text key = {0};
    add_words(&key, item->group);
    add_words(&key, item->text);
    if (key.length && summary->counters.count < MOST_COUNTERS) {
        idmap_put(&summary->counter_of_index, item->index, (uint32_t)summary->counters.count);
        ARRAY_PUSH(summary->counters,
                   (struct counter){.key = profile_string(summary->profile, text_string(&key)),
                                    .unit = item->unit,
                                    .is_absolute = item->section == PERFORMANCE_SECTION});
    }
    text_free(&key);
}

static void set_counter(struct summary *summary, const struct counter_item *item)
{
    const uint32_t known = idmap_get(&summary->counter_of_index, item->index);
    if (known == NO_ID)
        return;
    struct counter *counter = &summary->counters.items[known];
    counter->has_moved |= item->integer || item->real != 0 || (item->text && *item->text);
    if (item->part == COUNTER_INTEGER) {
        counter->integer = item->integer + (counter->is_absolute ? 0 : counter->integer);
        return;
    }
    free(counter->text);
    counter->text =
        item->part == COUNTER_REAL ? format_string("%g", item->real) : copy_string(item->text);
}

static void learn_image(struct summary *summary, const char *path)
{
    if (!summary->executable && ends_with(path, ".exe"))
        summary->executable = profile_string(summary->profile, path);
    if (summary->images.count < MOST_LISTED)
        ARRAY_PUSH(summary->images, profile_string(summary->profile, path));
}

void summary_learn(struct summary *summary, const struct event *event, struct mono_thread *thread)
{
    switch (event->kind) {
    case EVENT_JIT:
        summary->compiled_methods += event->size != 0;
        summary->code_bytes += event->size;
        break;
    case EVENT_CODE_BUFFER:
        summary->runtime_code_bytes += event->size;
        break;
    case EVENT_GC_PHASE:
        learn_phase(summary, event, thread);
        break;
    case EVENT_GC_RESIZE:
        summary->largest_heap = MAXIMUM(summary->largest_heap, event->size);
        break;
    case EVENT_GC_MOVES:
        summary->moves += event->count / 2;
        break;
    case EVENT_CLAUSE:
        if (event->what < CLAUSE_KINDS)
            summary->clauses[event->what]++;
        break;
    case EVENT_IMAGE:
        learn_image(summary, event->name);
        break;
    case EVENT_COUNTERS:
        ARRAY_EACH (item, event->counters)
            (item->part == COUNTER_DEFINITION ? define_counter : set_counter)(summary, item);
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

static void describe_collector(const struct summary *summary, struct facts *facts)
{
    const uint64_t *events = summary->events;
    const struct durations *minor = &summary->collections[0], *major = &summary->collections[1];
    /* clang-format off */
    SECTION(facts, "gc",
            {"pauses", summary->pauses.count, UNIT_COUNT},
            {"pause_time", summary->pauses.total, UNIT_SECONDS},
            {"longest_pause", summary->pauses.longest, UNIT_SECONDS},
            {"minor_collections", minor->count, UNIT_COUNT},
            {"minor_time", minor->total, UNIT_SECONDS},
            {"major_collections", major->count, UNIT_COUNT},
            {"major_time", major->total, UNIT_SECONDS});
    SECTION(facts, "gc",
            {"resizes", events[EVENT_GC_RESIZE], UNIT_COUNT},
            {"largest_heap", summary->largest_heap, UNIT_BYTES});
    SECTION(facts, "gc", {"moves", summary->moves, UNIT_COUNT});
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
        if (thread->name ? starts_with(thread->name, "Profiler ")
                         : !thread->started && thread->thread == NO_ID)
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

void summary_describe(const struct summary *summary, const struct mono_threads *threads)
{
    enum { CATCH = 0, FILTER = 1, FINALLY = 2, FAULT = 4 };
    struct facts *facts = &summary->profile->facts;
    const uint64_t *events = summary->events;
    if (summary->executable)
        origin_executable(summary->profile, summary->executable);
    /* clang-format off */
    SECTION(facts, "jit",
            {"compiled_methods", summary->compiled_methods, UNIT_COUNT},
            {"code_size", summary->code_bytes, UNIT_BYTES});
    SECTION(facts, "jit", {"runtime_code_size", summary->runtime_code_bytes, UNIT_BYTES});
    describe_collector(summary, facts);
    SECTION(facts, "metadata", {"classes", events[EVENT_CLASS], UNIT_COUNT});
    SECTION(facts, "metadata", {"assemblies", events[EVENT_ASSEMBLY], UNIT_COUNT});
    SECTION(facts, "metadata",
            {"domains", events[EVENT_DOMAIN], UNIT_COUNT},
            {"domains_unloaded", events[EVENT_DOMAIN_UNLOAD], UNIT_COUNT});
    if (summary->images.count)
        fact_list_clear(facts, "metadata", "images");
    for (size_t i = 0; i < summary->images.count; i++)
        fact_list_add(facts, "metadata", "images", "%s", summary->images.items[i]);
    SECTION(facts, "exceptions",
            {"throws", events[EVENT_THROW], UNIT_COUNT},
            {"catch_clauses", summary->clauses[CATCH], UNIT_COUNT},
            {"filter_clauses", summary->clauses[FILTER], UNIT_COUNT},
            {"finally_clauses", summary->clauses[FINALLY], UNIT_COUNT},
            {"fault_clauses", summary->clauses[FAULT], UNIT_COUNT});
    SECTION(facts, "locks",
            {"waits", events[EVENT_LOCK_WAIT], UNIT_COUNT},
            {"acquired", events[EVENT_LOCK_GOT], UNIT_COUNT},
            {"given_up", events[EVENT_LOCK_FAILED], UNIT_COUNT});
    /* clang-format on */
    describe_threads(threads, facts);
    ARRAY_EACH (counter, summary->counters)
        if (counter->has_moved)
            describe_counter(counter, facts);
}

void summary_free(struct summary *summary)
{
    ARRAY_EACH (counter, summary->counters)
        free(counter->text);
    ARRAY_FREE(summary->counters);
    ARRAY_FREE(summary->images);
    idmap_free(&summary->counter_of_index);
}
