/* From a symbol to the function that the programmer wrote: whose clone it is, and its name. */
#include <ctype.h>

#include "base/system.h"
#include "base/text.h"
#include "symbols/parts.h"

/* More functions of one name than this are not all weighed as a clone's owner. */
enum { LARGEST_FAMILY = 4096 };

static uint64_t family_key(const char *name)
{
    return hash_bytes(name, length_without_clone_suffix(name));
}

/* Aliases are indexed too: a clone can be named after one that lost its address to another. */
static void index_families(struct binary *binary)
{
    struct symbol_table *table = &binary->table;
    if (table->next_of_family)
        return;
    binary_symbols(binary, &table->count);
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

/* From the weakest claim on a clone to the strongest. */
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
    struct symbol_table *table = &binary->table;
    if (!is_clone_name(symbol->name))
        return symbol;
    index_families(binary);
    const struct symbol **owner = &table->owners[symbol - table->sorted];
    if (*owner)
        return *owner;
    const struct raw_symbol *clone =
        &table->raw.items[table->raw_of_sorted[symbol - table->sorted]];
    const struct raw_symbol *best = clone;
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
    const struct symbol_table *table = &binary->table;
    index_families(binary);
    for (;;) {
        *at = *at == NO_ID ? idmap_get(&table->first_of_family, family_key(name))
                           : table->next_of_family[*at];
        if (*at == NO_ID)
            return NULL;
        const struct symbol *symbol = binary_symbol(binary, table->raw.items[*at].symbol.address);
        if (symbol && table->raw_of_sorted[symbol - table->sorted] == *at &&
            binary_symbol_owner(binary, symbol) == symbol)
            return symbol;
    }
}

/* "" for none. The names of objects and of Rust's or LTO's units change from build to build. */
static const char *source_file_of(const struct symbol_table *table, const struct symbol *symbol)
{
    const uint32_t number =
        table->raw.items[table->raw_of_sorted[symbol - table->sorted]].source_file;
    const char *file = number ? base_name(table->source_files.items[number - 1]) : "";
    const char *dot = strrchr(file, '.');
    return dot && isalpha((unsigned char)dot[1]) && strcmp(dot, ".o") != 0 && !strstr(file, "-cgu.")
               ? file
               : "";
}

struct namesake_mark binary_namesake_mark(struct binary *binary, const struct symbol *symbol)
{
    symbol = binary_symbol_owner(binary, symbol);
    const char *file = source_file_of(&binary->table, symbol);
    struct namesake_mark mark = {.file = *file ? file : NULL};
    uint32_t at = NO_ID;
    for (const struct symbol *other; (other = next_namesake(binary, symbol->name, &at));) {
        mark.has_namesakes |= other != symbol;
        if (other != symbol && strcmp(source_file_of(&binary->table, other), file) == 0)
            mark.variant = MAXIMUM(mark.variant, 1) + (other < symbol);
    }
    return mark;
}

static void look_for_languages(struct symbol_table *table)
{
    table->looked_for_languages = true;
    ARRAY_EACH (raw, table->raw) {
        const char *name = raw->symbol.name;
        if (name[0] == 'a' || name[0] == 'M' || (name[0] == '_' && name[1] != 'Z')) {
            table->has_ada |= starts_with(name, "__gnat_") || strcmp(name, "adainit") == 0;
            table->has_fortran |= starts_with(name, "_gfortran_") || strstr(name, "_MOD_") ||
                                  strcmp(name, "MAIN__") == 0;
        }
    }
}

/* Debug information is asked only about a doubtful name in a program that has such a language. */
static enum language language_of(struct binary *binary, const struct symbol *symbol)
{
    const bool may_be_ada = name_may_be_in(symbol->name, LANGUAGE_ADA);
    const bool may_be_fortran = name_may_be_in(symbol->name, LANGUAGE_FORTRAN);
    if (!may_be_ada && !may_be_fortran)
        return LANGUAGE_OTHER;
    if (!binary->table.looked_for_languages)
        look_for_languages(&binary->table);
    enum language language = may_be_ada && binary->table.has_ada           ? LANGUAGE_ADA
                             : may_be_fortran && binary->table.has_fortran ? LANGUAGE_FORTRAN
                                                                           : LANGUAGE_OTHER;
    if (language != LANGUAGE_OTHER)
        debug_info_language(binary, symbol->address, &language);
    return language;
}

char *binary_symbol_name(struct binary *binary, const struct symbol *symbol)
{
    const char *program = strcmp(symbol->name, "MAIN__") == 0
                              ? debug_info_function_name(binary, symbol->address)
                              : NULL;
    return program ? copy_string(program)
                   : readable_name_in(symbol->name, language_of(binary, symbol));
}
