/* An ELF file's symbol tables, and the choice among them. */
#include <gelf.h>
#include <limits.h>

#include "symbols/file/file.h"
#include "symbols/names.h"

struct elf_table {
    Elf_Data *symbols;
    const char *names; /* ends in a NUL */
    size_t names_size;
    int count;
};

/* Empty if `binary` is NULL or has no such table. */
static struct elf_table open_table(struct binary *binary, uint32_t type)
{
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    while (binary && (section = elf_nextscn(binary_elf(binary), section)) &&
           !(gelf_getshdr(section, &header) && header.sh_type == type))
        continue;
    if (!section)
        return (struct elf_table){0};
    Elf_Data *symbols = elf_getdata(section, NULL);
    const Elf_Data *names = elf_getdata(elf_getscn(binary->elf, header.sh_link), NULL);
    if (!symbols || !names || !names->d_buf || !names->d_size ||
        ((const char *)names->d_buf)[names->d_size - 1])
        return (struct elf_table){0};
    const size_t count = symbols->d_size / gelf_fsize(binary->elf, ELF_T_SYM, 1, EV_CURRENT);
    return (struct elf_table){symbols, names->d_buf, names->d_size, (int)MINIMUM(count, INT_MAX)};
}

/* The symbol's name; NULL if it cannot be read. */
static const char *read_symbol(const struct elf_table *table, int index, GElf_Sym *symbol)
{
    return gelf_getsym(table->symbols, index, symbol) && symbol->st_name < table->names_size
               ? table->names + symbol->st_name
               : NULL;
}

static bool is_function(const GElf_Sym *symbol)
{
    const int type = GELF_ST_TYPE(symbol->st_info);
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static uint64_t address_of(const struct binary *binary, const GElf_Sym *symbol)
{
    /* The low bit marks Thumb code. */
    const bool marked = binary->layout.machine == EM_ARM && is_function(symbol);
    return marked ? symbol->st_value & ~UINT64_C(1) : symbol->st_value;
}

static bool is_hidden(const GElf_Sym *symbol)
{
    const int visibility = GELF_ST_VISIBILITY(symbol->st_other);
    return visibility == STV_HIDDEN || visibility == STV_INTERNAL;
}

static bool may_name_code(const GElf_Sym *symbol, const char *name)
{
    const int type = GELF_ST_TYPE(symbol->st_info);
    if (!*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return false;
    return is_function(symbol) || type == STT_OBJECT ||
           (type == STT_NOTYPE && !is_hidden(symbol) && !is_mapping_symbol(name));
}

static void list_table(struct binary *binary, const struct elf_table *table, raw_symbols *list)
{
    const uint64_t code_start = binary->layout.code_start;
    const uint64_t code_size = binary->layout.code_section_end - code_start;
    ARRAY_RESERVE(*list, list->count + (size_t)table->count);
    const char *source_file = NULL;
    for (int i = 1; i < table->count; i++) {
        GElf_Sym symbol;
        const char *name = read_symbol(table, i, &symbol);
        if (!name)
            continue;
        /* The linker files the global symbols that it made local under an empty name. */
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            source_file = *name ? arena_string(&binary->arena, name) : NULL;
        const uint64_t address = address_of(binary, &symbol);
        if (address - code_start >= code_size || !may_name_code(&symbol, name))
            continue;
        const int binding = GELF_ST_BIND(symbol.st_info);
        const struct raw_symbol raw = {
            .symbol = {.address = address, .size = symbol.st_size, .name = name},
            .source_file = binding == STB_LOCAL && !is_hidden(&symbol) ? source_file : NULL,
            .binding = binding == STB_WEAK    ? BINDING_WEAK
                       : binding == STB_LOCAL ? BINDING_LOCAL
                                              : BINDING_GLOBAL,
            .is_code = true,
            .is_function = is_function(&symbol),
            .is_resolver = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC};
        ARRAY_PUSH(*list, raw);
    }
}

void elf_list_symbols(struct binary *binary, struct binary *source, raw_symbols *list)
{
    const struct elf_table full = open_table(source, SHT_SYMTAB);
    list_table(binary, &full, list);
    /* A full table repeats the exported symbols, unless it is MiniDebugInfo or strip was told to
     * keep only a few. */
    const struct elf_table exported = open_table(binary, SHT_DYNSYM);
    if (full.count < exported.count || (source && source != binary && source != binary->debug_file))
        list_table(binary, &exported, list);
}

bool elf_find_symbol(struct binary *binary, const char *name, uint64_t *address)
{
    static const uint32_t types[] = {SHT_DYNSYM, SHT_SYMTAB};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        const struct elf_table table = open_table(binary, types[t]);
        for (int i = 1; i < table.count; i++) {
            GElf_Sym symbol;
            const char *found = read_symbol(&table, i, &symbol);
            if (!found || *found != *name || !is_symbol_named(found, name) ||
                (address && symbol.st_shndx == SHN_UNDEF))
                continue;
            if (address)
                *address = address_of(binary, &symbol);
            return true;
        }
    }
    return false;
}

void binary_visit_dynamic_functions(struct binary *binary,
                                    void (*visit)(void *state, const char *name, uint64_t address),
                                    void *state)
{
    const struct elf_table table = open_table(binary, SHT_DYNSYM);
    for (int i = 1; i < table.count; i++) {
        GElf_Sym symbol;
        const char *name = read_symbol(&table, i, &symbol);
        if (name && is_function(&symbol))
            visit(state, name, symbol.st_shndx == SHN_UNDEF ? 0 : address_of(binary, &symbol));
    }
}

bool elf_find_variable(struct binary *binary, uint64_t address, struct symbol *variable)
{
    static const uint32_t types[] = {SHT_SYMTAB, SHT_DYNSYM};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        const struct elf_table table = open_table(binary, types[t]);
        for (int i = 1; i < table.count; i++) {
            GElf_Sym symbol;
            const char *name = read_symbol(&table, i, &symbol);
            if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
                symbol.st_shndx != SHN_UNDEF && address - symbol.st_value < symbol.st_size) {
                *variable = (struct symbol){symbol.st_value, symbol.st_size, .name = name};
                return true;
            }
        }
    }
    return false;
}
