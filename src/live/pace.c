#include "live/pace.h"

#include "base/array.h"
#include "base/system.h"

void pace_begin(struct pace *pace)
{
    pace->began = thread_time();
}

void pace_end(struct pace *pace, uint64_t interval, unsigned share)
{
    /* The smaller of the last two costs counts, since a single costly run is usually the reading of
     * symbols, which does not come again. */
    const uint64_t cost = thread_time() - pace->began;
    pace->due = monotonic_now() + MAXIMUM(interval, MINIMUM(cost, pace->last_cost) * share);
    pace->last_cost = cost;
}
