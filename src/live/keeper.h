/* keeper.h - the small process between us and a launched command.
 *
 * It adopts the command's orphans, so that they can be watched and their CPU time is counted, and
 * it stops the command when we tell it to or are killed. It never ends a daemon, or anything at all
 * once the command has exited by itself. */
#ifndef PROFTUI_KEEPER_H
#define PROFTUI_KEEPER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

/* One byte on its socket. If that closes without an order, we were killed. */
enum stop_order {
    STOP_TERMINATE,   /* SIGTERM, and SIGKILL for what has not exited in time */
    STOP_INTERRUPTED, /* the same, but the terminal has sent SIGINT in place of the SIGTERM */
    STOP_KILL,
    STOP_HANG_UP, /* SIGHUP, as a terminal would send, and nothing more */
    STOP_NOTHING, /* the keeper exits, and leaves everything running */
};

/* Sent at the start, at the command's end, when a stop is complete, and at the keeper's own end. */
struct keeper_report {
    pid_t pid; /* or a negative errno */
    bool has_ended, is_stopped;
    int wait_status;
    uint32_t killed;        /* processes that got SIGKILL */
    uint64_t end, last_end; /* of the command, and of the last process that was reaped */
    struct rusage usage;    /* of all that were reaped */
};

struct keeper_plan {
    const char *path;
    char *const *arguments, *const *environment;
    int output_fd, socket;
    int gate; /* a socket: a byte lets the command exec, and a failed exec sends errno back */
    bool shares_terminal;
};

/* In the child of a fork. Other threads may have held locks, so it makes only system calls. */
_Noreturn void become_keeper(const struct keeper_plan *plan);

#endif
