/* parts.h - what the files behind binary.h share. Nothing else includes it. */
#ifndef PROFTUI_SYMBOLS_PARTS_H
#define PROFTUI_SYMBOLS_PARTS_H

#include <sys/stat.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/table.h"
#include "symbols/binary.h"
#include "symbols/names.h"

struct segment {
    uint64_t address, offset, file_size;
};

struct section {
    const char *name;
    uint64_t address, size;
    bool is_code;
};

/* From the least to the most wanted among aliases. */
enum binding { BINDING_WEAK, BINDING_LOCAL, BINDING_GLOBAL };

/* A symbol as its table lists it, before aliases and sizes are settled. */
struct raw_symbol {
    struct symbol symbol;
    uint32_t source_file; /* numbers the file to which it is private; 0 if none, or unknown */
    uint8_t binding;
    bool is_code;
    bool is_function; /* and not a mere label */
    bool is_resolver; /* a GNU indirect function */
};

struct symbol_table {
    bool is_listed, is_settled;
    bool is_given; /* by the caller or from text, and so not from the file */
    bool is_stripped, has_functions;
    bool last_alias_wins; /* among those of no size */
    bool looked_for_languages, has_ada, has_fortran;
    ARRAY(struct raw_symbol) raw;
    ARRAY(const char *) source_files; /* a raw symbol's `source_file` counts these from 1 */
    struct symbol *sorted;
    uint32_t *raw_of_sorted;
    size_t count;
    /* Raw symbols whose names differ only by clone suffixes are chained. */
    struct idmap first_of_family;
    uint32_t *next_of_family;
    const struct symbol **owners; /* of the sorted symbols; NULL until asked for */
};

struct binary {
    struct binaries *binaries;
    struct arena arena;
    const char *path;
    const char *installed_path; /* where it ran, which is where debug files are filed */
    int fd;                     /* -1 without a file on disk */
    uint8_t *image;             /* the whole content, when it came from memory */
    struct Elf *elf;
    struct binary_layout layout;
    struct build_id build_id;
    ARRAY(struct segment) segments;
    ARRAY(struct section) sections;
    struct idmap page_ids;
    ARRAY(uint8_t *) pages;
    ARRAY(const char *) needed;
    bool looked_for_debug_file, looked_for_dwarf;
    struct binary *debug_file;
    struct binary *wrapped_dwarf; /* a PE's debug sections, as an ELF image */
    struct symbol_table table;
    struct debug_info *debug_info;
};

struct binaries {
    char *symfs, *cache_folder; /* either may be NULL */
    ARRAY(struct binary *) all;
};

/* binaries.c. Whether this is the file that was opened, unchanged. */
bool binary_is_file(const struct binary *binary, const struct stat *status);

/* binary.c */
bool binary_read_file(const struct binary *binary, uint64_t offset, void *out, size_t size);
const struct section *binary_section(const struct binary *binary, uint64_t address);
void binary_add_section(struct binary *binary, struct section section);

/* debug_files.c. Each gives NULL when there is none. */
struct binary *binary_debug_file(struct binary *binary);
struct binary *binary_mini_debug_file(struct binary *binary);
/* The file into which dwz moved the debug information that several binaries share. */
struct binary *binary_shared_debug_file(struct binary *binary, const char *name,
                                        const struct build_id *id);
struct build_id build_id_of(const void *bytes, size_t size);

/* elf_file.c */
bool elf_file_describe(struct binary *binary);
/* NULL unless it has content. */
struct Elf_Scn *elf_file_section(const struct binary *binary, const char *name);
bool elf_file_has_dwarf(const struct binary *binary);

/* elf_wrapper.c */
struct file_piece {
    const char *name;
    uint32_t offset, size;
};

/* An ELF image whose sections are these pieces of `source`, since libdw reads nothing else. NULL
 * if they are not in the file. */
struct binary *elf_wrap(const struct binary *source, const struct file_piece *pieces, size_t count);

/* elf_symbols.c */
bool elf_has_full_symbols(const struct binary *binary);
void elf_list_symbols(struct binary *binary);
/* With no `address` to fill, an undefined symbol counts too. */
bool elf_find_symbol(const struct binary *binary, const char *name, uint64_t *address);

/* plt.c */
void plt_list_stubs(struct binary *binary);

/* pe_file.c */
bool pe_file_describe(struct binary *binary);
/* From the table of `source`, which may be `binary` itself. */
void pe_list_symbols(struct binary *binary, const struct binary *source);
/* NULL without debug sections. */
struct binary *pe_wrapped_dwarf(struct binary *binary);

/* symbol_table.c */
bool is_mapping_symbol(const char *name);
/* Whether `name` is `wanted`, with or without a version. */
bool is_symbol_named(const char *name, const char *wanted);
void symbol_table_free(struct symbol_table *table);

/* functions.c */
/* Steps through the functions with this linker name, suffixes aside. `at` starts as NO_ID. */
const struct symbol *next_namesake(struct binary *binary, const char *name, uint32_t *at);

/* debug_info.c */
/* Leaves `language` as it is where the debug information does not say. */
void debug_info_language(struct binary *binary, uint64_t address, enum language *language);
/* The source's name for the function at `address`, or NULL. */
const char *debug_info_function_name(struct binary *binary, uint64_t address);
void debug_info_free(struct debug_info *info);

#endif
