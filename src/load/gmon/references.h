/* references.h - the addresses that a function's code calls, jumps to or takes.
 *
 * The code is searched for the bytes of an instruction, not decoded. That finds every real one, and
 * false ones that seldom have the exact address of a function. */
#ifndef PROFTUI_GMON_REFERENCES_H
#define PROFTUI_GMON_REFERENCES_H

#include "base/array.h"
#include "symbols/binary.h"

enum reference_kind {
    REFERENCE_CALL,
    REFERENCE_JUMP, /* out of the function */
    REFERENCE_ADDRESS,
    REFERENCE_TABLE_CALL,   /* a call or jump to a library, with no stub; its target is unknown */
    REFERENCE_SHORT_BRANCH, /* out of the function; too short a pattern to be believed */
};

struct reference {
    enum reference_kind kind;
    uint32_t offset; /* in the function */
    uint64_t target; /* within the file's code */
};

/* All zeros is a new one. */
struct references {
    ARRAY(struct reference) list; /* in order */
    ARRAY(uint8_t) code;
};

/* For ELF on x86-64 and AArch64. */
bool references_can_be_found(const struct binary *binary);
/* Replaces the list. False, with an empty one, if the code cannot be read. */
bool references_find(struct references *found, struct binary *binary, const struct symbol *symbol);
void references_free(struct references *found);

#endif
