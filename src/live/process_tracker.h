/* process_tracker.h - follows some processes and all their descendants, through /proc.
 *
 * It has a recorder of its own, so it sees a brief process even while the worker is busy. It sends
 * EVENT_IDENTITY and EVENT_PROCESS_END for each process, and EVENT_CPU_TIME for them all. */
#ifndef PROFTUI_PROCESS_TRACKER_H
#define PROFTUI_PROCESS_TRACKER_H

#include "live/recorder.h"

struct tracked_process {
    pid_t pid;
    uint32_t number; /* counts up from 0, and is never used again */
    struct process_state state;
    uint64_t executable_version; /* an exec changes it; 0 when it cannot be seen */
};

/* The processes that run, with parents before their children. All zeros is an empty list. */
struct process_list {
    ARRAY(struct tracked_process) list;
    uint32_t found_count; /* of all that there have been */
    struct cpu_time cpu;  /* of all too, ended or not */
};

struct process_tracker;

/* `keeper` adopts the orphans, and is not itself tracked; or it is 0. */
RETURNS_MEMORY struct process_tracker *process_tracker_new(pid_t keeper);
/* False if no such process runs. */
bool process_tracker_add_root(struct process_tracker *tracker, pid_t pid);
/* Its CPU times count from this call. */
struct recorder_job process_tracker_job(struct process_tracker *tracker);
/* After its recorder. Accepts NULL. */
void process_tracker_free(struct process_tracker *tracker);

/* These are for any thread. */

/* Looks at every process now, and not only when that is next due. */
void process_tracker_update(struct process_tracker *tracker);
/* Replaces the list. */
void process_tracker_list(struct process_tracker *tracker, struct process_list *processes);
/* The `found_count` of the list. It takes no lock, so it never waits for an update. */
uint32_t process_tracker_found_count(const struct process_tracker *tracker);

/* NULL unless it is in the list. */
const struct tracked_process *process_in_list(const struct process_list *processes, pid_t pid);

#endif
