/* latency.h - CPU time divided by the number of threads that ran at that moment.
 *
 * It is worked out from the samples' times when it is asked for, so every input that has times has
 * it, and none pays for it in loading. */
#ifndef PROFTUI_QUERY_LATENCY_H
#define PROFTUI_QUERY_LATENCY_H

#include "query/labels/selection.h"

/* Replaces the rows of a selection of CPU time. All threads count in the divisor, whichever
 * pass. */
void weigh_by_latency(struct selection *selection);

#endif
