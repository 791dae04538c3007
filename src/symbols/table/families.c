/* From a symbol to the function that the programmer wrote: whose clone, and which namesake. */
#include <ctype.h>

#include "base/system.h"
#include "base/text.h"
#include "symbols/names.h"
#include "symbols/table/table.h"

/* More functions of one name than this are not all weighed as a clone's owner. */
enum { LARGEST_FAMILY = 4096 };

static uint64_t family_key(const char *name)
{
    return hash_bytes(name, length_without_clone_suffix(name));
}

/* Aliases are indexed too: a clone can be named after one that lost its address to another. */
static struct symbol_table *indexed_table(struct binary *binary)
{
    size_t count;
    binary_symbols(binary, &count);
    struct symbol_table *table = binary->table;
    if (table->next_of_family)
        return table;
    const size_t owners_size = table->count * sizeof(struct symbol *);
    table->owners = memset(arena_take(&binary->arena, owners_size), 0, owners_size);
    table->next_of_family = arena_take(&binary->arena, table->raw.count * sizeof(uint32_t));
    for (uint32_t i = (uint32_t)table->raw.count; i--;) {
        if (!table->raw.items[i].is_code)
            continue;
        const uint64_t key = family_key(table->raw.items[i].symbol.name);
        table->next_of_family[i] = idmap_get(&table->first_of_family, key);
        idmap_put(&table->first_of_family, key, i);
    }
    return table;
}

static const struct raw_symbol *raw_of(const struct symbol_table *table,
                                       const struct symbol *symbol)
{
    return &table->raw.items[table->raw_of_sorted[symbol - table->sorted]];
}

/* A compiler's cold parts are always local. So are Go's functions, once a C linker has had them. */
bool is_go_function(const struct symbol_table *table, const struct symbol *symbol)
{
    if (!ends_with(symbol->name, ".cold"))
        return false;
    const struct raw_symbol *raw = raw_of(table, symbol);
    return raw->binding == BINDING_GLOBAL ||
           (raw->source_file && ends_with(raw->source_file, ".go"));
}

bool binary_is_resolver(struct binary *binary, const struct symbol *symbol)
{
    return !symbol->is_unnamed && raw_of(binary->table, symbol)->is_resolver;
}

/* A C++ name that is neither static nor in an unnamed namespace means one function everywhere. */
static bool is_unique_name(const char *name)
{
    if (!starts_with(name, "_Z") || strstr(name, "_GLOBAL__N"))
        return false;
    for (const char *mark = name; (mark = strchr(mark, 'L')); mark++)
        if (isdigit((unsigned char)mark[1]))
            return false;
    return true;
}

/* From the weakest claim on a clone to the strongest. A static function that exists only as clones
 * thus loses them to another file's global function of the same name. */
enum claim {
    NO_CLAIM,
    COLD_SIBLING,
    SIBLING,
    RENAMED_ORIGINAL,
    VISIBLE_ORIGINAL,
    ORIGINAL_IN_SAME_FILE,
    ORIGINAL_RENAMED_ALIKE,
};

static enum claim claim_on(const struct raw_symbol *clone, const struct raw_symbol *relative,
                           size_t stem)
{
    const char *name = relative->symbol.name;
    if (length_without_clone_suffix(name) != stem || memcmp(name, clone->symbol.name, stem) != 0)
        return NO_CLAIM;
    const bool same_file = relative->source_file == clone->source_file;
    if (is_clone_name(name)) {
        if (!same_file && !is_unique_name(name))
            return NO_CLAIM;
        return strstr(name + stem, ".cold") ? COLD_SIBLING : SIBLING;
    }
    if (!same_file && relative->source_file && clone->source_file)
        return NO_CLAIM;
    if (name[stem])
        return starts_with(clone->symbol.name, name) &&
                       !isdigit((unsigned char)clone->symbol.name[strlen(name)])
                   ? ORIGINAL_RENAMED_ALIKE
                   : RENAMED_ORIGINAL;
    return same_file ? ORIGINAL_IN_SAME_FILE : VISIBLE_ORIGINAL;
}

static uint64_t distance(const struct raw_symbol *a, const struct raw_symbol *b)
{
    return MAXIMUM(a->symbol.address, b->symbol.address) -
           MINIMUM(a->symbol.address, b->symbol.address);
}

const struct symbol *binary_symbol_owner(struct binary *binary, const struct symbol *symbol)
{
    if (binary->stored || !is_clone_name(symbol->name) || is_go_function(binary->table, symbol))
        return symbol;
    const struct symbol_table *table = indexed_table(binary);
    const struct symbol **owner = &table->owners[symbol - table->sorted];
    if (*owner)
        return *owner;
    const struct raw_symbol *clone = raw_of(table, symbol), *best = clone;
    enum claim best_claim = NO_CLAIM;
    const size_t stem = length_without_clone_suffix(symbol->name);
    uint32_t id = idmap_get(&table->first_of_family, family_key(symbol->name));
    for (size_t seen = 0; id != NO_ID && seen < LARGEST_FAMILY; seen++) {
        const struct raw_symbol *relative = &table->raw.items[id];
        const enum claim claim = claim_on(clone, relative, stem);
        /* Text names no source files, so there the nearest original is the best guess. */
        if (claim > best_claim || (claim == best_claim && claim > SIBLING &&
                                   distance(relative, clone) < distance(best, clone))) {
            best = relative;
            best_claim = claim;
        }
        id = table->next_of_family[id];
    }
    const struct symbol *found = binary_symbol(binary, best->symbol.address);
    return *owner = found ? found : symbol;
}

const struct symbol *next_namesake(struct binary *binary, const char *name, uint32_t *at)
{
    const struct symbol_table *table = indexed_table(binary);
    for (;;) {
        *at = *at == NO_ID ? idmap_get(&table->first_of_family, family_key(name))
                           : table->next_of_family[*at];
        if (*at == NO_ID)
            return NULL;
        const struct symbol *symbol = binary_symbol(binary, table->raw.items[*at].symbol.address);
        if (symbol && table->raw_of_sorted[symbol - table->sorted] == *at &&
            binary_symbol_owner(binary, symbol) == symbol && !is_go_function(table, symbol))
            return symbol;
    }
}

bool has_split_part(struct binary *binary, const char *name)
{
    const struct symbol_table *table = indexed_table(binary);
    uint32_t id = idmap_get(&table->first_of_family, family_key(name));
    for (size_t seen = 0; id != NO_ID && seen < LARGEST_FAMILY; seen++) {
        if (strstr(table->raw.items[id].symbol.name, ".part."))
            return true;
        id = table->next_of_family[id];
    }
    return false;
}

/* "" for none. The names of objects and of Rust's or LTO's units change from build to build. */
static const char *source_file_of(const struct symbol_table *table, const struct symbol *symbol)
{
    const char *path = raw_of(table, symbol)->source_file, *file = path ? base_name(path) : "";
    const char *dot = strrchr(file, '.');
    return dot && isalpha((unsigned char)dot[1]) && strcmp(dot, ".o") != 0 && !strstr(file, "-cgu.")
               ? file
               : "";
}

struct namesake_mark binary_namesake_mark(struct binary *binary, const struct symbol *symbol)
{
    if (binary->stored)
        return as_stored(symbol)->mark;
    if (symbol->is_unnamed || is_go_function(binary->table, symbol))
        return (struct namesake_mark){0};
    symbol = binary_symbol_owner(binary, symbol);
    const char *file = source_file_of(binary->table, symbol);
    struct namesake_mark mark = {.file = *file ? file : NULL};
    uint32_t at = NO_ID;
    for (const struct symbol *other; (other = next_namesake(binary, symbol->name, &at));) {
        mark.has_namesakes |= other != symbol;
        if (other != symbol && strcmp(source_file_of(binary->table, other), file) == 0)
            mark.variant = MAXIMUM(mark.variant, 1) + (other < symbol);
    }
    return mark;
}
