/* exits.h - the places in x86-64 code at which a function's calls end. */
#ifndef PROFTUI_EXITS_H
#define PROFTUI_EXITS_H

#include "symbols/binary.h"

/* No more than a processor has breakpoints for. */
enum { MOST_PLACES = 4 };

/* `count` goes on beyond those that are kept. */
struct places {
    uint64_t addresses[MOST_PLACES];
    size_t count;
};

static inline void places_add(struct places *places, uint64_t address)
{
    if (places->count++ < MOST_PLACES)
        places->addresses[places->count - 1] = address;
}

static inline bool places_have(const struct places *places, uint64_t address)
{
    for (size_t i = 0; i < places->count && i < MOST_PLACES; i++)
        if (places->addresses[i] == address)
            return true;
    return false;
}

struct function_exits {
    struct places own_returns;
    struct places returns; /* with those of its cold parts, and of what it calls by a jump */
    bool is_complete;      /* every call that returns does so by one of those */
    bool loops_to_entry;   /* it jumps to its start or a clone's, so not every pass is a call */
};

/* `entries` are where the function and its clones start. */
struct function_exits find_exits(struct binary *binary, const struct places *entries);
/* The return addresses of the binary's direct calls of the entries. It stops once there are more
 * than MOST_PLACES. */
struct places find_return_addresses(struct binary *binary, const struct places *entries);

/* What the function at that address calls before it can branch; or 0. */
uint64_t find_first_callee(struct binary *binary, uint64_t address);

/* The instructions that lead to a return address. */
struct return_place {
    uint64_t call;       /* 0 if they could not be found */
    uint64_t callee;     /* 0 for a call through a pointer */
    struct places jumps; /* in the caller and its cold part. Any jump by a table may be one */
};

struct return_place study_return_place(struct binary *binary, uint64_t return_address);

#endif
