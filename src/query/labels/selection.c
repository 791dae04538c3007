#include "query/labels/selection.h"

#include <string.h>

#include "model/repeats.h"
#include "model/wall.h"
#include "query/labels/housekeeping.h"
#include "query/labels/latency.h"
#include "query/labels/thread_choice.h"

/* The bucket that starts nearest to a time given from the profile's start. */
static int32_t nearest_edge(const struct samples *samples, uint64_t offset)
{
    const uint64_t extent = samples->last_time - samples->first_time;
    const uint64_t lead = (samples->epoch - samples->first_time) / samples->width + 1;
    const uint64_t since_lead = samples->first_time + MINIMUM(offset, extent + samples->width * 2) +
                                lead * samples->width - samples->epoch;
    return (int32_t)((int64_t)((since_lead + samples->width / 2) / samples->width) - (int64_t)lead);
}

static void choose_times(struct selection *selection, const struct scope *scope)
{
    const struct samples *samples = &selection->profile->samples;
    const uint64_t extent = samples->last_time - samples->first_time;
    const uint64_t end = scope->to ? MINIMUM(scope->to, extent) : extent;
    const uint64_t from = scope->window && scope->window < end
                              ? MAXIMUM(scope->from, end - scope->window)
                              : scope->from;
    selection->first_bucket = NO_BUCKET;
    selection->last_bucket = INT32_MAX;
    selection->to = NO_TIME;
    if (from) {
        selection->first_bucket = nearest_edge(samples, from);
        selection->from = samples->epoch + (uint64_t)selection->first_bucket * samples->width;
    }
    if (scope->to && scope->to <= extent) {
        const int32_t edge = nearest_edge(samples, scope->to);
        selection->last_bucket = MAXIMUM(edge - 1, selection->first_bucket);
        selection->to = samples->epoch + (uint64_t)(selection->last_bucket + 1) * samples->width;
    }
}

bool selection_passes_batch(const struct selection *selection, const struct arc_batch *batch)
{
    return selection->thread_passes[batch->thread] &&
           (batch->time == NO_TIME ? !selection->from
                                   : batch->time >= selection->from && batch->time < selection->to);
}

uint64_t shot_time(const struct profile *profile, size_t number)
{
    const struct heap_shot *shot = &profile->heap.shots.items[number - 1];
    return clock_place(&profile->origins.items[shot->origin].clock, shot->time);
}

static uint32_t choose_shot(const struct selection *selection, const struct scope *scope)
{
    uint32_t shot = (uint32_t)selection->profile->heap.shots.count;
    if (scope->shot)
        return (uint32_t)scope->shot;
    while (shot && shot_time(selection->profile, shot) > selection->to)
        shot--;
    return shot;
}

struct life {
    uint64_t running, ready, whole;
    uint64_t awaiting_work, joining; /* on condition variables, and for other threads to end */
    uint64_t locked_out;
};

/* A pool with no work, or a runtime's housekeeping, which wakes now and then to find nothing to do.
 */
static bool has_no_work(struct life life)
{
    /* Its time in the queue for a processor says only how busy the machine was. */
    const uint64_t own = life.whole - life.ready;
    return own && life.awaiting_work + life.joining >= own - own / 20;
}

/* A process that lived for only part of the run is a step of it, such as a script's `sleep`. */
static bool is_a_step(const struct thread *thread, uint64_t life, uint64_t longest_life)
{
    return thread->tid == thread->pid && thread->tid != UNKNOWN_NUMBER &&
           life < longest_life - longest_life / 10;
}

/* A thread that slept through the run says nothing about it, as long as others were at work
 * meanwhile. Where none were, as in a process that hangs, its wait is the answer. */
static void leave_out_idle_threads(struct selection *selection,
                                   const struct housekeeping *housekeeping)
{
    const struct profile *profile = selection->profile;
    const struct samples *samples = &profile->samples;
    struct life *lives = allocate_zeroed(profile->threads.count, sizeof *lives);
    struct life *workers = allocate_zeroed(profile->run_count, sizeof *workers); /* by run */
    for (series_id id = 0; id < samples->series.count; id++) {
        const struct series *series = &samples->series.items[id];
        const uint64_t time = metric_reads(profile, &selection->metric, series)
                                  ? samples->series_totals.items[id].value
                                  : 0;
        lives[series->thread].whole += time;
        lives[series->thread].running += series->state == THREAD_RUNNING ? time : 0;
        lives[series->thread].ready += series->state == WAITING_CPU ? time : 0;
        lives[series->thread].awaiting_work += series->state == WAITING_CONDITION ? time : 0;
        lives[series->thread].joining += series->state == WAITING_JOIN ? time : 0;
        lives[series->thread].locked_out += series->state == WAITING_LOCK ? time : 0;
    }
    for (thread_id id = 0; id < profile->threads.count; id++)
        if (housekeeping->threads[id])
            lives[id].awaiting_work =
                lives[id].whole - lives[id].ready - lives[id].running - lives[id].joining;
    uint64_t *longest_lives = allocate_zeroed(profile->run_count, sizeof *longest_lives);
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        uint64_t *longest = &longest_lives[thread_run(profile, id)];
        if (thread->tid != UNKNOWN_NUMBER)
            *longest = MAXIMUM(*longest, lives[id].whole / MAXIMUM(thread->merged, 1));
        if (selection->thread_passes[id] && !thread_never_ran(thread, lives[id].whole) &&
            !has_no_work(lives[id])) {
            workers[thread_run(profile, id)].running += lives[id].running;
            workers[thread_run(profile, id)].locked_out +=
                thread->longest_wait < lives[id].whole / 4 ? lives[id].locked_out : 0;
            workers[thread_run(profile, id)].whole += lives[id].whole;
        }
    }
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct life life = lives[id], others = workers[thread_run(profile, id)];
        const struct thread *thread = &profile->threads.items[id];
        const uint64_t members = MAXIMUM(thread->merged, 1), each = life.whole / members;
        /* Threads that take turns at a lock are at work, however little they run. */
        const bool are_others_at_work =
            others.running >= each / 50 || others.locked_out >= each / 2;
        /* A thread that never gets its lock is no bystander. */
        const bool is_idle =
            has_no_work(life) || (thread_never_ran(thread, life.whole) &&
                                  life.locked_out <= life.whole / 2 && are_others_at_work);
        if (selection->thread_passes[id] && is_idle && others.whole >= each / 2 &&
            !is_a_step(thread, each, longest_lives[thread_run(profile, id)])) {
            selection->thread_passes[id] = false;
            selection->idle_threads += members;
            selection->idle_time += life.whole;
        }
    }
    free(lives);
    free(workers);
    free(longest_lives);
    selection->idle_threads =
        (selection->idle_threads + profile->run_count - 1) / profile->run_count;
    selection->idle_time /= profile->run_count;
}

static void choose_series(struct selection *selection, const struct scope *scope)
{
    const struct profile *profile = selection->profile;
    selection->series_passes = allocate(profile->samples.series.count);
    for (size_t i = 0; i < profile->samples.series.count; i++) {
        const struct series *series = &profile->samples.series.items[i];
        selection->series_passes[i] =
            metric_reads(profile, &selection->metric, series) &&
            selection->thread_passes[series->thread] && series->shot == selection->shot &&
            (scope->idle || series->state != THREAD_ASLEEP) &&
            (!scope->type || strcmp(series_type_name(profile, series), scope->type) == 0);
    }
}

bool selection_clip(const struct selection *selection, const struct interval *interval,
                    struct sample_row *row)
{
    const uint64_t from = MAXIMUM(interval->from, selection->from),
                   to = MINIMUM(interval->to, selection->to);
    const uint64_t length = interval->to - interval->from;
    if (!selection->series_passes[interval->series] || from > to || (from == to && length))
        return false;
    const uint64_t value = to - from == length
                               ? interval->value
                               : (uint64_t)((long double)interval->value * (to - from) / length);
    *row =
        (struct sample_row){value, 0, interval->stack, interval->series, selection->first_bucket};
    return true;
}

static void clip_intervals(struct selection *selection)
{
    struct sample_row row;
    ARRAY_EACH (interval, selection->profile->samples.intervals)
        if (selection_clip(selection, interval, &row))
            ARRAY_PUSH(selection->derived, row);
}

static void take_rows_of_moments(struct selection *selection, struct row_span rows)
{
    selection->spans[0].count = 0;
    selection->first_bucket = NO_BUCKET;
    ARRAY_EACH (row, rows)
        if (selection->series_passes[row->series])
            ARRAY_PUSH(selection->derived, *row);
}

/* Sums the changes up to the end of the range. What has been given back leaves no row. */
static void sum_levels(struct selection *selection)
{
    struct idmap places = {0};
    EACH_SELECTED_ROW (row, selection) {
        const uint64_t key = (uint64_t)row->series << 32 | row->stack;
        const uint32_t place = idmap_get(&places, key);
        if (place == NO_ID) {
            idmap_put(&places, key, (uint32_t)selection->derived.count);
            ARRAY_PUSH(selection->derived, *row);
        } else {
            selection->derived.items[place].value += row->value;
        }
    }
    idmap_free(&places);
    size_t kept = 0;
    ARRAY_EACH (row, selection->derived)
        if (row->value && row->value <= INT64_MAX)
            selection->derived.items[kept++] = *row;
    selection->derived.count = kept;
    selection->spans[0].count = 0;
}

/* Threads that do some work still wait for more, as Go's do between goroutines. Where nothing else
 * happened, those waits are the answer. */
static void leave_out_housekeeping(struct selection *selection,
                                   const struct housekeeping *housekeeping)
{
    const struct series *series = selection->profile->samples.series.items;
    __typeof__(selection->derived) kept = {0};
    uint64_t idle = 0, other = 0;
    EACH_SELECTED_ROW (row, selection) {
        const bool is_idle = is_housekeeping_wait(housekeeping, &series[row->series], row->stack);
        *(is_idle ? &idle : &other) += row->value;
        if (!is_idle)
            ARRAY_PUSH(kept, *row);
    }
    if (!idle || !other) {
        ARRAY_FREE(kept);
        return;
    }
    ARRAY_FREE(selection->derived);
    selection->derived = kept;
    selection->spans[0].count = 0;
    selection->spans[1] = (struct row_span){kept.items, kept.count};
    selection->housekeeping_time = idle / selection->profile->run_count;
}

void selection_init(struct selection *selection, const struct profile *profile,
                    const struct profile *current, metric_id id, const struct scope *scope)
{
    const struct metric *metric = &profile->metrics.items[id];
    *selection =
        (struct selection){.profile = profile,
                           .metric = *metric,
                           .thread_passes = choose_threads(profile, current, scope),
                           .spans = {{profile->samples.rows.items, profile->samples.rows.count}}};
    choose_times(selection, metric->sum == LEVEL_AT_ONE_MOMENT ? &(struct scope){0} : scope);
    if (metric->sum == LEVEL_BY_SHOT) {
        selection->shot = choose_shot(selection, scope);
        selection->last_bucket = INT32_MAX;
    }
    if (metric->sum != SUM_OF_COSTS)
        selection->first_bucket = NO_BUCKET;
    struct housekeeping housekeeping = {.is_empty = true};
    if (metric->measure == MEASURE_WALL) {
        housekeeping = find_housekeeping(profile);
        selection->runtimes = housekeeping.runtimes;
        if (!scope->idle)
            leave_out_idle_threads(selection, &housekeeping);
    }
    choose_series(selection, scope);
    if (scope->moments.rows)
        take_rows_of_moments(selection, *scope->moments.rows);
    else if (metric->sum != SUM_OF_COSTS)
        sum_levels(selection);
    else if (asks_for_latency(scope) && measure_is_cpu(metric->measure))
        weigh_by_latency(selection);
    else
        clip_intervals(selection);
    selection->spans[1] = (struct row_span){selection->derived.items, selection->derived.count};
    if (!housekeeping.is_empty && !scope->idle && !scope->moments.rows)
        leave_out_housekeeping(selection, &housekeeping);
    housekeeping_free(&housekeeping);
}

void selection_free(struct selection *selection)
{
    free(selection->thread_passes);
    free(selection->series_passes);
    ARRAY_FREE(selection->derived);
}
