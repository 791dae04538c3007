/* stored.h - a binary with no file, which repeats what a real one once answered about the addresses
 * of one profile, and knows nothing of any others.
 *
 * Strings are borrowed. Whatever is stored for an address a second time is ignored. */
#ifndef PROFTUI_SYMBOLS_STORED_H
#define PROFTUI_SYMBOLS_STORED_H

#include "symbols/binary.h"

struct binary_traits {
    const char *path;
    struct build_id build_id;
    uint64_t modified;
    bool has_file, has_debug_info, is_stripped;
};

struct stored_symbol {
    struct symbol symbol;
    const char *readable_name;
    struct namesake_mark mark;
};

RETURNS_MEMORY struct binary *binaries_new_stored(struct binaries *binaries,
                                                  struct binary_traits traits);
bool binary_is_stored(const struct binary *binary);

/* What binary_symbol gives for exactly its address. */
void binary_store_symbol(struct binary *binary, struct stored_symbol symbol);
void binary_store_function_place(struct binary *binary, uint64_t address,
                                 struct source_place place);
/* What binary_line and binary_inlined_calls give. */
void binary_store_line(struct binary *binary, uint64_t address, struct source_place place,
                       const struct inlined_call *calls, size_t count);

#endif
