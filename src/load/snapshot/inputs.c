/* What a snapshot was made from: its timeline, origins, metrics and threads. */
#include <string.h>
#include <time.h>

#include "base/system.h"
#include "load/snapshot/restore.h"
#include "model/repeats.h"

#define LATEST_STORED_TIME (UINT64_C(1) << 60)

const char *restored_text(const struct restorer *restorer, uint32_t number, const char *otherwise)
{
    struct profile *profile = restorer->context->profile;
    const uint32_t id = restored_id(restorer, TABLE_STRINGS, number);
    return id == NO_ID ? profile_string(profile, otherwise)
                       : profile->strings.entries.items[id].text;
}

static uint32_t pool_bytes(const struct restorer *restorer, ProtobufCBinaryData bytes)
{
    return pool_id(&restorer->context->profile->strings, bytes.len ? (const char *)bytes.data : "",
                   bytes.len);
}

const char *restored_bytes(const struct restorer *restorer, ProtobufCBinaryData bytes)
{
    const uint32_t id = pool_bytes(restorer, bytes);
    return restorer->context->profile->strings.entries.items[id].text;
}

uint64_t restored_time(const struct restorer *restorer, uint64_t since_start)
{
    const struct stored_timeline *timeline = &restorer->timeline;
    return timeline->first + MINIMUM(since_start, timeline->last - timeline->first);
}

static void mark_as_of(struct profile *profile, thread_id id, const char *file, int64_t rank)
{
    struct thread *thread = &profile->threads.items[id];
    char *path =
        thread->file ? format_string("%s:%s", file, base_name(thread->file)) : copy_string(file);
    thread->file = profile_string(profile, path);
    thread->snapshot = thread->snapshot ? thread->snapshot : file;
    thread->rank = thread->rank < 0 ? rank : thread->rank;
    free(path);
}

/* One snapshot alone shows its threads as they were. Beside others, pids may repeat. */
static void join_set(struct restorer *restorer)
{
    struct snapshot_set *set = restorer->set;
    restorer->number = ++set->count;
    if (set->count == 1) {
        set->first_file = restorer->file;
        set->first_rank = restorer->rank;
        return;
    }
    ARRAY_EACH (thread, set->first_threads)
        mark_as_of(restorer->context->profile, *thread, set->first_file, set->first_rank);
    ARRAY_FREE(set->first_threads);
}

static void describe_start(const struct restorer *restorer, const Snapshot__Start *start)
{
    struct facts *facts = &restorer->context->profile->facts;
    fact_text(facts, "snapshot", "host", "%s", restored_bytes(restorer, start->host));
    struct tm date;
    char text[64];
    if (gmtime_r(&(time_t){(time_t)start->written}, &date) &&
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S UTC", &date))
        fact_text(facts, "snapshot", "written", "%s", text);
    fact_text(facts, "snapshot", "writer", "proftui %s", restored_bytes(restorer, start->writer));
}

void restore_start(struct restorer *restorer, const Snapshot__Start *start)
{
    struct profile *profile = restorer->context->profile;
    restorer->rank = (int64_t)start->rank_plus_one - 1;
    restorer->is_live = start->is_live;
    restorer->has_times = start->has_times;
    restorer->shots_before = (uint32_t)profile->heap.shots.count;
    join_set(restorer);
    describe_start(restorer, start);

    /* The format is that of what it was made from. */
    profile_origin(profile)->format = NULL;
    profile_origin(profile)->holds_base |= start->side != SNAPSHOT__START__SIDE__ALONE;
    profile->arcs.marks_reentries =
        start->marks_reentries && (profile->arcs.marks_reentries || !profile->arcs.arcs.count);
    if (start->why_no_shots.len)
        profile->heap.why_empty = restored_bytes(restorer, start->why_no_shots);
    if (start->asked_metric.len && !profile->asked_metric)
        profile->asked_metric = restored_bytes(restorer, start->asked_metric);
    if (!start->has_times)
        return;
    const uint64_t first = MINIMUM(start->clock, LATEST_STORED_TIME);
    const uint64_t width = MINIMUM(MAXIMUM(start->bucket_width, 1), LATEST_STORED_TIME >> 16);
    restorer->timeline =
        (struct stored_timeline){.first = first,
                                 .last = first + MINIMUM(start->duration, LATEST_STORED_TIME),
                                 .width = width,
                                 .first_edge = start->first_edge % width,
                                 .row_count = start->row_count};
    samples_adopt_timeline(&profile->samples, restorer->timeline);
}

static char *copy_flaw(const struct restorer *restorer, uint32_t number)
{
    const char *text = restored_text(restorer, number, NULL);
    return text ? copy_string(text) : NULL;
}

/* Its times are on the snapshot's one clock, so they move with the snapshot's. */
static origin_id restore_origin(struct restorer *restorer, const Snapshot__Origin *entry)
{
    struct profile *profile = restorer->context->profile;
    const origin_id id = profile_add_origin(profile, "");
    profile->origins.items[id] =
        (struct origin){.name = restored_text(restorer, entry->name_text, ""),
                        .format = restored_text(restorer, entry->format_text, NULL),
                        .executable = restored_text(restorer, entry->executable_text, NULL),
                        .command = restored_text(restorer, entry->command_text, NULL),
                        .truncation = copy_flaw(restorer, entry->truncation_text),
                        .damage = copy_flaw(restorer, entry->damage_text),
                        .was_live = restorer->is_live,
                        .run = MINIMUM(entry->run, MOST_RUNS - 1),
                        .clock = profile->samples.clock};
    const struct origin *origin = &profile->origins.items[id];
    restorer->run_count = MAXIMUM(restorer->run_count, origin->run + 1);
    profile->run_count = MAXIMUM(profile->run_count, restorer->run_count);
    struct origin *file = profile_origin(profile);
    file->format = file->format ? file->format : origin->format;
    file->executable = origin->executable ? origin->executable : file->executable;
    file->command = origin->command ? origin->command : file->command;
    return id;
}

static enum metric_measure measure_of_entry(const Snapshot__Metric *entry, const char *name)
{
    return entry->is_blocking     ? MEASURE_BLOCKING
           : entry->is_wall       ? MEASURE_WALL
           : entry->is_calls      ? MEASURE_CALLS
           : entry->is_in_wall    ? MEASURE_CPU_IN_WALL
           : entry->folds_runtime ? MEASURE_HEAP
           : entry->is_incidental ? MEASURE_INCIDENTAL
                                  : measure_of_event(name);
}

static enum metric_sum sum_of_entry(const Snapshot__Metric *entry, metric_id level)
{
    return level != NO_ID      ? LEVEL_AT_ONE_MOMENT
           : entry->is_by_shot ? LEVEL_BY_SHOT
           : entry->is_level   ? LEVEL_OVER_TIME
                               : SUM_OF_COSTS;
}

static metric_id restore_metric(struct restorer *restorer, const Snapshot__Metric *entry)
{
    enum { MOST_METRICS = 4096 };
    struct profile *profile = restorer->context->profile;
    const metric_id source = restored_id(restorer, TABLE_METRICS, entry->counts_of);
    const metric_id level = restored_id(restorer, TABLE_METRICS, entry->moment_of);
    if ((entry->counts_of && source == NO_ID) || profile->metrics.count >= MOST_METRICS)
        return NO_ID;
    const char *name = restored_text(restorer, entry->name_text, UNKNOWN_NAME);
    const struct metric metric = {
        .name = name,
        .measure = measure_of_entry(entry, name),
        .scope = restored_text(restorer, entry->scope_text, NULL),
        .unit = FROM_STORED(stored_units, entry->unit, UNIT_COUNT),
        .shape = FROM_STORED(stored_shapes, entry->shape, SHAPE_STACKS),
        .tally = FROM_STORED(stored_tallies, entry->tally, TALLY_NONE),
        .sum = sum_of_entry(entry, level),
        .over_time = level,
        .always_listed = entry->always_listed,
        .order = entry->order,
    };
    const metric_id id = source == NO_ID ? profile_metric(profile, metric)
                                         : profile_count_metric(profile, source, metric);
    /* What holds for any of the snapshots holds for their sum. */
    struct metric *sum = &profile->metrics.items[id];
    if (metric.measure == MEASURE_CPU_IN_WALL)
        sum->measure = metric.measure;
    sum->lacks_callers |= entry->lacks_callers != 0;
    sum->is_approximate |= entry->is_approximate != 0;
    sum->mean_interval = MAXIMUM(sum->mean_interval, entry->mean_interval);
    return id;
}

static int64_t known_number(int64_t number)
{
    return MAXIMUM(number, UNKNOWN_NUMBER);
}

static thread_id restore_thread(struct restorer *restorer, const Snapshot__Thread *entry)
{
    struct profile *profile = restorer->context->profile;
    const thread_id id =
        profile_add_thread(profile, known_number(entry->pid), known_number(entry->tid),
                           restored_text(restorer, entry->name_text, NULL),
                           restored_text(restorer, entry->file_text, NULL));
    struct thread *thread = &profile->threads.items[id];
    const origin_id origin = restored_id(restorer, TABLE_ORIGINS, entry->origin);
    thread->rank = known_number(entry->rank);
    thread->command = restored_text(restorer, entry->command_text, NULL);
    thread->origin = origin == NO_ID ? thread->origin : origin;
    thread->snapshot = restored_text(restorer, entry->snapshot_text, NULL);
    thread->merged = MINIMUM(entry->merged, UINT32_MAX);
    thread->longest_wait = entry->longest_wait;
    thread->start = entry->start_plus_one ? restored_time(restorer, entry->start_plus_one - 1) : 0;
    thread->end = entry->end_plus_one ? restored_time(restorer, entry->end_plus_one - 1) : 0;
    thread->parent = entry->parent;
    if (entry->n_io >= 4)
        thread->io = (struct io_counts){entry->io[0], entry->io[1], entry->io[2], entry->io[3],
                                        entry->io_is_lower_bound ? IO_AT_LEAST : IO_EXACT};
    if (restorer->set->count == 1)
        ARRAY_PUSH(restorer->set->first_threads, id);
    else
        mark_as_of(profile, id, restorer->file, restorer->rank);
    return id;
}

void restore_inputs(struct restorer *restorer, const Snapshot__Part *part)
{
    struct profile *profile = restorer->context->profile;
    for (size_t i = 0; i < part->n_strings; i++)
        add_restored(restorer, TABLE_STRINGS, pool_bytes(restorer, part->strings[i]));
    for (size_t i = 0; i < part->n_origins; i++)
        add_restored(restorer, TABLE_ORIGINS, restore_origin(restorer, part->origins[i]));
    for (size_t i = 0; i < part->n_metrics; i++)
        add_restored(restorer, TABLE_METRICS, restore_metric(restorer, part->metrics[i]));
    for (size_t i = 0; i < part->n_threads; i++)
        add_restored(restorer, TABLE_THREADS, restore_thread(restorer, part->threads[i]));
    for (size_t i = 0; i < part->n_types_text; i++)
        add_restored(
            restorer, TABLE_TYPES,
            profile_add_type(profile, restored_text(restorer, part->types_text[i], UNKNOWN_NAME)));
}
