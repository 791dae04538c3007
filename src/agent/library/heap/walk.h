/* walk.h - the calling thread's own stack, at a few nanoseconds for each frame.
 *
 * Each address's rule is kept, and before an address in a new file is returned, proftui is told of
 * that file. It makes no system call. */
#ifndef PROFTUI_AGENT_WALK_H
#define PROFTUI_AGENT_WALK_H

#include "agent/library/heap/stack_bounds.h"

enum { MOST_WALKED_FRAMES = 4096, FINGERPRINT_FRAMES = 5, SHAPE_SLOTS = 1 << 15 };

struct frame_registers {
    uintptr_t pc, sp, fp;
};

struct walked_stack {
    uint64_t hash; /* differs from that of the same addresses before walk_forget_code */
    uint32_t depth;
    enum stack_ending ending;
    uint32_t new_objects; /* that proftui was told of */
};

/* They are good until the calling function returns. */
__attribute__((always_inline)) static inline struct frame_registers registers_here(void)
{
    struct frame_registers here;
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbp, %2\n mov %%rsp, %1\n lea 0(%%rip), %0"
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp));
#else
    __asm__ volatile("mov %2, x29\n mov %1, sp\n adr %0, .+4"
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp));
#endif
    return here;
}

/* Passes at most `most` callers of that frame, and stores their return addresses unless `addresses`
 * is NULL. The stack is then taken to be new, and its frames' shapes are kept. */
struct walked_stack walk_stack(struct frame_registers from, uint64_t *addresses, uint32_t most);
/* Code has been unloaded, so its addresses may come to mean something else. */
void walk_forget_code(void);

static inline uint64_t mix_hash(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* A frame as a walk last found it, in words from its stack pointer. */
struct frame_shape {
    _Alignas(4) uint16_t size; /* 0 if it is unknown, or varies */
    uint16_t return_place;
};

/* By the low bits of a return address, and so at times another frame's. */
extern _Atomic struct frame_shape frame_shapes[SHAPE_SLOTS] __attribute__((visibility("hidden")));

/* Tells most call sites apart, even behind wrappers, for far less than a walk. A wrong shape only
 * gives another number. */
struct fingerprint {
    uint64_t near; /* a hash of the two innermost return addresses */
    uint64_t far;  /* of a few more, and of the stack's depth */
};

static inline struct fingerprint stack_fingerprint(uintptr_t pc, uintptr_t sp)
{
    const uintptr_t end = readable_end(sp);
    const uint64_t depth = end - sp;
    uint64_t hash = pc, near = pc;
#pragma GCC unroll 4
    for (int i = 1; i < FINGERPRINT_FRAMES; i++) {
        const struct frame_shape shape =
            atomic_load_explicit(&frame_shapes[pc % SHAPE_SLOTS], memory_order_relaxed);
#if defined(__x86_64__)
        const uintptr_t place = sp + shape.size * sizeof pc - sizeof pc;
#else
        const uintptr_t place = sp + shape.return_place * sizeof pc;
#endif
        if (!shape.size || place >= end)
            break;
        pc = *(const uintptr_t *)place;
        sp += shape.size * sizeof pc;
        hash = hash * 33 + pc;
        near = i == 1 ? hash : near;
    }
    return (struct fingerprint){near, hash + (depth << 32)};
}

#endif
