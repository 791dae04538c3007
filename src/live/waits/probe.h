/* probe.h - one look at a thread through /proc, which neither stops nor wakes it. */
#ifndef PROFTUI_WAITS_PROBE_H
#define PROFTUI_WAITS_PROBE_H

#include "live/events.h"

enum probed_file { SCHEDULE_FILE, CALL_FILE, PROBED_FILES };

/* Start with the first four set. */
struct thread_probe {
    pid_t pid, tid;
    uint64_t time; /* of the last look */
    struct observation_event last;
    uint64_t woken;     /* when it was last seen to have run; 0 before the first look */
    uint64_t last_call; /* a hash of the line that told of its wait */
    bool keeps_files;   /* open, which makes a look several times quicker */
    int files[PROBED_FILES];
};

bool probe_schedule(pid_t pid, pid_t tid, struct schedule *schedule);
/* Whether we may see where the process waits. */
bool probe_is_allowed(pid_t pid);
/* Adds an observation, and keeps it as the last. `spare_files` is how many it may keep open. */
void probe_thread(struct thread_probe *probe, uint32_t *spare_files, struct event_buffer *events);
/* Adds the last observation again, without its stack, after the caller has set it. */
void probe_send_last(const struct thread_probe *probe, struct event_buffer *events);
void probe_close(struct thread_probe *probe, uint32_t *spare_files);

#endif
