/* binary.h - executables and libraries: from an address to a function and a line.
 *
 * Worker thread only. Files are read, never mapped, since they can be rewritten under us. Symbols
 * and debug information load on first use. Everything returned lasts as long as the `binaries`. */
#ifndef PROFTUI_BINARY_H
#define PROFTUI_BINARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct binaries;
struct binary;

enum { LONGEST_BUILD_ID = 20 };

struct build_id {
    uint8_t bytes[LONGEST_BUILD_ID];
    uint8_t size; /* 0 when unknown */
};

enum binary_miss { BINARY_FOUND, BINARY_ABSENT, BINARY_DIFFERS };

/* `symfs` may be NULL. */
RETURNS_MEMORY struct binaries *binaries_new(const char *symfs);
void binaries_free(struct binaries *binaries);

/* Whether a file that starts like this is an executable or library of a kind that we read. */
bool binary_recognise(const uint8_t *head, size_t size);
/* Exactly this file. One file gives one binary, by whatever path. */
struct binary *binaries_open(struct binaries *binaries, const char *path, struct error *error);
/* The file that a recording names: below the symfs, in perf's build-id cache, or at the path.
 * Never one whose build id differs from a known one. */
struct binary *binaries_find(struct binaries *binaries, const char *recorded_path,
                             const struct build_id *id, enum binary_miss *miss);

const char *binary_path(const struct binary *binary);
/* The link-time address of a byte of the file. False outside every loaded segment. */
bool binary_address_of_offset(const struct binary *binary, uint64_t offset, uint64_t *address);

struct symbol {
    uint64_t address, size;
    const char *name; /* as the linker has it */
};

bool binary_has_symbols(struct binary *binary);
/* NULL in a gap. */
const struct symbol *binary_symbol(struct binary *binary, uint64_t address);
/* The function that a compiler's clone counts under; otherwise the symbol itself. */
const struct symbol *binary_symbol_owner(struct binary *binary, const struct symbol *symbol);
/* The whole readable name, without any clone suffix. The caller frees it. */
RETURNS_MEMORY char *binary_symbol_name(struct binary *binary, const struct symbol *symbol);

struct source_place {
    const char *file; /* NULL when unknown */
    uint32_t line;
};

/* The line of the instruction itself: inside inlined code, the innermost. */
struct source_place binary_line(struct binary *binary, uint64_t address);

struct inlined_call {
    const char *name;              /* readable */
    struct source_place call_site; /* in the function before it in the list */
};

/* The inlined functions that hold `address`, outermost first. Returns how many were stored. */
size_t binary_inlined_calls(struct binary *binary, uint64_t address, struct inlined_call *calls,
                            size_t most);

#endif
