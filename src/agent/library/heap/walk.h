/* walk.h - the calling thread's own stack, at a few nanoseconds for each frame.
 *
 * Each address's rule is kept, and no word is read before its page is known to be there. Before an
 * address of new code is returned, proftui is sent the mappings. */
#ifndef PROFTUI_AGENT_WALK_H
#define PROFTUI_AGENT_WALK_H

#include "agent/library/agent.h"

enum { MOST_WALKED_FRAMES = 4096 };

struct frame_registers {
    uintptr_t pc, sp, fp;
};

struct walked_stack {
    uint64_t hash; /* differs from that of the same addresses before walk_forget_code */
    uint32_t depth;
    enum stack_ending ending;
    bool has_sent_mappings;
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
 * is NULL. */
struct walked_stack walk_stack(struct frame_registers from, uint64_t *addresses, uint32_t most);
/* Code has been unloaded, so its addresses may come to mean something else. */
void walk_forget_code(void);

static inline uint64_t mix_hash(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

#endif
