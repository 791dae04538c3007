/* launch.h - running a command so that none of its processes outlives us.
 *
 * The command is the child of a keeper, a small process of ours that adopts its orphans. The keeper
 * kills them all as soon as its socket to us closes, which happens however we end. */
#ifndef PROFTUI_LAUNCH_H
#define PROFTUI_LAUNCH_H

#include "base/error.h"
#include "live/procfs.h"

struct launch {
    pid_t keeper, pid;
    int socket, gate;
    bool has_ended;
    int wait_status;
    uint64_t end, last_end; /* of the command, and of the last process that the keeper reaped */
    struct cpu_time cpu;    /* of every process that the keeper has reaped, as of its latest word */
};

/* The file that running `name` would execute, which the caller frees; or NULL. */
char *find_command(const char *name, struct error *error);

/* Makes the process, which waits for launch_release. See target_options for `output_fd`. */
bool launch_prepare(struct launch *launch, const char *path, char *const *arguments,
                    char *const *environment, int output_fd, struct error *error);
/* Returns once the program runs. */
bool launch_release(struct launch *launch, const char *path, struct error *error);
/* Waits that long, at most, for the command itself to end, and says whether it has. */
bool launch_wait(struct launch *launch, int milliseconds);
/* Asks the command's process group to end. */
void launch_terminate(const struct launch *launch);
/* Kills whatever is left, and waits for it. Later calls do nothing. */
void launch_end(struct launch *launch);
/* Has the keeper of the latest launch kill everything. Safe in a signal handler. */
void launch_abandon(void);

#endif
