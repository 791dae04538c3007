/* thread_costs.h - what each thread costs, overall or in one function. */
#ifndef PROFTUI_THREAD_COSTS_H
#define PROFTUI_THREAD_COSTS_H

#include "query/views/view.h"

/* By thread of that side's profile: its cost in the query's subject, or overall. The caller frees
 * it. */
RETURNS_MEMORY struct weight *weigh_threads(struct query *query, int side);
/* Adds what passes the lens, which is a thread's whole cost unless self_needs_arcs. */
void weigh_by_stacks(const struct lens *lens, struct weight *weights);
bool self_needs_arcs(const struct analysis *analysis);

#endif
