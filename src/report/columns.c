#include "report/columns.h"

#include <inttypes.h>
#include <stdio.h>

#include "report/phrases.h"

#define NO_SORT SORT_KEY_COUNT

uint64_t main_cost(const struct answer *answer, const struct row *row)
{
    if (rows_have_times(answer->view))
        return row->timed->duration;
    return answer->is_about_totals && row->cost.total != UNKNOWN ? row->cost.total : row->cost.self;
}

uint64_t main_base_cost(const struct answer *answer, const struct row *row)
{
    return answer->is_about_totals && row->base.total != UNKNOWN ? row->base.total : row->base.self;
}

static struct figure id_text(int64_t id)
{
    struct figure figure = {""};
    if (id >= 0)
        snprintf(figure.text, sizeof figure.text, "%" PRId64, id);
    return figure;
}

static struct figure count_text(uint64_t count, bool exact)
{
    return exact && count != UNKNOWN ? figure_exact(count)
                                     : phrase_amount(count, UNIT_COUNT, false);
}

/* In a listing most lines cost nothing, and zeros would bury the ones that do. */
static uint64_t shown(const struct answer *answer, uint64_t cost)
{
    return answer->view->rows == ROWS_LINES && !cost ? UNKNOWN : cost;
}

static struct figure thread_time_text(const struct answer *answer, uint64_t time)
{
    return time == UNKNOWN ? (struct figure){""}
                           : figure_time_among(time, known_or_zero(answer->duration));
}

static struct figure seconds_text(uint64_t time, int decimals)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f s", decimals, (double)time / 1e9);
    return figure;
}

static struct figure lower_bound(struct figure figure, bool is_bound)
{
    struct figure marked = {""};
    snprintf(marked.text, sizeof marked.text, "%.*s%s", (int)sizeof marked.text - 2, figure.text,
             is_bound ? "+" : "");
    return marked;
}

struct figure calls_text(const struct answer *answer, const struct row *row, bool exact)
{
    const struct figure count = count_text(row->cost.count, exact);
    if (row->traced && row->traced->certainty == COUNT_AT_LEAST)
        return lower_bound(count, *count.text);
    return marked(count, row->traced ? row->traced->certainty : answer->counts_estimated);
}

/* What is too large for a count is likely to be an address. */
static struct figure value_text(const struct call_values *values, unsigned place)
{
    const int64_t value = values->list[place];
    struct figure figure = {""};
    if (!(values->known >> place & 1))
        return figure;
    if (value > UINT32_MAX || value < INT32_MIN)
        snprintf(figure.text, sizeof figure.text, "0x%" PRIx64, (uint64_t)value);
    else
        snprintf(figure.text, sizeof figure.text, "%" PRId64, value);
    return figure;
}

static struct figure elapsed_text(const struct answer *answer, const struct thread_row *thread)
{
    const uint64_t start = known_or_zero(thread->start),
                   end = MINIMUM(thread->end, answer->duration);
    if (end == UNKNOWN || thread->is_merged || thread->pid < 0)
        return (struct figure){""};
    return lower_bound(thread_time_text(answer, end - MINIMUM(start, end)),
                       thread->start == UNKNOWN || thread->end == UNKNOWN);
}

static struct figure io_text(const struct io_counts *io, uint64_t amount, enum unit unit)
{
    return io->certainty == IO_UNKNOWN || (io->certainty == IO_AT_LEAST && !amount)
               ? (struct figure){""}
               : lower_bound(figure_of(amount, unit), io->certainty == IO_AT_LEAST);
}

static struct figure ratio_text(double ratio, bool is_share)
{
    struct figure figure = {""};
    if (ratio >= 0)
        snprintf(figure.text, sizeof figure.text,
                 is_share      ? "%.1f%%"
                 : ratio < 100 ? "%.2f"
                               : "%.0f",
                 is_share ? 100 * ratio : ratio);
    return figure;
}

/* False unless the column rests on a total that is shown as a range. */
static bool range_text(const struct answer *answer, enum column_kind kind, const struct row *row,
                       struct figure *text)
{
    const struct total_bounds now = row->bounds[CURRENT], base = row->bounds[BASE];
    const bool of_totals = answer->is_about_totals;
    *text = (struct figure){""};
    if (now.shown_as_range && (kind == COLUMN_TOTAL || (of_totals && kind == COLUMN_AFTER)))
        *text = phrase_cost_range(answer, now);
    else if (base.shown_as_range && of_totals && kind == COLUMN_BEFORE)
        *text = phrase_cost_range(answer, base);
    else if ((now.shown_as_range || base.shown_as_range) && of_totals && kind == COLUMN_CHANGE)
        *text = (struct figure){"?"};
    else if (kind == COLUMN_RATIO)
        return (now.shown_as_range || base.shown_as_range) && of_totals;
    else
        return now.shown_as_range && kind == COLUMN_TOTAL_PER_CALL;
    return true;
}

struct figure column_text(const struct answer *answer, const struct column *column,
                          const struct row *row, bool exact)
{
    const struct cost *cost = &row->cost;
    const bool main_estimated = answer->is_about_totals ? cost->estimated : answer->self_estimated;
    const uint64_t before = main_base_cost(answer, row), after = main_cost(answer, row);
    if (answer->shows_change &&
        shown(answer, known_or_zero(before) | known_or_zero(after)) == UNKNOWN)
        return (struct figure){""};
    struct figure range;
    if (row->bounds && range_text(answer, column->kind, row, &range))
        return range;
    switch (column->kind) {
    case COLUMN_SELF:
        if (answer->unit == UNIT_COUNT && exact)
            return marked(count_text(shown(answer, cost->self), exact), answer->self_estimated);
        return phrase_cost(answer, shown(answer, cost->self), answer->self_estimated);
    case COLUMN_SELF_SHARE:
        return phrase_share(shown(answer, cost->self), answer->whole, false);
    case COLUMN_TOTAL:
        if (answer->unit == UNIT_COUNT && exact)
            return marked(count_text(shown(answer, cost->total), exact), cost->estimated);
        return phrase_cost(answer, shown(answer, cost->total), cost->estimated);
    case COLUMN_TOTAL_SHARE:
        return shown(answer, cost->total) == UNKNOWN ? (struct figure){""}
                                                     : phrase_total_share(row, answer->whole);
    case COLUMN_COUNT:
        return lower_bound(calls_text(answer, row, exact), row->flags & ROW_LACKS_CALLS);
    case COLUMN_CHANGE:
        return phrase_cost_change(answer, before, after, main_estimated);
    case COLUMN_RATIO:
        return !(row->flags & ROW_IN_BOTH) || (before && after) ? phrase_ratio(before, after)
               : before                                         ? (struct figure){"-100.0%"}
                                                                : (struct figure){""};
    case COLUMN_BEFORE:
        return phrase_cost(answer, before, main_estimated);
    case COLUMN_AFTER:
        return phrase_cost(answer, after, main_estimated);
    case COLUMN_OVERALL:
        return phrase_cost(answer, row->thread->overall, answer->self_estimated);
    case COLUMN_PID:
        return id_text(row->thread->pid);
    case COLUMN_TID:
        return id_text(row->thread->tid);
    case COLUMN_COUNT_CHANGE:
        return phrase_change(row->base.count, row->cost.count, UNIT_COUNT, false);
    case COLUMN_RUNNING:
        return thread_time_text(answer, row->thread->mpi == UNKNOWN &&
                                                row->thread->waiting != UNKNOWN &&
                                                answer->metric.measure == MEASURE_WALL
                                            ? row->thread->running
                                            : UNKNOWN);
    case COLUMN_WORK:
        return thread_time_text(answer, row->thread->mpi == UNKNOWN
                                            ? UNKNOWN
                                            : row->thread->running - row->thread->mpi);
    case COLUMN_MPI:
        return thread_time_text(answer, row->thread->mpi);
    case COLUMN_WAITING:
        return thread_time_text(answer, row->thread->waiting);
    case COLUMN_READY:
        return thread_time_text(answer, answer->balance.ready * 10 >
                                                answer->balance.running + answer->balance.waiting
                                            ? row->thread->ready
                                            : UNKNOWN);
    case COLUMN_START:
        return thread_time_text(answer, row->thread->start);
    case COLUMN_ELAPSED:
        return elapsed_text(answer, row->thread);
    case COLUMN_READS:
        return io_text(&row->thread->io, row->thread->io.reads, UNIT_COUNT);
    case COLUMN_WRITES:
        return io_text(&row->thread->io, row->thread->io.writes, UNIT_COUNT);
    case COLUMN_READ_BYTES:
        return io_text(&row->thread->io, row->thread->io.read_bytes, UNIT_BYTES);
    case COLUMN_WRITTEN_BYTES:
        return io_text(&row->thread->io, row->thread->io.written_bytes, UNIT_BYTES);
    case COLUMN_MOMENT_START:
        return seconds_text(row->timed->start, answer->view->rows == ROWS_BOXES ? 6 : 3);
    case COLUMN_MOMENT_LENGTH:
        return phrase_length(row->timed->duration, row->timed->resolution, cost->estimated);
    case COLUMN_MOMENT_RUNNING:
        return phrase_amount(row->timed->running ? row->timed->running : UNKNOWN, UNIT_SECONDS,
                             false);
    case COLUMN_MOMENT_WAITING:
        return phrase_amount(row->timed->waiting ? row->timed->waiting : UNKNOWN, UNIT_SECONDS,
                             false);
    case COLUMN_FIRST_ARGUMENT:
    case COLUMN_SECOND_ARGUMENT:
    case COLUMN_THIRD_ARGUMENT:
    case COLUMN_RESULT:
        return value_text(&row->timed->values, column->kind - COLUMN_FIRST_ARGUMENT);
    case COLUMN_TRACED_LENGTH:
        return phrase_length(row->traced ? row->traced->mean_length : UNKNOWN,
                             row->traced ? row->traced->resolution : 0,
                             row->traced && row->traced->certainty);
    case COLUMN_MOMENT_TID:
        return id_text(answer->thread_count > 1 ? row->timed->tid : UNKNOWN_NUMBER);
    case COLUMN_MEMBERS:
        return count_text(answer->by == BY_NAME ? row->thread->members : UNKNOWN, exact);
    case COLUMN_SELF_PER_CALL:
        return phrase_amount(cost_per_call(cost->self, row->traced ? UNKNOWN : cost->count),
                             answer->unit, answer->self_estimated);
    case COLUMN_TOTAL_PER_CALL:
        return phrase_amount(cost_per_call(cost->total, row->traced ? UNKNOWN : cost->count),
                             answer->unit, cost->estimated);
    case COLUMN_METRIC_RATIO:
        return ratio_text(row_ratio(answer, row), answer->flat.ratio.is_share);
    case COLUMN_METRIC: {
        const size_t at = column->sorts_by - SORT_COLUMN;
        const struct metric_summary *metric = &answer->flat.columns.items[at];
        if (metric->unit == UNIT_SECONDS && row->columns[at].self != UNKNOWN)
            return marked(figure_time_among(row->columns[at].self, metric->total),
                          metric->is_estimate);
        return phrase_amount(row->columns[at].self, metric->unit, metric->is_estimate);
    }
    case COLUMN_HOLDERS:
        return count_text(row->holders, exact);
    }
    return (struct figure){""};
}

static const struct column flat_by_self[] = {
    {COLUMN_SELF, "Self", SORT_SELF, 2, false},    {COLUMN_SELF_SHARE, "", SORT_SELF, 1, true},
    {COLUMN_TOTAL, "Total", SORT_TOTAL, 6, false}, {COLUMN_TOTAL_SHARE, "", SORT_TOTAL, 3, false},
    {COLUMN_COUNT, "Calls", SORT_COUNT, 4, false}, {0},
};
static const struct column flat_by_total[] = {
    {COLUMN_SELF, "Self", SORT_SELF, 6, false},    {COLUMN_SELF_SHARE, "", SORT_SELF, 3, false},
    {COLUMN_TOTAL, "Total", SORT_TOTAL, 2, false}, {COLUMN_TOTAL_SHARE, "", SORT_TOTAL, 1, true},
    {COLUMN_COUNT, "Calls", SORT_COUNT, 4, false}, {0},
};
static const struct column tree[] = {
    {COLUMN_TOTAL, "Total", SORT_TOTAL, 2, false},
    {COLUMN_TOTAL_SHARE, "", SORT_TOTAL, 1, true},
    {COLUMN_SELF_SHARE, "Self", NO_SORT, 6, false},
    {COLUMN_COUNT, "Calls", SORT_COUNT, 4, false},
    {0},
};
static const struct column callers[] = {
    {COLUMN_TOTAL, "Total", SORT_TOTAL, 2, false},
    {COLUMN_TOTAL_SHARE, "", SORT_TOTAL, 1, true},
    {COLUMN_COUNT, "Calls", SORT_COUNT, 4, false},
    {0},
};
static const struct column diff[] = {
    {COLUMN_CHANGE, "Change", NO_SORT, 1, false},  {COLUMN_RATIO, "", NO_SORT, 2, true},
    {COLUMN_BEFORE, "Before", NO_SORT, 4, false},  {COLUMN_AFTER, "After", NO_SORT, 3, false},
    {COLUMN_COUNT, "Calls", SORT_COUNT, 6, false}, {0},
};
static const struct column source[] = {
    {COLUMN_SELF, "Self", NO_SORT, 6, false},   {COLUMN_SELF_SHARE, "", NO_SORT, 2, false},
    {COLUMN_TOTAL, "Total", NO_SORT, 7, false}, {COLUMN_TOTAL_SHARE, "", NO_SORT, 1, true},
    {COLUMN_COUNT, "Count", NO_SORT, 3, false}, {0},
};
/* What a line calls in libraries is its own cost then, as much as its instructions are. */
static const struct column own_source[] = {
    {COLUMN_TOTAL, "Total", NO_SORT, 2, false},
    {COLUMN_TOTAL_SHARE, "", NO_SORT, 1, true},
    {COLUMN_COUNT, "Count", NO_SORT, 3, false},
    {0},
};
static const struct column source_diff[] = {
    {COLUMN_CHANGE, "Change", NO_SORT, 1, true},
    {COLUMN_BEFORE, "Before", NO_SORT, 6, false},
    {COLUMN_AFTER, "After", NO_SORT, 2, false},
    {0},
};
static const struct column threads[] = {
    {COLUMN_TOTAL, "Total", SORT_TOTAL, 1, false},  {COLUMN_TOTAL_SHARE, "", SORT_TOTAL, 5, true},
    {COLUMN_OVERALL, "Overall", NO_SORT, 3, false}, {COLUMN_RUNNING, "Running", NO_SORT, 2, false},
    {COLUMN_WORK, "Work", NO_SORT, 2, false},       {COLUMN_MPI, "MPI", NO_SORT, 2, false},
    {COLUMN_WAITING, "Waiting", NO_SORT, 4, false}, {COLUMN_READY, "Ready", NO_SORT, 5, false},
    {COLUMN_READS, "Reads", NO_SORT, 8, false},     {COLUMN_READ_BYTES, "", NO_SORT, 9, false},
    {COLUMN_WRITES, "Writes", NO_SORT, 8, false},   {COLUMN_WRITTEN_BYTES, "", NO_SORT, 9, false},
    {COLUMN_MEMBERS, "Threads", NO_SORT, 3, false}, {COLUMN_PID, "Pid", NO_SORT, 6, false},
    {COLUMN_TID, "Tid", NO_SORT, 4, false},         {0},
};
static const struct column process_tree[] = {
    {COLUMN_START, "Start", SORT_START, 3, false},
    {COLUMN_ELAPSED, "Elapsed", NO_SORT, 1, false},
    {COLUMN_TOTAL, "Total", SORT_TOTAL, 4, false},
    {COLUMN_PID, "Pid", NO_SORT, 6, false},
    {0},
};
static const struct column moments[] = {
    {COLUMN_MOMENT_LENGTH, "Took", NO_SORT, 1, true},
    {COLUMN_MOMENT_START, "At", NO_SORT, 2, false},
    {COLUMN_MOMENT_RUNNING, "Running", NO_SORT, 6, false},
    {COLUMN_MOMENT_WAITING, "Waiting", NO_SORT, 5, false},
    {COLUMN_MOMENT_TID, "Tid", NO_SORT, 3, false},
    {COLUMN_FIRST_ARGUMENT, "Arg 1", NO_SORT, 2, false},
    {COLUMN_SECOND_ARGUMENT, "Arg 2", NO_SORT, 4, false},
    {COLUMN_THIRD_ARGUMENT, "Arg 3", NO_SORT, 7, false},
    {COLUMN_RESULT, "Result", NO_SORT, 4, false},
    {0},
};
static const struct column threads_diff[] = {
    {COLUMN_CHANGE, "Change", NO_SORT, 1, false},
    {COLUMN_RATIO, "", NO_SORT, 2, true},
    {COLUMN_BEFORE, "Before", NO_SORT, 4, false},
    {COLUMN_AFTER, "After", NO_SORT, 3, false},
    {0},
};
static const struct column heap[] = {
    {COLUMN_CHANGE, "Growth", SORT_SELF, 1, false},
    {COLUMN_COUNT_CHANGE, "Gained", NO_SORT, 4, false},
    {COLUMN_SELF, "Bytes", SORT_SELF, 1, false},
    {COLUMN_SELF_SHARE, "", SORT_SELF, 5, true},
    {COLUMN_TOTAL, "Retained", SORT_TOTAL, 3, false},
    {COLUMN_COUNT, "Objects", SORT_COUNT, 2, false},
    {COLUMN_HOLDERS, "Holders", NO_SORT, 3, false},
    {0},
};

/* As for types, and for the lines of a function that calls nothing. */
static bool totals_repeat_self(const struct answer *answer)
{
    if (answer->view->rows != ROWS_LINES)
        return answer->view->rows == ROWS_LABELS && groups_types(answer->by);
    ARRAY_EACH (row, answer->rows)
        if (row->cost.total != row->cost.self)
            return false;
    return true;
}

static const struct column *layout_of(const struct answer *answer)
{
    static const struct column *const layouts[ROW_KIND_COUNT] = {[ROWS_LINES] = source,
                                                                 [ROWS_THREADS] = threads,
                                                                 [ROWS_OBJECTS] = heap,
                                                                 [ROWS_MOMENTS] = moments,
                                                                 [ROWS_BOXES] = moments};
    static const struct column *const changes[ROW_KIND_COUNT] = {
        [ROWS_LINES] = source_diff, [ROWS_THREADS] = threads_diff};
    if (answer->shows_change && changes[answer->view->rows])
        return changes[answer->view->rows];
    if (answer->view->rows == ROWS_THREADS && answer->sort == SORT_START)
        return process_tree;
    if (answer->view->rows == ROWS_LINES && answer->own_modules && answer->is_about_totals &&
        !totals_repeat_self(answer))
        return own_source;
    if (!rows_are_labels(answer->view))
        return layouts[answer->view->rows];
    if (answer->compared)
        return diff;
    if (answer->view->rows == ROWS_BRANCHES)
        return answer->view->toward_callers ? callers : tree;
    return answer->is_about_totals ? flat_by_total : flat_by_self;
}

/* This saves a look at every row. */
static bool is_known_empty(const struct answer *answer, const struct column *column)
{
    return column->kind == COLUMN_COUNT && rows_are_labels(answer->view) && !answer->has_calls &&
           answer->has_stacks;
}

static struct columns wanted_columns(const struct answer *answer)
{
    struct columns wanted = {0};
    bool has_sorted = false;
    for (const struct column *column = layout_of(answer); column->heading; column++) {
        wanted.list[wanted.count++] = *column;
        if (answer->flat.shows_traced_length && column->kind == COLUMN_COUNT)
            wanted.list[wanted.count - 1].spare = 2;
        /* Growth takes the place of size as what the heap is sorted by. */
        if (has_sorted && column->sorts_by == SORT_SELF)
            wanted.list[wanted.count - 1].sorts_by = NO_SORT;
        has_sorted |=
            answer->shows_change && column->kind == COLUMN_CHANGE && column->sorts_by == SORT_SELF;
    }
    if (answer->flat.shows_traced_length)
        wanted.list[wanted.count++] =
            (struct column){COLUMN_TRACED_LENGTH, "Per call", NO_SORT, 2, false};
    if (answer->flat.shows_cost_per_call) {
        wanted.list[wanted.count++] =
            (struct column){COLUMN_SELF_PER_CALL, "Self/call", NO_SORT, 7, false};
        wanted.list[wanted.count++] =
            (struct column){COLUMN_TOTAL_PER_CALL, "Total/call", SORT_PER_CALL, 5, false};
    }
    for (size_t i = 0; i < answer->flat.columns.count; i++)
        wanted.list[wanted.count++] = (struct column){
            COLUMN_METRIC, answer->flat.columns.items[i].name, SORT_COLUMN + (unsigned)i, 4, false};
    if (answer->flat.ratio.heading)
        wanted.list[wanted.count++] =
            (struct column){COLUMN_METRIC_RATIO, answer->flat.ratio.heading, SORT_RATIO, 3, false};
    return wanted;
}

struct columns columns_of(const struct answer *answer)
{
    struct columns columns = {0};
    const struct columns wanted = wanted_columns(answer);
    const bool only_self = totals_repeat_self(answer);
    for (const struct column *column = wanted.list; column < wanted.list + wanted.count; column++) {
        const bool repeats_self =
            only_self && (column->kind == COLUMN_TOTAL || column->kind == COLUMN_TOTAL_SHARE);
        bool has_text = false;
        for (size_t i = 0; !has_text && !repeats_self && !is_known_empty(answer, column) &&
                           i < answer->rows.count;
             i++)
            has_text = *column_text(answer, column, &answer->rows.items[i], false).text;
        if (has_text)
            columns.list[columns.count++] = *column;
        else if (column->has_bar && columns.count)
            columns.list[columns.count - 1].has_bar = true;
    }
    return columns;
}
