/* symbol_text.h - symbol lists as nm prints them and /proc/kallsyms holds them. */
#ifndef PROFTUI_SYMBOL_TEXT_H
#define PROFTUI_SYMBOL_TEXT_H

#include "base/array.h"
#include "symbols/binary.h"

struct listed_symbol {
    struct symbol symbol; /* the size is 0 unless listed */
    const char *module;   /* without its brackets; NULL if there is none */
    char type;            /* nm's letter */
};

/* All zeros is an empty list. */
struct symbol_list {
    ARRAY(struct listed_symbol) symbols;
    size_t address_digits; /* of the longest address */
};

/* Appends each line of the form "ADDRESS [SIZE] TYPE NAME [\t[MODULE]]", and skips the others.
 * `text` ends in a NUL at `length`. It is cut up in place, and the names point into it. */
void symbol_text_parse(char *text, size_t length, struct symbol_list *list);
bool listed_symbol_is_code(const struct listed_symbol *listed);

#endif
