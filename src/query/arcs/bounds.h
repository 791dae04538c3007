/* bounds.h - what the arcs prove about a total, and whether its estimate can be trusted.
 *
 *     main -> parse -> lex          lex 2 s, copy 6 s
 *             parse -> copy
 *     main -> print -> copy
 *
 * `parse` costs at least the 2 s that can be reached only through it, and at most the 8 s that it
 * can reach at all. If each caller called `copy` thousands of times, sharing its cost by calls is
 * likely to be near. If each called it once, it is a guess, and the row shows 2-8 s.
 *
 * gmon.out has no arcs from libraries, or into code that was built without -pg. So a function that
 * has no recorded caller, unless it is `main`, may have run under any other. So may one that
 * the loader has marked as a possible callback. */
#ifndef PROFTUI_BOUNDS_H
#define PROFTUI_BOUNDS_H

#include "query/arcs/graph.h"

struct graph_bounds;

/* They are of the true totals under the graph's rules. The graph must outlive them. */
RETURNS_MEMORY struct graph_bounds *graph_bounds_new(struct graph *graph);
void graph_bounds_free(struct graph_bounds *bounds);

struct total_bounds bounds_of_function(const struct graph_bounds *bounds, label_id label);

/* Those of a row of a tree. Under recursion, a row stands for its function's outermost call. */
struct branch_bounds {
    struct total_bounds total;
    uint64_t low_by_arcs, high_by_arcs; /* the same, if no arc is missing */
    enum range_cause doubt;             /* that the way here adds */
    bool is_only_path;                  /* between its function and the root's */
};

/* The rows to be bounded: a tree's roots, or else the children of `parent`. */
struct siblings {
    const struct branches *branches;
    enum direction direction;
    label_id parent;
    const struct branch_bounds *parent_bounds; /* NULL for roots */
};

/* One for each of the branches. */
RETURNS_MEMORY struct branch_bounds *bounds_of_branches(const struct graph_bounds *bounds,
                                                        const struct siblings *siblings);

#endif
