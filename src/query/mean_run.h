/* mean_run.h - profiles of several runs. A query adds them up, and its answer is then made the
 * mean. */
#ifndef PROFTUI_MEAN_RUN_H
#define PROFTUI_MEAN_RUN_H

#include "query/views/view.h"

/* Once the sides are analysed: how many runs each has, and what each of those cost. */
void weigh_runs(struct query *query);
/* Last of all: divides every figure of the answer by its side's number of runs. */
void take_means(const struct query *query);

#endif
