/* spread.h - a metric's samples laid out over the columns of the screen, between two times. */
#ifndef PROFTUI_SPREAD_H
#define PROFTUI_SPREAD_H

#include "query/labels/selection.h"

/* A level's amounts are its changes, and may be negative. */
typedef void column_adder(void *state, uint32_t column, series_id series, stack_id stack,
                          double amount);

/* The times are from the profile's start. A level needs the whole profile, since it sums what came
 * before. */
void spread_over_columns(const struct selection *selection, uint64_t from, uint64_t until,
                         uint32_t columns, column_adder *add, void *state);
/* The same, into a sum for each column. `mask` chooses stacks, or is NULL. */
void sum_over_columns(const struct selection *selection, const bool *mask, uint64_t from,
                      uint64_t until, uint32_t columns, double *sums);

#endif
