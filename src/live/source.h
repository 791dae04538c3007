/* source.h - what a live source implements. A new one is a folder, a slot in target.c, and perhaps
 * a line in plan.c.
 *
 * Most sources only add a recorder to the stream, and their events do the rest. Those that follow
 * another profiler's data (-pg's counters, Mono's log) hand it to that format's loader instead.
 * These functions all run on the worker's thread, which a query can hold for seconds. */
#ifndef PROFTUI_SOURCE_H
#define PROFTUI_SOURCE_H

#include "live/command.h"
#include "live/event_stream.h"
#include "live/process_tracker.h"
#include "live/sink/sink.h"
#include "live/target.h"
#include "live/waits/call_site_reader.h"

/* The runs of the same command that the profile holds already. */
struct earlier_runs {
    uint32_t count;
    uint64_t start;              /* of the first */
    uint64_t wall, user, system; /* these add up */
};

/* What the sources of one target share. A source changes only the fields whose comments say so, and
 * the plan if its sampler cannot start. */
struct watched {
    struct load_context *context;
    struct profile *profile;
    const struct target_options *options;
    const char *program;    /* the file that is launched, or NULL when attaching */
    struct command command; /* `open` may change it */
    struct plan plan;
    struct save save;
    struct earlier_runs earlier;

    /* From `start` on. */
    pid_t pid; /* the command's, or the first that was given */
    struct process_tracker *tracker;
    struct event_stream stream; /* `start` and `started` may add recorders */
    struct call_site_reader call_site_reader;

    /* From `started` on. */
    struct sink *sink;
    struct process_list processes; /* as of `look` */
    uint64_t start, end;           /* `end` is 0 until the run is over */
    uint64_t wall, waiting;        /* as of `settle` */
    bool is_stopping;              /* we have asked the command to end */

    /* Sources set these. */
    bool has_counters;                 /* of -pg, found or expected: they need no sampler */
    bool takes_shots;                  /* `take_shot` would work */
    bool gives_names;                  /* and so would `ask_for_names` */
    bool is_tracing;                   /* the calls of a function */
    struct error why_nothing_recorded; /* if the plan's method turned out to give nothing */
};

/* What `step` returns when it has nothing to do. */
enum { LONGEST_STEP_WAIT_MS = 50 };

/* Only `open` and `close` are required. */
struct live_source {
    /* Before anything runs. Leaves `state` NULL if it has nothing to do. False refuses the run;
     * what works only in part gets a note instead. */
    bool (*open)(struct watched *watched, void **state, struct error *error);
    /* The process exists, and one that we launch waits before its exec. False refuses the run. */
    bool (*start)(void *state, struct error *error);
    /* The program runs. False refuses the run. */
    bool (*started)(void *state, struct error *error);
    /* `watched->processes` has been updated, as it is some ten times a second. */
    void (*look)(void *state);
    /* Does a few milliseconds of work. Returns the milliseconds until it needs another step: 0
     * while more is ready. Once the run is over, steps go on until no source has more. */
    int (*step)(void *state);
    /* The user asks for a heap shot. */
    void (*take_shot)(void *state);
    /* The user asks for a function's exact calls, or with NULL for no more of them. */
    bool (*trace)(void *state, const struct function *function, struct error *error);
    /* The user asks for the names of compiled code. */
    void (*ask_for_names)(void *state);
    /* We are about to stop the command: make it write out the data that it has buffered. */
    void (*flush)(void *state);
    /* After the last step. False, with the error, if it could not save. */
    bool (*finish)(void *state, struct error *error);
    /* Brings notes and facts up to date: before each query, and once after `finish`. */
    void (*settle)(void *state);
    /* Its recorders have been freed. It may follow `open` directly, if the run was refused. */
    void (*close)(void *state);
};

extern const struct live_source perf_source, timer_source, heap_source, mono_source, waits_source,
    gmon_source, runtimes_source, calls_source;

#endif
