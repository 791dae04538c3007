/* breakpoints.h - the processor's four breakpoints in some threads, as events of perf's.
 *
 * They change no code, and end when their descriptors close. Threads and children inherit them, and
 * an exec removes them. */
#ifndef PROFTUI_CALLS_BREAKPOINTS_H
#define PROFTUI_CALLS_BREAKPOINTS_H

#include "live/perf/rings.h"
#include "model/traced.h"
#include "symbols/exits.h"

/* One pass of a thread over a breakpoint. */
struct hit {
    uint64_t time, address, sp;
    uint64_t top_of_stack;
    uint64_t values[CALL_VALUES]; /* the registers of the first arguments, and of a result */
    int32_t pid, tid;
    uint32_t cpu;
};

/* Start with `addresses` set, of which the first is never 0. */
struct breakpoints {
    uint64_t addresses[MOST_PLACES]; /* 0 for one that is not in use */
    bool outlasts_exec;              /* they are for the program that the process is about to run */
    ARRAY(int) fds;                  /* a group of four for each thread and CPU */
};

/* For rings that get the hits, and tell of forks, execs and new code. */
struct perf_event_attr breakpoint_rings_attr(void);
/* False unless the record is a hit. */
bool hit_parse(const struct perf_record *record, struct hit *hit);
/* Of any other record. */
uint64_t record_time(const struct perf_record *record);

/* They are off until they are enabled. Returns 0, or an errno: ENOSPC if the thread has some
 * already. */
int breakpoints_add_thread(struct breakpoints *set, const struct rings *rings, pid_t tid);
void breakpoints_enable(const struct breakpoints *set, bool is_on);
void breakpoints_move(struct breakpoints *set, size_t slot, uint64_t address);
void breakpoints_close(struct breakpoints *set);
/* The reason for that errno, and its remedy. Returns false. */
bool breakpoints_explain(int code, struct error *error);

/* One that is on at once. Returns its descriptor, or -1 with errno set. */
int breakpoint_on_own_thread(uint64_t address);

#endif
