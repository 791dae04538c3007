/* metrics.h - choosing the metrics that a query measures by: its own, the base's, the calls' and
 * the columns'. */
#ifndef PROFTUI_METRICS_H
#define PROFTUI_METRICS_H

#include "query/views/view.h"

/* Lists them in the answer too. It refuses a name that the profile lacks; if nothing has any data,
 * it leaves the query's metric NO_ID and refuses nothing. */
void choose_metrics(struct query *query);
struct metric_summary describe_metric(struct answer *answer, const struct metric *metric,
                                      struct weight total);

#endif
