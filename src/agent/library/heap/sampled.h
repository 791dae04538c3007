/* sampled.h - the addresses of the live blocks that proftui was told of.
 *
 * Only a block's owner adds or removes it, so there is no lock. */
#ifndef PROFTUI_AGENT_SAMPLED_H
#define PROFTUI_AGENT_SAMPLED_H

#include "agent/library/agent.h"

enum {
    GRAIN_BITS = 6,
    BUCKET_BITS = 15,
    BUCKETS = 1 << BUCKET_BITS,
    REGION_BITS = GRAIN_BITS + BUCKET_BITS,
    REGION_STRIDE = 20251,
#if defined(__x86_64__)
    LARGEST_PAGE = SMALLEST_PAGE,
#else
    LARGEST_PAGE = 64 << 10,
#endif
};

enum sampling { NOT_SAMPLED, SAMPLED, PERHAPS_SAMPLED /* its bucket has overflowed */ };

/* For each bucket of addresses: not 0 if a sampled block may be in it. */
extern _Atomic uint8_t *const bucket_marks __attribute__((visibility("hidden")));

/* Each region of addresses covers the buckets once, in order, from a start of its own. Neighbouring
 * blocks then have their marks in one cache line. */
static inline size_t bucket_of(const void *block)
{
    const uintptr_t address = (uintptr_t)block;
    return ((address >> GRAIN_BITS) + (address >> REGION_BITS) * REGION_STRIDE) % BUCKETS;
}

static inline bool may_be_sampled(const void *block)
{
    return atomic_load_explicit(&bucket_marks[bucket_of(block)], memory_order_relaxed);
}

/* For each new process, which has none. If `is_everything`, every block is PERHAPS_SAMPLED. */
void sampled_start(bool is_everything);
/* Each returns what the block is, or was. */
enum sampling sampled_add(const void *block);
enum sampling sampled_remove(const void *block);
uint64_t sampled_count(void);

/* Keeps the address of a block whose release found no room in the channel. */
void sampled_postpone(const void *block);
/* Passes those to `send`, until that returns false. True if none is left. */
bool sampled_send_postponed(bool (*send)(uint64_t address));

#endif
