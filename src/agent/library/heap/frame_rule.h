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
    FRAME_UNLISTED,  /* no table covers it, so the frame pointer is tried */
    FRAME_OF_SIGNAL,
    FRAME_OUTERMOST,
};

struct frame_rule {
    uint32_t kind; /* an enum frame_kind */
    int32_t base_offset;
    int32_t fp_offset, return_offset; /* from the base; 0 if it was not saved */
};

/* A file that the dynamic linker has loaded. */
struct loaded_object {
    uintptr_t start; /* of its first segment; 0 if the address is in none */
    uintptr_t bias;  /* from the addresses in the file to those in memory */
    const char *name;
    const uint8_t *index; /* its .eh_frame_hdr, or NULL */
};

struct loaded_object object_at(uintptr_t address);
/* For a caller, the address is inside the call. */
struct frame_rule frame_rule_at(uintptr_t address, const struct loaded_object *object);

#endif
