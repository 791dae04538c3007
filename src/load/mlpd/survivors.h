/* survivors.h - where the objects of each heap shot were allocated.
 *
 * Mono logs no frees, and its collector moves objects. So each address remembers the last
 * allocation that was made at it or moved to it, and a shot says which addresses are alive. Mono
 * writes every thread's buffer before a collection, so the file's order is the true one. */
#ifndef PROFTUI_MLPD_SURVIVORS_H
#define PROFTUI_MLPD_SURVIVORS_H

#include "load/mlpd/methods.h"

/* Its stack is STACK_ROOT where nothing is known. The series is that of alloc-bytes. */
struct birthplace {
    series_id series;
    stack_id stack;
};

enum { PLACES_IN_PAGE = 32 };

struct birthplace_page {
    struct birthplace places[PLACES_IN_PAGE];
};

struct survivor_tally {
    struct birthplace place;
    type_id type;
    struct weight held;
};

/* Start with the first four set. */
struct survivors {
    struct methods *methods;
    metric_id metric;
    unsigned address_shift; /* no two objects agree in the bits above */
    bool is_following;

    /* Neighbours in the heap are allocated and walked together, so they share a page. */
    ARRAY(struct birthplace_page) pages;
    struct idmap page_of_number;
    series_id any_series;

    ARRAY(struct survivor_tally) tallies; /* of the open shot */
    struct idmap tally_of_place;
    uint64_t traced_bytes, untraced_bytes; /* of the last whole shot */
};

void survivors_allocate(struct survivors *survivors, uint64_t address, struct birthplace place);
/* Takes in an EVENT_GC_MOVES. */
void survivors_move(struct survivors *survivors, const struct mono_event *event);

void survivors_begin_shot(struct survivors *survivors);
void survivors_count(struct survivors *survivors, uint64_t address, type_id type, uint64_t bytes);
/* After the shot was added to the profile. */
void survivors_finish_shot(struct survivors *survivors, uint64_t time);

/* They may be freed more than once. */
void survivors_free(struct survivors *survivors);

#endif
