/* An ELF image around sections from a file of another kind. */
#include <elf.h>

#include "symbols/parts.h"

/* The headers at the start of the image. The sections' names and content follow. */
struct front {
    Elf64_Ehdr file;
    Elf64_Phdr segment; /* empty: it marks the image as linked */
    Elf64_Shdr sections[];
};

enum { NAMES_SECTION = 1, FIRST_PIECE = 2 };

static Elf64_Ehdr file_header(const struct binary *source, size_t section_count)
{
    return (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = source->layout.machine,
        .e_version = EV_CURRENT,
        .e_phoff = offsetof(struct front, segment),
        .e_shoff = offsetof(struct front, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (uint16_t)section_count,
        .e_shstrndx = NAMES_SECTION};
}

struct binary *elf_wrap(const struct binary *source, const struct file_piece *pieces, size_t count)
{
    uint64_t content_size = 0;
    size_t names_size = 1;
    for (size_t i = 0; i < count; i++) {
        content_size += pieces[i].size;
        names_size += strlen(pieces[i].name) + 1;
    }
    if (content_size > source->layout.file_size)
        return NULL;
    const size_t names_at = sizeof(struct front) + (FIRST_PIECE + count) * sizeof(Elf64_Shdr);
    size_t name_at = 1, content_at = names_at + names_size;
    struct front *front = allocate_zeroed(1, content_at + (size_t)content_size);
    char *image = (char *)front;
    front->file = file_header(source, FIRST_PIECE + count);
    front->segment.p_type = PT_LOAD;
    front->sections[NAMES_SECTION] =
        (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = names_at, .sh_size = names_size};
    bool is_whole = true;
    for (const struct file_piece *piece = pieces; piece < pieces + count; piece++) {
        front->sections[FIRST_PIECE + (piece - pieces)] = (Elf64_Shdr){.sh_name = (uint32_t)name_at,
                                                                       .sh_type = SHT_PROGBITS,
                                                                       .sh_offset = content_at,
                                                                       .sh_size = piece->size};
        const size_t name_size = strlen(piece->name) + 1;
        memcpy(image + names_at + name_at, piece->name, name_size);
        is_whole &= binary_read_file(source, piece->offset, image + content_at, piece->size);
        name_at += name_size;
        content_at += piece->size;
    }
    struct binary *wrapper =
        is_whole ? binaries_from_memory(source->binaries, source->path, image, content_at) : NULL;
    free(image);
    return wrapper;
}
