/* source.h - what a live source implements. A new one is a folder, and a row in target.c.
 *
 * Every function runs on the worker's thread, which a query can hold for seconds: what cannot wait
 * that long belongs in a recorder. Sources take their turns in the order of their rows. */
#ifndef PROFTUI_SOURCE_H
#define PROFTUI_SOURCE_H

#include "live/command.h"
#include "live/family.h"
#include "live/save.h"
#include "live/target.h"

#define CLOCK_METRIC "cpu-clock"

/* Why the sampler may see less CPU time than the kernel counts. */
struct coverage {
    bool lacks_clock; /* it gives no CLOCK_METRIC */
    bool lacks_kernel, has_losses;
    bool is_preloaded; /* it counts short threads in full, but only where the agent is loaded */
    uint64_t ended_threads;
};

/* The runs of the same command that the profile holds already. */
struct earlier_runs {
    uint32_t count;
    uint64_t start;              /* of the first */
    uint64_t wall, user, system; /* these add up */
    uint64_t sampled;
    bool lacked_locked_memory;
};

/* What the sources of one target share. They change only what says so. */
struct watched {
    struct load_context *context;
    struct profile *profile;
    const struct target_options *options;
    const char *program;    /* the file that is launched, or NULL when attaching */
    struct command command; /* `open` may change it */
    pid_t pid;              /* known from `start` on */
    struct family family;   /* likewise */
    uint64_t start, end;    /* `end` is 0 until the run is over */
    uint64_t wall, waiting; /* as of `settle` */
    struct earlier_runs earlier;
    struct save save;
    bool is_stopping; /* we have asked the command to end */

    /* The one source that samples CPU time gives its name in `open`, so that later ones stand back.
     * One that should but cannot gives the reason instead, and takes its name back. */
    const char *sampler;
    struct error why_unsampled;
    bool lacks_locked_memory;    /* the perf sampler is allowed, but has no room for its rings */
    struct recording *recording; /* of stacks, from `start` on; or NULL */
    struct tasks *tasks;         /* of the source that tells threads apart, likewise */
    struct coverage coverage;    /* the sampler keeps it */
    bool is_readable; /* set by a source that makes attaching worthwhile without a sampler */
    bool takes_shots; /* set by a source once its `take_shot` would work */

    struct pool offered_metrics;
    bool has_asked_metric;
};

struct departures;

/* In milliseconds. */
enum { LONGEST_PATIENCE = 50 };

/* Only `open` and `close` are required. */
struct live_source {
    /* Before anything runs. Leaves `state` NULL if the source is not wanted. False refuses the run;
     * what works only in part gets a note instead. */
    bool (*open)(struct watched *watched, void **state, struct error *error);
    /* The process exists, and one that we launch waits before its exec. False refuses the run. */
    bool (*start)(void *state, struct error *error);
    /* The family has been brought up to date, as it is some ten times a second. */
    void (*look)(void *state);
    /* Does a few milliseconds of work. Returns the milliseconds until it needs another turn: 0
     * while more is ready. Once the run is over, steps go on until no source has more. */
    int (*step)(void *state);
    /* Lets go of what it keeps about threads and processes that are long gone. */
    void (*forget)(void *state, const struct departures *gone);
    /* The user asks for a heap shot. */
    void (*take_shot)(void *state);
    /* We are about to stop the command: get what it holds back. */
    void (*flush)(void *state);
    /* After the last step. False, with the error, if it could not save. */
    bool (*finish)(void *state, struct error *error);
    /* Brings notes and facts up to date: before each query, and once after `finish`. */
    void (*settle)(void *state);
    /* May follow `open` or `start` directly, if the run was refused. */
    void (*close)(void *state);
};

extern const struct live_source mono_source, heap_source, sampler_source, timer_source, gmon_source,
    runtimes_source, waits_source;

/* For `open`: names a metric that the source could measure. True if it is the one that the user
 * asked for, and no earlier source has offered it. If none offers that, the run is refused. */
bool offer_metric(struct watched *watched, const char *name);
/* From profile_string. */
const char *command_line(struct profile *profile, char *const *words);
/* NO_ID until it has samples. */
metric_id clock_metric(const struct profile *profile);
/* The total of that metric in this run. */
uint64_t sampled_time(const struct watched *watched);

#endif
