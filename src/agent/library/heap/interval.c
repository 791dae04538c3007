#include "agent/library/heap/interval.h"

enum {
    NARROWEST = 2,
    WIDEST = 512 << 10,
    /* Sampling takes this part of the CPU time, as 1/N, or of the wall time while the process is
     * nearly idle. What it does not use is saved up. */
    CPU_SHARE = 50,
    WALL_SHARE = 1000,
    MOST_SAVED_NS = 10000000,
    /* The interval is reviewed after this much sampling, or after this long. */
    REVIEW_COST_NS = 100000,
    REVIEW_TIME_NS = 20000000,
    MOST_NARROWING = 16,
    /* Past the first number of live samples, the interval doubles with each of the second. */
    FREE_SAMPLES = 16384,
    SAMPLES_FOR_DOUBLING = 4096,
    FRACTION_BITS = 20,
};

static _Atomic uint64_t mean_interval, unreviewed_cost, review_time;
static atomic_flag is_reviewing;
static uint64_t saved_time, review_cpu_time; /* the reviewer's */

void interval_start(void)
{
    mean_interval = agent.interval ? agent.interval : NARROWEST;
    unreviewed_cost = 0;
    review_time = read_clock(CLOCK_MONOTONIC);
    review_cpu_time = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    saved_time = MOST_SAVED_NS;
    atomic_flag_clear(&is_reviewing);
}

uint64_t interval_now(void)
{
    return mean_interval;
}

/* -log2(number / 2^32), in fixed point. Floating point would touch the program's flags and traps.
 */
static uint64_t negative_log2(uint32_t number)
{
    const unsigned zeros = (unsigned)__builtin_clz(number);
    uint64_t mantissa = (uint64_t)number << zeros, fraction = 0;
    for (int bit = 0; bit < FRACTION_BITS; bit++) {
        mantissa = mantissa * mantissa >> 31;
        const uint64_t carry = mantissa >> 32;
        fraction = fraction * 2 + carry;
        mantissa >>= carry;
    }
    return ((uint64_t)(zeros + 1) << FRACTION_BITS) - fraction;
}

uint64_t interval_draw(uint64_t mean, uint64_t random)
{
    const uint64_t ln2 = UINT64_C(2977044472); /* times 2^32 */
    return mean == 1 ? 0
                     : (negative_log2((uint32_t)random | 1) * ln2 >> 32) * mean >> FRACTION_BITS;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t affordable_interval(uint64_t cost, uint64_t earned)
{
    const uint64_t funds = saved_time + earned;
    const uint64_t mean = mean_interval, fitting = mean * cost / earned;
    saved_time = smaller(funds - smaller(funds, cost), MOST_SAVED_NS);
    if (fitting <= mean)
        return larger(fitting, mean / MOST_NARROWING);
    return saved_time ? mean : smaller(fitting, 2 * mean);
}

void interval_review(uint64_t time, uint64_t cost, uint64_t live_samples)
{
    if (agent.interval ||
        (atomic_fetch_add(&unreviewed_cost, cost) + cost < REVIEW_COST_NS &&
         time < review_time + REVIEW_TIME_NS) ||
        atomic_flag_test_and_set(&is_reviewing))
        return;
    const uint64_t now = read_clock(CLOCK_MONOTONIC), used = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    const uint64_t earned =
        larger((used - review_cpu_time) / CPU_SHARE, (now - review_time) / WALL_SHARE);
    const uint64_t affordable =
        affordable_interval(atomic_exchange(&unreviewed_cost, 0), earned + 1);
    review_time = now;
    review_cpu_time = used;
    const uint64_t doublings =
        (live_samples - smaller(live_samples, FREE_SAMPLES)) / SAMPLES_FOR_DOUBLING;
    mean_interval =
        smaller(larger(affordable, (uint64_t)NARROWEST << smaller(doublings, 32)), WIDEST);
    atomic_flag_clear(&is_reviewing);
}
