#include "symbols/exits.h"

#include "base/array.h"
#include "symbols/calls/x86.h"
#include "symbols/file/file.h"

enum { MOST_PARTS = 16, LARGEST_PART = 16 << 20, CALL_LENGTH = 5, CHUNK_SIZE = 1 << 16 };

struct exit_search {
    struct binary *binary;
    const struct places *entries;
    struct function_exits exits;
    const struct symbol *parts[MOST_PARTS]; /* the entries' own come first */
    size_t part_count;
};

static void add_part(struct exit_search *search, uint64_t address)
{
    const struct symbol *part = binary_function(search->binary, address);
    for (size_t i = 0; i < search->part_count; i++)
        if (search->parts[i] == part)
            return;
    if (part && search->part_count < MOST_PARTS && part->size <= LARGEST_PART &&
        !binary_is_stub(search->binary, address))
        search->parts[search->part_count++] = part;
    else
        search->exits.is_complete = false;
}

/* With room for the decoder to read on. NULL if the file lacks it. The caller frees it. */
static uint8_t *read_code(struct binary *binary, uint64_t address, size_t size)
{
    uint8_t *code = allocate_zeroed(size + (size_t)2 * LONGEST_X86_INSTRUCTION, 1);
    if (binary_read(binary, address, code, size))
        return code;
    free(code);
    return NULL;
}

static void read_part(struct exit_search *search, const struct symbol *part, bool is_own)
{
    struct function_exits *exits = &search->exits;
    uint8_t *code = read_code(search->binary, part->address, (size_t)part->size);
    struct x86_instruction last = {.flow = code ? X86_GOES_ON : X86_INVALID};
    for (size_t at = 0; at < part->size && last.flow != X86_INVALID; at += last.length) {
        const struct x86_instruction next = x86_decode(code + at);
        const uint64_t target = part->address + at + next.length + (uint64_t)next.distance;
        if (next.flow == X86_RETURNS)
            places_add(&exits->returns, part->address + at);
        if (next.flow == X86_RETURNS && is_own)
            places_add(&exits->own_returns, part->address + at);
        if (next.flow == X86_JUMPS)
            add_part(search, target);
        exits->loops_to_entry |=
            next.flow == X86_JUMPS && is_own && places_have(search->entries, target);
        /* A switch in position-independent code adds the table's address just before it jumps. */
        if (next.flow == X86_JUMPS_BY_POINTER && last.flow != X86_ADDS_REGISTERS)
            exits->is_complete = false;
        last = next;
    }
    exits->is_complete &= last.flow != X86_INVALID;
    free(code);
}

struct function_exits find_exits(struct binary *binary, const struct places *entries)
{
    struct exit_search search = {binary, entries, .exits.is_complete = true};
    for (size_t i = 0; i < MINIMUM(entries->count, MOST_PLACES); i++)
        add_part(&search, entries->addresses[i]);
    const size_t own_count = search.part_count;
    for (size_t i = 0; i < search.part_count; i++)
        read_part(&search, search.parts[i], i < own_count);
    return search.exits;
}

struct places find_return_addresses(struct binary *binary, const struct places *entries)
{
    const struct binary_layout layout = binary_layout(binary);
    uint8_t *code = allocate(CHUNK_SIZE + CALL_LENGTH);
    struct places found = {0};
    for (uint64_t start = layout.code_start;
         start < layout.code_section_end && found.count <= MOST_PLACES; start += CHUNK_SIZE) {
        const size_t size =
            (size_t)MINIMUM(layout.code_section_end - start, CHUNK_SIZE + CALL_LENGTH - 1);
        if (!binary_read(binary, start, code, size))
            break;
        for (size_t at = 0; at + CALL_LENGTH <= size; at++) {
            if (code[at] != 0xe8)
                continue;
            struct cursor c = cursor_over(code + at + 1, sizeof(uint32_t), LITTLE_ENDIAN_ORDER);
            const uint64_t after = start + at + CALL_LENGTH,
                           target = after + (uint64_t)(int64_t)(int32_t)cursor_u32(&c);
            if (places_have(entries, target))
                places_add(&found, after);
        }
    }
    free(code);
    return found;
}

uint64_t find_first_callee(struct binary *binary, uint64_t address)
{
    enum { LONGEST_PROLOGUE = 48 };
    uint8_t *code = read_code(binary, address, LONGEST_PROLOGUE);
    struct x86_instruction last = {.flow = code ? X86_GOES_ON : X86_INVALID};
    size_t at = 0;
    for (; at < LONGEST_PROLOGUE && last.flow == X86_GOES_ON; at += last.length)
        last = x86_decode(code + at);
    free(code);
    return last.flow == X86_CALLS ? address + at + (uint64_t)last.distance : 0;
}

/* Adds the parts that the caller's own code jumps to. */
static bool search_part(struct exit_search *search, const struct symbol *part,
                        uint64_t return_address, struct return_place *place)
{
    const bool is_own = part == search->parts[0];
    uint8_t *code = read_code(search->binary, part->address, (size_t)part->size);
    struct x86_instruction last = {.flow = code ? X86_GOES_ON : X86_INVALID};
    for (size_t at = 0; at < part->size && last.flow != X86_INVALID; at += last.length) {
        last = x86_decode(code + at);
        const uint64_t end = part->address + at + last.length,
                       target = end + (uint64_t)last.distance;
        if (end == return_address &&
            (last.flow == X86_CALLS || last.flow == X86_CALLS_BY_POINTER)) {
            place->call = part->address + at;
            place->callee = last.flow == X86_CALLS ? target : 0;
        }
        if (last.flow == X86_JUMPS && is_own)
            add_part(search, target);
        if (last.flow == X86_JUMPS
                ? target == return_address
                : is_own && (last.flow == X86_JUMPS_BY_TABLE || last.flow == X86_JUMPS_BY_POINTER))
            places_add(&place->jumps, part->address + at);
    }
    free(code);
    return last.flow != X86_INVALID;
}

struct return_place study_return_place(struct binary *binary, uint64_t return_address)
{
    struct exit_search search = {.binary = binary};
    struct return_place place = {0};
    add_part(&search, return_address - 1);
    for (size_t i = 0; i < search.part_count; i++)
        if (!search_part(&search, search.parts[i], return_address, &place) ||
            search.part_count == MOST_PARTS)
            return (struct return_place){0};
    return place;
}
