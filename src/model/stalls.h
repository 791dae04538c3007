/* stalls.h - finds the times at which a thread stayed in one function for unusually long.
 *
 * A stay is a run of spans that all have the function on their stack. Samples cannot tell one long
 * call from many short ones, so a stay is judged against the function's other stays in that thread:
 * it is a stall if chance would hardly ever give one so long. A thread's usual wait for work ends
 * every stay, and is never one. */
#ifndef PROFTUI_STALLS_H
#define PROFTUI_STALLS_H

#include "base/system.h"
#include "model/tracks.h"

#define SHORTEST_STALL (10 * MILLISECOND)

/* Longest first, with the trace's old ones. The caller frees the list. */
moment_list find_stalls(const struct profile *profile, const struct trace *trace,
                        const struct tracks *tracks);
void sort_moments(moment_list *moments);

static inline thread_id moment_thread(const struct profile *profile, struct moment moment)
{
    return profile->samples.series.items[moment.series].thread;
}

#endif
