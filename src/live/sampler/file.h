/* file.h - the sampler's records as a perf.data that perf opens. */
#ifndef PROFTUI_SAMPLER_FILE_H
#define PROFTUI_SAMPLER_FILE_H

#include "load/perf/abi.h"

struct sampler_file;

/* Like perf's own it is private, since copies of the stack can hold secrets. NULL on failure. */
struct sampler_file *sampler_file_create(const char *folder, const struct perf_event_attr *attr,
                                         const char *event_name, struct error *error);
/* A failure is reported at the close. */
void sampler_file_add(struct sampler_file *file, const struct perf_record *record);
void sampler_file_flush(struct sampler_file *file);
/* Completes and frees it. */
bool sampler_file_close(struct sampler_file *file, struct error *error);

#endif
