/* view_traits.h - what tells one view from another. Code asks these, and never which view it is. */
#ifndef PROFTUI_VIEW_TRAITS_H
#define PROFTUI_VIEW_TRAITS_H

#include "query/request.h"

enum row_kind {
    ROWS_NONE,
    ROWS_LABELS,   /* functions, or what --by makes of them */
    ROWS_BRANCHES, /* the same, each at the end of a path */
    ROWS_LINES,
    ROWS_THREADS,
    ROWS_OBJECTS, /* of a heap shot, by type */
    ROWS_MOMENTS, /* stalls or calls, longest first */
    ROWS_BOXES,   /* calls in order of time */
    ROW_KIND_COUNT
};

enum subject_use { NO_SUBJECT, MAY_HAVE_SUBJECT, NEEDS_SUBJECT };

struct query;

struct view_traits {
    const char *name, *title;
    const char *heading; /* of the names' column; NULL to go by the grouping */
    void (*fill)(struct query *query);
    enum row_kind rows;
    enum subject_use subject;
    uint32_t sort_keys; /* a bit for each that it offers */
    enum sort_key sort; /* the first in the viewer */
    bool toward_callers;
    bool is_proportional; /* rows are drawn as wide as their cost */
    bool groups_arcs;     /* --by works without stacks too */
    bool needs_no_metric;
    bool needs_shots;
};

/* A new view is a file in views/ and a row here. */
extern const struct view_traits view_traits[VIEW_COUNT];

static inline bool rows_are_labels(const struct view_traits *view)
{
    return view->rows == ROWS_LABELS || view->rows == ROWS_BRANCHES;
}

static inline bool rows_have_times(const struct view_traits *view)
{
    return view->rows == ROWS_MOMENTS || view->rows == ROWS_BOXES;
}

static inline bool needs_trace(const struct request *request)
{
    return rows_have_times(&view_traits[request->view]) || request->scope.moments.least;
}

/* One that starts from the roots, rather than from a subject. */
static inline bool shows_whole_tree(const struct view_traits *view)
{
    return view->rows == ROWS_BRANCHES && view->subject == NO_SUBJECT;
}

#endif
