/* counters.h - glibc's gmon tables in another process, read without stopping it. */
#ifndef PROFTUI_COUNTERS_H
#define PROFTUI_COUNTERS_H

#include <sys/types.h>

#include "load/gmon/recording.h"

struct counters;

enum counters_result {
    COUNTERS_READ,
    COUNTERS_PAUSED,  /* by moncontrol, or because it is exiting */
    COUNTERS_MISSING, /* not set up yet, or gone by exit or exec */
    COUNTERS_DENIED,
};

/* `executable` is what the process runs. Sets `found` on COUNTERS_READ. */
enum counters_result counters_find(pid_t pid, struct binary *executable, struct counters **found);
void counters_free(struct counters *counters);

/* Whether one process could have been forked from the other. */
bool counters_are_related(const struct counters *a, const struct counters *b);
/* Fills an empty `delta` with what was counted since the last time, at link-time addresses. For a
 * fork's first look, `parent` has been read since the fork, and what it explains is left out. */
enum counters_result counters_look(struct counters *counters, const struct counters *parent,
                                   struct gmon_recording *delta);
/* The same, from the file that the process wrote, at link-time addresses. False if it is not a
 * later state of these counters. */
bool counters_read_final(struct counters *counters, const struct gmon_recording *file,
                         struct gmon_recording *delta);
/* Fills an empty `totals` with the sum of all deltas so far. */
void counters_totals(const struct counters *counters, struct gmon_recording *totals);
/* libc's table of arcs is full: it counts no more calls, and will write no file. */
bool counters_overflowed(const struct counters *counters);

#endif
