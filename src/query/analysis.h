/* analysis.h - one metric of one profile under one scope: a cost for each label, and the rows of
 * its trees. This is where stacks and arcs come to look alike. */
#ifndef PROFTUI_ANALYSIS_H
#define PROFTUI_ANALYSIS_H

#include "query/graph.h"
#include "query/paths.h"

struct analysis {
    struct scope scope;
    struct lens lens;
    bool has_stacks;
    struct paths paths; /* with stacks */
    struct graph graph; /* without */

    struct weight sum;
    size_t label_count;
    struct cost *costs;
    bool *present;
};

/* Cached in the catalog: good until that is refreshed, or has been asked for CACHED_ANALYSES
 * others. */
RETURNS_MEMORY struct analysis *analyse(struct catalog *catalog, metric_id metric,
                                        const struct scope *scope);
void analysis_free(struct analysis *analysis);

bool analysis_has(const struct analysis *analysis, function_id label);
/* Zero for a label that does not occur. */
struct cost analysis_cost(const struct analysis *analysis, function_id label);

/* These append. The caller frees each branch's occurrences. */
void analysis_roots(struct analysis *analysis, enum direction direction, struct branches *roots);
void analysis_subject(struct analysis *analysis, function_id label, enum direction direction,
                      struct branches *roots);
void analysis_children(struct analysis *analysis, const struct branch *branch,
                       enum direction direction, struct branches *children);

#endif
