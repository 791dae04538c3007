/* event_stream.h - the events of every recorder, merged in the order of their times.
 *
 * It works in rounds. A round takes what the recorders have, and gives out all that is dated before
 * the round began, since whatever those depend on had been recorded by then. Events of one recorder
 * that have the same time keep their order. */
#ifndef PROFTUI_EVENT_STREAM_H
#define PROFTUI_EVENT_STREAM_H

#include "live/recorder.h"

struct recorder_feed {
    struct recorder *recorder;
    struct event_buffer events;
};

/* Neighbouring events in a buffer, whose times do not go back. */
struct sorted_events {
    const struct live_event *next, *end;
    size_t order; /* decides between equal times */
};

/* All zeros is an empty stream. */
struct event_stream {
    ARRAY(struct recorder_feed) feeds;
    struct event_buffer held_over;     /* dated after the previous round began */
    ARRAY(struct sorted_events) merge; /* a binary heap, with the earliest first */
    uint64_t round_time;
    bool is_last_round;
};

/* As recorder_start. */
bool stream_add_recorder(struct event_stream *stream, struct recorder_job job,
                         struct event_buffer first, struct error *error);
/* Call it once stream_next has returned NULL. If `end` is not 0, this stops the recorders and is
 * the last round. Returns the size of the new events, in bytes. */
size_t stream_begin_round(struct event_stream *stream, uint64_t end);
/* NULL at the end of the round. The event is good until the next round begins. */
const struct live_event *stream_next(struct event_stream *stream);
/* Leaves an empty stream. */
void stream_free(struct event_stream *stream);

#endif
