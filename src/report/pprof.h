/* pprof.h - a profile in pprof's terms, for a snapshot. export.h has the same for an export. */
#ifndef PROFTUI_REPORT_PPROF_H
#define PROFTUI_REPORT_PPROF_H

#include "model/profile.h"
#include "report/pprof_writer.h"

/* Each metric's total by stack, as a report with no options counts it. Arcs give no stacks, so
 * their costs and calls have one frame. `asked` names the metric to open on, or is NULL. */
void put_pprof_profile(struct pprof_writer *file, const struct profile *profile, const char *asked);

/* When a live run's clock stood at 0, in nanoseconds since 1970. */
uint64_t live_clock_epoch(void);

#endif
