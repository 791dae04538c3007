/* stored_answers.h - the tables of stored.h, from which the later stages answer. */
#ifndef PROFTUI_SYMBOLS_STORED_ANSWERS_H
#define PROFTUI_SYMBOLS_STORED_ANSWERS_H

#include "base/array.h"
#include "base/table.h"
#include "symbols/stored.h"

struct stored_line {
    struct source_place place;
    const struct inlined_call *calls;
    size_t call_count;
};

struct stored_answers {
    struct binary_traits traits;
    ARRAY(const struct stored_symbol *) symbols;
    ARRAY(struct stored_line) lines;
    /* By address. The places of functions are among the lines. */
    struct idmap symbol_index, line_index, function_index;
};

/* NULL, or all zeros, where nothing is stored. */
const struct symbol *stored_symbol_at(const struct stored_answers *stored, uint64_t address);
struct stored_line stored_line_at(const struct stored_answers *stored, uint64_t address);
struct source_place stored_function_place(const struct stored_answers *stored, uint64_t address);
void stored_answers_free(struct stored_answers *stored);

/* Of a symbol from stored_symbol_at. */
static inline const struct stored_symbol *as_stored(const struct symbol *symbol)
{
    return (const struct stored_symbol *)symbol;
}

#endif
