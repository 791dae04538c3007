/* instructions.h - a function's instructions, as far as they move control and addresses.
 *
 * Few are understood. Of any other it is only said what it may overwrite. */
#ifndef PROFTUI_GMON_INSTRUCTIONS_H
#define PROFTUI_GMON_INSTRUCTIONS_H

#include "base/array.h"
#include "symbols/binary.h"

/* NO_REGISTER holds 0, and nothing is known of SOME_REGISTER. */
enum { REGISTER_COUNT = 32, NO_REGISTER = REGISTER_COUNT, SOME_REGISTER };

enum control {
    CONTROL_GOES_ON,
    CONTROL_CALLS,
    CONTROL_BRANCHES,
    CONTROL_JUMPS,
    CONTROL_SWITCHES, /* by a table of the function's own places */
    CONTROL_JUMPS_BY_POINTER,
    CONTROL_RETURNS,
};

enum effect {
    EFFECT_NONE,
    EFFECT_SETS,    /* `destination` to `source` plus `number` */
    EFFECT_CHOOSES, /* for `destination`: `source`, or `alternative` plus `offset` */
    EFFECT_LOADS,   /* `destination` from `base` plus `offset` */
    EFFECT_STORES,  /* `size` bytes of `source` plus `number` there */
    EFFECT_FILLS,   /* `size` bytes there, times the count in `source` */
};

struct decoded_instruction {
    uint64_t address;
    uint64_t target; /* 0 for a call through a pointer; for a switch, its table if it names that */
    uint64_t number, offset;
    uint64_t base_change; /* after the effect, as by a push */
    uint32_t overwritten; /* registers, besides `destination` */
    uint32_t copied;      /* registers that it may copy to where they are not followed */
    enum control control;
    enum effect effect;
    uint8_t destination, source, alternative, base, size;
};

enum { FOLLOWED_ARGUMENTS = 5 };

struct calling_convention {
    uint8_t stack_pointer, arguments[FOLLOWED_ARGUMENTS];
    uint32_t overwritten_by_calls;
};

/* All zeros is a new one. */
struct instructions {
    ARRAY(struct decoded_instruction) list;
    const struct calling_convention *convention;
};

/* Replaces the list. False, with an empty one, if any of the code is not instructions. Only if
 * references_can_be_found. */
bool instructions_decode(struct instructions *code, struct binary *binary,
                         const struct symbol *symbol);
/* The place in the list of the one that starts there, or SIZE_MAX. */
size_t instructions_find(const struct instructions *code, uint64_t address);

/* For instructions.c. Each appends those of `size` bytes, after which more can be read. */
enum { INSTRUCTION_PADDING = 32 };
bool instructions_of_x86(struct instructions *code, const uint8_t *bytes, size_t size,
                         uint64_t address);
bool instructions_of_aarch64(struct instructions *code, const uint8_t *bytes, size_t size,
                             uint64_t address);

static inline uint32_t word_at(const uint8_t *code)
{
    return code[0] | (uint32_t)code[1] << 8 | (uint32_t)code[2] << 16 | (uint32_t)code[3] << 24;
}

static inline uint64_t sign_extend(uint64_t field, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((field & (2 * sign - 1)) ^ sign) - sign;
}

#endif
