/* Names for the stubs through which calls reach other libraries.
 *
 * Stubs have no symbols, and their order need not be that of the relocations. So each stub's jump
 * is decoded, and the stub is named after the relocation of the table slot that it jumps through.
 */
#include <gelf.h>

#include "base/table.h"
#include "base/text.h"
#include "symbols/file/file.h"

enum { LONGEST_STUB = 16 };

struct stubs {
    struct binary *binary;
    raw_symbols *list;
    uint64_t table_base; /* what %ebx holds in i386 code */
    ARRAY(uint64_t) addresses;
    struct idmap by_slot;
    struct idmap resolvers; /* from an address to a raw symbol */
};

static bool skip_bytes(struct cursor *code, const char *bytes)
{
    const size_t size = strlen(bytes);
    return cursor_left(code) >= size && memcmp(code->data + code->pos, bytes, size) == 0 &&
           cursor_take(code, size);
}

/* Each decoder gives the slot that the code at `address` jumps through, or 0. */
static uint64_t x86_slot(const struct stubs *stubs, struct cursor *code, uint64_t address)
{
    if (!skip_bytes(code, "\xf3\x0f\x1e\xfa")) /* endbr64 */
        skip_bytes(code, "\xf3\x0f\x1e\xfb");  /* endbr32 */
    if (skip_bytes(code, "\x41\xbb"))          /* mov $index, %r11d */
        cursor_u32(code);
    skip_bytes(code, "\xf2");         /* bnd */
    if (skip_bytes(code, "\xff\xa3")) /* jmp *offset(%ebx) */
        return (uint32_t)(stubs->table_base + cursor_u32(code));
    if (!skip_bytes(code, "\xff\x25"))
        return 0;
    const uint32_t operand = cursor_u32(code);
    if (stubs->binary->layout.machine == EM_386)
        return operand;
    return address + code->pos + (uint64_t)(int64_t)(int32_t)operand;
}

static uint64_t aarch64_slot(struct cursor *code, uint64_t address)
{
    skip_bytes(code, "\x5f\x24\x03\xd5"); /* bti c */
    const uint64_t page = (address + code->pos) & ~UINT64_C(0xfff);
    const uint32_t adrp = cursor_u32(code), load = cursor_u32(code);
    /* adrp x16, pages; ldr x17, [x16, offset] */
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    const uint64_t pages = (adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), sign = 1 << 20;
    return page + (((pages ^ sign) - sign) << 12) + (load >> 10 & 0xfff) * 8;
}

static uint64_t arm_slot(struct cursor *code, uint64_t address)
{
    const uint32_t high = cursor_u32(code), middle = cursor_u32(code), low = cursor_u32(code);
    /* add ip, pc, #high; add ip, ip, #middle; ldr pc, [ip, #low]! */
    if (high >> 8 != 0xe28fc6 || middle >> 8 != 0xe28cca || low >> 12 != 0xe5bcf)
        return 0;
    return address + 8 + ((high & 0xff) << 20) + ((middle & 0xff) << 12) + (low & 0xfff);
}

static void find_stubs(struct stubs *stubs, const struct binary_section *section)
{
    const uint16_t machine = stubs->binary->layout.machine;
    const bool is_x86 = machine == EM_X86_64 || machine == EM_386;
    for (uint64_t at = 0; at < section->size;) {
        uint8_t bytes[LONGEST_STUB];
        const size_t size = (size_t)MINIMUM(sizeof bytes, section->size - at);
        const uint64_t address = section->address + at;
        if (!binary_read(stubs->binary, address, bytes, size))
            return;
        struct cursor code = cursor_over(bytes, size, LITTLE_ENDIAN_ORDER);
        const uint64_t slot = is_x86                  ? x86_slot(stubs, &code, address)
                              : machine == EM_AARCH64 ? aarch64_slot(&code, address)
                              : machine == EM_ARM     ? arm_slot(&code, address)
                                                      : 0;
        if (slot && !code.failed) {
            idmap_put(&stubs->by_slot, slot, (uint32_t)stubs->addresses.count);
            ARRAY_PUSH(stubs->addresses, address);
        }
        at += slot || is_x86 ? 8 : 4;
    }
}

static void index_resolvers(struct stubs *stubs)
{
    const struct raw_symbol *raw = stubs->list->items;
    for (uint32_t i = 0; i < stubs->list->count; i++) {
        const struct symbol *symbol = &raw[i].symbol;
        if (!raw[i].is_resolver)
            continue;
        const uint32_t alias = idmap_get(&stubs->resolvers, symbol->address);
        if (alias == NO_ID || strspn(symbol->name, "_") < strspn(raw[alias].symbol.name, "_"))
            idmap_put(&stubs->resolvers, symbol->address, i);
    }
}

static const char *target_name(const struct stubs *stubs, const GElf_Rela *relocation,
                               const GElf_Shdr *header)
{
    struct binary *binary = stubs->binary;
    if (!GELF_R_SYM(relocation->r_info)) {
        /* An indirect function of this file: the addend is its resolver. */
        uint32_t stored = 0;
        if (header->sh_type == SHT_REL)
            binary_read(binary, relocation->r_offset, &stored, sizeof stored);
        const uint64_t thumb_bit = binary->layout.machine == EM_ARM;
        const uint64_t resolver = ((uint64_t)relocation->r_addend + stored) & ~thumb_bit;
        const uint32_t id = idmap_get(&stubs->resolvers, resolver);
        return id == NO_ID ? NULL : stubs->list->items[id].symbol.name;
    }
    Elf_Scn *symbols = elf_getscn(binary->elf, header->sh_link);
    GElf_Shdr symbols_header;
    GElf_Sym symbol;
    if (!gelf_getshdr(symbols, &symbols_header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return elf_strptr(binary->elf, symbols_header.sh_link, symbol.st_name);
}

static bool read_relocation(Elf_Data *data, uint32_t type, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (type == SHT_RELA)
        return gelf_getrela(data, index, relocation) != NULL;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

static void name_stubs(struct stubs *stubs, const char *section_name)
{
    struct binary *binary = stubs->binary;
    Elf_Scn *section = elf_section_named(binary_elf(binary), section_name);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; read_relocation(data, header.sh_type, i, &relocation); i++) {
        const uint32_t id = idmap_get(&stubs->by_slot, relocation.r_offset);
        if (id == NO_ID || !stubs->addresses.items[id])
            continue;
        const char *target = target_name(stubs, &relocation, &header);
        target = target && *target ? target : "[indirect]";
        const char *name =
            arena_format(&binary->arena, "%.*s@plt", (int)strcspn(target, "@"), target);
        ARRAY_PUSH(
            *stubs->list,
            (struct raw_symbol){.symbol = {.address = stubs->addresses.items[id], .name = name},
                                .binding = BINDING_LOCAL,
                                .is_code = true,
                                .is_function = true});
        stubs->addresses.items[id] = 0;
    }
}

void plt_list_stubs(struct binary *binary, raw_symbols *list)
{
    struct stubs stubs = {.binary = binary, .list = list};
    bool needs_all_relocations = false;
    ARRAY_EACH (section, binary->sections)
        if (strcmp(section->name, ".got.plt") == 0 ||
            (strcmp(section->name, ".got") == 0 && !stubs.table_base))
            stubs.table_base = section->address;
    ARRAY_EACH (section, binary->sections) {
        const bool is_eager =
            strcmp(section->name, ".plt.got") == 0 || strcmp(section->name, ".iplt") == 0;
        if (section->is_code && (is_eager || starts_with(section->name, ".plt")))
            find_stubs(&stubs, section);
        needs_all_relocations |= is_eager;
    }
    if (stubs.addresses.count) {
        index_resolvers(&stubs);
        name_stubs(&stubs, ".rela.plt");
        name_stubs(&stubs, ".rel.plt");
        if (needs_all_relocations) {
            name_stubs(&stubs, ".rela.dyn");
            name_stubs(&stubs, ".rel.dyn");
        }
    }
    ARRAY_FREE(stubs.addresses);
    idmap_free(&stubs.by_slot);
    idmap_free(&stubs.resolvers);
}
