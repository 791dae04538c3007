/* reach.h - an upper bound on the cost of all that a function can reach.
 *
 * The exact sum takes quadratic time. So the costliest few hundred components each have a bit, and
 * count once however many paths lead to them. The rest may count once for each path, up to their
 * own sum. A graph with no more than that many components of any cost is exact. */
#ifndef PROFTUI_REACH_H
#define PROFTUI_REACH_H

#include "query/arcs/graph.h"

/* By component. Each may also call, unrecorded, those that `is_callback` marks. */
RETURNS_MEMORY double *find_reachable_costs(const struct graph *graph, const bool *is_callback);

#endif
