/* spaces.h - the address spaces that have the traced function, and the processes in each.
 *
 * A process gets breakpoints once it is seen to have the function. Those that it forks inherit
 * them, and share its space until they call exec or replace that code. */
#ifndef PROFTUI_CALLS_SPACES_H
#define PROFTUI_CALLS_SPACES_H

#include "live/calls/breakpoints.h"
#include "live/calls/probe_points.h"

struct space_member {
    pid_t pid;
    bool has_ended; /* as of the last sweep, since when its last records have been read */
};

struct traced_space {
    struct probe_points points;
    struct breakpoints breakpoints;
    pid_t owner; /* the process that they were opened on */
    ARRAY(struct space_member) members;
    bool awaits_exec;
    uint64_t announced_at; /* the time of its earliest EVENT_TRACING, or 0 */
};

/* Start with `rings`, `is_on` and the lookup's name set. */
struct traced_spaces {
    const struct rings *rings;
    struct lookup lookup;
    bool is_on;
    ARRAY(struct traced_space *) list;
    struct idmap place_of_pid;
    bool has_found;        /* the function, in any process */
    bool has_announced;    /* it, with an EVENT_TRACING */
    bool has_gap;          /* some process ran for a moment without its breakpoints */
    struct error obstacle; /* the first */
};

/* NULL if the process has no breakpoints. */
struct traced_space *space_of(const struct traced_spaces *spaces, pid_t pid);
/* Whether the process lacks breakpoints that it should have for that code. */
bool spaces_lack(const struct traced_spaces *spaces, pid_t pid, struct located_code located);
/* Gives the process breakpoints for that code, if any, in place of those that it has. With
 * `before_exec`, they are for the program that it is about to run. Adds EVENT_TRACING. */
void spaces_set(struct traced_spaces *spaces, pid_t pid, struct located_code located,
                bool before_exec, struct event_buffer *events);
/* Adds that event for a process that has breakpoints, unless its space had it by that time. */
void spaces_announce(struct traced_spaces *spaces, pid_t pid, uint64_t time,
                     struct event_buffer *events);
void spaces_fork(struct traced_spaces *spaces, pid_t parent, pid_t child);
void spaces_exec(struct traced_spaces *spaces, pid_t pid);
/* Turns all of them on or off. */
void spaces_enable(struct traced_spaces *spaces, bool is_on);
/* Moves the breakpoints that would now catch more elsewhere. */
void spaces_follow_calls(struct traced_spaces *spaces, bool drops_guards);
/* Closes the breakpoints of the processes that have ended. */
void spaces_sweep(struct traced_spaces *spaces);
/* Only the flags and the obstacle stay. */
void spaces_close(struct traced_spaces *spaces);

#endif
