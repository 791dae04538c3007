/* summary.h - what every answer says besides its rows: the metrics, the totals, and the notes. */
#ifndef PROFTUI_SUMMARY_H
#define PROFTUI_SUMMARY_H

#include "query/views/view.h"

/* Chooses the metrics, and describes the whole input. False if there is nothing to measure. */
bool summarise_profile(struct query *query);
/* Describes what the scope leaves, with the notes that follow from it. */
void summarise_scope(struct query *query);

#endif
