/* activity.h - what Info says of the run: the JIT, the collector, metadata, counters. */
#ifndef PROFTUI_MLPD_ACTIVITY_H
#define PROFTUI_MLPD_ACTIVITY_H

#include "load/mlpd/threads.h"

struct timed_intervals {
    uint64_t count, total, longest;
};

struct counter {
    const char *key;
    char *text; /* its value, unless that is an integer */
    uint64_t integer, unit;
    bool is_absolute;
    bool counts_precompiled;
    bool has_moved; /* hundreds stay at zero, and are not shown */
};

enum { GENERATIONS = 2, CLAUSE_KINDS = 5 };

/* Start with only `profile` set. */
struct activity {
    struct profile *profile;
    uint64_t events[EVENT_KIND_COUNT];
    uint64_t compiled_methods, code_bytes, runtime_code_bytes;
    struct timed_intervals pauses, collections[GENERATIONS];
    uint64_t collecting_since[GENERATIONS];
    uint64_t moves, largest_heap;
    uint64_t clauses[CLAUSE_KINDS];
    const char *executable;
    ARRAY(const char *) images;
    ARRAY(struct counter) counters;
    struct idmap counter_of_index;
};

/* Takes in what an event says beyond its kind, which the caller counts in `events`. */
void activity_learn(struct activity *activity, const struct mono_event *event,
                    struct mono_thread *thread);
void activity_describe(const struct activity *activity, const struct mono_threads *threads);
/* As far as the runtime's counters tell. */
bool activity_ran_precompiled(const struct activity *activity);
void activity_free(struct activity *activity);

#endif
