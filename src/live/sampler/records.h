/* records.h - the records that the kernel would have sent, had we been sampling when a
 * process or the kernel itself started. They have no time, so they take effect at once. */
#ifndef PROFTUI_SAMPLER_RECORDS_H
#define PROFTUI_SAMPLER_RECORDS_H

#include <sys/types.h>

#include "base/text.h"
#include "live/procfs.h"
#include "load/perf/abi.h"

extern const struct perf_event_header round_mark;

void describe_thread(struct text *records, pid_t pid, pid_t tid);
void describe_name(struct text *records, pid_t pid, pid_t tid, const char *name);
void describe_region(struct text *records, pid_t pid, const struct region *region);
/* As one of its running threads sees them. */
void describe_mappings(struct text *records, pid_t pid, pid_t tid);
/* With its modules. */
void describe_kernel(struct text *records);

#endif
