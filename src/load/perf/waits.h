/* waits.h - the records that tell of waiting, into the metric `wall`. */
#ifndef PROFTUI_PERF_WAITS_H
#define PROFTUI_PERF_WAITS_H

#include "load/perf/decoder.h"

/* For a record that perf_record_is_activity. */
uint64_t waits_activity_time(const struct perf_decoder *decoder, const struct perf_record *record);
bool waits_apply_activity(struct perf_decoder *decoder, const struct perf_record *record);

/* Once the events have their metrics: sets the decoder's `evidence`. */
void waits_start(struct perf_decoder *decoder);
/* With any evidence, for the sample that has just been added to the batch. */
void waits_take_sample(struct perf_decoder *decoder, const struct perf_event *event,
                       const struct perf_sample *sample, thread_id thread);
bool waits_apply_switch(struct perf_decoder *decoder, const struct perf_record *record);

#endif
