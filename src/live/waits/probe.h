/* probe.h - one look at a thread through /proc, which neither stops nor wakes it. */
#ifndef PROFTUI_WAITS_PROBE_H
#define PROFTUI_WAITS_PROBE_H

#include "live/procfs.h"
#include "model/samples.h"

/* The scheduler's totals. They are exact while the thread sleeps, and otherwise lag. */
struct schedule {
    uint64_t running, ready;
    uint64_t turns; /* on a processor */
};

enum sight {
    SEEN_RUNNING, /* or ready to run */
    SEEN_WAITING,
    SEEN_STILL_WAITING, /* it has not woken since the last look */
    SEEN_ENDED,
};

/* Followed by `stack_size` bytes from the stack pointer on. */
struct observation {
    uint32_t slot; /* the thread's own, from its first observation until SEEN_ENDED */
    int32_t pid, tid;
    enum sight sight;
    uint64_t time;
    struct schedule schedule;
    char name[PROCESS_NAME_SIZE / 2]; /* in the first only */

    /* For SEEN_WAITING. */
    enum thread_state state;
    bool is_torn; /* it was woken before its stack had been copied */
    uint32_t stack_size;
    uint64_t pc, sp, argument; /* the first of the system call; all 0 if they are not known */
};

enum probed_file { SCHEDULE_FILE, CALL_FILE, PROBED_FILES };

/* Start with `last` set. */
struct thread_probe {
    struct observation last;
    uint64_t woken;     /* when it was last seen to have run; 0 before the first look */
    uint64_t last_call; /* a hash of the line that told of its wait */
    bool keeps_files;   /* open, which makes a look several times quicker */
    int files[PROBED_FILES];
};

bool probe_schedule(pid_t pid, pid_t tid, struct schedule *schedule);
/* Whether we may see where the process waits. */
bool probe_is_allowed(pid_t pid);
/* Appends an observation, and keeps it as the last. `spare_files` is how many it may keep open. */
void probe_thread(struct thread_probe *probe, uint32_t *spare_files, struct text *observations);
void probe_close(struct thread_probe *probe, uint32_t *spare_files);

#endif
