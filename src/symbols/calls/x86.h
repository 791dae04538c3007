/* x86.h - the length of an x86-64 instruction, and where it leads. */
#ifndef PROFTUI_SYMBOLS_X86_H
#define PROFTUI_SYMBOLS_X86_H

#include <stddef.h>
#include <stdint.h>

enum { LONGEST_X86_INSTRUCTION = 15 };

enum x86_flow {
    X86_INVALID,
    X86_GOES_ON,
    X86_CALLS,
    X86_CALLS_BY_POINTER,
    X86_ADDS_REGISTERS,
    X86_RETURNS,
    X86_JUMPS, /* perhaps on a condition */
    X86_JUMPS_BY_TABLE,
    X86_JUMPS_BY_POINTER,
};

struct x86_instruction {
    enum x86_flow flow;
    size_t length;
    int64_t distance; /* for X86_JUMPS and X86_CALLS: from its end */
};

/* It reads up to twice LONGEST_X86_INSTRUCTION bytes. */
struct x86_instruction x86_decode(const uint8_t *bytes);

#endif
