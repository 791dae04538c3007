/* profiled.h - the processes of a target that were built with -pg: finding their counters, adding
 * what is new in them, and closing each one's account with the file that it writes. */
#ifndef PROFTUI_PROFILED_H
#define PROFTUI_PROFILED_H

#include "live/gmon/harvest.h"

/* Start with only the harvest set. */
struct profiled {
    struct harvest harvest;
    size_t running;      /* how many there were at the last look */
    uint64_t unfinished; /* how many ended with no file */
    uint64_t fork_time;  /* the CPU time of forks, in which libc takes no samples */

    uint64_t round;
    ARRAY(struct profiled_process *) processes;  /* by the number of the member; or NULL */
    struct idmap executable_kinds;               /* by file_version */
    ARRAY(struct profiled_process *) just_ended; /* a fork that is found next may be theirs */
};

/* Makes an executable known before any process of it is seen, if it was built with -pg. */
void profiled_expect(struct profiled *profiled, const char *path);
/* Follows every family_update. */
void profiled_look(struct profiled *profiled);
/* Ends the account of every process that is left, where it stands. */
void profiled_finish(struct profiled *profiled);
void profiled_free(struct profiled *profiled);

#endif
