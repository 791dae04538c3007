/* events.h - which allocations and releases proftui is told of. What runs for each call is here. */
#ifndef PROFTUI_AGENT_EVENTS_H
#define PROFTUI_AGENT_EVENTS_H

#include "agent/library/channel.h"

enum { BUCKET_BITS = 16 };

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
void release_if_sampled(const void *block);

/* realloc gives up its block before it returns, when another thread may already have that address.
 * So the release takes its place in the channel first, and is called off if realloc fails. */
struct pending_release {
    struct reservation reserved;
    bool was_sampled;
};

struct pending_release begin_release(const void *block);
void end_release(struct pending_release pending, const void *block, bool has_happened);

/* The low 48 bits, which are all that tell blocks apart, are mixed one to one. */
static inline uint64_t address_hash(const void *block)
{
    return (uintptr_t)block * UINT64_C(0x9e3779b97f4b) << 16;
}

static inline bool may_be_sampled(const void *block)
{
    return atomic_load_explicit(&bucket_marks[address_hash(block) >> (64 - BUCKET_BITS)],
                                memory_order_relaxed);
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

/* Before the allocator has it back. */
static inline void count_release(const void *block)
{
    if (__builtin_expect(may_be_sampled(block), 0))
        release_if_sampled(block);
}

#endif
