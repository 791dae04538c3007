/* callers.h - from a run of return addresses to a stack, mostly without looking at each.
 *
 * A sample shares all but its last few callers with some earlier one, yet to walk down the tree to
 * them costs a cache miss at every level. So every fourth prefix of the raw addresses is remembered
 * by a 64-bit hash, and the walk starts from the longest that is known. */
#ifndef PROFTUI_PERF_CALLERS_H
#define PROFTUI_PERF_CALLERS_H

#include "load/perf/frames.h"

/* A lossy cache. All zeros is an empty one. */
struct known_callers {
    struct idmap_slot *slots;
    size_t mask;
};

/* Extends `root` by `addresses`, which are 64-bit words from one record, innermost first. */
stack_id callers_intern(struct known_callers *known, struct frames *frames,
                        const struct space *space, stack_id root, struct cursor addresses);
void callers_free(struct known_callers *known);

#endif
