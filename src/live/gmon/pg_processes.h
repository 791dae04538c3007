/* pg_processes.h - the processes of a target that were built with -pg: finding their counters,
 * adding what is new in them, and closing each one's account with the file that it writes. */
#ifndef PROFTUI_PG_PROCESSES_H
#define PROFTUI_PG_PROCESSES_H

#include "live/gmon/gmon_files.h"

/* Start with only `files.watched` set. */
struct pg_processes {
    struct gmon_files files;
    size_t running;      /* how many there were at the last look */
    uint64_t unfinished; /* how many ended with no file */
    uint64_t fork_time;  /* an upper bound: libc takes no samples in a fork */

    uint64_t round;
    ARRAY(struct pg_process *) list; /* one for each process that runs, of any kind, by number */
    struct idmap executable_kinds;   /* by file_version */
    ARRAY(struct pg_process *) just_ended; /* a fork that is found next may be theirs */
};

/* Makes an executable known before any process of it is seen, if it was built with -pg. */
void pg_processes_expect(struct pg_processes *all, const char *path);
/* For each new list of processes. */
void pg_processes_look(struct pg_processes *all);
/* Finishes every process that is left, with the counts that were last read. */
void pg_processes_finish(struct pg_processes *all);
void pg_processes_free(struct pg_processes *all);

#endif
