/* process.h - Python in the processes that a recorder looks at, and the events that tell of it. */
#ifndef PROFTUI_PYTHON_PROCESS_H
#define PROFTUI_PYTHON_PROCESS_H

#include "live/events.h"
#include "live/python/interpreter.h"
#include "live/python/remote.h"

/* What one recorder reads all its processes with. All zeros is a new one, and it is large. */
struct python_readers {
    struct remote_memory remote;
    struct python_reader frames;
    struct event_buffer *events; /* these two are for the functions that a walk meets */
    struct live_event event;
};

/* All zeros is a process of which nothing is known. */
struct python_process {
    struct python_interpreter interpreter;
    bool is_found;
    uint64_t executable_version, next_check;
    uint64_t next_search, search_interval;
    uint64_t active_threads, next_name_search;
};

static inline bool python_is_readable(const struct python_process *process)
{
    return process->is_found && process->interpreter.memory.layout;
}

/* Whether the command is Python or a script for it. `program` is its path. */
bool python_is_command(const char *program);
/* Whether the process runs a Python that we can read. */
bool python_runs_in(pid_t pid);

/* Call it at each look at one of its threads. It notices a Python that has come or gone, as with an
 * exec, and then returns true. */
bool python_update(struct python_process *process, struct python_readers *readers,
                   struct live_event thread, struct event_buffer *events);

/* The rest are for a process that is readable. */

/* Fills in what tells the thread from others, unless that is done. */
void python_identify(struct python_thread *thread, pid_t tid);
/* Starts a fresh reading through that thread, and returns its PyThreadState or 0. */
uint64_t python_begin(struct python_process *process, struct python_readers *readers,
                      struct python_thread *thread, pid_t tid);
/* Leaves the frames in `readers->frames`, and returns their number. */
uint32_t python_read_frames(const struct python_process *process, struct python_readers *readers,
                            uint64_t state, struct live_event thread, struct event_buffer *events);
/* False if the thread has no name yet. */
bool python_send_name(struct python_process *process, uint64_t state, struct live_event thread,
                      struct event_buffer *events);

#endif
