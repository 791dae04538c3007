/* file.h - what goes around the sampler's records, to make a perf.data that perf opens. */
#ifndef PROFTUI_SAMPLER_FILE_H
#define PROFTUI_SAMPLER_FILE_H

#include <stdio.h>

#include "load/perf/abi.h"

/* Until it is completed, the file reads as one that is still being written. */
void perf_file_begin(FILE *file, const struct perf_event_attr *attr);
void perf_file_complete(FILE *file, const struct perf_event_attr *attr, const char *event_name);

#endif
