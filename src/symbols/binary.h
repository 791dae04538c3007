/* binary.h - executables and libraries: from an address to a function and a line.
 *
 * Worker thread only. Files are read, never mapped, since they can be rewritten under us. Symbols
 * and debug information load on first use. Everything returned lasts as long as the `binaries`.
 * Addresses are link-time ones throughout. */
#ifndef PROFTUI_BINARY_H
#define PROFTUI_BINARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cursor.h"
#include "base/error.h"

struct binaries;
struct binary;
struct Elf;
struct fetcher;

enum { LONGEST_BUILD_ID = 20 };

struct build_id {
    uint8_t bytes[LONGEST_BUILD_ID];
    uint8_t size; /* 0 when unknown */
};

/* False if either is unknown. Old recordings pad a short id with zeros, which is allowed for. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

struct symbol {
    uint64_t address, size;
    const char *name; /* as the linker has it; "" if it is unnamed */
    bool is_unnamed;  /* a function of stripped code, from binary_function */
};

/* ---- Opening ---- */

enum binary_miss { BINARY_FOUND, BINARY_ABSENT, BINARY_DIFFERS };

/* `symfs` may be NULL. */
RETURNS_MEMORY struct binaries *binaries_new(const char *symfs);
void binaries_free(struct binaries *binaries);
/* From now on, debug files that are missing are asked of it. Unless it `waits` for each, a binary
 * does without until binary_take_fetched. */
void binaries_fetch_with(struct binaries *binaries, struct fetcher *fetcher, bool waits);
/* Whether its debug file has just arrived. Symbols that it gave before may then only be read. */
bool binary_take_fetched(struct binary *binary);

/* Whether a file that starts like this is an executable or library of a kind that we read. */
bool binary_recognise(const uint8_t *head, size_t size);
/* Exactly this file. One file gives one binary, by whatever path. */
struct binary *binaries_open(struct binaries *binaries, const char *path, struct error *error);
/* The file that a recording names: below the symfs, in perf's build-id cache, or at the path.
 * Never one whose build id differs from a known one. `id` may be NULL. */
struct binary *binaries_find(struct binaries *binaries, const char *recorded_path,
                             const struct build_id *id, enum binary_miss *miss);
/* An ELF image, which is copied. NULL if it is not one. */
struct binary *binaries_from_memory(struct binaries *binaries, const char *name, const void *image,
                                    size_t size);
/* A binary with no file. The symbols are copied, names too, and need no order. One of size zero
 * ends at the next. At one address the last one listed wins. */
struct binary *binaries_from_symbols(struct binaries *binaries, const char *name,
                                     const struct symbol *symbols, size_t count);
/* Takes the code symbols from `path`, which holds nm or kallsyms text, or is an unstripped copy or
 * debug file. They go to `binary` or, if that is NULL, to a new one with no file. Returns the one
 * that has them, or NULL. */
struct binary *binaries_read_symbols(struct binaries *binaries, struct binary *binary,
                                     const char *path, struct error *error);

/* ---- The file ---- */

/* All zeros for a binary with no file, but for `word_size` where its text tells. */
struct binary_layout {
    bool has_file, is_pe;
    bool is_pie;      /* loads at any address: shared libraries too */
    bool is_static;   /* needs no shared library */
    uint16_t machine; /* EM_X86_64 and so on, for PE too */
    uint8_t word_size;
    enum byte_order byte_order;
    uint64_t entry;
    uint64_t lowest_address;   /* of the first loaded segment; a PE's image base */
    uint64_t code_start;       /* of the first executable section */
    uint64_t code_section_end; /* of the last executable section */
    uint64_t code_segment_end; /* of the last executable segment */
    uint64_t modified;         /* as modified_time gives it */
    uint64_t device, inode, file_size;
};

struct binary_section {
    const char *name;
    uint64_t address, size;
    bool is_code;
};

const char *binary_path(const struct binary *binary);
struct binary_layout binary_layout(const struct binary *binary);
const struct build_id *binary_build_id(const struct binary *binary);
/* libelf's handle of the file that runs. NULL if it is not ELF. Good until another binary is read.
 */
struct Elf *binary_elf(const struct binary *binary);
/* DWARF, none of which is read for this, or the table of a Go program. */
bool binary_has_debug_info(struct binary *binary);
/* The link-time address of a byte of the file. False outside every loaded segment. */
bool binary_address_of_offset(const struct binary *binary, uint64_t offset, uint64_t *address);
/* The reverse. UINT64_MAX unless a segment holds all of these bytes. */
uint64_t binary_offset_of(const struct binary *binary, uint64_t address, size_t size);
/* False unless the file holds all of these bytes. Cheap enough to call for each instruction. */
bool binary_read(struct binary *binary, uint64_t address, void *out, size_t size);
/* NULL outside every section. */
const char *binary_section_name(const struct binary *binary, uint64_t address);
bool binary_has_section(const struct binary *binary, const char *name);
/* Of the sections that are loaded, but for thread-local ones. */
const struct binary_section *binary_sections(const struct binary *binary, size_t *count);
/* The shared libraries that it names, such as "libm.so.6" or "msvcrt.dll". */
const char *const *binary_needed_libraries(struct binary *binary, size_t *count);

/* ---- Symbols ---- */

/* Whether the file's own tables hold the name, defined or not, with any version. Sorts nothing. */
bool binary_mentions(struct binary *binary, const char *name);
/* For each function that an ELF file imports, with address 0, or exports. */
void binary_visit_dynamic_functions(struct binary *binary,
                                    void (*visit)(void *state, const char *name, uint64_t address),
                                    void *state);
/* Finds any defined symbol, labels such as "etext" and aliases included, by a linear search. */
bool binary_symbol_address(struct binary *binary, const char *name, uint64_t *address);

/* `position` is an offset in the file as its code is mapped, and may lie beyond the code. Returns
 * the readable name of the variable there, by a linear search; or NULL. The caller frees it. */
char *binary_variable(struct binary *binary, uint64_t position, uint64_t *offset, uint64_t *size);

/* Any at all, PLT stubs aside. A stripped library still has those that it exports. */
bool binary_has_symbols(struct binary *binary);
/* No full symbol table was found, here or in a debug file: local functions have no names. */
bool binary_is_stripped(struct binary *binary);
/* The code symbols, one for each address, in order and never overlapping. Every `struct symbol`
 * that has a name points into this array. PLT stubs are "NAME@plt". */
const struct symbol *binary_symbols(struct binary *binary, size_t *count);
/* NULL in a gap. */
const struct symbol *binary_symbol(struct binary *binary, uint64_t address);
/* As binary_symbol, but in a gap it gives the function that the unwind tables bound there, if any.
 * That one is in no array, and its name is the file's and its address: "libz.so.1+0x3a20". */
const struct symbol *binary_function(struct binary *binary, uint64_t address);
/* The function that a compiler's clone counts under; otherwise the symbol itself. */
const struct symbol *binary_symbol_owner(struct binary *binary, const struct symbol *symbol);
/* Whether it only chooses the function that its callers get, as glibc's strlen does. */
bool binary_is_resolver(struct binary *binary, const struct symbol *symbol);
/* The whole readable name, without any clone suffix. The caller frees it. */
RETURNS_MEMORY char *binary_symbol_name(struct binary *binary, const struct symbol *symbol);

/* Tells a symbol from others of its readable name in the binary, alike in every build of it. Linker
 * names are compared without suffixes such as ".lto_priv.0", and a clone has its owner's mark. */
struct namesake_mark {
    const char *file; /* base name of a local symbol's source file; else NULL */
    uint64_t
        variant; /* 0 if no other symbol has this linker name and file; else its rank, from 1 */
    bool has_namesakes; /* another function in the binary has the same linker name */
};

/* Reads no debug information. */
struct namesake_mark binary_namesake_mark(struct binary *binary, const struct symbol *symbol);

/* ---- Source lines ---- */

struct source_place {
    const char *file; /* NULL when unknown; joined to the compilation folder */
    uint32_t line;
};

/* The line of the instruction itself: inside inlined code, the innermost. */
struct source_place binary_line(struct binary *binary, uint64_t address);
/* Where the function that holds `address` is defined, whatever is inlined there. */
struct source_place binary_function_place(struct binary *binary, uint64_t address);

/* Whether the function that starts there has inlined copies too, as far as can be told. */
bool binary_was_inlined(struct binary *binary, uint64_t address);

struct inlined_call {
    const char *name;              /* readable */
    struct source_place call_site; /* in the function before it in the list */
    struct source_place definition;
    /* The owner symbol of the same function's ordinary copy, or NULL. Of a header's static
     * function, the copy in the same compilation unit if there is one. */
    const struct symbol *out_of_line;
    bool is_split; /* gcc inlined only its first tests, and calls the rest as "name.part.0" */
};

/* The inlined functions that hold `address`, outermost first. Returns how many were stored. */
size_t binary_inlined_calls(struct binary *binary, uint64_t address, struct inlined_call *calls,
                            size_t most);

#endif
