#include "symbols/file/file.h"

static void *keep(struct binary *binary, const void *data, size_t size)
{
    return size ? memcpy(arena_take(&binary->arena, size), data, size) : NULL;
}

struct binary *binaries_new_stored(struct binaries *binaries, struct binary_traits traits)
{
    struct binary *binary = binary_new(binaries, traits.path);
    ARRAY_PUSH(binaries->all, binary);
    binary->layout =
        (struct binary_layout){.has_file = traits.has_file, .modified = traits.modified};
    binary->build_id = traits.build_id;
    binary->looked_for_debug_file = true;
    binary->stored = allocate(sizeof *binary->stored);
    *binary->stored = (struct stored_answers){.traits = traits};
    return binary;
}

bool binary_is_stored(const struct binary *binary)
{
    return binary->stored;
}

void stored_answers_free(struct stored_answers *stored)
{
    if (!stored)
        return;
    ARRAY_FREE(stored->symbols);
    ARRAY_FREE(stored->lines);
    idmap_free(&stored->symbol_index);
    idmap_free(&stored->line_index);
    idmap_free(&stored->function_index);
    free(stored);
}

/* False if the address has an entry already. */
static bool claim(struct idmap *index, uint64_t address, size_t entry)
{
    const bool is_new = idmap_get(index, address) == NO_ID;
    if (is_new)
        idmap_put(index, address, (uint32_t)entry);
    return is_new;
}

void binary_store_symbol(struct binary *binary, struct stored_symbol symbol)
{
    struct stored_answers *stored = binary->stored;
    if (claim(&stored->symbol_index, symbol.symbol.address, stored->symbols.count))
        ARRAY_PUSH(stored->symbols, keep(binary, &symbol, sizeof symbol));
}

void binary_store_function_place(struct binary *binary, uint64_t address, struct source_place place)
{
    struct stored_answers *stored = binary->stored;
    if (claim(&stored->function_index, address, stored->lines.count))
        ARRAY_PUSH(stored->lines, (struct stored_line){.place = place});
}

void binary_store_line(struct binary *binary, uint64_t address, struct source_place place,
                       const struct inlined_call *calls, size_t count)
{
    struct stored_answers *stored = binary->stored;
    if (claim(&stored->line_index, address, stored->lines.count))
        ARRAY_PUSH(stored->lines,
                   (struct stored_line){place, keep(binary, calls, count * sizeof *calls), count});
}

const struct symbol *stored_symbol_at(const struct stored_answers *stored, uint64_t address)
{
    const uint32_t id = idmap_get(&stored->symbol_index, address);
    return id == NO_ID ? NULL : &stored->symbols.items[id]->symbol;
}

struct stored_line stored_line_at(const struct stored_answers *stored, uint64_t address)
{
    const uint32_t id = idmap_get(&stored->line_index, address);
    return id == NO_ID ? (struct stored_line){0} : stored->lines.items[id];
}

struct source_place stored_function_place(const struct stored_answers *stored, uint64_t address)
{
    const uint32_t id = idmap_get(&stored->function_index, address);
    return id == NO_ID ? (struct source_place){0} : stored->lines.items[id].place;
}
