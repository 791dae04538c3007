/* lanes.h - how threads spent their time: running, in MPI or waiting, in all and column by column.
 */
#ifndef PROFTUI_LANES_H
#define PROFTUI_LANES_H

#include "query/views/view.h"

/* By stack: whether it is inside an MPI call. NULL if none is. The caller frees it. */
bool *find_mpi_stacks(const struct profile *profile);

/* `row_of_thread` gives each thread's row, or NO_ID. `mpi_stacks` may be NULL. */
void add_time_splits(struct query *query, const uint32_t *row_of_thread, const bool *mpi_stacks);
void add_lanes(struct query *query, const uint32_t *row_of_thread, const bool *mpi_stacks);
/* From the time in each state. The height of a running cell is its part of `full`, unless that is
 * 0. */
struct lane_cell lane_cell_of(const float *times, int states, float full);

#endif
