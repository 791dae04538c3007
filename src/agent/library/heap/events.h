/* events.h - which allocations and releases proftui is told of. What runs for each call is here. */
#ifndef PROFTUI_AGENT_EVENTS_H
#define PROFTUI_AGENT_EVENTS_H

#include "agent/library/channel.h"

enum { GRAIN_BITS = 5, BUCKET_BITS = 16, REGION_BITS = GRAIN_BITS + BUCKET_BITS };

struct byte_count {
    uint64_t allocated; /* ever, by this thread */
    uint64_t next_sample;
};

extern _Thread_local struct byte_count byte_count __attribute__((tls_model("initial-exec")));
/* For each bucket of addresses: not 0 if a sampled block may be in it. */
extern _Atomic uint8_t *const bucket_marks __attribute__((visibility("hidden")));

/* For this thread, so that what we allocate ourselves is left out. Returns the state before. */
bool pause_sampling(bool is_paused);
void sample_block(const void *block, size_t size);
/* Before the allocator has it back. */
void release_if_sampled(const void *block);

/* realloc gives up its block before it returns, when another thread may already have that address.
 * So the release takes its place in the channel first, and is called off if realloc fails. */
struct pending_release {
    struct reservation reserved;
    bool was_sampled;
};

struct pending_release begin_release(const void *block);
void end_release(struct pending_release pending, const void *block, bool has_happened);

/* Each region of addresses covers the buckets once, in order, from a start of its own. Neighbouring
 * blocks then have their marks in one cache line. */
static inline size_t bucket_of(const void *block)
{
    const uintptr_t address = (uintptr_t)block;
    return (uint16_t)((address >> GRAIN_BITS) + (address >> REGION_BITS) * 40503);
}

/* The rest of an address of 48 bits. */
static inline uint32_t tag_of(const void *block)
{
    const uintptr_t address = (uintptr_t)block;
    return (uint32_t)(address >> REGION_BITS << GRAIN_BITS | address % (1 << GRAIN_BITS));
}

static inline bool may_be_sampled(const void *block)
{
    return atomic_load_explicit(&bucket_marks[bucket_of(block)], memory_order_relaxed);
}

/* Before a function of the allocator that may call another, as calloc may call malloc. Put the
 * result back in `byte_count` afterwards, and the inner call has not counted. */
static inline struct byte_count suspend_count(void)
{
    const struct byte_count before = byte_count;
    byte_count.next_sample = UINT64_MAX;
    return before;
}

static inline void *count_block(void *block, size_t size)
{
    if (!block)
        return NULL;
    byte_count.allocated += size ? size : 1;
    if (__builtin_expect(byte_count.allocated > byte_count.next_sample, 0))
        sample_block(block, size);
    return block;
}

#endif
