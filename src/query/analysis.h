/* analysis.h - one metric of one profile under one scope: a cost for each label, and the rows of
 * its trees. This is where stacks and arcs come to look alike. */
#ifndef PROFTUI_ANALYSIS_H
#define PROFTUI_ANALYSIS_H

#include "query/arcs/bounds.h"
#include "query/stacks/paths.h"

struct analysis {
    struct scope scope;
    struct lens lens;
    bool has_stacks, was_cancelled;
    bool has_callers;
    bool is_only_sum;            /* so it has no paths, and no label has a cost */
    struct paths paths;          /* with stacks */
    struct graph graph;          /* without */
    struct graph_bounds *bounds; /* NULL until asked for */

    struct weight sum;
    size_t label_count;
    struct cost *costs;
    bool *present;
    /* The flat view's rows in their latest order, so that a search need not sort them again. */
    ARRAY(label_id) order;
    uint64_t order_key; /* a hash of what they were sorted by */
    uint64_t serial;    /* no other analysis has the same */
};

/* Start with only `catalog` set. */
struct analyses {
    struct catalog *catalog;
    ARRAY(struct analysis *) list; /* the latest used last */
};

enum { KEPT_ANALYSES = 3 };

/* Good until the list is trimmed, which no query does before its end. If is_cancelled, it is safe
 * to use but its figures are wrong. */
RETURNS_MEMORY struct analysis *analyse(struct analyses *analyses, metric_id metric,
                                        const struct scope *scope);
/* The same for a view that reads only the lens and the sum, which is far quicker. */
RETURNS_MEMORY struct analysis *analyse_sum(struct analyses *analyses, metric_id metric,
                                            const struct scope *scope);
/* Frees those that were cancelled, and all but the latest `kept`. */
void analyses_trim(struct analyses *analyses, size_t kept);

bool analysis_has(const struct analysis *analysis, label_id label);
/* Zero for a label that does not occur. */
struct cost analysis_cost(const struct analysis *analysis, label_id label);

/* Whether its totals come from arcs, and so have bounds. */
bool analysis_has_bounds(const struct analysis *analysis);
/* Only if so. They are worked out when first asked for. */
const struct graph_bounds *analysis_bounds(struct analysis *analysis);

/* These append. The caller frees each branch's occurrences. */
void analysis_roots(struct analysis *analysis, enum direction direction, struct branches *roots);
void analysis_subject(struct analysis *analysis, label_id label, enum direction direction,
                      struct branches *roots);
void analysis_children(struct analysis *analysis, const struct branch *branch,
                       enum direction direction, struct branches *children);

#endif
