#include "agent/library/heap/redirect.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
#else
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT,
    POINTER = R_AARCH64_ABS64
};
#endif

struct redirecting {
    uintptr_t address;
    const struct redirection *list;
    size_t count;
};

/* ---- A loaded object's tables ---- */

static const ElfW(Phdr) *
    segment_at(const struct dl_phdr_info *object, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == type &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

/* 0 if it has none. */
static uintptr_t dynamic_value(const struct dl_phdr_info *object, int64_t tag)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

/* glibc adds the load address to most entries, and musl to none. */
static void *dynamic_table(const struct dl_phdr_info *object, int64_t tag)
{
    const uintptr_t value = dynamic_value(object, tag);
    return (void *)(value && value < object->dlpi_addr ? value + object->dlpi_addr : value);
}

/* Only the hash table gives the number of symbols. GNU's has a chain for each bucket, whose last
 * word is odd. */
static size_t count_symbols(const struct dl_phdr_info *object)
{
    const uint32_t *old = dynamic_table(object, DT_HASH), *gnu = dynamic_table(object, DT_GNU_HASH);
    if (old || !gnu)
        return old ? old[1] : 0;
    const uint32_t bucket_count = gnu[0], first = gnu[1], *buckets = gnu + 4 + 2 * (size_t)gnu[2];
    uint32_t last = 0;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (last < first)
        return first;
    while (!(buckets[bucket_count + last - first] & 1))
        last++;
    return (size_t)last + 1;
}

/* ---- Writing to them ---- */

static int protection_at(const struct dl_phdr_info *object, uintptr_t address, uintptr_t page_size)
{
    const ElfW(Phdr) *fixed = segment_at(object, PT_GNU_RELRO, address);
    /* The dynamic linker leaves a last, partial page writable. */
    if (fixed && (address | (page_size - 1)) < object->dlpi_addr + fixed->p_vaddr + fixed->p_memsz)
        return PROT_READ;
    const uint32_t flags = segment_at(object, PT_LOAD, address)->p_flags;
    return PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
}

static void overwrite(const struct dl_phdr_info *object, uintptr_t *word, uintptr_t value)
{
    const uintptr_t page_size = getauxval(AT_PAGESZ), page = (uintptr_t)word & -page_size;
    const int protection = protection_at(object, (uintptr_t)word, page_size);
    if (protection & PROT_WRITE) {
        *word = value;
    } else if (KERNEL(SYS_mprotect, page, page_size, protection | PROT_WRITE) == 0) {
        *word = value;
        KERNEL(SYS_mprotect, page, page_size, protection);
    }
}

/* 0 if it is not one of those to redirect. */
static uintptr_t hook_for(const struct redirecting *job, uintptr_t function)
{
    for (size_t i = 0; function && i < job->count; i++)
        if ((uintptr_t)*job->list[i].real == function)
            return (uintptr_t)job->list[i].hook;
    return 0;
}

static bool is_function(const ElfW(Sym) * symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}

static void find_by_name(const struct redirecting *job, const char *name, uintptr_t function)
{
    for (const struct redirection *entry = job->list; entry < job->list + job->count; entry++)
        if (entry->name[0] == name[0] && entry->name[1] == name[1] && !*entry->real &&
            strcmp(entry->name, name) == 0)
            *entry->real = (any_function *)function;
}

/* For calls that are bound from now on. */
static int redirect_symbols(struct dl_phdr_info *object, size_t size, void *state)
{
    (void)size;
    struct redirecting *job = state;
    if (!segment_at(object, PT_LOAD, job->address))
        return 0;
    ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    const size_t count = symbols && names ? count_symbols(object) : 0;
    for (size_t i = 0; i < count; i++)
        if (is_function(&symbols[i]))
            find_by_name(job, names + symbols[i].st_name, object->dlpi_addr + symbols[i].st_value);
    for (size_t i = 0; i < count; i++) {
        const uintptr_t hook =
            is_function(&symbols[i]) ? hook_for(job, object->dlpi_addr + symbols[i].st_value) : 0;
        if (hook)
            overwrite(object, &symbols[i].st_value, hook - object->dlpi_addr);
    }
    return 1;
}

static void redirect_slots(const struct dl_phdr_info *object, const struct redirecting *job,
                           const ElfW(Rela) * table, size_t first, size_t size)
{
    for (size_t i = first; table && i < size / sizeof *table; i++) {
        const uint64_t type = ELF64_R_TYPE(table[i].r_info);
        uintptr_t *slot = (uintptr_t *)(object->dlpi_addr + table[i].r_offset);
        if ((type != CALL_SLOT && type != ADDRESS_SLOT && type != POINTER) ||
            (uintptr_t)slot % sizeof *slot)
            continue;
        const uintptr_t hook = hook_for(job, *slot);
        if (hook)
            overwrite(object, slot, hook);
    }
}

/* For calls that are bound already. */
static int redirect_bindings(struct dl_phdr_info *object, size_t size, void *job)
{
    (void)size;
    redirect_slots(object, job, dynamic_table(object, DT_JMPREL), 0,
                   dynamic_value(object, DT_PLTRELSZ));
    redirect_slots(object, job, dynamic_table(object, DT_RELA), dynamic_value(object, DT_RELACOUNT),
                   dynamic_value(object, DT_RELASZ));
    return 0;
}

void redirect_library(uintptr_t address, const struct redirection *list, size_t count)
{
    struct redirecting job = {address, list, count};
    dl_iterate_phdr(redirect_symbols, &job);
    dl_iterate_phdr(redirect_bindings, &job);
}
