#include "load/gmon/references.h"

#include <elf.h>
#include <string.h>

#include "load/gmon/instructions.h"

enum { LONGEST_FUNCTION = 1 << 24, PADDING = 8, SHORT_REACH = 128 };

struct code_search {
    struct references *found;
    const struct symbol *symbol;
    struct binary_layout layout;
};

static void add(const struct code_search *search, enum reference_kind kind, size_t at,
                uint64_t target)
{
    const struct symbol *symbol = search->symbol;
    if (target >= search->layout.code_start && target < search->layout.code_section_end &&
        ((kind != REFERENCE_JUMP && kind != REFERENCE_SHORT_BRANCH) ||
         target - symbol->address >= symbol->size))
        ARRAY_PUSH(search->found->list, (struct reference){kind, (uint32_t)at, target});
}

/* Of an operand of four bytes at `at`, with which its instruction ends. */
static uint64_t x86_target(const struct code_search *search, size_t at)
{
    return search->symbol->address + at + 4 +
           sign_extend(word_at(search->found->code.items + at), 32);
}

static void search_x86(const struct code_search *search)
{
    enum { CALL = 1, JUMP, SHORT_JUMP, TWO_BYTES, LEA, GROUP_5 };
    static const uint8_t roles[256] = {
        [0xe8] = CALL,      [0xe9] = JUMP, [0xeb] = SHORT_JUMP,
        [0x0f] = TWO_BYTES, [0x8d] = LEA,  [0xff] = GROUP_5,
    };
    const uint8_t *code = search->found->code.items;
    const size_t size = (size_t)search->symbol->size;
    const bool is_at_fixed_address = !search->layout.is_pie;
    for (size_t at = 0; at < size; at++) {
        const uint8_t role = roles[code[at]], next = code[at + 1];
        if (is_at_fixed_address)
            add(search, REFERENCE_ADDRESS, at, word_at(code + at));
        if ((at < SHORT_REACH || size - at < SHORT_REACH + 2) && code[at] >> 4 == 7)
            add(search, REFERENCE_SHORT_BRANCH, at,
                search->symbol->address + at + 2 + sign_extend(next, 8));
        if (!role)
            continue;
        if (role == CALL || role == JUMP)
            add(search, role == CALL ? REFERENCE_CALL : REFERENCE_JUMP, at,
                x86_target(search, at + 1));
        else if (role == SHORT_JUMP)
            add(search, REFERENCE_JUMP, at,
                search->symbol->address + at + 2 + sign_extend(next, 8));
        else if (role == TWO_BYTES && next >> 4 == 8)
            add(search, REFERENCE_JUMP, at, x86_target(search, at + 2));
        else if (role == LEA && (next & 0xc7) == 5)
            add(search, REFERENCE_ADDRESS, at, x86_target(search, at + 2));
        else if (role == GROUP_5 && (next == 0x15 || next == 0x25))
            ARRAY_PUSH(search->found->list,
                       (struct reference){REFERENCE_TABLE_CALL, .offset = (uint32_t)at});
    }
}

/* An address is a page from `adrp`, and then an `add`. */
static void search_aarch64(const struct code_search *search)
{
    enum { REGISTERS = 32, PAGE_BITS = 12 };
    uint64_t pages[REGISTERS] = {0};
    for (size_t at = 0; at < search->symbol->size; at += 4) {
        const uint32_t word = word_at(search->found->code.items + at);
        const uint64_t here = search->symbol->address + at;
        const uint64_t distance = sign_extend((word >> 3 & 0x1ffffc) | (word >> 29 & 3), 21);
        if ((word & 0x7c000000) == 0x14000000)
            add(search, word >> 31 ? REFERENCE_CALL : REFERENCE_JUMP, at,
                here + sign_extend((uint64_t)word << 2, 28));
        else if ((word & 0x9f000000) == 0x10000000)
            add(search, REFERENCE_ADDRESS, at, here + distance);
        else if ((word & 0x9f000000) == 0x90000000)
            pages[word % REGISTERS] = ((here >> PAGE_BITS) + distance) << PAGE_BITS;
        else if ((word & 0xffc00000) == 0x91000000)
            add(search, REFERENCE_ADDRESS, at,
                pages[(word >> 5) % REGISTERS] + (word >> 10) % (1 << PAGE_BITS));
    }
}

bool references_can_be_found(const struct binary *binary)
{
    const struct binary_layout layout = binary_layout(binary);
    return layout.has_file && !layout.is_pe && layout.word_size == 8 &&
           layout.byte_order == LITTLE_ENDIAN_ORDER &&
           (layout.machine == EM_X86_64 || layout.machine == EM_AARCH64);
}

bool references_find(struct references *found, struct binary *binary, const struct symbol *symbol)
{
    found->list.count = 0;
    if (symbol->size > LONGEST_FUNCTION)
        return false;
    const size_t size = (size_t)symbol->size;
    ARRAY_RESERVE(found->code, size + PADDING);
    memset(found->code.items + size, 0, PADDING);
    if (!binary_read(binary, symbol->address, found->code.items, size))
        return false;
    const struct code_search search = {found, symbol, binary_layout(binary)};
    if (search.layout.machine == EM_AARCH64)
        search_aarch64(&search);
    else
        search_x86(&search);
    return true;
}

void references_free(struct references *found)
{
    ARRAY_FREE(found->list);
    ARRAY_FREE(found->code);
}
