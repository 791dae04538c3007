#include "agent/library/heap/rate.h"

#include <sys/mman.h>

enum {
    NARROWEST = 2,
    MOST_WIDENINGS = 18, /* to 512 KiB */
    LARGEST_QUOTA = 1024,
    MOST_HALVINGS = 9,
    /* Each kind of sampling takes this part of the time, as 1/N. What it leaves is saved up. */
    BYTES_SHARE = 50,
    SITES_SHARE = 12,
    MOST_SAVED_NS = 10000000,
    /* Each such debt halves the chance. */
    BYTES_STEP_NS = 250000,
    SITES_STEP_NS = 1000000,
    /* So does each further step of live samples, past the free ones. */
    FREE_SAMPLES = 16384,
    SAMPLES_STEP = 2048,
    MOST_HALVINGS_FOR_SAMPLES = 4,
};

struct rate rate;

/* The times by which the samples so far will have been earned. Threads may lose an update. */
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
    if (rate.quota)
        KERNEL(SYS_madvise, rate.site_counts, sizeof rate.site_counts, MADV_DONTNEED);
    rate.interval = agent.interval ? (uint32_t)agent.interval : NARROWEST;
    rate.quota = agent.interval ? 0 : LARGEST_QUOTA;
    bytes_paid_at = sites_paid_at = 0;
}

void rate_stop(void)
{
    rate.interval = UINT32_MAX;
    rate.quota = 0;
}

static uint64_t chance_of(uint64_t part, uint64_t whole)
{
    return part >= whole ? CERTAIN : (part * CERTAIN + whole - 1) / whole;
}

uint64_t rate_chance(struct draw draw)
{
    const uint32_t quota = rate.quota;
    return larger(chance_of(larger(draw.size, 1), rate.interval),
                  quota ? chance_of(quota, rate.site_counts[draw.site]) : 0);
}

/* Returns the debt, in nanoseconds of sampling. */
static uint64_t charge(_Atomic uint64_t *paid_at, uint64_t share, uint64_t most_debt, uint64_t time,
                       uint64_t cost)
{
    /* Ahead by what can be saved, since the clock may have started only a moment ago. */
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

void rate_count_sample(struct draw draw, uint64_t chance, struct sample_cost cost)
{
    if (agent.interval)
        return;
    _Atomic uint32_t *count = &rate.site_counts[draw.site];
    atomic_store_explicit(count, (uint32_t)smaller(*count + CERTAIN / chance, UINT32_MAX),
                          memory_order_relaxed);
    const uint64_t for_bytes = wins_by_bytes(draw) ? cost.nanoseconds : 0;
    const uint64_t bytes_debt =
        charge(&bytes_paid_at, BYTES_SHARE, (uint64_t)(MOST_WIDENINGS + 1) * BYTES_STEP_NS,
               cost.time, for_bytes);
    const uint64_t sites_debt =
        charge(&sites_paid_at, SITES_SHARE, (uint64_t)(MOST_HALVINGS + 1) * SITES_STEP_NS,
               cost.time, cost.nanoseconds - for_bytes);
    const uint64_t crowding = excess(cost.live_samples, FREE_SAMPLES) / SAMPLES_STEP;
    const uint64_t widenings = larger(bytes_debt / BYTES_STEP_NS, crowding);
    const uint64_t halvings =
        larger(sites_debt / SITES_STEP_NS, smaller(crowding / 4, MOST_HALVINGS_FOR_SAMPLES));
    set(&rate.interval, (uint64_t)NARROWEST << smaller(widenings, MOST_WIDENINGS));
    set(&rate.quota, (uint64_t)LARGEST_QUOTA >> smaller(halvings, MOST_HALVINGS));
}
