/* The headers of an ELF file. */
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <zstd.h>

#include "base/text.h"
#include "symbols/file/file.h"

/* Linked files have a few dozen of each. Look-ups go through them one by one. */
enum { MOST_SEGMENTS = 256, MOST_LOADED_SECTIONS = 4096 };

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}

struct Elf_Scn *elf_section_named(struct Elf *elf, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            strcmp(section_name(elf, &header), name) == 0)
            return section;
    return NULL;
}

/* libelf learnt zstd only in 0.189, and can be built without it. */
static void unpack_zstd(struct binary *binary, Elf_Scn *section)
{
    enum { COMPRESSED_BY_ZSTD = 2, HIGHEST_RATIO = 4096 };
    GElf_Shdr header;
    GElf_Chdr packing;
    Elf_Data *data;
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
        !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_BY_ZSTD ||
        !(data = elf_getdata(section, NULL)) || packing.ch_size / HIGHEST_RATIO > data->d_size)
        return;
    /* A newer libdw reads the raw bytes, which only libelf can replace. */
    if (elf_compress(section, 0, 0) > 0)
        return;
    const size_t skipped = gelf_fsize(binary->elf, ELF_T_CHDR, 1, EV_CURRENT),
                 size = (size_t)packing.ch_size;
    void *plain = arena_take(&binary->arena, size);
    if (ZSTD_decompress(plain, size, (const char *)data->d_buf + skipped, data->d_size - skipped) !=
        size)
        return;
    data->d_buf = plain;
    data->d_size = size;
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

struct Dwarf *elf_file_dwarf(struct binary *binary)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary_elf(binary), section));)
        unpack_zstd(binary, section);
    return dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
}

static void read_segments(struct binary *binary)
{
    struct binary_layout *layout = &binary->layout;
    GElf_Phdr header;
    for (int i = 0; i < MOST_SEGMENTS && gelf_getphdr(binary->elf, i, &header); i++) {
        if (header.p_type == PT_INTERP)
            layout->is_static = false;
        if (header.p_type != PT_LOAD)
            continue;
        if (!binary->segments.count || header.p_vaddr < layout->lowest_address)
            layout->lowest_address = header.p_vaddr;
        if (header.p_flags & PF_X)
            layout->code_segment_end =
                MAXIMUM(layout->code_segment_end, header.p_vaddr + header.p_memsz);
        ARRAY_PUSH(binary->segments,
                   (struct segment){header.p_vaddr, header.p_offset, header.p_filesz});
    }
}

static void read_needed(struct binary *binary, Elf_Scn *section, size_t strings)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(binary->elf, strings, entry.d_un.d_val) : NULL;
        if (name) {
            ARRAY_PUSH(binary->needed, name);
            binary->layout.is_static = false;
        }
    }
}

static void read_sections(struct binary *binary)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section)) &&
                                  binary->sections.count < MOST_LOADED_SECTIONS;) {
        if (!gelf_getshdr(section, &header))
            continue;
        const char *name = section_name(binary->elf, &header);
        binary->has_full_symbols |= header.sh_type == SHT_SYMTAB;
        binary->has_dwarf |= header.sh_type != SHT_NOBITS && (strcmp(name, ".debug_info") == 0 ||
                                                              strcmp(name, ".zdebug_info") == 0);
        binary->has_debug_frame |= header.sh_type != SHT_NOBITS && ends_with(name, "debug_frame");
        /* Thread-local sections claim the addresses of their neighbours. */
        if (!(header.sh_flags & SHF_ALLOC) || header.sh_flags & SHF_TLS)
            continue;
        binary_add_section(binary, (struct binary_section){name, header.sh_addr, header.sh_size,
                                                           header.sh_flags & SHF_EXECINSTR});
        if (header.sh_type == SHT_DYNAMIC && !binary->needed.count)
            read_needed(binary, section, header.sh_link);
    }
}

bool elf_file_describe(struct binary *binary)
{
    struct binary_layout *layout = &binary->layout;
    binary->elf = binary->image ? elf_memory((char *)binary->image, (size_t)layout->file_size)
                                : elf_begin(binary->fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (!gelf_getehdr(binary->elf, &header))
        return false;
    layout->machine = header.e_machine;
    layout->word_size = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    layout->byte_order =
        header.e_ident[EI_DATA] == ELFDATA2MSB ? BIG_ENDIAN_ORDER : LITTLE_ENDIAN_ORDER;
    layout->is_pie = header.e_type == ET_DYN;
    layout->is_static = true;
    layout->entry = header.e_entry;
    read_segments(binary);
    read_sections(binary);
    const void *id;
    const ssize_t id_size = dwelf_elf_gnu_build_id(binary->elf, &id);
    if (id_size > 0)
        binary->build_id = build_id_of(id, (size_t)id_size);
    /* What dwz shares between binaries has an id and debug sections, and nothing to load. */
    return binary->segments.count || binary->build_id.size;
}
