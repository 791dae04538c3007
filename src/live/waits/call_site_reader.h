/* call_site_reader.h - reads, at random moments, which calls a running thread is in.
 *
 * Its registers cannot be had, so its stack cannot be unwound. But the sink knows from the timer's
 * samples where return addresses lie, and asks for those (sink/call_site_shares.h). */
#ifndef PROFTUI_WAITS_CALL_SITE_READER_H
#define PROFTUI_WAITS_CALL_SITE_READER_H

#include <pthread.h>

#include "base/table.h"
#include "live/waits/probe.h"

/* All zeros asks for nothing. */
struct call_site_requests {
    ARRAY(uint64_t) addresses; /* each thread's, at most MOST_SITES_READ, end with a 0 */
    struct idmap start_of_tid;
};

/* Passes the requests from the sink's thread to the observer's. */
struct call_site_reader {
    pthread_mutex_t lock;
    struct call_site_requests requests;
};

/* They replace the earlier ones, and become the reader's. */
void call_site_reader_ask(struct call_site_reader *reader, struct call_site_requests requests);
/* For a thread that has just been seen to run. Adds an EVENT_CALL_SITES if any are asked for, and
 * returns how long the next reading should wait for the sake of this one's cost. */
uint64_t call_site_reader_read(struct call_site_reader *reader, const struct thread_probe *probe,
                               struct remote_memory *memory, struct event_buffer *events);
void call_site_requests_free(struct call_site_requests *requests);

#endif
