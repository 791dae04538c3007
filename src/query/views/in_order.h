/* in_order.h - what Slowest and Timeline share. */
#ifndef PROFTUI_IN_ORDER_H
#define PROFTUI_IN_ORDER_H

#include "query/views/view.h"

/* Refuses the query if the profile has no trace. */
bool check_trace(struct query *query);
/* The scope's range, on the timeline. It is not moved to the edges of buckets, as that of the sums
 * is. */
void exact_range(const struct query *query, uint64_t *from, uint64_t *to);
/* The deepest stack that has over half of the moment, callees included. Stacks that lack their
 * callers may share nothing, and then it is the commonest. */
stack_id costliest_stack(const struct query *query, struct moment moment);
/* Gives the row a time in a thread. */
struct timed_row *add_times(struct query *query, struct row *row, thread_id thread, uint64_t from,
                            uint64_t to);

#endif
