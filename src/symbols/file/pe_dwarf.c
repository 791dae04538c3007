/* An ELF image around the debug sections of a Windows executable. */
#include <libelf.h>

#include "base/text.h"
#include "symbols/file/file.h"

/* The image starts like this. Then come each section's name and content. */
struct image_headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[];
};

enum { NAMES_SECTION = 1, FIRST_SECTION = 2 };

struct Elf *pe_dwarf_image(struct binary *binary)
{
    size_t count = FIRST_SECTION + binary->sections.count;
    size_t name_at = sizeof(struct image_headers) + count * sizeof(Elf64_Shdr),
           content_at = name_at;
    ARRAY_EACH (section, binary->sections)
        content_at += strlen(section->name) + 1;
    char *image = arena_take(&binary->arena, content_at + (size_t)binary->layout.file_size);
    struct image_headers *headers = memset(image, 0, content_at);
    headers->sections[NAMES_SECTION] = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_size = content_at};
    count = FIRST_SECTION;
    uint64_t room = binary->layout.file_size;
    for (size_t i = 0; i < binary->sections.count; i++) {
        const char *name = binary->sections.items[i].name;
        const struct segment *piece = &binary->segments.items[i];
        if (!starts_with(name, ".debug_") || piece->file_size > room ||
            !binary_read_file(binary, piece->offset, image + content_at, (size_t)piece->file_size))
            continue;
        headers->sections[count++] = (Elf64_Shdr){.sh_name = (uint32_t)name_at,
                                                  .sh_type = SHT_PROGBITS,
                                                  .sh_offset = content_at,
                                                  .sh_size = piece->file_size};
        name_at = (size_t)(stpcpy(image + name_at, name) + 1 - image);
        content_at += piece->file_size;
        room -= piece->file_size;
    }
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = binary->layout.machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct image_headers, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (uint16_t)count,
        .e_shstrndx = NAMES_SECTION};
    return elf_memory(image, content_at);
}
