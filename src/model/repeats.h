/* repeats.h - a profile of several runs of one command, as --repeat makes.
 *
 * Each origin says which run it is of, and a thread is of its origin's run. The tables hold what
 * all the runs measured, with each run at the timeline's start. Queries give the mean run. */
#ifndef PROFTUI_REPEATS_H
#define PROFTUI_REPEATS_H

#include "model/profile.h"

enum { MOST_RUNS = 1000 };

/* What is added from now on is of one more run. */
void profile_begin_run(struct profile *profile);
/* Before any of its times is added: the run began this long after the first. */
void profile_place_run(struct profile *profile, uint64_t later);
/* Counts the runs, and gives each thread its counterparts. Call it before a query. */
void profile_match_runs(struct profile *profile);

/* From 0. */
static inline uint32_t thread_run(const struct profile *profile, thread_id thread)
{
    return profile->origins.items[profile->threads.items[thread].origin].run;
}

#endif
