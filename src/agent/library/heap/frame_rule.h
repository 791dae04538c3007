/* frame_rule.h - how to find a function's caller, from the .eh_frame that is loaded with it.
 *
 * Only three registers are followed: the stack pointer, the frame pointer and the return address.
 * Compilers need no others at a call. */
#ifndef PROFTUI_AGENT_FRAME_RULE_H
#define PROFTUI_AGENT_FRAME_RULE_H

#include "agent/library/agent.h"

/* How to get the frame's base, which is the caller's stack pointer. */
enum frame_kind {
    FRAME_UNKNOWN,
    FRAME_FROM_SP,
    FRAME_FROM_FP,
    FRAME_REALIGNED, /* it is stored at that offset from the frame pointer */
    FRAME_UNLISTED,  /* no table covers it, so a frame pointer is the only hope */
    FRAME_OF_SIGNAL,
    FRAME_OUTERMOST,
};

struct frame_rule {
    uint32_t kind; /* an enum frame_kind */
    int32_t base_offset;
    int32_t fp_offset, return_offset; /* from the base; 0 if it was not saved */
};

/* `object` is set to what tells the file that holds the address from the others that are loaded, or
 * to 0. For a caller, the address is inside the call. */
struct frame_rule frame_rule_at(uintptr_t address, uintptr_t *object);

#endif
