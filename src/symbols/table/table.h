/* table.h - a binary's functions: one name for each stretch of code, and whose clone each is. */
#ifndef PROFTUI_SYMBOLS_TABLE_H
#define PROFTUI_SYMBOLS_TABLE_H

#include "base/table.h"
#include "symbols/file/file.h"

struct symbol_table {
    bool is_given; /* by the caller or from text, and so not from the file */
    bool is_stripped, has_functions;
    bool last_alias_wins; /* among those of no size */
    bool looked_for_languages, has_ada, has_fortran;
    raw_symbols raw;
    struct symbol *sorted; /* NULL until a symbol is looked up */
    uint32_t *raw_of_sorted;
    size_t count;
    uint32_t *before_stretch; /* how many of them start before each stretch of the code */
    unsigned stretch_bits;
    bool looked_for_unnamed;
    const struct symbol *unnamed;
    size_t unnamed_count;
    /* Raw symbols whose names differ only by clone suffixes are chained. */
    struct idmap first_of_family;
    uint32_t *next_of_family;
    const struct symbol **owners; /* of the sorted symbols; each is NULL until asked for */
};

/* Gives the binary these symbols, in place of any that it had. It takes over `table.raw`. */
void symbol_table_set(struct binary *binary, struct symbol_table table);
void symbol_table_free(struct binary *binary);
/* Go allows a dot in a name, so that "main.cold" is no clone. */
bool is_go_function(const struct symbol_table *table, const struct symbol *symbol);
bool has_split_part(struct binary *binary, const char *name);
/* Steps through the functions with this linker name, suffixes aside. `at` starts as NO_ID. */
const struct symbol *next_namesake(struct binary *binary, const char *name, uint32_t *at);

/* Of sorted items that each start with an address, how many start at or below `address`. */
static inline size_t count_starting_by(const void *items, size_t count, size_t size,
                                       uint64_t address)
{
    size_t low = 0;
    for (uint64_t start; count; count /= 2) {
        memcpy(&start, (const char *)items + (low + count / 2) * size, sizeof start);
        low += start <= address ? count - count / 2 : 0;
    }
    return low;
}

static inline const struct symbol *symbol_holding(const struct symbol *sorted, size_t count,
                                                  uint64_t address)
{
    const size_t after = count_starting_by(sorted, count, sizeof *sorted, address);
    const struct symbol *last = after ? &sorted[after - 1] : NULL;
    return last && address - last->address < last->size ? last : NULL;
}

#endif
