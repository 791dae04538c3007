/* traced.h - what the views show of a function whose calls were timed exactly. */
#ifndef PROFTUI_VIEWS_TRACED_H
#define PROFTUI_VIEWS_TRACED_H

#include "query/views/view.h"

/* For a row whose count is of the calls of `callee`. It does nothing unless that was traced. */
void mark_traced_count(struct query *query, struct row *row, label_id callee);
/* The same for the function's own row, which also gets its time per call. */
void mark_traced_function(struct query *query, struct row *row, label_id label);
/* Of all its calls, from their classes of length. */
struct durations traced_durations(const struct traced_function *traced);
/* Adds a box for each of the thread's traced calls in that time. Of those that begin within `step`
 * of each other it adds the longest, and then none that lies within another. */
void add_traced_boxes(struct query *query, thread_id thread, uint64_t from, uint64_t to,
                      uint64_t step);

#endif
