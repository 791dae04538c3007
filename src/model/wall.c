#include "model/wall.h"

#include <string.h>

#include "base/system.h"

enum { WALL_ORDER = 20 };

static const char *const waiting_frames[THREAD_STATE_COUNT] = {
    [WAITING_CPU] = "[waiting: cpu]",     [WAITING_LOCK] = "[waiting: lock]",
    [WAITING_SLEEP] = "[waiting: sleep]", [WAITING_DISK] = "[waiting: disk]",
    [WAITING_PIPE] = "[waiting: pipe]",   [WAITING_NETWORK] = "[waiting: network]",
    [WAITING_POLL] = "[waiting: poll]",   [WAITING_CHILD] = "[waiting: child]",
    [WAITING_OTHER] = "[waiting: other]", [WAITING_CONDITION] = "[waiting: condition]",
    [WAITING_JOIN] = "[waiting: join]",
};

static const char *const unsampled_frames[] = {[UNSAMPLED_ANYWHERE] = "[not sampled]",
                                               [UNSAMPLED_IN_KERNEL] = "[kernel, not sampled]",
                                               [UNSAMPLED_START_UP] = "[exec and linking]"};

bool is_unsampled_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(unsampled_frames); i++)
        if (strcmp(name, unsampled_frames[i]) == 0)
            return true;
    return false;
}

const char *thread_state_name(enum thread_state state)
{
    static const char *const names[THREAD_STATE_COUNT] = {
        [THREAD_RUNNING] = "running", [THREAD_ASLEEP] = "asleep",
        [WAITING_CPU] = "cpu",        [WAITING_LOCK] = "lock",
        [WAITING_SLEEP] = "sleep",    [WAITING_DISK] = "disk",
        [WAITING_PIPE] = "pipe",      [WAITING_NETWORK] = "network",
        [WAITING_POLL] = "poll",      [WAITING_CHILD] = "child",
        [WAITING_OTHER] = "other",    [WAITING_CONDITION] = "condition",
        [WAITING_JOIN] = "join",
    };
    return names[state];
}

metric_id profile_wall_metric(struct profile *profile, metric_id running)
{
    const metric_id wall = profile_metric(profile, (struct metric){.name = WALL_METRIC,
                                                                   .unit = UNIT_SECONDS,
                                                                   .measure = MEASURE_WALL,
                                                                   .order = WALL_ORDER});
    if (running != NO_ID)
        profile->metrics.items[running].measure = MEASURE_CPU_IN_WALL;
    return wall;
}

metric_id profile_find_wall(const struct profile *profile)
{
    return profile_find_metric(profile, MEASURE_WALL);
}

bool profile_has_waits(const struct profile *profile)
{
    uint64_t waiting = 0;
    for (series_id id = 0; id < profile->samples.series.count; id++)
        if (profile->samples.series.items[id].state > WAITING_CPU)
            waiting += profile->samples.series_totals.items[id].value;
    return waiting > 50 * MILLISECOND;
}

const char *series_type_name(const struct profile *profile, const struct series *series)
{
    const enum metric_measure measure = profile->metrics.items[series->metric].measure;
    if (series->type != NO_ID && profile->types.items[series->type])
        return profile->types.items[series->type];
    if (series->state >= WAITING_CPU)
        return waiting_frames[series->state];
    return measure == MEASURE_WALL || measure == MEASURE_CPU_IN_WALL ? "[running]" : UNKNOWN_NAME;
}

static type_id type_of_object(struct profile *profile, const char *object)
{
    if (object && idmap_get(&profile->type_of_object, (uintptr_t)object) == NO_ID)
        idmap_put(&profile->type_of_object, (uintptr_t)object, profile_add_type(profile, object));
    return object ? idmap_get(&profile->type_of_object, (uintptr_t)object) : NO_ID;
}

static frame_id closing_frame(struct profile *profile, const struct activity_record *record)
{
    if (record->is_blocking && profile->threads.items[record->thread].tid == UNKNOWN_NUMBER)
        return profile_named_frame(profile, NO_MODULE, "[unknown holder]");
    const bool is_wait = record->state != THREAD_RUNNING;
    const function_id function = profile_function(profile, NO_MODULE,
                                                  is_wait ? waiting_frames[record->state]
                                                          : unsampled_frames[record->unsampled]);
    profile->functions.items[function].flags |= is_wait ? FUNCTION_WAIT : 0U;
    return profile_frame(profile, function, 0);
}

void profile_add_activity(struct profile *profile, metric_id metric, struct activity_record record)
{
    if (record.state != THREAD_RUNNING || record.unsampled != UNSAMPLED_LIKE_SAMPLE)
        record.stack =
            stacks_intern(&profile->stacks, record.stack, closing_frame(profile, &record));
    if (record.is_blocking) {
        record.state = THREAD_RUNNING;
        metric = profile_metric(profile, (struct metric){.name = BLOCKING_METRIC,
                                                         .unit = UNIT_SECONDS,
                                                         .measure = MEASURE_BLOCKING,
                                                         .order = WALL_ORDER + 1,
                                                         .is_approximate = true});
    }
    struct thread *thread = &profile->threads.items[record.thread];
    if (record.state > WAITING_CPU && record.to != NO_TIME) {
        thread->latest_wait =
            (record.waits ? 0 : thread->latest_wait) + record.duration / MAXIMUM(record.waits, 1);
        thread->longest_wait = MAXIMUM(thread->longest_wait, thread->latest_wait);
    }
    const series_id series = samples_series(
        &profile->samples, (struct series){.metric = metric,
                                           .thread = record.thread,
                                           .type = type_of_object(profile, record.object),
                                           .state = record.state});
    if (record.to == NO_TIME)
        samples_add(&profile->samples, series, record.stack, NO_TIME, record.duration, 0);
    else
        samples_add_interval(
            &profile->samples,
            (struct interval){record.from, record.to, record.duration, series, record.stack});
    const bool is_sampled =
        record.state == THREAD_RUNNING && record.unsampled == UNSAMPLED_LIKE_SAMPLE;
    if (!record.is_blocking && !is_sampled)
        trace_add(profile,
                  (struct span){record.from, record.to, record.duration, series, record.stack,
                                .waits = (uint16_t)MINIMUM(record.waits, UINT16_MAX),
                                .kind = record.state > WAITING_CPU ? SPAN_WAIT : SPAN_DIFFUSE});
}
