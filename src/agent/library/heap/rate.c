#include "agent/library/heap/rate.h"

#include <sys/mman.h>

enum {
    NARROWEST = 2,
    MOST_WIDENINGS = 18, /* to 512 KiB */
    LARGEST_QUOTA = 512,
    NEAR_HEAD_START = 7, /* halvings of the far quota before the near one follows */
    MOST_HALVINGS = 14,
    /* Each kind of sampling takes this part of the time, as 1/N. What it leaves is saved up. */
    BYTES_SHARE = 100,
    SITES_SHARE = 16,
    MOST_SAVED_NS = 10000000,
    /* Asking for the CPU time is a system call. So the process is taken to have run for this much
     * of a pause between samples, and for this part of the rest. */
    LONGEST_BUSY_PAUSE_NS = 4000000,
    IDLE_SHARE = 20,
    /* Each such amount of sampling time beyond its share (the debt) halves the chance. */
    BYTES_STEP_NS = 250000,
    SITES_STEP_NS = 500000,
    /* So does each further step of live samples, past the free ones. */
    FREE_SAMPLES = 16384,
    SAMPLES_STEP = 2048,
    MOST_HALVINGS_FOR_SAMPLES = 3,
};

struct rate rate;

static _Atomic uint64_t latest_time, busy_time;
/* The busy times by which the samples so far will have been earned. Threads may lose an update. */
static _Atomic uint64_t bytes_paid_at, sites_paid_at;

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a - smaller(a, b);
}

void rate_start(void)
{
    /* A child's sites start afresh. */
    if (rate.near_quota)
        KERNEL(SYS_madvise, &rate.counts, sizeof rate.counts, MADV_DONTNEED);
    rate.interval = agent.interval ? (uint32_t)agent.interval : NARROWEST;
    rate.near_quota = rate.far_quota = agent.interval ? 0 : LARGEST_QUOTA;
    bytes_paid_at = sites_paid_at = busy_time = latest_time = 0;
}

void rate_stop(void)
{
    rate.interval = UINT32_MAX;
    rate.near_quota = rate.far_quota = 0;
}

static uint64_t chance_of(uint64_t part, uint64_t whole)
{
    if (!part)
        return 0;
    return part >= whole ? CERTAIN : (part * CERTAIN + whole - 1) / whole;
}

uint64_t rate_chance(struct draw draw)
{
    return larger(chance_of(larger(draw.size, 1), rate.interval),
                  larger(chance_of(rate.near_quota, rate.counts.near[draw.near_site]),
                         chance_of(rate.far_quota, rate.counts.far[draw.far_site])));
}

static uint64_t busy_time_at(uint64_t time)
{
    const uint64_t pause = excess(time, RELAXED(latest_time));
    if (pause && atomic_exchange(&latest_time, time) < time)
        busy_time += smaller(pause, LONGEST_BUSY_PAUSE_NS) +
                     excess(pause, LONGEST_BUSY_PAUSE_NS) / IDLE_SHARE;
    return RELAXED(busy_time);
}

/* Returns the debt, in nanoseconds of sampling. */
static uint64_t charge(_Atomic uint64_t *paid_at, uint64_t share, uint64_t most_debt, uint64_t time,
                       uint64_t cost)
{
    /* Ahead by what can be saved, so that a process starts with that. */
    const uint64_t now = time + MOST_SAVED_NS * share;
    const uint64_t due =
        smaller(larger(RELAXED(*paid_at), time) + cost * share, now + most_debt * share);
    atomic_store_explicit(paid_at, due, memory_order_relaxed);
    return excess(due, now) / share;
}

static void set(_Atomic uint32_t *setting, uint64_t value)
{
    /* Every allocation reads its cache line. */
    if (RELAXED(*setting) != value)
        *setting = (uint32_t)value;
}

static void count_up(_Atomic uint32_t *count, uint64_t chance)
{
    atomic_store_explicit(count, (uint32_t)smaller(*count + CERTAIN / chance, UINT32_MAX),
                          memory_order_relaxed);
}

void rate_count_sample(struct draw draw, uint64_t chance, struct sample_cost cost)
{
    if (agent.interval)
        return;
    count_up(&rate.counts.near[draw.near_site], chance);
    count_up(&rate.counts.far[draw.far_site], chance);
    const uint64_t time = busy_time_at(cost.time);
    const uint64_t for_bytes = is_sampled_by_bytes(draw) ? cost.nanoseconds : 0;
    const uint64_t bytes_debt =
        charge(&bytes_paid_at, BYTES_SHARE, (uint64_t)(MOST_WIDENINGS + 1) * BYTES_STEP_NS, time,
               for_bytes);
    const uint64_t sites_debt =
        charge(&sites_paid_at, SITES_SHARE, (uint64_t)(MOST_HALVINGS + 1) * SITES_STEP_NS, time,
               cost.nanoseconds - for_bytes);
    const uint64_t crowding = excess(cost.live_samples, FREE_SAMPLES) / SAMPLES_STEP;
    const uint64_t widenings = larger(bytes_debt / BYTES_STEP_NS, crowding);
    const uint64_t halvings =
        larger(sites_debt / SITES_STEP_NS, smaller(crowding / 4, MOST_HALVINGS_FOR_SAMPLES));
    set(&rate.interval, (uint64_t)NARROWEST << smaller(widenings, MOST_WIDENINGS));
    set(&rate.far_quota, (uint64_t)LARGEST_QUOTA >> halvings);
    set(&rate.near_quota,
        (uint64_t)LARGEST_QUOTA >> excess(smaller(halvings, MOST_HALVINGS), NEAR_HEAD_START));
}
