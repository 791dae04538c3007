/* procfs.h - what /proc says about a process. It can end at any moment, so any call can fail. */
#ifndef PROFTUI_PROCFS_H
#define PROFTUI_PROCFS_H

#include <limits.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/system.h"

enum { PROCESS_NAME_SIZE = 32 };

struct cpu_time {
    uint64_t user, system;
};

struct process_state {
    pid_t parent;
    bool has_ended;      /* and waits to be reaped */
    bool is_zombie;      /* its first thread has ended */
    bool is_fork;        /* it has not called exec, so it runs a copy of its parent */
    uint64_t stack_top;  /* of its first thread; 0 without the right to trace */
    uint64_t start;      /* since boot; tells apart processes that get the same pid */
    struct cpu_time cpu; /* with that of the children that it has reaped */
    uint64_t resident_size;
    uint64_t own_cpu; /* without them */
    char name[PROCESS_NAME_SIZE];
};

struct pid_list {
    ARRAY(pid_t) pids;
};

/* A line of `maps`. */
struct region {
    uint64_t start, end, offset;
    bool is_writable, is_code;
    const char *path; /* may be empty */
};

#define NO_SETTING LONG_MIN

/* Changes when the file is rewritten. 0 if there is none. */
uint64_t file_version(const char *path);

/* Replaces `content` with the file /proc/PID/LEAF. */
bool procfs_read(pid_t pid, const char *leaf, struct text *content);
/* Where the link /proc/PID/LEAF leads, or NULL. The caller frees it. */
char *procfs_link(pid_t pid, const char *leaf);
bool procfs_state(pid_t pid, struct process_state *state);
bool procfs_thread_state(pid_t pid, pid_t tid, struct process_state *state);
/* -1 unless the thread runs or is ready to. A real-time thread would never make way for us. */
int procfs_processor(const char *stat_line, bool *makes_way);
uint64_t procfs_age(const struct process_state *state);
/* Its arguments or its title, on one line; or NULL. The caller frees it. */
char *procfs_command(pid_t pid);
/* A thread's number in its own pid namespace. */
pid_t procfs_own_tid(pid_t tid);
struct pid_list procfs_threads(pid_t pid);
/* Those of every thread. */
struct pid_list procfs_children(pid_t pid);
/* The one that this host gave out last, to a process or a thread; or 0. */
long procfs_latest_pid(void);
/* Whether this host has given out `pid` since it gave out `earlier`. */
bool procfs_pid_is_recent(pid_t pid, pid_t earlier);
uint64_t procfs_own_resident_size(void);
/* The number in /proc/sys/kernel/NAME, or NO_SETTING. */
long procfs_setting(const char *name);
const char *procfs_after_fields(const char *line, size_t count);
/* Cuts the next line off the content of a `maps` file. */
bool procfs_next_region(char **maps, struct region *region);

#endif
