/* caveats.h - the notes that follow from what the profile states and from what was asked. */
#ifndef PROFTUI_CAVEATS_H
#define PROFTUI_CAVEATS_H

#include "query/views/view.h"

/* Once the metric is chosen, if there is one: the loaders' notes, and those on the inputs. */
void note_inputs(struct query *query);
/* Once the scope is measured. `recorded` is the metric before any filter. */
void note_scope(struct query *query, const struct metric_summary *recorded);

#endif
