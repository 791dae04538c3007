/* From the symbols that a file lists to one name for each stretch of code. */
#include "base/sort.h"
#include "base/text.h"
#include "symbols/file/go_table.h"
#include "symbols/names.h"
#include "symbols/table/table.h"

enum { LAST_SYMBOL_REACH = 4096 };

void symbol_table_free(struct binary *binary)
{
    if (!binary->table)
        return;
    ARRAY_FREE(binary->table->raw);
    idmap_free(&binary->table->first_of_family);
    binary->table = NULL;
}

void symbol_table_set(struct binary *binary, struct symbol_table table)
{
    symbol_table_free(binary);
    for (size_t i = 0; i < table.raw.count && !table.has_functions; i++)
        table.has_functions = table.raw.items[i].is_code;
    if (binary->elf)
        plt_list_stubs(binary, &table.raw);
    binary->table = memcpy(arena_take(&binary->arena, sizeof table), &table, sizeof table);
}

static struct symbol_table *listed_table(struct binary *binary)
{
    if (binary->table)
        return binary->table;
    /* A fetch is started now, so that the lines are here by the time that they are wanted. */
    const bool wants_more =
        !binary->has_full_symbols || (binary->binaries->fetcher && !binary->has_dwarf);
    struct binary *source = wants_more ? binary_debug_file(binary) : binary->debug_file;
    if (!source || !source->has_full_symbols)
        source = binary->has_full_symbols ? binary : binary_mini_debug_file(binary);
    struct symbol_table table = {.is_stripped = !source, .last_alias_wins = !binary->layout.is_pe};
    if (binary->elf)
        elf_list_symbols(binary, source, &table.raw);
    else if (source)
        pe_list_symbols(source, &table.raw);
    if (!source)
        go_list_functions(binary, &table.raw);
    symbol_table_set(binary, table);
    return binary->table;
}

/* In listed order among equals. The caller frees it. */
static struct keyed *order_by_address(const struct raw_symbol *raw, uint32_t count)
{
    struct keyed *order = reallocate(NULL, count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (struct keyed){raw[i].symbol.address, i};
    sort_by_key(order, count);
    return order;
}

static size_t leading_underscores(const char *name)
{
    return starts_with(name, "_Z") ? 0 : strspn(name, "_");
}

static bool is_old_syscall_alias(const char *name)
{
    return starts_with(name, "SyS") || starts_with(name, "compat_SyS");
}

/* A library exports "free" also as "cfree", and "exp" as "expf64". The programmer's is shortest. */
static int compare_spellings(const struct raw_symbol *a, const struct raw_symbol *b)
{
    const char *name = a->symbol.name, *other = b->symbol.name;
    if (a->binding == BINDING_LOCAL || starts_with(name, "_Z"))
        return COMPARE(strlen(name), strlen(other));
    const int shorter = COMPARE(strcspn(other, "@"), strcspn(name, "@"));
    return shorter ? shorter : strcmp(other, name);
}

/* The name that programmers write, and otherwise the one that perf would pick. */
static bool is_better_alias(const struct symbol_table *table, const struct raw_symbol *later,
                            const struct raw_symbol *earlier)
{
    const char *name = later->symbol.name, *other = earlier->symbol.name;
    int verdict = COMPARE(later->is_code, earlier->is_code);
    if (!verdict)
        verdict = COMPARE(later->symbol.size != 0, earlier->symbol.size != 0);
    if (!verdict)
        verdict = COMPARE(later->is_function, earlier->is_function);
    if (!verdict)
        verdict = table->last_alias_wins && !later->symbol.size;
    if (!verdict)
        verdict = COMPARE(leading_underscores(other), leading_underscores(name));
    if (!verdict)
        verdict = COMPARE(later->binding, earlier->binding);
    if (!verdict)
        verdict = COMPARE(is_old_syscall_alias(other), is_old_syscall_alias(name));
    if (!verdict)
        verdict = compare_spellings(later, earlier);
    return verdict > 0;
}

/* How far a symbol at `address` can reach; 0 if that is not in code. `section` caches the last. */
static uint64_t room_at(const struct binary *binary, uint64_t address,
                        const struct binary_section **section)
{
    if (!binary->sections.count)
        return UINT64_MAX - address;
    if (!*section || address - (*section)->address >= (*section)->size)
        *section = binary_section(binary, address);
    return *section && (*section)->is_code ? (*section)->address + (*section)->size - address : 0;
}

/* Cuts the code into about as many equal stretches as there are symbols, so that a look-up searches
 * only a few. */
static void index_stretches(struct binary *binary, struct symbol_table *table)
{
    const uint64_t first = table->sorted[0].address;
    while ((table->sorted[table->count - 1].address - first) >> table->stretch_bits > table->count)
        table->stretch_bits++;
    table->before_stretch = arena_take(&binary->arena, (table->count + 2) * sizeof(uint32_t));
    for (size_t stretch = 0, at = 0; stretch < table->count + 2; stretch++) {
        while (at < table->count &&
               (table->sorted[at].address - first) >> table->stretch_bits < stretch)
            at++;
        table->before_stretch[stretch] = (uint32_t)at;
    }
}

static void settle(struct binary *binary, struct symbol_table *table)
{
    const struct raw_symbol *raw = table->raw.items;
    const uint32_t count = (uint32_t)table->raw.count;
    struct keyed *order = order_by_address(raw, count);
    table->sorted = arena_take(&binary->arena, count * sizeof *table->sorted);
    table->raw_of_sorted = arena_take(&binary->arena, count * sizeof *table->raw_of_sorted);
    const struct binary_section *section = NULL;
    struct symbol *previous = NULL;
    for (uint32_t at = 0; at < count;) {
        uint32_t best = order[at].index;
        const uint64_t address = raw[best].symbol.address;
        while (++at < count && order[at].key == address)
            if (is_better_alias(table, &raw[order[at].index], &raw[best]))
                best = order[at].index;
        struct symbol symbol = raw[best].symbol;
        const uint64_t room = room_at(binary, address, &section);
        if (!raw[best].is_code || !room)
            continue;
        if (previous && address - previous->address < previous->size) {
            const bool previous_is_sized = raw[table->raw_of_sorted[table->count - 1]].symbol.size;
            if (previous_is_sized && !symbol.size && !raw[best].is_function)
                continue; /* a label inside a function */
            previous->size = address - previous->address;
        }
        if (!symbol.size && (section || at < count))
            symbol.size = section ? room : order[at].key - address;
        else if (!symbol.size)
            symbol.size = LAST_SYMBOL_REACH + -address % LAST_SYMBOL_REACH;
        symbol.size = MINIMUM(symbol.size, room);
        table->raw_of_sorted[table->count] = best;
        previous = &table->sorted[table->count++];
        *previous = symbol;
    }
    free(order);
    if (table->count)
        index_stretches(binary, table);
}

const struct symbol *binary_symbols(struct binary *binary, size_t *count)
{
    struct symbol_table *table = listed_table(binary);
    if (!table->sorted)
        settle(binary, table);
    *count = table->count;
    return table->sorted;
}

const struct symbol *binary_symbol(struct binary *binary, uint64_t address)
{
    if (binary->stored)
        return stored_symbol_at(binary->stored, address);
    size_t count;
    const struct symbol *all = binary_symbols(binary, &count);
    if (!count || address < all->address)
        return NULL;
    const uint32_t *before =
        binary->table->before_stretch +
        MINIMUM((address - all->address) >> binary->table->stretch_bits, count);
    const uint32_t first = before[0] - (before[0] > 0);
    return symbol_holding(all + first, before[1] - first, address);
}

bool binary_has_symbols(struct binary *binary)
{
    return listed_table(binary)->has_functions;
}

bool binary_is_stripped(struct binary *binary)
{
    return binary->stored ? binary->stored->traits.is_stripped : listed_table(binary)->is_stripped;
}

static const struct symbol *find_listed(struct binary *binary, const char *name)
{
    const struct symbol_table *table = listed_table(binary);
    ARRAY_EACH (raw, table->raw)
        if (*raw->symbol.name == *name && is_symbol_named(raw->symbol.name, name))
            return &raw->symbol;
    return NULL;
}

bool binary_mentions(struct binary *binary, const char *name)
{
    return elf_find_symbol(binary, name, NULL) ||
           ((!binary->elf || (binary->table && binary->table->is_given)) &&
            find_listed(binary, name));
}

char *binary_variable(struct binary *binary, uint64_t position, uint64_t *offset, uint64_t *size)
{
    struct symbol variable;
    const uint64_t code = binary->layout.code_start,
                   address = position + code - binary_offset_of(binary, code, 1);
    /* Most addresses are in the heap, and no table need be read for those. */
    if (!binary->elf || !binary_section_name(binary, address) ||
        !(elf_find_variable(binary, address, &variable) ||
          (!binary->has_full_symbols &&
           elf_find_variable(binary_debug_file(binary), address, &variable))))
        return NULL;
    *offset = address - variable.address;
    *size = variable.size;
    /* gcc numbers a function's static variables, and a library's have versions. */
    char *plain = copy_string_n(variable.name, strcspn(variable.name, ".@")),
         *name = readable_name(plain);
    free(plain);
    return name;
}

bool binary_symbol_address(struct binary *binary, const char *name, uint64_t *address)
{
    if (elf_find_symbol(binary, name, address))
        return true;
    if (binary->elf && binary->has_full_symbols && !(binary->table && binary->table->is_given))
        return false;
    if (elf_find_symbol(binary_debug_file(binary), name, address))
        return true;
    const struct symbol *symbol = find_listed(binary, name);
    if (symbol)
        *address = symbol->address;
    return symbol != NULL;
}
