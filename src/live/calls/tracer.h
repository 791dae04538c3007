/* tracer.h - counts and times one function's calls in the watched processes.
 *
 * It runs as a recorder, which reads the hits each millisecond and turns the breakpoints off when
 * they cost too much. The other functions are for the worker's thread. */
#ifndef PROFTUI_CALLS_TRACER_H
#define PROFTUI_CALLS_TRACER_H

#include "live/preload/channels.h"
#include "live/process_tracker.h"
#include "live/target.h"

struct tracer;

struct tracer_status {
    bool has_found, has_gap; /* as in struct traced_spaces */
    uint64_t hit_cost;
    struct error obstacle; /* why some or all of the processes are not traced; or empty */
};

/* `channels` are those of the agent that makes a command wait for its breakpoints; or NULL. */
RETURNS_MEMORY struct tracer *tracer_new(const struct target_options *options,
                                         struct channels *channels);
struct recorder_job tracer_job(struct tracer *tracer);
/* In those processes, and in all that they start. `program` is what the only one is about to run,
 * or NULL. The name must outlast the tracer. */
bool tracer_start(struct tracer *tracer, const char *name, const struct pid_list *processes,
                  const char *program, struct error *error);
void tracer_stop(struct tracer *tracer);
struct tracer_status tracer_status(struct tracer *tracer);
/* After its recorder. */
void tracer_free(struct tracer *tracer);

/* As target_pause_tracing. */
void tracers_pause(bool is_paused);

#endif
