/* hit_cost.h - the nanoseconds by which a hit of a breakpoint holds a thread up.
 *
 * In a virtual machine that differs from one CPU to the next, and changes by half within a second,
 * as the host's other work comes and goes. A call is wrong by that error once for each hit within
 * it. So where calls nest, the cost is measured again and again, on the CPU that they run on. */
#ifndef PROFTUI_CALLS_HIT_COST_H
#define PROFTUI_CALLS_HIT_COST_H

#include "live/calls/breakpoints.h"

struct hit_costs {
    uint64_t at_start;        /* on whichever CPU we had when tracing began */
    struct idmap cost_on_cpu; /* the latest, of those that have been measured since */
    uint64_t next_measuring;
};

/* False if a breakpoint does not work on this thread. */
bool hit_costs_start(struct hit_costs *costs, struct error *error);
uint64_t hit_cost_on(const struct hit_costs *costs, uint32_t cpu);
/* A shorter call cannot be told from the error in the cost. It is whole microseconds. */
uint64_t hit_costs_resolution(const struct hit_costs *costs);
/* Two hits of a thread came this close, which shows if the cost is taken to be much too high. */
void hit_costs_bound(struct hit_costs *costs, uint32_t cpu, uint64_t interval);
/* If it is due, measures where that hit was. The calling thread takes that CPU for a few hits, and
 * should sleep soon after. */
void hit_costs_update(struct hit_costs *costs, const struct hit *hit);
void hit_costs_free(struct hit_costs *costs);

#endif
