/* perf_writer.h - the perf.data of --save, which perf opens too. It gets finished stacks, so the
 * file is small. What perf has no record for is in load/perf/saved.h. */
#ifndef PROFTUI_SINK_PERF_WRITER_H
#define PROFTUI_SINK_PERF_WRITER_H

#include "live/events.h"
#include "live/plan.h"
#include "live/save.h"
#include "live/sink/resolved_sample.h"
#include "model/wall.h"

#define PERF_FILE_NAME "perf.data"

struct perf_writer;

/* It makes the file at the first write. `native` turns frames back into addresses. */
RETURNS_MEMORY struct perf_writer *perf_writer_new(const struct save *save, const struct plan *plan,
                                                   struct native *native);
/* A fork, an exec, an exit, a name or a loss. It passes over any other. */
void perf_write_event(struct perf_writer *writer, const struct live_event *event);
void perf_write_mapping(struct perf_writer *writer, uint64_t time, const struct mapped *mapped);
/* The time in the file for a sample, which keeps its place in the order even if it is written late.
 */
uint64_t perf_writer_take_time(struct perf_writer *writer, uint64_t time);
void perf_write_sample(struct perf_writer *writer, const struct resolved_sample *sample);
void perf_write_activity(struct perf_writer *writer, int32_t pid, int32_t tid,
                         struct activity_record record);
/* Makes what has been written so far readable. `oldest_held` is the time of the oldest sample that
 * is still to come, or NO_TIME. */
void perf_writer_end_round(struct perf_writer *writer, uint64_t oldest_held);
/* Frees it. False if the file could not be written. */
bool perf_writer_finish(struct perf_writer *writer, struct error *error);

#endif
