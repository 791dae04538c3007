#include "load/gmon/instructions.h"

#include "symbols/calls/x86.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11 };
enum { REX_BASE = 1, REX_INDEX = 2, REX_REGISTER = 4, REX_WIDE = 8 };

static const struct calling_convention system_v = {
    RSP,
    {RDI, RSI, RDX, RCX, R8},
    1 << RAX | 1 << RCX | 1 << RDX | 1 << RSI | 1 << RDI | 1 << R8 | 1 << R9 | 1 << R10 | 1 << R11};

/* What each opcode overwrites:
 *
 *   .  no general register     r  the register of its ModRM     m  the other operand of that
 *   a  rax or rdx              R  a byte of that register       M  a byte of that operand
 *   ?  anything                v  memory, with a vector         s  what a string instruction does
 */
static const char one_byte_writes[] = "MmRraa??MmRraa??MmRraa??MmRraa??"
                                      "MmRraa??MmRraa??MmRraa??......??"
                                      "????????????????????????????????"
                                      "???r?????r?r????................"
                                      "Mm?m..??MmRr?r??.???????aa??????"
                                      "????ss??..ss????????????????????"
                                      "Mm..??Mm????????MmMm????????????"
                                      "??????????.?????????.?Mm??????Mm";
static const char two_byte_writes[] = "???????????......v.v...v.???.?.."
                                      "????????.v.vrr..????????????????"
                                      "rrrrrrrrrrrrrrrrr..............."
                                      ".......................?????..mv"
                                      "................MMMMMMMMMMMMMMMM"
                                      "???.???????????r??????rrr???rrrr"
                                      "??.?.r.?????????......vr........"
                                      ".......v...............?.......?";
_Static_assert(sizeof one_byte_writes == 257 && sizeof two_byte_writes == 257, "one an opcode");

struct encoding {
    const uint8_t *operands; /* after the opcode */
    uint64_t end;            /* the next instruction's address */
    unsigned opcode;         /* with 0x100 after the escape byte */
    uint8_t rex;
    bool is_short, is_repeated, has_segment;
    /* What follows holds if it has a ModRM byte. */
    uint8_t in_register, other, extension;
    bool is_memory; /* `other` is then the base */
    uint64_t offset;
    const uint8_t *immediate;
};

static uint8_t register_of(const struct encoding *code, unsigned field, unsigned rex_bit)
{
    return (uint8_t)((field & 7) | (code->rex & rex_bit ? 8 : 0));
}

static void read_modrm(struct encoding *code)
{
    const uint8_t *at = code->operands;
    const unsigned modrm = *at++, mode = modrm >> 6;
    code->extension = modrm >> 3 & 7;
    code->in_register = register_of(code, modrm >> 3, REX_REGISTER);
    code->is_memory = mode != 3;
    const bool has_sib = code->is_memory && (modrm & 7) == 4;
    const unsigned base = has_sib ? *at++ : modrm;
    const bool has_no_base = mode == 0 && (base & 7) == 5;
    code->other = has_no_base ? NO_REGISTER : register_of(code, base, REX_BASE);
    if (has_sib && register_of(code, base >> 3, REX_INDEX) != RSP)
        code->other = SOME_REGISTER;
    const unsigned size = mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0;
    code->offset =
        (size ? sign_extend(word_at(at), 8 * size) : 0) + (has_no_base && !has_sib ? code->end : 0);
    code->immediate = at + size;
}

static struct encoding encoding_of(const uint8_t *at, size_t length, uint64_t address)
{
    struct encoding code = {.end = address + length};
    for (const uint8_t *last = at + length - 1;
         at < last && (*at == 0x66 || *at == 0xf2 || *at == 0xf3 || *at == 0x2e || *at == 0x3e ||
                       *at == 0x64 || *at == 0xf0);
         at++) {
        code.is_short |= *at == 0x66;
        code.is_repeated |= *at == 0xf3;
        code.has_segment |= *at == 0x64;
    }
    code.rex = *at >> 4 == 4 ? *at++ : 0;
    code.opcode = *at == 0x0f ? 0x100U | *++at : *at;
    code.operands = at + 1;
    read_modrm(&code);
    return code;
}

static void set(struct decoded_instruction *operation, uint8_t destination, uint8_t source,
                uint64_t number)
{
    operation->effect = EFFECT_SETS;
    operation->destination = destination;
    operation->source = source;
    operation->number = number;
}

static void store(struct decoded_instruction *operation, uint8_t base, uint64_t offset,
                  uint8_t size)
{
    operation->effect = EFFECT_STORES;
    operation->base = base;
    operation->offset = offset;
    operation->size = size;
}

/* Into the other operand of its ModRM. */
static void move(struct decoded_instruction *operation, const struct encoding *code, uint8_t source,
                 uint64_t number)
{
    set(operation, code->other, source, number);
    if (code->is_memory)
        store(operation, code->other, code->offset, 8);
}

/* False for all but the usual ways to move 64 bits. */
static bool read_wide_move(struct decoded_instruction *operation, const struct encoding *code)
{
    const unsigned opcode = code->opcode;
    if (opcode == 0x89) {
        move(operation, code, code->in_register, 0);
    } else if (opcode == 0xc7) {
        move(operation, code, NO_REGISTER, sign_extend(word_at(code->immediate), 32));
    } else if (opcode == 0x8d || (opcode == 0x8b && !code->is_memory)) {
        set(operation, code->in_register, code->other, code->offset);
    } else if (opcode == 0x8b) {
        operation->effect = EFFECT_LOADS;
        operation->destination = code->in_register;
        operation->base = code->other;
        operation->offset = code->offset;
    } else if (opcode >> 4 == 0x14 && !code->is_memory) {
        operation->effect = EFFECT_CHOOSES;
        operation->destination = operation->alternative = code->in_register;
        operation->source = code->other;
    } else if ((opcode | 2) == 0x83 && code->extension % 5 == 0 && !code->is_memory) {
        const uint64_t number = sign_extend(word_at(code->immediate), opcode == 0x83 ? 8 : 32);
        set(operation, code->other, code->other, code->extension ? -number : number);
    } else {
        return false;
    }
    return true;
}

static bool read_move(struct decoded_instruction *operation, const struct encoding *code)
{
    const unsigned opcode = code->opcode;
    const uint8_t in_opcode = register_of(code, opcode, REX_BASE);
    if (code->is_short || code->has_segment)
        return false;
    if (opcode >> 3 == 0xb8 >> 3) {
        const uint64_t high = code->rex & REX_WIDE ? word_at(code->operands + 4) : 0;
        set(operation, in_opcode, NO_REGISTER, word_at(code->operands) | high << 32);
    } else if (opcode == 0x31 && !code->is_memory && code->other == code->in_register) {
        set(operation, code->other, NO_REGISTER, 0);
    } else if (opcode == 0xab && code->is_repeated) {
        store(operation, RDI, 0, code->rex & REX_WIDE ? 8 : 4);
        operation->effect = EFFECT_FILLS;
        operation->source = RCX;
        operation->overwritten = 1 << RCX | 1 << RDI;
    } else if (opcode >> 3 == 0x58 >> 3) {
        operation->overwritten = 1U << in_opcode;
        operation->base = RSP;
        operation->base_change = 8;
    } else if (opcode >> 3 == 0x50 >> 3 || (opcode | 2) == 0x6a ||
               (opcode == 0xff && code->extension == 6)) {
        store(operation, RSP, operation->base_change = -UINT64_C(8), 8);
        operation->source = opcode >> 3 == 0x50 >> 3 ? in_opcode : SOME_REGISTER;
    } else {
        return code->rex & REX_WIDE && read_wide_move(operation, code);
    }
    return true;
}

static int writes_of(const struct encoding *code)
{
    const unsigned opcode = code->opcode, extension = code->extension;
    if ((opcode >> 2 == 0x80 >> 2 && extension == 7) || (opcode == 0x17e && code->is_repeated) ||
        (opcode == 0xc5 && code->operands[1] == 0x77)) /* cmp, movq to a vector, vzeroupper */
        return '.';
    if ((opcode | 1) == 0xf7 && extension / 2 != 1)
        return extension < 2 ? '.' : 'a';
    if (opcode == 0x90 && code->rex)
        return '?';
    return opcode >> 8 ? two_byte_writes[opcode & 0xff] : one_byte_writes[opcode];
}

static void read_writes(struct decoded_instruction *operation, const struct encoding *code)
{
    const int writes = writes_of(code);
    const bool is_byte = writes == 'R' || writes == 'M', is_other = writes == 'm' || writes == 'M';
    /* Without a prefix, the upper four are the second bytes of the lower. */
    const unsigned mask = is_byte && !code->rex ? 3 : 15;
    operation->copied = writes == '?'                               ? UINT32_MAX
                        : code->opcode == 0x89 && code->has_segment ? 1U << code->in_register
                        : code->opcode == 0x16e && !code->is_memory ? 1U << code->other /* movq */
                                                                    : 0;
    if (writes == 'r' || writes == 'R') {
        operation->overwritten = 1U << (code->in_register & mask);
    } else if (is_other && !code->is_memory) {
        operation->overwritten = 1U << (code->other & mask);
    } else if (is_other || (writes == 'v' && code->is_memory)) {
        store(operation, code->other, code->offset, is_other ? 8 : 16);
    } else if (writes == 'a') {
        operation->overwritten = 1 << RAX | 1 << RDX;
    } else if (writes == 's' || writes == '?') {
        store(operation, SOME_REGISTER, 0, 0);
        operation->overwritten = writes == 's'          ? 1 << RCX | 1 << RSI | 1 << RDI
                                 : code->opcode == 0xc9 ? UINT32_MAX /* leave */
                                                        : ~(UINT32_C(1) << RSP);
    }
}

static void read_control(struct decoded_instruction *operation, const struct encoding *code,
                         struct x86_instruction found, bool follows_addition)
{
    if (found.flow == X86_JUMPS) {
        operation->control = (code->opcode | 2) == 0xeb ? CONTROL_JUMPS : CONTROL_BRANCHES;
        operation->target = code->end + (uint64_t)found.distance;
    } else if (found.flow == X86_JUMPS_BY_TABLE) {
        operation->control = CONTROL_SWITCHES;
        operation->target = code->offset;
    } else if (found.flow == X86_JUMPS_BY_POINTER) {
        operation->control =
            follows_addition && !code->is_memory ? CONTROL_SWITCHES : CONTROL_JUMPS_BY_POINTER;
    } else if (found.flow == X86_RETURNS) {
        operation->control = CONTROL_RETURNS;
    } else if (code->opcode == 0xe8) {
        operation->control = CONTROL_CALLS;
        operation->target = code->end + sign_extend(word_at(code->operands), 32);
    } else if (code->opcode == 0xff && code->extension == 2) {
        operation->control = CONTROL_CALLS;
    }
}

bool instructions_of_x86(struct instructions *code, const uint8_t *bytes, size_t size,
                         uint64_t address)
{
    code->convention = &system_v;
    struct x86_instruction found = {0};
    for (size_t at = 0; at < size; at += found.length) {
        const bool follows_addition = found.flow == X86_ADDS_REGISTERS;
        found = x86_decode(bytes + at);
        if (found.flow == X86_INVALID || found.length > size - at)
            return false;
        const struct encoding encoding = encoding_of(bytes + at, found.length, address + at);
        struct decoded_instruction operation = {.address = address + at, .source = SOME_REGISTER};
        read_control(&operation, &encoding, found, follows_addition);
        if (operation.control == CONTROL_GOES_ON && !read_move(&operation, &encoding))
            read_writes(&operation, &encoding);
        ARRAY_PUSH(code->list, operation);
    }
    return true;
}
