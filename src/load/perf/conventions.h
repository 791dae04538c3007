/* conventions.h - what perf leaves unsaid, in perf.data and in the text of `perf script` alike. */
#ifndef PROFTUI_PERF_CONVENTIONS_H
#define PROFTUI_PERF_CONVENTIONS_H

#include "model/profile.h"

#define OFF_CPU_EVENT "offcpu-time"
enum { OFF_CPU_DEPTH = 32 };

/* A processor with two kinds of core has each event twice, as "cpu_core/cycles/Pu" and
 * "cpu_atom/cycles/Pu". This is the name of their sum, "cycles:u", from profile_string; NULL unless
 * the event is of one kind of core. */
const char *hybrid_sum_name(struct profile *profile, const char *event);

/* The most frames that a call chain could hold. A file gives that only if the user chose it; the
 * default is a sysctl, so it has to be told from the chains. All zeros is an unknown limit. */
struct depth_limit {
    size_t known, deepest_seen;
};

/* Takes each chain's depth in turn. */
static inline bool depth_may_be_limit(struct depth_limit *limit, size_t depth)
{
    enum { USUAL = 127 };
    if (!depth || depth < limit->deepest_seen)
        return false;
    limit->deepest_seen = depth;
    if (depth <= limit->known)
        return depth == limit->known;
    return depth == USUAL || (depth > USUAL && (!(depth & (depth - 1)) || depth % 100 == 0));
}

/* Whether a chain of this depth is whole after all, by one of its two outermost frames. */
bool is_outermost(const struct profile *profile, frame_id frame, size_t depth);

#endif
