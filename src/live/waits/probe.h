/* probe.h - one look at a thread through /proc, which neither stops nor wakes it. */
#ifndef PROFTUI_WAITS_PROBE_H
#define PROFTUI_WAITS_PROBE_H

#include "live/events.h"
#include "live/python/process.h"
#include "live/waits/far_ends.h"
#include "live/waits/locks.h"

enum probed_file { SCHEDULE_FILE, CALL_FILE, IO_FILE, PROBED_FILES };

/* Start with the first four set. */
struct thread_probe {
    pid_t pid, tid;
    uint64_t time; /* of the last look */
    struct observation_event last;
    uint64_t woken;     /* when it was last seen to have run; 0 before the first look */
    uint64_t last_call; /* a hash of the line that told of its wait */
    bool keeps_files;   /* open, which makes a look several times quicker */
    int files[PROBED_FILES];
    struct awaited_lock lock; /* of the wait that it is in */
    bool lacks_object;        /* that wait's pipe or socket has no name yet */
    struct io_counts first_io, last_io;
    uint64_t io_time, io_timeslices; /* as of the last reading */
    struct python_thread python;
    uint64_t gil_switches; /* how often the GIL had changed hands when it last waited for it */
};

/* What the probes of one observer share. */
struct probe_resources {
    uint32_t spare_files; /* how many more may be kept open */
    struct far_ends far_ends;
    struct python_readers *python;
};

bool probe_schedule(pid_t pid, pid_t tid, struct schedule *schedule);
/* Leaves the calling thread's in `probe->last`. Start with all zeros. */
bool probe_own_schedule(struct thread_probe *probe, uint32_t *spare_files);
/* Whether we may see where the process waits. */
bool probe_is_allowed(pid_t pid);
/* For a thread that was already running: its reads and writes count from now. */
void probe_start_io(struct thread_probe *probe);
/* Adds its counts of reads and writes, if they have changed. With `has_ended`, it may have made
 * more since. */
void probe_send_io(struct thread_probe *probe, bool has_ended, struct event_buffer *events);
/* Adds an observation, and keeps it as the last. `python` is NULL unless it is readable. */
void probe_thread(struct thread_probe *probe, struct python_process *python,
                  struct probe_resources *resources, struct event_buffer *events);
/* Adds the last observation again, without its stack, after the caller has set it. */
void probe_send_last(const struct thread_probe *probe, struct event_buffer *events);
/* For when Python has come or gone: the next look reads its stack, even if it has not woken. */
void probe_forget_place(struct thread_probe *probe);
void probe_close(struct thread_probe *probe, uint32_t *spare_files);

#endif
