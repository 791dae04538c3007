/* waits.h - the records that tell of waiting, into the metric `wall`. */
#ifndef PROFTUI_PERF_WAITS_H
#define PROFTUI_PERF_WAITS_H

#include "load/perf/decoder.h"

/* For a record that perf_record_is_activity. */
uint64_t waits_activity_time(const struct perf_record *record);
bool waits_apply_activity(struct perf_decoder *decoder, const struct perf_record *record);
/* Makes the first CPU clock the running part of `wall`, once there are both. */
void waits_join_clock(struct perf_decoder *decoder);

#endif
