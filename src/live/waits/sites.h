/* sites.h - the places where one thread has lately waited: from a copy of its stack to a chain. */
#ifndef PROFTUI_WAITS_SITES_H
#define PROFTUI_WAITS_SITES_H

#include "live/pace.h"
#include "live/sampler/recording.h"
#include "live/waits/probe.h"

struct site {
    enum thread_state state;
    bool is_cut;
    uint64_t call;      /* a hash of what /proc says of it, without the stack */
    uint64_t confirmed; /* when an intact copy last showed it, or 0 */
    size_t first_address, address_count;
};

/* All zeros is an empty list. */
struct sites {
    ARRAY(struct site) list;
    ARRAY(uint64_t) addresses;
};

/* What all threads share. Start with `recording` set. */
struct site_finder {
    struct recording *recording;
    struct unwind_trail trail;
    struct idmap read_in_round; /* the processes whose mappings are up to date */
    struct pace reading;
};

/* For SEEN_WAITING, with the copy that follows it. Returns its place in the list. */
uint32_t sites_find(struct sites *sites, struct site_finder *finder, const struct observation *seen,
                    const void *copy);
/* Empties a list that has grown long, but for one site or NO_ID. Returns that one's place. */
uint32_t sites_trim(struct sites *sites, uint32_t kept);
void sites_free(struct sites *sites);

/* Before each batch of observations. */
void site_finder_begin_round(struct site_finder *finder);
void site_finder_free(struct site_finder *finder);

#endif
