/* file.h - one ELF or PE file: finding it, its headers, its bytes and the symbols that it lists.
 *
 * The lowest of the three stages behind binary.h. table/ builds on it, and source/ on both. */
#ifndef PROFTUI_SYMBOLS_FILE_H
#define PROFTUI_SYMBOLS_FILE_H

#include <sys/stat.h>

#include "base/arena.h"
#include "base/array.h"
#include "symbols/binary.h"
#include "symbols/file/stored_answers.h"

struct segment {
    uint64_t address, offset, file_size;
};

/* From the least to the most wanted among aliases. */
enum binding { BINDING_WEAK, BINDING_LOCAL, BINDING_GLOBAL };

/* A symbol as its table lists it, before aliases and sizes are settled. */
struct raw_symbol {
    struct symbol symbol;
    const char *source_file; /* to which it is private, or NULL. Each file has its own pointer */
    uint8_t binding;
    bool is_code;
    bool is_function; /* and not a mere label */
    bool is_resolver; /* a GNU indirect function */
};

typedef ARRAY(struct raw_symbol) raw_symbols;

struct binary {
    struct binaries *binaries;
    struct arena arena;
    const char *path;
    const char *installed_path; /* where it ran, which is where debug files are filed */
    int fd;                     /* -1 without a file on disk */
    uint8_t *image;             /* the whole content, when it came from memory */
    uint8_t *window;            /* the bytes around the last small read */
    uint64_t window_start, window_end;
    struct Elf *elf; /* take it from binary_elf before anything new is read through it */
    struct binary_layout layout;
    struct build_id build_id;
    ARRAY(struct segment) segments; /* a PE has one for each section */
    ARRAY(struct binary_section) sections;
    ARRAY(const char *) needed;
    bool has_full_symbols, has_dwarf, has_debug_frame, looked_for_debug_file;
    bool awaits_debug_file; /* from the fetcher */
    struct binary *debug_file;
    struct stored_answers *stored; /* in place of a file and all that follows; or NULL */
    /* What the later stages make of it. Each is NULL until it is needed. */
    struct go_table *go_table;
    struct symbol_table *table;
    struct debug_info *debug_info;
    struct Dwarf_CFI_s *eh_frame;
    struct Dwarf *frames_dwarf; /* for .debug_frame, which needs no other section */
    struct disassembly *disassemblies;
};

struct binaries {
    char *symfs, *cache_folder; /* either may be NULL */
    struct fetcher *fetcher;    /* or NULL */
    bool awaits_fetches;
    ARRAY(struct binary *) all;
    /* The first binaries each keep a descriptor, and so outlast their files. The rest take turns
     * at this one, since libelf holds on to the number. */
    int shared_fd, empty_fd; /* -1 until needed. The second stands for a file that is gone */
    size_t own_fd_count;
    const struct binary *shared_fd_user;
};

/* Each file below calls only those before it. bytes.c */
struct build_id build_id_of(const void *bytes, size_t size);
/* Good until another binary is read. Reads from it fail if the file is gone. */
int binary_fd(const struct binary *binary);
/* Whether this is the file that was opened, unchanged. */
bool binary_is_file(const struct binary *binary, const struct stat *status);
bool binary_read_file(struct binary *binary, uint64_t offset, void *out, size_t size);
const struct binary_section *binary_section(const struct binary *binary, uint64_t address);
/* Whether the address is in a section of PLT stubs. */
bool binary_is_stub(const struct binary *binary, uint64_t address);
void binary_add_section(struct binary *binary, struct binary_section section);

/* elf_file.c */
bool elf_file_describe(struct binary *binary);
/* NULL unless it has content. */
struct Elf_Scn *elf_section_named(struct Elf *elf, const char *name);
/* A new handle of libdw's, or NULL. It reads every debug section, which can be slow. */
struct Dwarf *elf_file_dwarf(struct binary *binary);

/* elf_symbols.c. `source` has the full table, and may be `binary` itself or NULL. */
void elf_list_symbols(struct binary *binary, struct binary *source, raw_symbols *list);
/* With no `address` to fill, an undefined symbol counts too. */
bool elf_find_symbol(struct binary *binary, const char *name, uint64_t *address);

/* False unless a variable holds the address. `binary` may be NULL. */
bool elf_find_variable(struct binary *binary, uint64_t address, struct symbol *variable);

/* plt.c */
void plt_list_stubs(struct binary *binary, raw_symbols *list);

/* elf_wrapper.c */
struct wrapped_section {
    const char *name;
    uint64_t address;
    const void *bytes;
    size_t size;
};

/* 64-bit and little-endian. The sections are copied into the arena. */
struct Elf *elf_wrap(struct arena *arena, uint16_t machine, const struct wrapped_section *sections,
                     size_t count);

/* pe_file.c */
bool pe_file_describe(struct binary *binary);
void pe_list_symbols(struct binary *source, raw_symbols *list);
/* The debug sections, as an ELF image. */
struct Elf *pe_dwarf_image(struct binary *binary);

/* opening.c */
RETURNS_MEMORY struct binary *binary_new(struct binaries *binaries, const char *path);
void binary_free(struct binary *binary);

/* finding.c. Each gives NULL when there is none. */
struct binary *binary_debug_file(struct binary *binary);
/* Looks again, if the fetcher was asked for it and has brought it since. */
struct binary *binary_fetched_debug_file(struct binary *binary);
struct binary *binary_mini_debug_file(struct binary *binary);
/* The file into which dwz moved the debug information that several binaries share. */
struct binary *binary_shared_debug_file(struct binary *binary, const char *name,
                                        const struct build_id *id);
/* Where perf's build-id cache would have `leaf` ("vdso", "kallsyms"). The caller frees it. */
char *binaries_cache_path(const struct binaries *binaries, const struct build_id *id,
                          const char *leaf);

#endif
