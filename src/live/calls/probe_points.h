/* probe_points.h - where the four breakpoints go in one address space.
 *
 * The function's entries take the first. The others catch the ends of its calls. They are on its
 * return instructions if those are all known, and few enough. Otherwise they are on the places that
 * its calls return to, which are learnt from the calls themselves.
 *
 * Other code can come to such a place too, and would end a call that an exception has left. So such
 * an end counts only with guards, of either kind. A site's guards are on the instructions by which
 * other code comes, and a hit there shows that the call is over. The unwinders are where every
 * exception or longjmp starts: if none was hit during the call, it is still running. */
#ifndef PROFTUI_CALLS_PROBE_POINTS_H
#define PROFTUI_CALLS_PROBE_POINTS_H

#include "live/calls/site_guards.h"
#include "live/calls/unwinding.h"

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
    struct unwinding unwinding;
    ARRAY(struct site_guards) guards;
    struct idmap guards_of_site;                           /* by return address */
    size_t slots_for_guards;                               /* which the ends must leave free */
    bool does_without_site_guards, does_without_unwinders; /* since their hits cost too much */
    uint64_t calls, unwinder_hits, other_hits;
    /* Where the sites are too many, the return instructions get a trial. */
    bool is_on_returns;
    uint64_t calls_on_returns, ends_on_returns;
    bool is_outdated;                        /* choose_probe_points may now choose others */
    struct placed_point placed[MOST_PLACES]; /* by slot */
};

bool is_entry_point(const struct probe_points *points, uint64_t address);
/* If so, set `unwinding`. */
bool needs_unwinding(const struct probe_points *points);
/* If so, call add_site_guards before count_call_site. */
bool needs_site_guards(const struct probe_points *points, uint64_t return_address);
void add_site_guards(struct probe_points *points, uint64_t return_address,
                     struct site_guards guards);
/* The process has loaded more code, which may bring another way to unwind. */
void review_unwinding(struct probe_points *points);
void count_call_site(struct probe_points *points, uint64_t return_address);
void count_call_end(struct probe_points *points);
/* Of a hit that is no entry. Returns whether it is at an unwinder. */
bool count_other_hit(struct probe_points *points, uint64_t address);
/* The hits cost too much, so guards go that have far more of them than the calls have. */
void drop_costly_guards(struct probe_points *points);
/* Updates the breakpoints' addresses, and leaves in its slot each that is still wanted. */
void choose_probe_points(struct probe_points *points, uint64_t addresses[MOST_PLACES]);
/* Since when there has been a breakpoint at that address. NO_TIME if there is none. */
uint64_t watched_since(const struct probe_points *points, uint64_t address);
/* Likewise for all the guards of a call's end, which is at a return instruction or else at that
 * return address. 0 if it needs none. The unwinders serve only if none was hit during the call. */
uint64_t guarded_since(const struct probe_points *points, uint64_t return_address,
                       bool is_at_return, bool has_unwound);
/* Whether a call that began then has its end seen, if it returns to that address. */
bool sees_end(const struct probe_points *points, uint64_t start, uint64_t return_address);
/* Whether some calls end where there is no breakpoint. */
bool misses_some_ends(const struct probe_points *points);
void probe_points_free(struct probe_points *points);

#endif
