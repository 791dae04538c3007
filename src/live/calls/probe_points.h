/* probe_points.h - where the four breakpoints go in one address space.
 *
 * The function's entries take the first. The others catch the ends of its calls. They are on its
 * return instructions if those are all known, and few enough. Otherwise they are on the places that
 * its calls return to, which are learnt from the calls themselves.
 *
 * A call that an exception has left must not be ended by the next function that returns to its
 * place. So a site that can call others too gets a breakpoint on its call instruction. */
#ifndef PROFTUI_CALLS_PROBE_POINTS_H
#define PROFTUI_CALLS_PROBE_POINTS_H

#include "live/calls/lookup.h"

enum { MOST_CALL_SITES = 64 };

struct call_site {
    uint64_t return_address, calls;
};

struct placed_point {
    uint64_t address;
    uint64_t since; /* 0 if it has been there from the start */
};

/* Start with `located` set. */
struct probe_points {
    struct located_code located;
    struct call_site sites[MOST_CALL_SITES];
    size_t site_count;
    /* By return address, a shared site's length, or 0 for one that calls the function alone, or
     * UNKNOWN_SITE. Empty where the function's own returns are all that it takes. */
    struct idmap call_lengths;
    size_t shared_count;
    bool has_unknown_site;
    uint64_t calls;
    /* Where the sites are too many, the return instructions get a trial. */
    bool is_on_returns;
    uint64_t calls_on_returns, ends_on_returns;
    bool is_outdated;                        /* choose_probe_points may now choose others */
    struct placed_point placed[MOST_PLACES]; /* by slot */
};

bool is_entry_point(const struct probe_points *points, uint64_t address);
/* Whether learn_call_site should be told of it before count_call_site is. */
bool lacks_call_site(const struct probe_points *points, uint64_t return_address);
void learn_call_site(struct probe_points *points, uint64_t return_address, struct site_kind kind);
void count_call_site(struct probe_points *points, uint64_t return_address);
void count_call_end(struct probe_points *points);
/* Updates the breakpoints' addresses, and leaves in its slot each that is still wanted. */
void choose_probe_points(struct probe_points *points, uint64_t addresses[MOST_PLACES]);
/* Since when there has been a breakpoint at that address. NO_TIME if there is none. */
uint64_t watched_since(const struct probe_points *points, uint64_t address);
/* Since when a return to that address could be told from another function's; or NO_TIME. */
uint64_t told_apart_since(const struct probe_points *points, uint64_t return_address);
/* Whether a call that began then has its end seen, if it returns to that address. */
bool sees_end(const struct probe_points *points, uint64_t start, uint64_t return_address);
/* Whether some calls end where there is no breakpoint. */
bool misses_some_ends(const struct probe_points *points);
void probe_points_free(struct probe_points *points);

#endif
