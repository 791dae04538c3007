/* Timeline: each thread's calls in order of time. A report has them all, and the viewer those of
 * one thread, as far as its columns can show them. */
#include <string.h>

#include "query/labels/thread_choice.h"
#include "query/views/in_order.h"
#include "query/views/lanes.h"
#include "query/views/traced.h"

enum { DEEPEST_BOX = 256, MOST_BOXES = 4 << 20, MOST_VOTES = 32, MOST_LANES = 32 };

/* The labels of a stack, outermost first. */
struct label_path {
    label_id labels[DEEPEST_BOX];
    size_t depth;
};

struct chart {
    struct query *query;
    const struct tracks *tracks;
    bool *mask;
    uint64_t from, to;
    thread_id thread;
    struct label_path open;
    size_t open_rows[DEEPEST_BOX];
    uint64_t end; /* of the open boxes, so far */
};

static void path_of(const struct chart *chart, stack_id stack, struct label_path *path)
{
    const struct lens *lens = &chart->query->sides[CURRENT]->lens;
    const struct stack *nodes = chart->query->catalog->profile->stacks.nodes.items;
    size_t depth = 0;
    if (chart->mask && !chart->mask[stack])
        stack = STACK_ROOT;
    for (stack_id at = stack; at != STACK_ROOT; at = nodes[at].parent)
        depth += lens->frames[nodes[at].frame].labels.count;
    path->depth = MINIMUM(depth, DEEPEST_BOX);
    for (stack_id at = stack; at != STACK_ROOT; at = nodes[at].parent) {
        const struct slice labels = lens->frames[nodes[at].frame].labels;
        for (uint32_t i = labels.count; i-- > 0;)
            if (--depth < DEEPEST_BOX)
                path->labels[depth] = lens->labels.items[labels.start + i];
    }
}

static size_t depth_continued(const struct chart *chart, const struct span *span)
{
    struct label_path path;
    if (span->continued == NO_ID)
        return DEEPEST_BOX;
    path_of(&(struct chart){.query = chart->query}, span->continued, &path);
    return path.depth;
}

static void close_boxes(struct chart *chart, size_t depth)
{
    const uint64_t end =
        chart->end - MINIMUM(chart->end, chart->query->catalog->profile->samples.first_time);
    for (; chart->open.depth > depth; chart->open.depth--) {
        struct timed_row *timed =
            chart->query->answer->rows.items[chart->open_rows[chart->open.depth - 1]].timed;
        timed->duration = end - timed->start;
    }
}

/* Boxes go on as far as they agree with the path, and no deeper than `continued`. */
static void add_boxes(struct chart *chart, const struct label_path *path, size_t continued,
                      uint64_t from, uint64_t to)
{
    struct answer *answer = chart->query->answer;
    const size_t most =
        chart->query->request->most_rows ? chart->query->request->most_rows : MOST_BOXES;
    size_t depth = 0;
    while (depth < MINIMUM(MINIMUM(path->depth, chart->open.depth), continued) &&
           path->labels[depth] == chart->open.labels[depth])
        depth++;
    close_boxes(chart, depth);
    for (; depth < path->depth && answer->rows.count < most; depth++) {
        struct row row = label_row(chart->query, path->labels[depth]);
        row.depth = (uint32_t)depth + answer->chart.has_traced_level;
        add_times(chart->query, &row, chart->thread, from, to);
        chart->open_rows[depth] = answer->rows.count;
        chart->open.labels[chart->open.depth++] = path->labels[depth];
        ARRAY_PUSH(answer->rows, row);
    }
    answer->rows_left_out += path->depth - depth;
    chart->end = to;
}

static int earliest_row_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->timed->start != b->timed->start ? COMPARE(a->timed->start, b->timed->start)
           : a->depth != b->depth             ? COMPARE(a->depth, b->depth)
                                              : COMPARE(b->timed->duration, a->timed->duration);
}

static void list_every_box(struct chart *chart)
{
    struct answer *answer = chart->query->answer;
    const size_t first = answer->rows.count;
    const struct track track = track_between(chart->tracks, chart->thread, chart->from, chart->to);
    struct label_path path;
    for (const struct span *span = track.items; span < track.items + track.count && !is_cancelled();
         span++) {
        path_of(chart, span->stack, &path);
        add_boxes(
            chart, &path,
            span->from > chart->end + chart->tracks->longest_gap ? 0 : depth_continued(chart, span),
            MAXIMUM(span->from, chart->from), MINIMUM(span->to, chart->to));
    }
    close_boxes(chart, 0);
    const size_t sampled_end = answer->rows.count;
    add_traced_boxes(chart->query, chart->thread, chart->from, chart->to, 0);
    if (answer->rows.count > sampled_end)
        qsort(answer->rows.items + first, answer->rows.count - first, sizeof(struct row),
              earliest_row_first);
    const size_t most = chart->query->request->most_rows;
    if (most && answer->rows.count > most) {
        answer->rows_left_out += answer->rows.count - most;
        answer->rows.count = most;
    }
}

/* ---- By columns ---- */

static uint64_t column_edge(const struct chart *chart, uint32_t column)
{
    return chart->from +
           scale_share(chart->to - chart->from, column, chart->query->answer->chart.columns);
}

/* A column of many spans is judged by some that are evenly spaced in time. Short gaps belong to the
 * span after. */
static size_t gather_votes(const struct chart *chart, thread_id thread, uint32_t column,
                           const struct span *votes[MOST_VOTES])
{
    const uint64_t from = column_edge(chart, column),
                   to = MAXIMUM(column_edge(chart, column + 1), from + 1);
    const uint64_t reach = chart->tracks->longest_gap + 1;
    const struct track all =
        track_between(chart->tracks, thread, from - MINIMUM(from, reach), to + reach);
    size_t count = 0;
    for (uint64_t vote = 0; all.count && vote < MOST_VOTES; vote++) {
        const uint64_t time = from + scale_share(to - from, 2 * vote + 1, (uint64_t)2 * MOST_VOTES);
        const struct track next = track_between(chart->tracks, thread, time, time + reach);
        if (next.count &&
            (next.items->from <= time ||
             (next.items > all.items && next.items->from - next.items[-1].to < reach)))
            votes[count++] = next.items;
    }
    /* A thread that did anything at all is not left blank. */
    const struct track within = track_between(chart->tracks, thread, from, to);
    if (!count && within.count)
        votes[count++] = within.items;
    return count;
}

/* Goes inward for as long as one function has most of the column, so that a mixture shows only what
 * it shares. */
static void elect_path(const struct chart *chart, const struct span **votes, size_t count,
                       struct label_path *elected)
{
    struct label_path *paths = reallocate(NULL, count, sizeof *paths);
    bool is_out[MOST_VOTES] = {0};
    for (size_t i = 0; i < count; i++)
        path_of(chart, votes[i]->stack, &paths[i]);
    for (elected->depth = 0;; elected->depth++) {
        const size_t depth = elected->depth;
        size_t most = 0;
        for (size_t i = 0; i < count && most * 2 <= count; i++) {
            size_t agreeing = 0;
            for (size_t k = i; !is_out[i] && paths[i].depth > depth && k < count; k++)
                agreeing += !is_out[k] && paths[k].depth > depth &&
                            paths[k].labels[depth] == paths[i].labels[depth];
            if (agreeing > most)
                elected->labels[depth] = paths[i].labels[depth];
            most = MAXIMUM(most, agreeing);
        }
        if (most * 2 <= count)
            break;
        for (size_t i = 0; i < count; i++)
            is_out[i] |=
                paths[i].depth <= depth || paths[i].labels[depth] != elected->labels[depth];
    }
    free(paths);
}

/* By column: the longest stall that is too short to win it, or zeros. */
static struct moment *place_stalls(const struct chart *chart, thread_id thread)
{
    const uint32_t columns = chart->query->answer->chart.columns;
    struct moment *placed = allocate_zeroed(columns, sizeof *placed);
    const moment_list *stalls = moments_of(chart->query->moments, NO_ID);
    ARRAY_EACH (stall, *stalls) {
        const uint64_t middle = stall->from + (stall->to - stall->from) / 2;
        if (middle < chart->from || middle >= chart->to ||
            moment_thread(chart->query->catalog->profile, *stall) != thread ||
            stall->to - stall->from > (chart->to - chart->from) / columns * 2)
            continue;
        struct moment *place = &placed[MINIMUM(
            scale_share(columns, middle - chart->from, chart->to - chart->from), columns - 1)];
        *place = place->to ? *place : *stall;
    }
    return placed;
}

static void list_by_columns(struct chart *chart)
{
    struct moment *stalls = place_stalls(chart, chart->thread);
    const struct span *votes[MOST_VOTES], *last = NULL;
    struct label_path path;
    for (uint32_t column = 0; column < chart->query->answer->chart.columns; column++) {
        const size_t count = gather_votes(chart, chart->thread, column, votes);
        size_t continued = DEEPEST_BOX;
        if (stalls[column].to)
            path_of(chart, costliest_stack(chart->query, stalls[column]), &path);
        else
            elect_path(chart, votes, count, &path);
        const struct span *middle = count ? votes[count / 2] : NULL;
        /* Between columns that hold many calls, an edge would say nothing. */
        for (const struct span *span = last && middle && middle - last <= 3 ? last + 1 : NULL;
             span && span <= middle; span++)
            continued = MINIMUM(continued, depth_continued(chart, span));
        last = middle;
        add_boxes(chart, &path, continued, column_edge(chart, column),
                  column_edge(chart, column + 1));
    }
    close_boxes(chart, 0);
    free(stalls);
}

static void add_lane(struct chart *chart, thread_id id)
{
    struct answer *answer = chart->query->answer;
    const struct profile *profile = chart->query->catalog->profile;
    struct lane_cell *cells = arena_take(&answer->strings, answer->chart.columns * sizeof *cells);
    struct moment *stalls = place_stalls(chart, id);
    for (uint32_t column = 0; column < answer->chart.columns; column++) {
        const struct span *votes[MOST_VOTES];
        float states[THREAD_STATE_COUNT] = {0};
        const size_t count = gather_votes(chart, id, column, votes);
        for (size_t i = 0; i < count; i++)
            states[profile->samples.series.items[votes[i]->series].state]++;
        cells[column] = lane_cell_of(states, THREAD_STATE_COUNT, MOST_VOTES);
        cells[column].has_stall = stalls[column].to;
    }
    free(stalls);
    const struct thread *thread = &profile->threads.items[id];
    ARRAY_PUSH(answer->chart.lanes,
               (struct chart_lane){thread_title(thread, &answer->strings), thread->tid, id, cells});
}

static thread_id busiest_thread(const struct chart *chart, const bool *passes)
{
    thread_id best = NO_ID;
    size_t most = 0;
    for (thread_id id = 0; id < chart->tracks->thread_count; id++) {
        const size_t count = passes[id] ? track_between(chart->tracks, id, 0, NO_TIME).count : 0;
        best = count > most ? id : best;
        most = MAXIMUM(most, count);
    }
    return best;
}

/* The chosen thread's, and its neighbours' that have anything in the range. */
static void add_lanes_around(struct chart *chart, const bool *passes)
{
    ARRAY(thread_id) threads = {0};
    size_t chosen = 0;
    for (thread_id id = 0; id < chart->tracks->thread_count; id++) {
        chosen = id == chart->thread ? threads.count : chosen;
        if (id == chart->thread ||
            (passes[id] && track_between(chart->tracks, id, chart->from, chart->to).count))
            ARRAY_PUSH(threads, id);
    }
    const size_t first = MINIMUM(chosen - MINIMUM(chosen, MOST_LANES / 2),
                                 threads.count - MINIMUM(threads.count, MOST_LANES));
    for (size_t i = first; i < MINIMUM(first + MOST_LANES, threads.count); i++)
        add_lane(chart, threads.items[i]);
    chart->query->answer->chart.chosen_lane = chosen - first;
    ARRAY_FREE(threads);
}

void fill_timeline(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const struct chart_options *options = &query->request->chart;
    struct answer *answer = query->answer;
    if (!check_trace(query))
        return;
    if (!answer->has_stacks) {
        answer_refuse(answer, "the metric '%s' has no stacks. Choose cpu-clock or wall.",
                      answer->metric.name);
        return;
    }
    struct chart chart = {query, tracks_in(query->moments),
                          .mask = lens_stack_mask(&query->sides[CURRENT]->lens)};
    bool *passes = choose_threads(profile, profile, &query->scope);
    exact_range(query, &chart.from, &chart.to);
    answer->from = chart.from - profile->samples.first_time;
    answer->to = chart.to - profile->samples.first_time;
    if (chart.from < profile->samples.trace.whole_from)
        note_set(&answer->notes, NOTE_INEXACT_FILTER, "trace",
                 "Of the first %s, only the stalls are kept in order. The other views still count "
                 "all of it.",
                 figure_time(profile->samples.trace.whole_from - profile->samples.first_time).text);
    const bool is_chosen = options->thread && options->thread <= chart.tracks->thread_count &&
                           passes[options->thread - 1];
    if (!options->columns) {
        for (chart.thread = 0; chart.thread < chart.tracks->thread_count; chart.thread++)
            if (passes[chart.thread])
                list_every_box(&chart);
    } else if ((chart.thread = is_chosen ? options->thread - 1 : busiest_thread(&chart, passes)) !=
               NO_ID) {
        answer->chart.columns = MINIMUM(options->columns, MOST_TIMELINE_COLUMNS);
        add_traced_boxes(query, chart.thread, chart.from, chart.to,
                         (chart.to - chart.from) / answer->chart.columns + 1);
        answer->chart.has_traced_level = answer->rows.count;
        list_by_columns(&chart);
        add_lanes_around(&chart, passes);
    }
    free(passes);
    free(chart.mask);
}
