/* spread.h - a metric's samples laid out over the columns of the screen, from the profile's start
 * to its end, whatever time range is chosen. */
#ifndef PROFTUI_SPREAD_H
#define PROFTUI_SPREAD_H

#include "query/labels/selection.h"

/* A level's amounts are its changes, and may be negative. */
typedef void column_adder(void *state, uint32_t column, series_id series, stack_id stack,
                          double amount);

void spread_over_columns(const struct selection *selection, uint32_t columns, column_adder *add,
                         void *state);

#endif
