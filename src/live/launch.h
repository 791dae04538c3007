/* launch.h - running a command under a keeper (keeper.h), and stopping it. */
#ifndef PROFTUI_LAUNCH_H
#define PROFTUI_LAUNCH_H

#include "base/error.h"
#include "live/keeper.h"
#include "live/procfs.h"

struct launch {
    pid_t keeper;
    int socket, gate;
    struct keeper_report report; /* the latest */
};

/* The file that running `name` would execute, which the caller frees; or NULL. */
char *find_command(const char *name, struct error *error);

/* Makes the process, which waits for launch_release. It fills in the plan's sockets. */
bool launch_prepare(struct launch *launch, struct keeper_plan plan, struct error *error);
/* Returns once the program runs. */
bool launch_release(struct launch *launch, const char *path, struct error *error);
/* Brings the report up to date, without waiting. */
void launch_update(struct launch *launch);
/* Of every process that the keeper has reaped. */
struct cpu_time launch_cpu_time(const struct launch *launch);
/* The report says when the stop is complete. */
void launch_stop(const struct launch *launch, enum stop_order order);
/* Lets the keeper go, and leaves whatever still runs. Later calls do nothing. */
void launch_end(struct launch *launch);
/* Tells the latest launch's keeper to leave everything running. For the handler of a crash. */
void launch_abandon(void);

#endif
