/* disassemble.h - a function's instructions, from objdump. */
#ifndef PROFTUI_DISASSEMBLE_H
#define PROFTUI_DISASSEMBLE_H

#include "symbols/binary.h"

struct instruction {
    uint64_t address;
    const char *text; /* no tabs, but otherwise untrusted */
};

struct disassembly {
    const struct instruction *items; /* in order */
    size_t count;
    const char *failure; /* why there are none; otherwise NULL */
    uint64_t start, end;
    struct disassembly *next; /* of the same binary */
};

/* The instructions of [start, end). The answer is kept, a failure too, unless it was cancelled. */
struct disassembly disassemble(struct binary *binary, uint64_t start, uint64_t end);

#endif
