/* events.h - which allocations and releases proftui is told of. What runs for each call is here.
 *
 * Once a process has started, none of this makes a system call, since the program may have
 * confined itself with seccomp. */
#ifndef PROFTUI_AGENT_EVENTS_H
#define PROFTUI_AGENT_EVENTS_H

#include "agent/library/channel.h"
#include "agent/library/heap/rate.h"
#include "agent/library/heap/sampled.h"
#include "agent/library/heap/unsampled.h"
#include "agent/library/heap/walk.h"

struct hooked_thread {
    uint64_t random; /* advances with each block; 0 at first, so that block reaches sample_block */
    bool is_paused;
};

extern _Thread_local struct hooked_thread hooked_thread __attribute__((tls_model("initial-exec")));

/* While they are paused, this thread's calls are only passed on. Returns the state before. */
static inline bool pause_hooks(bool is_paused)
{
    const bool was_paused = hooked_thread.is_paused;
    hooked_thread.is_paused = is_paused;
    return was_paused;
}

/* ---- Allocations ---- */

struct caller {
    uintptr_t pc, sp;
};

/* Of the hook in which these stand. */
#define CALLER \
    ((struct caller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa()})
#define COUNT_BLOCK(block, size) count_block(block, size, CALLER)

void sample_block(void *block, struct draw draw);

static inline uint32_t next_random(void)
{
    const uint64_t state = hooked_thread.random;
    hooked_thread.random = state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(state >> 32);
}

/* The size's magnitude is part of a site, so that its rare large blocks are counted apart from its
 * many small ones. */
static inline uint16_t site_of(uint64_t hash, size_t size, unsigned bits)
{
    return (uint16_t)((hash + ((uint64_t)__builtin_clzl(size | 1) << 24)) *
                          UINT64_C(0x9e3779b97f4a7c15) >>
                      (64 - bits));
}

__attribute__((always_inline)) static inline void *count_block(void *block, size_t size,
                                                               struct caller caller)
{
    if (!block || hooked_thread.is_paused)
        return block;
    struct draw draw = {.size = size, .random = next_random()};
    if (__builtin_expect(RELAXED(rate.near_quota) != 0, 1)) {
        const struct fingerprint print = stack_fingerprint(caller.pc, caller.sp);
        draw.near_site = site_of(print.near, size, NEAR_SITE_BITS);
        draw.far_site = site_of(print.far, size, FAR_SITE_BITS);
    }
    if (__builtin_expect(is_sampled_by_bytes(draw) || is_sampled_by_site(draw), 0))
        sample_block(block, draw);
    else
        unsampled_add(block, usable_size_of(block));
    return block;
}

/* ---- Releases, before the allocator has the block back ---- */

/* realloc gives up its block before it returns, when another thread may already have that address.
 * So the release takes its place in the channel first, and is called off if realloc fails. */
struct pending_release {
    void *block; /* NULL if there is nothing to do */
    enum sampling sampling;
    struct reservation reserved;
};

struct pending_release begin_release(void *block);
void end_release(const struct pending_release *pending, bool has_happened);
void release_slowly(void *block);

static inline void count_release(void *block)
{
    if (may_be_sampled(block))
        release_slowly(block);
    else if (block && !hooked_thread.is_paused)
        unsampled_add(block, -usable_size_of(block));
}

#endif
