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
/* One that no other thread writes, or NULL. */
extern _Thread_local _Atomic int64_t *own_counter __attribute__((tls_model("initial-exec")));

static inline int64_t usable_size_of(void *block)
{
    /* glibc's function reads the next block too, and so would crash where free explains itself. */
    if (__builtin_expect(block_measure.is_glibc, 1))
        return (int64_t)((((const size_t *)block)[-1] & ~(size_t)7) - sizeof(size_t));
    return block_measure.usable_size ? (int64_t)block_measure.usable_size(block) : 0;
}

void unsampled_add_slowly(int64_t bytes);

static inline void unsampled_add(int64_t bytes)
{
    _Atomic int64_t *counter = own_counter;
    if (__builtin_expect(counter != NULL, 1))
        atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + bytes,
                              memory_order_relaxed);
    else
        unsampled_add_slowly(bytes);
}

/* Of all threads, or UNKNOWN_BYTES. */
int64_t unsampled_total(void);

#endif
