/* wait_accounting.h - from observations of threads to how each spent its life.
 *
 * The scheduler knows how long a thread ran and was ready to, so the rest of its time is known too:
 * it waited. Observations only share that time out. Between two that saw the same wait, all of it
 * goes there. Otherwise each that saw a wait claims half of the time between them, and a few times
 * a second the claims are scaled to fit. So a wait of 0.1 ms that is seen one time in ten gets
 * 1 ms then, and running and waiting add up to the thread's life. */
#ifndef PROFTUI_SINK_WAIT_ACCOUNTING_H
#define PROFTUI_SINK_WAIT_ACCOUNTING_H

#include "live/sink/blocking.h"
#include "live/sink/wait_objects.h"

struct thread_account;

/* All zeros is a new one. */
struct wait_accounting {
    ARRAY(struct thread_account *) accounts;
    struct idmap by_number;
    uint64_t waiting, denied, cut; /* in all, and of that without a stack or its root */
    uint64_t look_time, pause_end; /* the last look at any thread, and the last after a pause */
    struct wait_objects objects;
    const char *next_object; /* of the observation that comes next; or NULL */
    struct blocking blocking;
};

/* For EVENT_OBSERVATION, and the three events that go with it. */
void waits_take(struct sink *sink, const struct live_event *event);
/* Adds every wait that has been seen to the profile, without waiting until that is due. */
void waits_flush(struct sink *sink);
/* Before a sweep: marks the threads whose end has yet to be observed as being in use. */
void waits_keep_threads(struct sink *sink);
/* Sets the notes on waits that lack their stacks. */
void waits_describe(const struct sink *sink);
void wait_accounting_free(struct wait_accounting *waits);

#endif
