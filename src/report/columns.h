/* columns.h - the figures that stand before a row's name, in the text report and the viewer. */
#ifndef PROFTUI_COLUMNS_H
#define PROFTUI_COLUMNS_H

#include "query/answer.h"

enum column_kind {
    COLUMN_SELF,
    COLUMN_SELF_SHARE,
    COLUMN_TOTAL,
    COLUMN_TOTAL_SHARE,
    COLUMN_COUNT,
    COLUMN_CHANGE,
    COLUMN_RATIO,
    COLUMN_BEFORE,
    COLUMN_AFTER,
    COLUMN_OVERALL,
    COLUMN_PID,
    COLUMN_TID,
    COLUMN_COUNT_CHANGE,
    COLUMN_HOLDERS,
    COLUMN_RUNNING,
    COLUMN_WORK,
    COLUMN_MPI,
    COLUMN_READY,
    COLUMN_WAITING,
    COLUMN_START,
    COLUMN_ELAPSED,
    COLUMN_READS,
    COLUMN_WRITES,
    COLUMN_READ_BYTES,
    COLUMN_WRITTEN_BYTES,
    COLUMN_MEMBERS,
    COLUMN_MOMENT_START,
    COLUMN_MOMENT_LENGTH,
    COLUMN_MOMENT_RUNNING,
    COLUMN_FIRST_ARGUMENT,
    COLUMN_SECOND_ARGUMENT,
    COLUMN_THIRD_ARGUMENT,
    COLUMN_RESULT,
    COLUMN_TRACED_LENGTH,
    COLUMN_MOMENT_WAITING,
    COLUMN_MOMENT_TID,
    COLUMN_SELF_PER_CALL,
    COLUMN_TOTAL_PER_CALL,
    COLUMN_METRIC_RATIO,
    COLUMN_METRIC, /* the answer's column that it sorts by */
};

/* A column this spare, or more, only repeats another in other terms. */
enum { MOST_COLUMNS = 10 + MOST_METRIC_COLUMNS, LUXURY = 6 };

struct column {
    enum column_kind kind;
    const char *heading;    /* untrusted */
    enum sort_key sorts_by; /* SORT_KEY_COUNT for none */
    int spare;              /* a narrow screen drops the highest first; never 0 */
    bool has_bar;           /* the viewer draws the view's main figure after it */
};

struct columns {
    struct column list[MOST_COLUMNS];
    size_t count;
};

/* Leaves out any that would be empty in every row. */
struct columns columns_of(const struct answer *answer);
/* `exact` spells counts out in full. */
struct figure column_text(const struct answer *answer, const struct column *column,
                          const struct row *row, bool exact);

/* A row's calls, marked if they are an estimate or a lower bound. */
struct figure calls_text(const struct answer *answer, const struct row *row, bool exact);

/* The figure that the view is about, and the same in the base. */
uint64_t main_cost(const struct answer *answer, const struct row *row);
uint64_t main_base_cost(const struct answer *answer, const struct row *row);

#endif
