/* heap_graph.h - walks over a shot's references. None recurses, since a list can be millions long.
 * Each returns false or NULL if it was cancelled. */
#ifndef PROFTUI_QUERY_HEAP_GRAPH_H
#define PROFTUI_QUERY_HEAP_GRAPH_H

#include "query/heap/heap.h"

/* For loops: asks only now and then. */
static inline bool heap_cancelled(struct heap_cancel cancel, size_t iteration)
{
    return iteration % 65536 == 0 && cancel.stop && cancel.stop(cancel.argument);
}

/* Fills the graph's `holder` and `order`, unless they are there already. */
bool heap_find_holders(const struct heap_shot *shot, struct heap_graph *graph,
                       struct heap_cancel cancel);

/* The retained bytes by tally, which the caller frees. Tallies of one group are one type:
 * `group_of_tally` gives numbers below the count of tallies. The graph must have its holders. */
uint64_t *heap_sum_retained(const struct heap_shot *shot, const struct heap_graph *graph,
                            const uint32_t *group_of_tally, struct heap_cancel cancel);

#endif
