/* disassemble.h - a function's instructions, from objdump. */
#ifndef PROFTUI_DISASSEMBLE_H
#define PROFTUI_DISASSEMBLE_H

#include "base/array.h"
#include "base/text.h"
#include "symbols/binary.h"

struct instruction {
    uint64_t address;
    const char *text; /* no tabs, but otherwise untrusted */
};

/* All zeros is an empty one. */
struct disassembly {
    ARRAY(struct instruction) instructions;
    struct text storage;
};

/* Fills an empty `result` with the instructions of [start, end), in order. Free it either way. */
bool disassemble(struct binary *binary, uint64_t start, uint64_t end, struct disassembly *result,
                 struct error *error);
void disassembly_free(struct disassembly *disassembly);

#endif
