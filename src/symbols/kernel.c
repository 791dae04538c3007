#include "symbols/kernel.h"

#include <elf.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "base/system.h"
#include "symbols/file/file.h"
#include "symbols/symbol_text.h"

#define RUNNING_SYMBOLS "/proc/kallsyms"

enum { LARGEST_LISTING = 256 << 20, LARGEST_NOTES = 1 << 16 };

struct kernel {
    struct binaries *binaries;
    struct build_id id;
    char *release, *anchor;
    uint64_t anchor_address;
    struct text text;
    struct symbol_list list;
    uint64_t shift; /* from recorded addresses to those of the list */
    bool list_is_cached, same_boot;
};

struct build_id running_kernel_id(void)
{
    struct build_id id = {0};
    struct text notes = {0};
    read_regular("/sys/kernel/notes", LARGEST_NOTES, &notes);
    struct cursor c = {.data = (const uint8_t *)text_string(&notes), .size = notes.length};
    while (!id.size && !c.failed) {
        const uint64_t name_size = cursor_u32(&c), size = cursor_u32(&c), type = cursor_u32(&c);
        const uint8_t *name = cursor_take(&c, (name_size + 3) / 4 * 4);
        const uint8_t *content = cursor_take(&c, (size + 3) / 4 * 4);
        if (name && content && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            id = build_id_of(content, (size_t)size);
    }
    text_free(&notes);
    return id;
}

uint64_t running_kernel_address(const char *name)
{
    FILE *file = fopen(RUNNING_SYMBOLS, "re");
    if (!file)
        return 0;
    uint64_t address = 0;
    char line[1024];
    struct symbol_list list = {0};
    for (bool found = false; !found && fgets(line, sizeof line, file);) {
        list.symbols.count = 0;
        symbol_text_parse(line, strlen(line), &list);
        found = list.symbols.count && strcmp(list.symbols.items[0].symbol.name, name) == 0;
        if (found)
            address = list.symbols.items[0].symbol.address;
    }
    ARRAY_FREE(list.symbols);
    fclose(file);
    return address;
}

bool kernel_is_running(const struct kernel_identity *identity)
{
    const struct build_id running = running_kernel_id();
    struct utsname system;
    if (identity->id.size && running.size)
        return build_id_equal(&identity->id, &running);
    if (identity->release)
        return uname(&system) == 0 && strcmp(system.release, identity->release) == 0;
    if (identity->presume_running)
        return true;
    /* An unfinished file has only the kernel's range. Without KASLR every kernel has one start. */
    return identity->anchor && identity->anchor_address && identity->end &&
           running_kernel_address(identity->anchor) == identity->anchor_address &&
           (running_kernel_address("_etext") == identity->end ||
            running_kernel_address("_edata") == identity->end);
}

static struct binary *own_vdso(struct binaries *binaries)
{
    const unsigned long address = getauxval(AT_SYSINFO_EHDR);
    const Elf64_Ehdr *header;
    memcpy(&header, &address, sizeof header);
    if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    return binaries_from_memory(binaries, VDSO_NAME, header,
                                header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

struct binary *kernel_vdso(struct binaries *binaries, const struct kernel_identity *identity,
                           const struct build_id *id)
{
    struct binary *own = id->size || kernel_is_running(identity) ? own_vdso(binaries) : NULL;
    if (!id->size || (own && build_id_equal(id, binary_build_id(own))))
        return own;
    struct error ignored;
    char *path = binaries_cache_path(binaries, id, "vdso");
    struct binary *cached = path ? binaries_open(binaries, path, &ignored) : NULL;
    free(path);
    return cached;
}

/* A list whose addresses were hidden is all zeros, and of no use. */
static bool read_listing(struct kernel *kernel, const char *path)
{
    text_clear(&kernel->text);
    kernel->shift = 0;
    kernel->list.symbols.count = 0;
    if (!path || !read_regular(path, LARGEST_LISTING, &kernel->text) || !kernel->text.length)
        return false;
    symbol_text_parse(kernel->text.data, kernel->text.length, &kernel->list);
    bool has_addresses = false;
    ARRAY_EACH (listed, kernel->list.symbols) {
        has_addresses |= listed->symbol.address && listed_symbol_is_code(listed);
        if (has_addresses && kernel->anchor_address &&
            strcmp(listed->symbol.name, kernel->anchor) == 0) {
            kernel->shift = listed->symbol.address - kernel->anchor_address;
            break;
        }
    }
    if (!has_addresses)
        kernel->list.symbols.count = 0;
    return has_addresses;
}

struct kernel *kernel_open(struct binaries *binaries, const struct kernel_identity *identity)
{
    struct kernel *kernel = allocate(sizeof *kernel);
    *kernel = (struct kernel){.binaries = binaries,
                              .id = identity->id,
                              .release = copy_string(identity->release ? identity->release : ""),
                              .anchor = copy_string(identity->anchor ? identity->anchor : ""),
                              .anchor_address = identity->anchor_address};
    if (read_listing(kernel, identity->listing))
        return kernel;
    const bool is_running = kernel_is_running(identity);
    kernel->same_boot = is_running && kernel->anchor_address &&
                        running_kernel_address(kernel->anchor) == kernel->anchor_address;
    /* The kernel takes several times longer to print its list than a file takes to read. */
    char *cached = binaries_cache_path(binaries, &identity->id, "kallsyms");
    kernel->list_is_cached = read_listing(kernel, cached);
    free(cached);
    if (!kernel->list_is_cached && is_running)
        read_listing(kernel, RUNNING_SYMBOLS);
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    free(kernel->release);
    free(kernel->anchor);
    text_free(&kernel->text);
    ARRAY_FREE(kernel->list.symbols);
    free(kernel);
}

static bool is_in_module(const struct listed_symbol *listed, const char *bracketed)
{
    if (!bracketed || !listed->module)
        return !bracketed && !listed->module;
    return *bracketed && starts_with(bracketed + 1, listed->module) &&
           strcmp(bracketed + 1 + strlen(listed->module), "]") == 0;
}

static struct binary *listed_binary(struct kernel *kernel, const char *module, uint64_t *lowest)
{
    ARRAY(struct symbol) symbols = {0};
    *lowest = UINT64_MAX;
    ARRAY_EACH (listed, kernel->list.symbols)
        if (is_in_module(listed, module) && listed_symbol_is_code(listed)) {
            ARRAY_PUSH(symbols, listed->symbol);
            *lowest = MINIMUM(*lowest, listed->symbol.address);
        }
    struct binary *binary =
        symbols.count ? binaries_from_symbols(kernel->binaries, module ? module : KERNEL_NAME,
                                              symbols.items, symbols.count)
                      : NULL;
    ARRAY_FREE(symbols);
    return binary;
}

static struct binary *find_vmlinux(const struct kernel *kernel)
{
    static const char *const places[][2] = {{"/usr/lib/debug/boot/vmlinux-", ""},
                                            {"/usr/lib/debug/lib/modules/", "/vmlinux"},
                                            {"/lib/modules/", "/build/vmlinux"},
                                            {"/boot/vmlinux-", ""}};
    struct binary *vmlinux = NULL;
    for (size_t i = 0; kernel->id.size && !vmlinux && i < COUNT_OF(places); i++) {
        enum binary_miss miss;
        char *path = format_string("%s%s%s", places[i][0], kernel->release, places[i][1]);
        vmlinux = binaries_find(kernel->binaries, path, &kernel->id, &miss);
        free(path);
    }
    return vmlinux;
}

struct kernel_part kernel_core(struct kernel *kernel, struct binary *vmlinux)
{
    uint64_t address;
    if (!vmlinux)
        vmlinux = find_vmlinux(kernel);
    if (vmlinux && kernel->anchor_address &&
        binary_symbol_address(vmlinux, kernel->anchor, &address))
        return (struct kernel_part){vmlinux, address - kernel->anchor_address};
    return (struct kernel_part){listed_binary(kernel, NULL, &address), kernel->shift};
}

struct kernel_part kernel_module(struct kernel *kernel, const char *name, uint64_t start)
{
    /* perf copies the list once for each kernel, so it can lack a module that was loaded later. */
    if (kernel->same_boot && kernel->list_is_cached) {
        kernel->list_is_cached = false;
        read_listing(kernel, RUNNING_SYMBOLS);
    }
    uint64_t lowest;
    struct binary *binary = listed_binary(kernel, name, &lowest);
    /* A module starts on a page of its own, wherever it is loaded. */
    const uint64_t page = ~UINT64_C(4095);
    return (struct kernel_part){binary, kernel->same_boot ? 0 : (lowest & page) - (start & page)};
}
