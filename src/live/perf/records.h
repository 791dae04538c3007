/* records.h - the kernel's records into events, and the events that it sends no record for. */
#ifndef PROFTUI_PERF_RECORDS_H
#define PROFTUI_PERF_RECORDS_H

#include "live/perf/stack_reader.h"
#include "load/perf/events.h"

/* `layout` has the sampler's sample type and registers. */
void add_perf_record(const struct perf_event *layout, const struct perf_record *record,
                     struct stack_reader *reader, struct event_buffer *events);
/* The mappings of the kernel and its modules. */
void add_kernel_mappings(struct event_buffer *events);

#endif
