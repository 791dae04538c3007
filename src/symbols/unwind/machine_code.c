/* What a few instructions tell of a frame where no table does. */
#include <elf.h>

#include "symbols/file/file.h"
#include "symbols/unwind/rules.h"

enum {
    LONGEST_CALL = 7,
    LONGEST_PROLOGUE = 64,
    LONGEST_JUMPING_FUNCTION = 4096,
    LONGEST_DISPATCHER = 256
};

static const struct symbol *function_of(struct unwind_code code)
{
    const struct symbol *symbol = code.binary ? binary_function(code.binary, code.address) : NULL;
    return symbol ? binary_symbol_owner(code.binary, symbol) : NULL;
}

bool is_same_function(const struct unwinder *unwinder, unwind_rule_id a, unwind_rule_id b)
{
    return function_of(unwinder->rules.items[a].code) == function_of(unwinder->rules.items[b].code);
}

static uint32_t little_endian_at(const uint8_t *bytes)
{
    struct cursor c = cursor_over(bytes, sizeof(uint32_t), LITTLE_ENDIAN_ORDER);
    return cursor_u32(&c);
}

/* ---- Calls ---- */

uint64_t aarch64_target(uint64_t address, const uint8_t *bytes, enum aarch64_branch kind)
{
    const uint32_t instruction = little_endian_at(bytes);
    const uint64_t sign = 1 << 25;
    return instruction >> 26 == kind ? address + (((instruction & 0x3ffffff) ^ sign) - sign) * 4
                                     : 0;
}

/* Whether these bytes are exactly one call through a register or memory: FF /2. */
static bool is_x86_indirect_call(const uint8_t *bytes, size_t size)
{
    const unsigned mode = bytes[1] >> 6, operand = bytes[1] & 7;
    const bool has_index = mode != 3 && operand == 4;
    if (bytes[0] != 0xff || (bytes[1] >> 3 & 7) != 2 || size < 2U + has_index)
        return false;
    const bool has_no_base = mode == 0 && (has_index ? bytes[2] & 7U : operand) == 5;
    return size == 2U + has_index + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

/* Whether a call ends just before `end`. `target` is 0 for one through a pointer. */
static bool read_call(struct binary *binary, uint64_t end, uint64_t *target)
{
    uint8_t bytes[LONGEST_CALL];
    const uint8_t *const after = bytes + sizeof bytes;
    *target = 0;
    if (!binary_read(binary, end - sizeof bytes, bytes, sizeof bytes))
        return false;
    const uint32_t last = little_endian_at(after - 4);
    if (binary->layout.machine == EM_AARCH64) {
        *target = aarch64_target(end - 4, after - 4, AARCH64_CALL);
        return *target || (last & 0xfeff0000) == 0xd63f0000; /* blr, with or without a key */
    }
    const uint64_t direct = end + (uint64_t)(int64_t)(int32_t)last;
    if (after[-5] == 0xe8 && direct >= binary->layout.lowest_address &&
        direct < binary->layout.code_segment_end)
        *target = direct;
    bool is_call = *target;
    for (size_t size = 2; size <= sizeof bytes; size++)
        is_call |= is_x86_indirect_call(after - size, size);
    return is_call;
}

/* runtime.goexit is a call between two nops, and a goroutine returns to that call. */
static bool is_x86_goexit(struct unwind_code code)
{
    uint8_t bytes[7];
    return binary_has_section(code.binary, ".go.buildinfo") &&
           binary_read(code.binary, code.address, bytes, sizeof bytes) && bytes[0] == 0x90 &&
           bytes[1] == 0xe8 && bytes[6] == 0x90;
}

bool is_planted_return(struct unwind_code code)
{
    uint64_t target;
    const struct symbol *next = binary_function(code.binary, code.address + 1);
    /* The symbols rule nearly all out, which saves reading the code. */
    if ((!next || next->address == code.address) && is_x86_goexit(code))
        return true;
    return next && next->address == code.address + 1 &&
           !read_call(code.binary, code.address + 1, &target);
}

static bool jumps_to(struct binary *binary, const struct symbol *from, uint64_t target)
{
    uint8_t bytes[LONGEST_JUMPING_FUNCTION + sizeof(uint32_t)] = {0};
    const size_t size = (size_t)MINIMUM(from->size, LONGEST_JUMPING_FUNCTION);
    const bool is_x86 = binary->layout.machine == EM_X86_64;
    bool jumps = false;
    binary_read(binary, from->address, bytes, size);
    for (size_t at = 0; at < size && !jumps; at += is_x86 ? 1 : 4) {
        const uint64_t address = from->address + at;
        const uint32_t word = little_endian_at(bytes + at + is_x86);
        if (!is_x86)
            jumps = aarch64_target(address, bytes + at, AARCH64_JUMP) == target;
        else if (bytes[at] == 0xe9)
            jumps = address + 5 + (uint64_t)(int64_t)(int32_t)word == target;
        else if (bytes[at] == 0xeb)
            jumps = address + 2 + (uint64_t)(int64_t)(int8_t)word == target;
        else if (bytes[at] == 0xff && size <= LONGEST_DISPATCHER)
            jumps = (uint8_t)word >> 3 == 0x1c; /* jmp *%register */
    }
    return jumps;
}

static enum call_fit judge_call(struct unwind_code site, struct unwind_code callee)
{
    uint64_t target;
    if (!site.binary)
        return FITS_MAYBE;
    if (!read_call(site.binary, site.address + 1, &target))
        return FITS_NOT;
    if (!target)
        return FITS_MAYBE;
    const struct symbol *called = function_of((struct unwind_code){site.binary, target});
    const struct symbol *function = function_of(callee);
    if (site.binary != callee.binary)
        return binary_is_stub(site.binary, target) ? FITS_MAYBE : FITS_POORLY;
    if (!called || !function)
        return called == function && target <= callee.address ? FITS_MAYBE : FITS_POORLY;
    if (called == function)
        return FITS_SURELY;
    if (binary_is_stub(site.binary, target))
        return *function->name &&
                       strncmp(called->name, function->name, strcspn(called->name, "@")) == 0
                   ? FITS_MAYBE
                   : FITS_POORLY;
    return jumps_to(site.binary, called, function->address) ? FITS_MAYBE : FITS_POORLY;
}

enum call_fit call_fit(struct unwinder *unwinder, unwind_rule_id site, unwind_rule_id callee)
{
    const struct unwind_rule *rules = unwinder->rules.items;
    if (rules[site].kind == SIGNAL_RETURN)
        return FITS_MAYBE;
    const uint64_t key = (uint64_t)site << 32 | callee;
    if (idmap_get(&unwinder->judgements, key) == NO_ID)
        idmap_put(&unwinder->judgements, key, judge_call(rules[site].code, rules[callee].code));
    return (enum call_fit)idmap_get(&unwinder->judgements, key);
}

/* ---- Prologues ---- */

/* Compilers put other instructions among those of a prologue, so these are searched for. */
static struct prologue read_x86_prologue(struct unwind_code code)
{
    struct prologue prologue = {0};
    const struct symbol *function = function_of(code);
    uint8_t bytes[LONGEST_PROLOGUE + LONGEST_CALL] = {0};
    if (!function || code.binary->layout.machine != EM_X86_64)
        return prologue;
    const size_t size = (size_t)MINIMUM(code.address - function->address, LONGEST_PROLOGUE);
    binary_read(code.binary, function->address, bytes, size);
    /* push %rbp; mov %rsp, %rbp */
    prologue.sets_frame_pointer = memmem(bytes, size, "\x55\x48\x89\xe5", 4);
    for (size_t at = 0; at + 4 <= size && !prologue.local_bytes; at++) {
        if (memcmp(bytes + at, "\x48\x83\xec", 3) == 0 && bytes[at + 3] <= INT8_MAX) /* sub */
            prologue.local_bytes = bytes[at + 3];
        else if (memcmp(bytes + at, "\x48\x81\xec", 3) == 0 && bytes[at + 6] <= INT8_MAX / 2)
            prologue.local_bytes = little_endian_at(bytes + at + 3);
    }
    return prologue;
}

struct prologue prologue_of(struct unwinder *unwinder, unwind_rule_id id)
{
    const uint64_t key = (uint64_t)NO_ID << 32 | id;
    if (idmap_get(&unwinder->judgements, key) == NO_ID) {
        const struct prologue prologue = read_x86_prologue(unwinder->rules.items[id].code);
        idmap_put(&unwinder->judgements, key,
                  prologue.local_bytes * 2 + prologue.sets_frame_pointer);
    }
    const uint32_t packed = idmap_get(&unwinder->judgements, key);
    return (struct prologue){.sets_frame_pointer = packed % 2, .local_bytes = packed / 2};
}
