/* features.h - what a recording says about itself: event names, build ids, the machine. */
#ifndef PROFTUI_PERF_FEATURES_H
#define PROFTUI_PERF_FEATURES_H

#include "load/perf/decoder.h"

/* The section of Info. */
#define PERF_FACTS "perf"

bool perf_feature_is_wanted(uint64_t feature);
/* False if it is damaged. */
bool perf_read_feature(struct perf_decoder *decoder, uint64_t feature, struct cursor content);
/* The records that carry such things in a pipe. Any other is ignored. False if it is damaged. */
bool perf_read_description(struct perf_decoder *decoder, const struct perf_record *record);

#endif
