/* call_site_reader.h - reads, at random moments, which calls a running thread is in.
 *
 * Its registers cannot be had, so its stack cannot be unwound. But the sink knows from the timer's
 * samples where return addresses lie, and asks for those (sink/call_site_shares.h).
 *
 * Another processor does not see a store while that is queued behind one which has missed the
 * cache, and so may never see a brief call. When it matters, the sink asks for readings at a
 * standstill. For those the observer takes the thread's processor for a moment. */
#ifndef PROFTUI_WAITS_CALL_SITE_READER_H
#define PROFTUI_WAITS_CALL_SITE_READER_H

#include <pthread.h>

#include "base/table.h"
#include "live/waits/probe.h"

struct call_site_request {
    size_t start, count;    /* among the addresses; at most MOST_SITES_READ */
    uint64_t stack_pointer; /* of the last sample */
    bool needs_standstill;
};

/* All zeros asks for nothing. */
struct call_site_requests {
    ARRAY(uint64_t) addresses;
    ARRAY(struct call_site_request) list;
    struct idmap by_tid;
};

/* Start with all zeros but the lock. */
struct call_site_reader {
    pthread_mutex_t lock; /* over the requests, which come from the sink's thread */
    struct call_site_requests requests;
    struct thread_probe observer;
    uint64_t move_due;      /* to a thread's processor */
    uint32_t prompt_rounds; /* a bit for each of the latest, set unless it waited for a processor */
};

/* They replace the earlier ones, and become the reader's. */
void call_site_reader_ask(struct call_site_reader *reader, struct call_site_requests requests);
/* Each time that the observer wakes. */
void call_site_reader_begin_round(struct call_site_reader *reader,
                                  struct probe_resources *resources);
/* For a thread that has just been seen to run. Adds an EVENT_CALL_SITES if any are asked for, and
 * returns how long the next reading should wait for the sake of this one's cost. */
uint64_t call_site_reader_read(struct call_site_reader *reader, const struct thread_probe *probe,
                               struct probe_resources *resources, struct event_buffer *events);
void call_site_reader_free(struct call_site_reader *reader);

#endif
