/* rate.h - the chance that an allocation is sampled.
 *
 * It is the better of two. By bytes, a block has `size / interval`. By call site, it has
 * `quota / n`, where n is the number of blocks that the site has allocated so far. So a site's
 * first 500 blocks are all seen, however much the others churn, and a busy site costs only the
 * logarithm of its count.
 *
 * A site is counted twice: by its innermost frames, and by more of them, which tells apart the
 * callers of deeper wrappers. The second kind can be very many, so their quota shrinks first.
 *
 * All start generous, and tighten while sampling costs more than its share of the time, and as
 * sampled blocks pile up. Each sample says what chance it had, so estimates stay unbiased. */
#ifndef PROFTUI_AGENT_RATE_H
#define PROFTUI_AGENT_RATE_H

#include "agent/library/heap/sampled.h"

#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)

enum { NEAR_SITE_BITS = 14, FAR_SITE_BITS = 16 };

/* A chance is out of this. */
#define CERTAIN (UINT64_C(1) << 32)

struct rate {
    _Alignas(64) _Atomic uint32_t interval;
    _Atomic uint32_t near_quota, far_quota; /* 0 if the user has chosen the interval */
    /* By fingerprint. They are estimates, so that only a sample writes to them. */
    _Alignas(LARGEST_PAGE) struct {
        _Atomic uint32_t near[1 << NEAR_SITE_BITS], far[1 << FAR_SITE_BITS];
    } counts;
};

extern struct rate rate __attribute__((visibility("hidden")));

/* An allocation, and the random number that decides on it. */
struct draw {
    size_t size;
    uint16_t near_site, far_site;
    uint32_t random;
};

static inline bool is_sampled_by_bytes(struct draw draw)
{
    return (uint64_t)draw.random * RELAXED(rate.interval) >> 32 < (draw.size ? draw.size : 1);
}

static inline bool is_sampled_by_site(struct draw draw)
{
    const uint64_t random = draw.random;
    return random * RELAXED(rate.counts.near[draw.near_site]) >> 32 < RELAXED(rate.near_quota) ||
           random * RELAXED(rate.counts.far[draw.far_site]) >> 32 < RELAXED(rate.far_quota);
}

/* For each new process. */
void rate_start(void);
/* From now on, almost no block is sampled. */
void rate_stop(void);
/* From 1 to CERTAIN. */
uint64_t rate_chance(struct draw draw);

struct sample_cost {
    uint64_t time, nanoseconds;
    uint64_t live_samples;
};

void rate_count_sample(struct draw draw, uint64_t chance, struct sample_cost cost);

#endif
