/* turns.h - the messages of several processes, in the order of their times.
 *
 * Each channel is read on its own, so a parent's messages come before those of a child that ended
 * earlier. Taken like that, their heaps would seem to overlap, and the peak would be too high. */
#ifndef PROFTUI_HEAP_TURNS_H
#define PROFTUI_HEAP_TURNS_H

#include "live/preload/preload.h"

/* Messages of one process that share a time. */
struct turn {
    uint64_t time;
    const struct agent_message *first, *end;
};

/* All zeros is an empty list. */
struct turns {
    ARRAY(struct turn) list;
    uint64_t since; /* when the list before was fetched */
    ARRAY(uint64_t) latest_times;
    struct idmap place_of_pid; /* in those */
};

/* Replaces the list with all that has been sent since. */
void turns_fetch(struct turns *turns, struct preload *preload);
void turns_free(struct turns *turns);

#endif
