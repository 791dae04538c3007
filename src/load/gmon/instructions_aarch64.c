#include "load/gmon/instructions.h"

enum { SP = 31, PAGE_BITS = 12 };

static const struct calling_convention aapcs = {SP, {0, 1, 2, 3, 4}, 0x4007ffff};

static uint8_t field(uint32_t word, unsigned shift)
{
    return word >> shift & 31;
}

/* Where the last register is not the stack pointer. */
static uint8_t or_zero(uint8_t number)
{
    return number == SP ? NO_REGISTER : number;
}

static uint32_t bit_unless_zero(uint8_t number)
{
    return number == SP ? 0 : UINT32_C(1) << number;
}

static void read_control(struct decoded_instruction *operation, uint32_t word, uint32_t previous)
{
    if ((word & 0x7c000000) == 0x14000000) {
        operation->control = word >> 31 ? CONTROL_CALLS : CONTROL_JUMPS;
        operation->target = operation->address + 4 * sign_extend(word, 26);
    } else if (word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000) {
        operation->control = CONTROL_BRANCHES;
        operation->target =
            operation->address + 4 * sign_extend(word >> 5, word >> 25 & 1 ? 14 : 19);
    } else if (word >> 25 == 0x6b) {
        const bool follows_addition =
            previous >> 24 == 0x8b && field(previous, 0) == field(word, 5);
        operation->control = word >> 21 & 1     ? CONTROL_CALLS
                             : word >> 22 & 1   ? CONTROL_RETURNS
                             : follows_addition ? CONTROL_SWITCHES
                                                : CONTROL_JUMPS_BY_POINTER;
    }
}

static bool read_move(struct decoded_instruction *operation, uint32_t word)
{
    const uint64_t distance = sign_extend((word >> 3 & 0x1ffffc) | (word >> 29 & 3), 21);
    struct decoded_instruction move = {operation->address, .effect = EFFECT_SETS,
                                       .destination = field(word, 0), .source = NO_REGISTER};
    const bool is_addition = (word & 0xbf800000) == 0x91000000; /* add, sub */
    if (is_addition) {
        const uint64_t number = (uint64_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
        move.source = field(word, 5);
        move.number = word >> 30 & 1 ? -number : number;
    } else if ((word & 0x1f000000) == 0x10000000) { /* adrp, adr */
        move.number = word >> 31 ? ((move.address >> PAGE_BITS) + distance) << PAGE_BITS
                                 : move.address + distance;
    } else if ((word & 0x7fe00000) == 0x52800000) { /* movz */
        move.number = word >> 5 & 0xffff;
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
        move.source = or_zero(field(word, 16));
    } else if ((word & 0xffe00800) == 0x9a800000) { /* csel, csinc */
        move.offset = word >> 10 & 1;
        move.effect = EFFECT_CHOOSES;
        move.source = or_zero(field(word, 5));
        move.alternative = or_zero(field(word, 16));
    } else {
        return false;
    }
    /* For the others that is the register of zeros. */
    if (move.destination == SP && !is_addition)
        return false;
    *operation = move;
    return true;
}

static void read_load_or_store(struct decoded_instruction *operation, uint32_t word)
{
    const uint8_t first = field(word, 0);
    const bool is_load = word >> 22 & 1, is_vector = word >> 26 & 1;
    operation->base = field(word, 5);
    if ((word & 0x3f800000) == 0x39000000) { /* ldr and str, with an unsigned offset */
        operation->size = (uint8_t)(1 << (word >> 30));
        operation->offset = (uint64_t)(word >> 10 & 0xfff) * operation->size;
        operation->source = or_zero(first);
        operation->destination = first;
        if (!is_load || (operation->size == 8 && first != SP))
            operation->effect = is_load ? EFFECT_LOADS : EFFECT_STORES;
        else
            operation->overwritten = bit_unless_zero(first);
    } else if ((word & 0xffc00000) == 0x3d800000) { /* str of a whole vector */
        operation->effect = EFFECT_STORES;
        operation->size = 16;
        operation->offset = (uint64_t)(word >> 10 & 0xfff) * operation->size;
    } else if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
        const unsigned size = 4U << (is_vector ? word >> 30 : word >> 31), mode = word >> 23 & 3;
        const uint64_t offset = sign_extend(word >> 15, 7) * size;
        operation->effect = is_load ? EFFECT_NONE : EFFECT_STORES;
        operation->size = (uint8_t)(2 * size);
        operation->offset = mode == 1 ? 0 : offset;
        operation->base_change = mode % 2 ? offset : 0;
        const uint32_t pair =
            is_vector ? 0 : bit_unless_zero(first) | bit_unless_zero(field(word, 10));
        operation->overwritten = is_load ? pair : 0;
        operation->copied = is_load ? 0 : pair;
    } else {
        operation->effect = EFFECT_STORES;
        operation->overwritten = bit_unless_zero(first) | bit_unless_zero(field(word, 10)) |
                                 bit_unless_zero(field(word, 16)) | UINT32_C(1) << operation->base;
        operation->copied = is_vector ? 0 : bit_unless_zero(first);
        operation->base = SOME_REGISTER;
    }
}

static void read_writes(struct decoded_instruction *operation, uint32_t word)
{
    const bool sets_flags = word >> 29 & 1;
    const bool may_set_stack_pointer =
        !sets_flags && ((word & 0x1c000000) == 0x10000000 || (word & 0x1f200000) == 0x0b200000);
    if ((word & 0x0a000000) == 0x08000000)
        read_load_or_store(operation, word);
    else if (may_set_stack_pointer)
        operation->overwritten = UINT32_C(1) << field(word, 0);
    else if ((word & 0x1e000000) == 0x04000000) /* scalable vectors */
        *operation = (struct decoded_instruction){operation->address, .overwritten = UINT32_MAX,
                                                  .effect = EFFECT_STORES, .base = SOME_REGISTER};
    else
        operation->overwritten = bit_unless_zero(field(word, 0));
}

bool instructions_of_aarch64(struct instructions *code, const uint8_t *bytes, size_t size,
                             uint64_t address)
{
    code->convention = &aapcs;
    for (size_t at = 0; at < size; at += 4) {
        const uint32_t word = word_at(bytes + at);
        struct decoded_instruction operation = {.address = address + at, .source = SOME_REGISTER};
        read_control(&operation, word, at ? word_at(bytes + at - 4) : 0);
        if (operation.control == CONTROL_GOES_ON && !read_move(&operation, word))
            read_writes(&operation, word);
        ARRAY_PUSH(code->list, operation);
    }
    return true;
}
