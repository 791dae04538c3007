/* dominators.h - the functions that every path to a function passes through. */
#ifndef PROFTUI_DOMINATORS_H
#define PROFTUI_DOMINATORS_H

#include "query/arcs/graph.h"

/* A function's place in the tree of dominators. Those that it dominates, itself first, are numbered
 * from `first` up to `end`. */
struct dominance {
    uint32_t first, end;
    double cost; /* the sum of their self costs */
};

/* By label. Paths start at the labels that `is_entry` marks, and must reach every label. */
RETURNS_MEMORY struct dominance *find_dominators(const struct graph *graph, const bool *is_entry);

static inline bool dominates(const struct dominance *above, const struct dominance *below)
{
    return above->first <= below->first && below->first < above->end;
}

#endif
