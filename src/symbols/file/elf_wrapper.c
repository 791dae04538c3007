/* An ELF image around sections that come from elsewhere, since libdw reads nothing else. */
#include <libelf.h>

#include "symbols/file/file.h"

/* The image starts like this. Then come each section's name and content. */
struct image_headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[];
};

enum { NAMES_SECTION = 1, FIRST_SECTION = 2 };

struct Elf *elf_wrap(struct arena *arena, uint16_t machine, const struct wrapped_section *sections,
                     size_t count)
{
    size_t name_at = sizeof(struct image_headers) + (FIRST_SECTION + count) * sizeof(Elf64_Shdr);
    size_t content_at = name_at, content_size = 0;
    for (size_t i = 0; i < count; i++) {
        content_at += strlen(sections[i].name) + 1;
        content_size += sections[i].size;
    }
    char *image = arena_take(arena, content_at + content_size);
    struct image_headers *headers = memset(image, 0, content_at);
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct image_headers, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (uint16_t)(FIRST_SECTION + count),
        .e_shstrndx = NAMES_SECTION};
    headers->sections[NAMES_SECTION] = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_size = content_at};
    for (size_t i = 0; i < count; i++) {
        headers->sections[FIRST_SECTION + i] = (Elf64_Shdr){.sh_name = (uint32_t)name_at,
                                                            .sh_type = SHT_PROGBITS,
                                                            .sh_addr = sections[i].address,
                                                            .sh_offset = content_at,
                                                            .sh_size = sections[i].size};
        name_at = (size_t)(stpcpy(image + name_at, sections[i].name) + 1 - image);
        memcpy(image + content_at, sections[i].bytes, sections[i].size);
        content_at += sections[i].size;
    }
    return elf_memory(image, content_at);
}
