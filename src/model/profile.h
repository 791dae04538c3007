/* profile.h - the one model that every format is read into.
 *
 * Loaders append to it and queries read it, all on the worker's thread. Strings passed in are
 * copied, may hold any bytes (output makes them safe), and last as long as the profile. Ids last;
 * pointers into the tables do not. */
#ifndef PROFTUI_PROFILE_H
#define PROFTUI_PROFILE_H

#include "base/figures.h"
#include "base/pool.h"
#include "model/arcs.h"
#include "model/command.h"
#include "model/facts.h"
#include "model/heap.h"
#include "model/notes.h"
#include "model/origin.h"
#include "model/runtime.h"
#include "model/sources.h"
#include "model/stacks.h"

#define UNKNOWN_NAME "[unknown]"
#define TRUNCATED_NAME "[truncated]"
#define ESTIMATED_NAME "[estimated callers]"

struct binary;

/* Module 0 has the name "", for formats that know of no modules. */
enum { NO_MODULE = 0 };

struct module {
    const char *name, *path;
    struct binary *binary; /* gives lines for its frames' addresses; not owned; may be NULL */
    enum runtime runtime;  /* that it is. Its name decides, unless a loader knows better */
};

enum function_flag {
    FUNCTION_WRAPPER = 1 << 0, /* a runtime's glue, folded into its caller unless asked for */
    FUNCTION_WAIT = 1 << 1,    /* no function, but the kind of a wait */
    FUNCTION_COUNTED = 1 << 2, /* `counted_calls` is known */
    FUNCTION_UNNAMED = 1 << 3, /* of stripped code, named after its module and address */
    /* These four are what its code shows of the calls that gmon.out lacks. */
    FUNCTION_CALLBACK = 1 << 4,          /* a library seems to have been given its address */
    FUNCTION_CALLS_COUNTED = 1 << 5,     /* it calls, and is interrupted by, no uncounted code */
    FUNCTION_POSSIBLE_CALLBACK = 1 << 6, /* nothing rules out that a library has called it */
    FUNCTION_MAY_INTERRUPT = 1 << 7, /* nor that it did so from its own thread or signal handler */
};

struct function {
    const char *name;
    module_id module;
    uint32_t flags;
    uint64_t variant; /* orders those that agree in name, module and file: an address, a line */
    uint64_t address, size; /* in the module's binary; size 0 when there is none */
    const char *file;       /* where it is defined, if the profile itself says so */
    uint32_t line;
    uint64_t counted_calls; /* every entry, from a counter of its own: outranks arcs */
    uint64_t measured_time; /* with its callees, from a timer of its own: likewise; or 0 */
};

/* A place in a function. A loader that learns names late may change `function`. */
struct frame {
    function_id function;
    uint32_t line; /* with `file`, if the profile itself says so */
    const char *file;
    uint64_t address; /* in the module's binary, and inside the call for a caller; or 0 */
};

enum { UNKNOWN_NUMBER = -1 };

/* Calls of read, write and their kin, as the kernel counts them. */
struct io_counts {
    uint64_t reads, writes, read_bytes, written_bytes;
    enum { IO_UNKNOWN, IO_EXACT, IO_AT_LEAST } certainty;
};

void io_counts_add(struct io_counts *sum, struct io_counts more);

/* A thread, or a whole process where the format sees no threads. Loaders may change any field. */
struct thread {
    int64_t pid, tid, rank; /* or UNKNOWN_NUMBER */
    const char *name;       /* from profile_string or thread_string, or NULL */
    const char *command;    /* the arguments or title of its process, likewise */
    const char *file;       /* the input that it came from, from profile_string */
    const char *snapshot;   /* the one that it came from, among several; likewise */
    origin_id origin;
    /* With several runs: the first thread that played its part, or its process's. See repeats.h. */
    thread_id counterpart, process_counterpart;
    uint64_t longest_wait, latest_wait; /* without being woken */
    uint64_t start, end;                /* on its origin's clock; each is 0 if it was not seen */
    int64_t parent;                     /* the process that started it, or 0 */
    struct io_counts io;
    /* These are for a live run. See ended_threads.h. */
    bool has_ended;
    uint64_t merged; /* how many ended threads it stands for, or 0 */
};

enum metric_shape {
    SHAPE_STACKS, /* samples have whole stacks */
    SHAPE_ARCS,   /* samples have one frame, and callers come from the arcs, if there are any */
};

/* What the `count` of a metric's samples means. */
enum metric_tally {
    TALLY_NONE,
    TALLY_SAMPLES,
    TALLY_CALLS,
    TALLY_VALUES, /* nothing, because the values themselves are numbers of samples */
};

static inline bool tally_is_samples(enum metric_tally tally)
{
    return tally == TALLY_SAMPLES || tally == TALLY_VALUES;
}

enum metric_measure {
    MEASURE_OTHER,
    MEASURE_CPU,         /* a sign of running, such as cycles */
    MEASURE_CPU_IN_WALL, /* a CPU clock whose samples wall takes in: see wall.h */
    MEASURE_WALL,
    MEASURE_BLOCKING, /* waiting for locks, under the threads and stacks that held them */
    /* It fills the Calls column too. With SHAPE_ARCS it has no samples: its figures are those of
     * the arcs and of counted functions. */
    MEASURE_CALLS,
    MEASURE_HEAP, /* allocators and standard libraries go into their callers, as wrappers do */
    MEASURE_INCIDENTAL, /* what a profiler records unasked, as Mono does throws */
};

/* How its samples make a figure. A level is what is held at a moment. */
enum metric_sum {
    SUM_OF_COSTS,
    LEVEL_OVER_TIME,     /* its values are changes, which wrap around when negative */
    LEVEL_AT_ONE_MOMENT, /* such as the peak: it has no times */
    LEVEL_BY_SHOT,       /* its series have shots */
};

struct metric {
    const char *name;
    const char *scope; /* a few words that qualify the total, "sampled in prog"; or NULL */
    enum unit unit;
    enum metric_measure measure;
    enum metric_sum sum;
    enum metric_shape shape;
    enum metric_tally tally;
    metric_id over_time; /* for LEVEL_AT_ONE_MOMENT: the level that it is a moment of */
    int order;           /* metrics are listed by this, then by age */

    /* Loading finds these out. */
    uint64_t mean_interval; /* bytes between samples, which makes its figures estimates; or 0 */
    bool lacks_callers;     /* it was recorded without stacks, so a lone frame has no known total */
    bool is_approximate;    /* some of it was lost, rounded or shared out by a guess */
    bool always_listed;     /* even with no data */

    /* Set by the profile. */
    metric_id source;  /* whose samples it reads: its own, unless it is a count metric */
    bool reads_counts; /* its values are the counts of those samples */
};

static inline bool measure_is_cpu(enum metric_measure measure)
{
    return measure == MEASURE_CPU || measure == MEASURE_CPU_IN_WALL;
}

/* For a loader: MEASURE_CPU if profilers give that name to samples of running threads. */
enum metric_measure measure_of_event(const char *name);

static inline bool metric_is_estimate(const struct metric *metric)
{
    return metric->mean_interval > 1 || metric->is_approximate;
}

struct line_count {
    function_id function;
    uint32_t line;
    const char *file; /* from profile_string */
    uint64_t count;
};

struct profile {
    ARRAY(struct origin) origins;
    struct idmap type_of_object; /* by the address of its name: see wall.h */
    origin_id feeding;
    uint32_t run_count; /* follows from the origins */
    struct pool strings;
    ARRAY(struct module) modules;
    ARRAY(struct function) functions;
    ARRAY(struct frame) frames;
    ARRAY(struct thread) threads;
    ARRAY(thread_id) vacant_threads; /* left by a merge: nothing was measured in them */
    struct pool thread_strings;
    ARRAY(struct metric) metrics;
    const char *asked_metric;  /* what it was recorded or stored for, and opens on; or NULL */
    ARRAY(const char *) types; /* from profile_string; may change; equal names form one row */
    ARRAY(struct line_count) line_counts; /* how often lines ran; repeats add up */
    struct stacks stacks;
    struct samples samples;
    struct arcs arcs;
    struct heap heap;
    struct command_run command; /* of several runs: the mean times, and how the last one ended */
    struct kept_sources sources;
    struct notes notes;
    struct facts facts;
    struct idtable module_index, function_index, frame_index;
};

RETURNS_MEMORY struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* Equal strings give equal pointers. NULL stays NULL. */
const char *profile_string(struct profile *profile, const char *text);
const char *profile_string_n(struct profile *profile, const char *text, size_t length);
/* For a thread's name or command, and kept only for as long as a thread has it. */
const char *thread_string(struct profile *profile, const char *text);

/* These find an entry, or add it. */
module_id profile_module(struct profile *profile, const char *name, const char *path);
function_id profile_function(struct profile *profile, module_id module, const char *name);
/* One that may have namesakes in its module. `file`, which defines it, comes from profile_string or
 * is NULL; a loader may fill it in later. */
function_id profile_function_in(struct profile *profile, module_id module, const char *name,
                                const char *file, uint64_t variant);
frame_id profile_frame(struct profile *profile, function_id function, uint64_t address);
/* `file` comes from profile_string. */
frame_id profile_frame_at_line(struct profile *profile, function_id function, const char *file,
                               uint32_t line);
/* With both an address and a line. */
frame_id profile_intern_frame(struct profile *profile, struct frame frame);
/* A frame of a function that is only a name, such as UNKNOWN_NAME or TRUNCATED_NAME. */
frame_id profile_named_frame(struct profile *profile, module_id module, const char *name);
/* By name, so that several inputs add up. One that differs in unit or shape gets a suffix. */
metric_id profile_metric(struct profile *profile, struct metric metric);
/* A metric whose values are the counts of another's samples, at no cost in memory: `alloc-count` of
 * `alloc-bytes`. Of `metric`, only the name, scope, order and is_calls matter. */
metric_id profile_count_metric(struct profile *profile, metric_id source, struct metric metric);

/* These always add. */
frame_id profile_add_frame(struct profile *profile, function_id function);
thread_id profile_add_thread(struct profile *profile, int64_t pid, int64_t tid, const char *name,
                             const char *file);
type_id profile_add_type(struct profile *profile, const char *name);

/* A thread's start or end, from the start of the profile; NO_TIME if it is 0. */
uint64_t profile_time_of(const struct profile *profile, const struct thread *thread, uint64_t time);
/* The best metric of CPU time that has samples with times and stacks; or NO_ID. */
metric_id profile_cpu_metric(const struct profile *profile);
/* A bit for each runtime that one of its modules is. */
unsigned profile_runtimes(const struct profile *profile);
/* The first that measures this, or NO_ID. */
metric_id profile_find_metric(const struct profile *profile, enum metric_measure measure);
/* The plain series of a metric in a thread: no type, running. */
series_id profile_series(struct profile *profile, metric_id metric, thread_id thread);

/* Whether the metric reads the series, whatever its thread, state and shot. */
static inline bool metric_reads(const struct profile *profile, const struct metric *metric,
                                const struct series *series)
{
    return series->metric == metric->source ||
           (metric->measure == MEASURE_WALL &&
            profile->metrics.items[series->metric].measure == MEASURE_CPU_IN_WALL);
}

/* Over the whole input, idle samples included. For a level, what is held at its end. */
struct weight profile_metric_total(const struct profile *profile, metric_id id);

#endif
