/* A snapshot's stacks, samples and arcs. */
#include "load/snapshot/restore.h"

static frame_id unknown_frame(const struct restorer *restorer)
{
    return profile_named_frame(restorer->context->profile, NO_MODULE, UNKNOWN_NAME);
}

/* Cost keeps its place in the totals even where its stack was lost. */
static stack_id restored_stack(const struct restorer *restorer, uint64_t number)
{
    const stack_id id = restored_id(restorer, TABLE_STACKS, number);
    return id != NO_ID ? id
                       : stacks_intern(&restorer->context->profile->stacks, STACK_ROOT,
                                       unknown_frame(restorer));
}

static void restore_stacks(struct restorer *restorer, const Snapshot__Stacks *entry)
{
    struct stacks *stacks = &restorer->context->profile->stacks;
    for (size_t i = 0; i < entry->n_frames; i++) {
        const uint64_t number = restorer->ids[TABLE_STACKS].count + 1;
        const uint64_t parent =
            i < entry->n_parent_distances ? number - entry->parent_distances[i] : 0;
        const frame_id frame = restored_id(restorer, TABLE_FRAMES, entry->frames[i]);
        const stack_id above = parent ? restored_stack(restorer, parent) : STACK_ROOT;
        add_restored(
            restorer, TABLE_STACKS,
            stacks_intern(stacks, above, frame == NO_ID ? unknown_frame(restorer) : frame));
    }
}

static series_id restore_series(struct restorer *restorer, const Snapshot__Series *entry)
{
    const struct series series = {
        .metric = restored_id(restorer, TABLE_METRICS, entry->metric),
        .thread = restored_id(restorer, TABLE_THREADS, entry->thread),
        .type = restored_id(restorer, TABLE_TYPES, entry->type),
        .state = FROM_STORED(stored_thread_states, entry->state, WAITING_OTHER),
        .shot = entry->shot ? entry->shot + restorer->shots_before : 0};
    return series.metric == NO_ID || series.thread == NO_ID
               ? NO_ID
               : samples_series(&restorer->context->profile->samples, series);
}

static uint64_t time_of_bucket(const struct restorer *restorer, uint64_t bucket)
{
    const struct stored_timeline *timeline = &restorer->timeline;
    if (!bucket || !restorer->has_times)
        return NO_TIME;
    return restored_time(restorer,
                         bucket == 1 ? 0 : timeline->first_edge + (bucket - 2) * timeline->width);
}

static void restore_rows(struct restorer *restorer, const Snapshot__Rows *entry)
{
    struct samples *samples = &restorer->context->profile->samples;
    const size_t count = entry->n_values;
    if (entry->n_series_steps != count || entry->n_stack_steps != count ||
        entry->n_bucket_steps != count || entry->n_counts != count) {
        restorer->left_out++;
        return;
    }
    uint64_t series = 0, stack = 0, bucket = 0;
    for (size_t i = 0; i < count; i++) {
        series += (uint64_t)entry->series_steps[i];
        stack += (uint64_t)entry->stack_steps[i];
        bucket += (uint64_t)entry->bucket_steps[i];
        const series_id id = restored_id(restorer, TABLE_SERIES, series);
        if (id == NO_ID)
            restorer->left_out++;
        else
            samples_add(samples, id, restored_stack(restorer, stack),
                        time_of_bucket(restorer, bucket), (uint64_t)entry->values[i],
                        entry->counts[i]);
    }
}

static void restore_interval(struct restorer *restorer, const Snapshot__Interval *entry)
{
    const struct interval interval = {.from = restored_time(restorer, entry->from),
                                      .to = restored_time(restorer, entry->from + entry->length),
                                      .value = entry->length + (uint64_t)entry->value_less_length,
                                      .series = restored_id(restorer, TABLE_SERIES, entry->series),
                                      .stack = restored_stack(restorer, entry->stack)};
    if (interval.series == NO_ID)
        restorer->left_out++;
    else
        samples_add_interval(&restorer->context->profile->samples, interval);
}

static void restore_spans(struct restorer *restorer, const Snapshot__Spans *entry)
{
    const size_t count = entry->n_kinds;
    if (entry->n_series_steps != count || entry->n_stack_steps != count ||
        entry->n_end_steps != count || entry->n_lengths != count ||
        entry->n_values_less_lengths != count) {
        restorer->left_out++;
        return;
    }
    uint64_t series = 0, stack = 0, end = 0;
    for (size_t i = 0; i < count; i++) {
        end += (uint64_t)entry->end_steps[i];
        const struct span span = {
            .from = restored_time(restorer, end - MINIMUM(end, entry->lengths[i])),
            .to = restored_time(restorer, end),
            .value = entry->lengths[i] + (uint64_t)entry->values_less_lengths[i],
            .series =
                restored_id(restorer, TABLE_SERIES, series += (uint64_t)entry->series_steps[i]),
            .stack = restored_stack(restorer, stack += (uint64_t)entry->stack_steps[i]),
            .waits = (uint16_t)(entry->kinds[i] / SPAN_KIND_COUNT),
            .kind = entry->kinds[i] % SPAN_KIND_COUNT};
        if (span.series != NO_ID && restorer->context->profile->samples.timed)
            trace_add(restorer->context->profile, span);
    }
}

static void restore_trace_limits(struct restorer *restorer, const Snapshot__TraceLimits *entry)
{
    struct samples *samples = &restorer->context->profile->samples;
    struct trace *trace = &samples->trace;
    if (entry->whole_from)
        trace->whole_from =
            MAXIMUM(trace->whole_from,
                    clock_place(&samples->clock, restored_time(restorer, entry->whole_from)));
    trace->shortest_call = MAXIMUM(trace->shortest_call, entry->shortest_call);
    for (size_t i = 0; i < entry->n_stalls; i++) {
        const Snapshot__Interval *stall = entry->stalls[i];
        const uint64_t from = clock_place(&samples->clock, restored_time(restorer, stall->from)),
                       to = clock_place(&samples->clock,
                                        restored_time(restorer, stall->from + stall->length));
        const series_id series = restored_id(restorer, TABLE_SERIES, stall->series);
        if (series != NO_ID && from < to)
            ARRAY_PUSH(trace->old_stalls, (struct moment){from, to, .series = series});
    }
}

static arc_id restore_arc(struct restorer *restorer, const Snapshot__Arc *entry)
{
    const frame_id site = restored_id(restorer, TABLE_FRAMES, entry->site);
    const function_id callee = restored_function_id(restorer, entry->callee);
    if (site == NO_ID || callee == NO_ID)
        return NO_ID;
    return (entry->is_reentry ? arcs_intern_reentry
                              : arcs_intern)(&restorer->context->profile->arcs, site, callee);
}

static void restore_amounts(struct restorer *restorer, const Snapshot__ArcAmounts *entry)
{
    struct profile *profile = restorer->context->profile;
    const metric_id metric = restored_id(restorer, TABLE_METRICS, entry->metric);
    const thread_id thread = restored_id(restorer, TABLE_THREADS, entry->thread);
    if (metric == NO_ID || thread == NO_ID || entry->n_arc_steps != entry->n_amounts) {
        restorer->left_out++;
        return;
    }
    restorer->amounts.count = 0;
    uint64_t number = 0;
    for (size_t i = 0; i < entry->n_amounts; i++) {
        const arc_id arc =
            restored_id(restorer, TABLE_ARCS, number += (uint64_t)entry->arc_steps[i]);
        if (arc == NO_ID)
            restorer->left_out++;
        else
            ARRAY_PUSH(restorer->amounts, (struct arc_amount){arc, entry->amounts[i]});
    }
    const uint64_t time = entry->time_plus_one
                              ? clock_place(&profile->samples.clock,
                                            restored_time(restorer, entry->time_plus_one - 1))
                              : NO_TIME;
    arcs_add(&profile->arcs, metric, thread, time, restorer->amounts.items,
             restorer->amounts.count);
}

void restore_costs(struct restorer *restorer, const Snapshot__Part *part)
{
    if (part->stacks)
        restore_stacks(restorer, part->stacks);
    for (size_t i = 0; i < part->n_series; i++)
        add_restored(restorer, TABLE_SERIES, restore_series(restorer, part->series[i]));
    if (part->rows)
        restore_rows(restorer, part->rows);
    for (size_t i = 0; i < part->n_intervals; i++)
        restore_interval(restorer, part->intervals[i]);
    if (part->spans && restorer->context->profile->samples.trace.budget)
        restore_spans(restorer, part->spans);
    if (part->trace_limits)
        restore_trace_limits(restorer, part->trace_limits);
    for (size_t i = 0; i < part->n_arcs; i++)
        add_restored(restorer, TABLE_ARCS, restore_arc(restorer, part->arcs[i]));
    for (size_t i = 0; i < part->n_arc_amounts; i++)
        restore_amounts(restorer, part->arc_amounts[i]);
}
