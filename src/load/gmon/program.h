/* program.h - an executable's bins and arcs on their way into the profile. Every file and every
 * live process of one executable shares one of these, and with it all look-ups. */
#ifndef PROFTUI_GMON_PROGRAM_H
#define PROFTUI_GMON_PROGRAM_H

#include "load/gmon/calls.h"
#include "load/gmon/recording.h"
#include "load/gmon/traits.h"

struct known_arc {
    uint64_t from, self;
    arc_id id; /* NO_ID for a step inside one function */
    function_id callee;
};

struct gmon_program {
    struct profile *profile;
    struct binary *binary;
    module_id module;
    bool is_read_live;
    struct gmon_traits traits;
    metric_id time_metric, calls_metric; /* or NO_ID */
    uint64_t samples, unnamed_samples;
    uint64_t sampled_time, overhead_time; /* the latter in mcount, which static links hold */

    /* The rest is for program.c, uncounted.c and callbacks.c. */
    struct call_decoder decoder;
    const struct symbol *symbols;
    size_t symbol_count;
    function_id *function_of_symbol; /* plus one */
    bool *symbol_is_part;            /* once its function is known */
    uint32_t *recent_callees;        /* symbols, by some bits of an address */
    const struct symbol *last_caller;
    /* In the order of the first file, which the other ranks repeat. The indexes are built only
     * when they are needed. */
    ARRAY(struct known_arc) arcs;
    size_t expected_arc, arcs_indexed, entries_indexed, callees_indexed;
    size_t marked_progress; /* the arcs and functions that uncounted.c has seen */
    bool all_arcs_are_new;
    struct idtable arc_index;
    struct idmap entry_index, callee_index;
    ARRAY(struct arc_amount) amounts;
    ARRAY(bool) is_called_indirectly;  /* by function */
    struct callback_search *callbacks; /* NULL until it is needed */
    ARRAY(uint64_t) calls_of_function; /* in the latest file, or in all live processes */
};

RETURNS_MEMORY struct gmon_program *gmon_program_new(struct profile *profile,
                                                     struct binary *binary);
void gmon_program_free(struct gmon_program *program);

/* A run of a recording's bins or arcs. */
struct gmon_slice {
    size_t first, count;
};

/* These take link-time addresses. `time` may be NO_TIME. Add a recording's arcs first: its calls
 * decide the bins that two functions share. */
void gmon_add_bins(struct gmon_program *program, thread_id thread, uint64_t time,
                   const struct gmon_recording *recording, struct gmon_slice slice);
/* Arcs that share their `from` must not be split between slices. */
void gmon_add_arcs(struct gmon_program *program, thread_id thread, uint64_t time,
                   const struct gmon_recording *recording, struct gmon_slice slice);
/* Whether it has seen every callee of the recording before. */
bool gmon_knows_callees(struct gmon_program *program, const struct gmon_recording *recording,
                        uint64_t bias);
/* Lists the metric of a histogram, whether or not samples follow. */
metric_id gmon_histogram_metric(struct gmon_program *program,
                                const struct gmon_histogram *histogram);

/* Whether the function is one that -pg adds to count calls. */
bool gmon_is_overhead(const char *name);

#endif
