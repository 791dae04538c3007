#include "report/columns.h"

#include <inttypes.h>
#include <stdio.h>

#include "report/phrases.h"

#define NO_SORT SORT_KEY_COUNT

uint64_t main_cost(const struct answer *answer, const struct row *row)
{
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

struct figure column_text(const struct answer *answer, enum column_kind kind, const struct row *row,
                          bool exact)
{
    const struct cost *cost = &row->cost;
    const bool main_estimated = cost->estimated && answer->is_about_totals;
    const uint64_t before = main_base_cost(answer, row), after = main_cost(answer, row);
    switch (kind) {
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
        return phrase_share(shown(answer, cost->total), answer->whole, cost->estimated);
    case COLUMN_COUNT:
        return count_text(cost->count, exact);
    case COLUMN_CHANGE:
        return phrase_cost_change(answer, before, after, main_estimated);
    case COLUMN_RATIO:
        return row->flags & ROW_IN_BOTH && (!before || !after) ? (struct figure){""}
                                                               : phrase_ratio(before, after);
    case COLUMN_BEFORE:
        return phrase_cost(answer, before, main_estimated);
    case COLUMN_AFTER:
        return phrase_cost(answer, after, main_estimated);
    case COLUMN_OVERALL:
        return phrase_cost(answer, row->thread.overall, false);
    case COLUMN_PID:
        return id_text(row->thread.pid);
    case COLUMN_TID:
        return id_text(row->thread.tid);
    case COLUMN_COUNT_CHANGE:
        return phrase_change(row->base.count, row->cost.count, UNIT_COUNT, false);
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
static const struct column threads[] = {
    {COLUMN_TOTAL, "Total", SORT_TOTAL, 1, false},  {COLUMN_TOTAL_SHARE, "", SORT_TOTAL, 2, true},
    {COLUMN_OVERALL, "Overall", NO_SORT, 4, false}, {COLUMN_PID, "Pid", NO_SORT, 3, false},
    {COLUMN_TID, "Tid", NO_SORT, 3, false},         {0},
};
static const struct column heap[] = {
    {COLUMN_CHANGE, "Growth", NO_SORT, 1, false},
    {COLUMN_COUNT_CHANGE, "Gained", NO_SORT, 4, false},
    {COLUMN_SELF, "Bytes", SORT_SELF, 1, false},
    {COLUMN_SELF_SHARE, "", SORT_SELF, 5, true},
    {COLUMN_TOTAL, "Retained", SORT_TOTAL, 3, false},
    {COLUMN_COUNT, "Objects", SORT_COUNT, 2, false},
    {COLUMN_HOLDERS, "Holders", NO_SORT, 3, false},
    {0},
};

static const struct column *layout_of(const struct answer *answer)
{
    static const struct column *const layouts[ROW_KIND_COUNT] = {
        [ROWS_LINES] = source, [ROWS_THREADS] = threads, [ROWS_OBJECTS] = heap};
    if (!rows_are_labels(answer->view))
        return layouts[answer->view->rows];
    if (answer->compared)
        return diff;
    if (answer->view->rows == ROWS_BRANCHES)
        return answer->view->toward_callers ? callers : tree;
    return answer->is_about_totals ? flat_by_total : flat_by_self;
}

/* As for types, and for the lines of a function that calls nothing. */
static bool totals_repeat_self(const struct answer *answer)
{
    if (answer->view->rows != ROWS_LINES)
        return answer->view->rows == ROWS_LABELS && answer->by == BY_TYPE;
    ARRAY_EACH (row, answer->rows)
        if (row->cost.total != row->cost.self)
            return false;
    return true;
}

struct columns columns_of(const struct answer *answer)
{
    struct columns columns = {0};
    const bool only_self = totals_repeat_self(answer);
    for (const struct column *column = layout_of(answer); column->heading; column++) {
        const bool repeats_self =
            only_self && (column->kind == COLUMN_TOTAL || column->kind == COLUMN_TOTAL_SHARE);
        bool has_text = false;
        for (size_t i = 0; !has_text && !repeats_self && i < answer->rows.count; i++)
            has_text = *column_text(answer, column->kind, &answer->rows.items[i], false).text;
        if (has_text)
            columns.list[columns.count++] = *column;
        else if (column->has_bar && columns.count)
            columns.list[columns.count - 1].has_bar = true;
    }
    return columns;
}
