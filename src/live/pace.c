#include "live/pace.h"

#include <time.h>

#include "base/array.h"
#include "base/system.h"

/* Not the wall clock, or a busy machine would stretch the pauses. */
static uint64_t own_cpu_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

void pace_begin(struct pace *pace)
{
    pace->began = own_cpu_time();
}

void pace_end(struct pace *pace, uint64_t interval, unsigned share)
{
    /* One costly turn is usually the reading of symbols, which does not come again. */
    const uint64_t cost = own_cpu_time() - pace->began;
    pace->due = monotonic_now() + MAXIMUM(interval, MINIMUM(cost, pace->last_cost) * share);
    pace->last_cost = cost;
}
