/* unsampled.h - the exact size of the live blocks that were not sampled.
 *
 * It bounds what the samples can stand for. Without it, one sample of a busy site would be taken
 * for a whole interval of bytes, in a heap that never held so many. */
#ifndef PROFTUI_AGENT_UNSAMPLED_H
#define PROFTUI_AGENT_UNSAMPLED_H

#include "agent/library/agent.h"

/* How to learn the room that the allocator gave a block, since free is told no size. */
struct block_measure {
    bool is_glibc;
    size_t (*usable_size)(void *block); /* otherwise; NULL if there is no way */
};

extern struct block_measure block_measure __attribute__((visibility("hidden")));
/* Whether it was forked, and has run no other program. */
extern bool has_inherited_blocks __attribute__((visibility("hidden")));
/* One that no other thread writes, or NULL. */
extern _Thread_local _Atomic int64_t *own_counter __attribute__((tls_model("initial-exec")));

static inline int64_t usable_size_of(void *block)
{
    /* glibc's function reads the next block too, and so would crash where free explains itself. */
    if (__builtin_expect(block_measure.is_glibc, 1))
        return (int64_t)((((const size_t *)block)[-1] & ~(size_t)7) - sizeof(size_t));
    return block_measure.usable_size ? (int64_t)block_measure.usable_size(block) : 0;
}

static inline void add_to_own_counter(int64_t bytes)
{
    atomic_store_explicit(own_counter,
                          atomic_load_explicit(own_counter, memory_order_relaxed) + bytes,
                          memory_order_relaxed);
}

void unsampled_add_slowly(const void *block, int64_t bytes);

/* `bytes` is negative for a release. */
static inline void unsampled_add(const void *block, int64_t bytes)
{
    if (__builtin_expect(own_counter && !has_inherited_blocks, 1))
        add_to_own_counter(bytes);
    else
        unsampled_add_slowly(block, bytes);
}

/* Inherited blocks are counted in the parent, so a child's sum starts at 0, and leaves out their
 * releases. */
void unsampled_start_in_child(void);

/* Of all threads, or UNKNOWN_BYTES. */
int64_t unsampled_total(void);

#endif
