/* recorder.h - a thread that collects a source's events on time, however busy the worker is. */
#ifndef PROFTUI_RECORDER_H
#define PROFTUI_RECORDER_H

#include "base/error.h"
#include "live/events.h"

/* Its functions touch no profile and no binary, and their calls never overlap. */
struct recorder_job {
    void *state;
    /* Adds the events that there are now. */
    void (*collect)(void *state, struct event_buffer *events);
    /* The nanoseconds until the next collection. */
    uint64_t (*pause)(void *state);
    /* Its collections are samples, whose moments only `pause` may choose. So recorder_take does not
     * collect, as it does for other jobs. */
    bool is_sampling;
    /* Once this many bytes are waiting it collects no more; 0 is 256 MiB. It then calls `hold`
     * instead, unless that is NULL. */
    size_t most_bytes;
    void (*hold)(void *state);
    /* May be NULL. Adds the last events, once the thread has stopped. */
    void (*finish)(void *state, uint64_t end, struct event_buffer *events);
};

struct recorder;

/* `first` holds events that the caller has made already, and becomes the recorder's. NULL on
 * failure. */
struct recorder *recorder_start(struct recorder_job job, struct event_buffer first,
                                struct error *error);
/* Replaces `events` with all that there are by now. */
void recorder_take(struct recorder *recorder, struct event_buffer *events);
/* The run was over at `end`. What it has collected can still be taken. */
void recorder_stop(struct recorder *recorder, uint64_t end);
void recorder_free(struct recorder *recorder);
/* Keeps the recorders, and the thread that takes their events, off that CPU; or NO_ID. In a virtual
 * machine the kernel would often rather interrupt a busy CPU than wake an idle one. */
void recorders_avoid_cpu(uint32_t cpu);

#endif
