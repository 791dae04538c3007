#include "live/python/exports.h"

#include <elf.h>
#include <string.h>

enum { MOST_SEGMENTS = 64, MOST_DYNAMIC_ENTRIES = 512, LONGEST_CHAIN = 256, LONGEST_EXPORT = 64 };

static void read_dynamic_section(const struct python_memory *memory, uint64_t address,
                                 struct export_table *table)
{
    Elf64_Dyn entry;
    for (size_t i = 0; i < MOST_DYNAMIC_ENTRIES &&
                       python_read(memory, address + i * sizeof entry, &entry, sizeof entry) &&
                       entry.d_tag != DT_NULL;
         i++) {
        /* glibc relocates these, and musl does not. */
        const uint64_t place =
            entry.d_un.d_ptr + (entry.d_un.d_ptr < table->bias ? table->bias : 0);
        if (entry.d_tag == DT_GNU_HASH)
            table->hashes = place;
        else if (entry.d_tag == DT_SYMTAB)
            table->symbols = place;
        else if (entry.d_tag == DT_STRTAB)
            table->names = place;
    }
}

bool exports_open(const struct python_memory *memory, uint64_t start, struct export_table *table)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    uint64_t dynamic = 0;
    *table = (struct export_table){0};
    if (!python_read(memory, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (size_t i = 0; i < header.e_phnum && i < MOST_SEGMENTS; i++) {
        if (!python_read(memory, start + header.e_phoff + i * sizeof segment, &segment,
                         sizeof segment))
            return false;
        if (segment.p_type == PT_LOAD && !segment.p_offset)
            table->bias = start - segment.p_vaddr;
        else if (segment.p_type == PT_DYNAMIC)
            dynamic = segment.p_vaddr;
    }
    if (dynamic)
        read_dynamic_section(memory, table->bias + dynamic, table);
    return table->hashes && table->symbols && table->names;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    while (*name)
        hash = hash * 33 + (uint8_t)*name++;
    return hash;
}

/* The table has a filter, then for each bucket its first symbol, then each symbol's hash. The
 * lowest bit of that ends a bucket. */
uint64_t exports_find(const struct python_memory *memory, const struct export_table *table,
                      const char *name)
{
    struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } header;
    const uint32_t hash = gnu_hash(name);
    const size_t size = strlen(name) + 1;
    if (size > LONGEST_EXPORT || !python_read(memory, table->hashes, &header, sizeof header) ||
        !header.buckets)
        return 0;
    const uint64_t buckets = table->hashes + sizeof header + header.filter_words * UINT64_C(8),
                   chains = buckets + header.buckets * UINT64_C(4);
    uint32_t first, listed = 0;
    if (!python_read(memory, buckets + hash % header.buckets * UINT64_C(4), &first, sizeof first) ||
        first < header.first_symbol)
        return 0;
    for (uint64_t i = first; i < first + (uint64_t)LONGEST_CHAIN && !(listed & 1); i++) {
        Elf64_Sym symbol;
        char found[LONGEST_EXPORT];
        if (!python_read(memory, chains + (i - header.first_symbol) * 4, &listed, sizeof listed))
            break;
        if ((listed | 1) == (hash | 1) &&
            python_read(memory, table->symbols + i * sizeof symbol, &symbol, sizeof symbol) &&
            python_read(memory, table->names + symbol.st_name, found, size) &&
            memcmp(found, name, size) == 0 && symbol.st_shndx != SHN_UNDEF)
            return table->bias + symbol.st_value;
    }
    return 0;
}
