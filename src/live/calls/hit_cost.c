#include "live/calls/hit_cost.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/system.h"
#include "base/thread.h"

#define MEASURING_INTERVAL (20 * MILLISECOND)

enum { FIRST_TRIALS = 161, LATER_TRIALS = 5 };

__attribute__((noinline)) static void probed_function(void)
{
    __asm__ volatile("");
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* A hit after a pause, as the first is, finds the caches cold. Programs have both kinds. */
static uint64_t usual_time_of_call(size_t trials)
{
    void (*volatile const call)(void) = probed_function;
    uint64_t times[FIRST_TRIALS];
    for (size_t trial = 0; trial < trials; trial++) {
        const uint64_t start = monotonic_now();
        call();
        times[trial] = monotonic_now() - start;
    }
    const uint64_t cold = times[0];
    qsort(times, trials, sizeof *times, by_value);
    const uint64_t warm = MAXIMUM(times[trials / 2], 1);
    return (warm + MINIMUM(cold, warm + warm / 3) + 1) / 2;
}

/* `cpu` is NO_ID for the one that this thread is on. Returns 0, or an errno. */
static int measure(uint32_t cpu, size_t trials, uint64_t *cost)
{
    const int fd = breakpoint_on_own_thread((uintptr_t)probed_function);
    if (fd < 0)
        return errno;
    /* Writing the sample is part of the cost. A ring that we may not write to never fills. */
    const size_t size = 2 * (size_t)sysconf(_SC_PAGESIZE);
    void *ring = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    usual_time_of_call(1); /* the ring's first page */
    if (cpu == NO_ID || thread_move_to_cpu(cpu))
        *cost = usual_time_of_call(trials);
    uint64_t hits = 0;
    const bool has_fired = read(fd, &hits, sizeof hits) == sizeof hits && hits;
    if (ring != MAP_FAILED)
        munmap(ring, size);
    close(fd);
    return has_fired ? 0 : ENOTSUP;
}

bool hit_costs_start(struct hit_costs *costs, struct error *error)
{
    hit_costs_free(costs);
    const int failure = measure(NO_ID, FIRST_TRIALS, &costs->at_start);
    return !failure || breakpoints_explain(failure, error);
}

uint64_t hit_cost_on(const struct hit_costs *costs, uint32_t cpu)
{
    const uint32_t cost = idmap_get(&costs->cost_on_cpu, cpu);
    return cost == NO_ID ? costs->at_start : cost;
}

uint64_t hit_costs_resolution(const struct hit_costs *costs)
{
    enum { MICROSECOND = 1000 };
    return (costs->at_start / 2 / MICROSECOND + 1) * MICROSECOND;
}

void hit_costs_bound(struct hit_costs *costs, uint32_t cpu, uint64_t interval)
{
    /* One that is far below the start's is no interval between two whole hits. */
    if (interval < hit_cost_on(costs, cpu) * 4 / 5 && interval > costs->at_start / 3)
        idmap_put(&costs->cost_on_cpu, cpu, (uint32_t)interval);
}

void hit_costs_update(struct hit_costs *costs, const struct hit *hit)
{
    if (monotonic_now() < costs->next_measuring)
        return;
    uint64_t cost = 0;
    /* A real-time thread would not let us have its CPU, and meanwhile nothing would turn its
     * breakpoints off. A trial that is far slower than at the start was interrupted. */
    if (sched_getscheduler(hit->tid) == SCHED_OTHER && !measure(hit->cpu, LATER_TRIALS, &cost) &&
        cost < 3 * costs->at_start)
        idmap_put(&costs->cost_on_cpu, hit->cpu, (uint32_t)cost);
    costs->next_measuring = monotonic_now() + MEASURING_INTERVAL;
}

void hit_costs_free(struct hit_costs *costs)
{
    idmap_free(&costs->cost_on_cpu);
    *costs = (struct hit_costs){0};
}
