/* tasks.h - threads, processes and their mappings, as they are at one moment of a recording. */
#ifndef PROFTUI_NATIVE_TASKS_H
#define PROFTUI_NATIVE_TASKS_H

#include "model/profile.h"

struct image;

struct mapping {
    uint64_t start, end;
    uint64_t shift; /* added to an address, it gives the position in the image */
    struct image *image;
};

/* Shared by a parent and its children until one of them changes it. */
struct space {
    ARRAY(struct mapping) mappings; /* in order, never overlapping */
    uint32_t version;               /* no two sets of mappings ever have the same; never 0 */
    uint32_t users;
};

struct process {
    int32_t pid;
    struct space *space;
    struct image *program; /* the first file that it mapped since its exec, or NULL */
};

struct task {
    int32_t pid, tid;
    uint32_t process;
    const char *name;    /* among the `names`, or NULL */
    thread_id thread;    /* NO_ID until it has a sample */
    uint64_t start, end; /* these three are as in struct thread */
    int32_t parent;
    metric_id last_metric;
    series_id last_series;
    uint64_t found_gone; /* when it was, if nothing has asked for it since; or 0 */
};

struct tasks {
    struct profile *profile;
    const char *file;
    ARRAY(struct task) list;
    ARRAY(struct process) processes;
    struct idmap by_tid, by_pid;
    struct pool names;
    struct space *kernel;
    uint32_t last_version;
    size_t mapping_count;
};

void tasks_init(struct tasks *tasks, struct profile *profile, const char *file);
void tasks_free(struct tasks *tasks);

/* These add what is new. The pointers are good until the next call. */
struct task *tasks_find(struct tasks *tasks, int32_t pid, int32_t tid);
struct process *tasks_process(struct tasks *tasks, int32_t pid);

void tasks_rename(struct tasks *tasks, int32_t pid, int32_t tid, const char *name);
/* A new process starts with its parent's mappings if it `inherits`, and otherwise with none. */
void tasks_fork(struct tasks *tasks, int32_t pid, int32_t tid, int32_t parent_pid,
                int32_t parent_tid, bool inherits);
/* Sets whichever of the three is not 0, and not yet known. */
void tasks_set_life(struct tasks *tasks, struct task *task, uint64_t start, uint64_t end,
                    int32_t parent);
thread_id tasks_thread(struct tasks *tasks, struct task *task);
series_id tasks_series(struct tasks *tasks, struct task *task, metric_id metric);

typedef ARRAY(int32_t) dropped_pids;

/* For a live run: drops the tasks that were found gone before that time, and then the processes
 * that have none left. Their threads in the profile have ended. */
void tasks_drop_gone(struct tasks *tasks, uint64_t time, dropped_pids *pids);

/* Replaces whatever the mapping overlaps. False past the limits on mappings. */
bool tasks_map(struct tasks *tasks, struct space **space, struct mapping mapping);
const struct mapping *space_find(const struct space *space, uint64_t address);

#endif
