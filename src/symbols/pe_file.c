/* Windows executables, as MinGW and Cygwin link them: with COFF symbols. */
#include <elf.h>

#include "base/text.h"
#include "symbols/parts.h"

enum {
    HEADER_POINTER = 0x3c,
    SIGNATURE = 0x4550,
    FILE_HEADER_SIZE = 24,
    OPTIONAL_HEADER_USED = 128,
    MAGIC_32 = 0x10b,
    MAGIC_64 = 0x20b,
    DYNAMIC_BASE = 0x40,
    SECTION_SIZE = 40,
    MOST_SECTIONS = 4096,
    SECTION_EXECUTES = 0x20000000,
    SHORT_NAME_SIZE = 8,
    IMPORT_SIZE = 20,
    MOST_DEBUG_SECTIONS = 32,
    MOST_IMPORTS = 1024,
    LONGEST_LIBRARY_NAME = 255,
    SYMBOL_SIZE = 18,
    TYPE_FUNCTION = 0x20,
    CLASS_EXTERNAL = 2,
    CLASS_STATIC = 3,
    CLASS_FILE = 103,
};

struct pe_headers {
    uint16_t machine, section_count, magic, library_flags;
    uint32_t symbols_at, symbol_count, entry, imports;
    uint64_t sections_at, image_base;
};

struct pe_section {
    char name[SHORT_NAME_SIZE];
    uint32_t size, relative_address, file_size, offset, flags;
};

/* A failed cursor if the file does not hold the bytes. */
static struct cursor read_record(const struct binary *binary, uint64_t offset, void *buffer,
                                 size_t size)
{
    struct cursor record = cursor_over(buffer, size, LITTLE_ENDIAN_ORDER);
    record.failed = !binary_read_file(binary, offset, buffer, size);
    return record;
}

static bool read_headers(const struct binary *binary, struct pe_headers *headers)
{
    uint8_t bytes[FILE_HEADER_SIZE + OPTIONAL_HEADER_USED];
    struct cursor c = read_record(binary, HEADER_POINTER, bytes, sizeof(uint32_t));
    const uint64_t start = cursor_u32(&c);
    c = read_record(binary, start, bytes, sizeof bytes);
    const uint32_t signature = cursor_u32(&c);
    headers->machine = cursor_u16(&c);
    headers->section_count = cursor_u16(&c);
    cursor_u32(&c); /* the time of linking */
    headers->symbols_at = cursor_u32(&c);
    headers->symbol_count = cursor_u32(&c);
    headers->sections_at = start + FILE_HEADER_SIZE + cursor_u16(&c);

    cursor_seek(&c, FILE_HEADER_SIZE);
    headers->magic = cursor_u16(&c);
    const bool is_wide = headers->magic == MAGIC_64;
    cursor_seek(&c, FILE_HEADER_SIZE + 16);
    headers->entry = cursor_u32(&c);
    cursor_seek(&c, FILE_HEADER_SIZE + (is_wide ? 24 : 28));
    headers->image_base = cursor_word(&c, is_wide ? 8 : 4);
    cursor_seek(&c, FILE_HEADER_SIZE + 70);
    headers->library_flags = cursor_u16(&c);
    cursor_seek(&c, FILE_HEADER_SIZE + (is_wide ? 120 : 104));
    headers->imports = cursor_u32(&c);
    return !c.failed && signature == SIGNATURE && (is_wide || headers->magic == MAGIC_32) &&
           headers->section_count <= MOST_SECTIONS;
}

static bool read_section(const struct binary *binary, const struct pe_headers *headers,
                         size_t index, struct pe_section *section)
{
    uint8_t bytes[SECTION_SIZE];
    struct cursor c =
        read_record(binary, headers->sections_at + index * SECTION_SIZE, bytes, sizeof bytes);
    cursor_copy(&c, section->name, sizeof section->name);
    section->size = cursor_u32(&c);
    section->relative_address = cursor_u32(&c);
    section->file_size = cursor_u32(&c);
    section->offset = cursor_u32(&c);
    cursor_seek(&c, SECTION_SIZE - sizeof section->flags);
    section->flags = cursor_u32(&c);
    return !c.failed;
}

static void read_imports(struct binary *binary, const struct pe_headers *headers)
{
    uint8_t entry[IMPORT_SIZE];
    const uint64_t table = headers->image_base + headers->imports;
    for (size_t i = 0;
         i < MOST_IMPORTS && binary_read(binary, table + i * IMPORT_SIZE, entry, sizeof entry);
         i++) {
        struct cursor c = cursor_over(entry, sizeof entry, LITTLE_ENDIAN_ORDER);
        cursor_seek(&c, 12);
        const uint64_t name_at = headers->image_base + cursor_u32(&c);
        char name[LONGEST_LIBRARY_NAME];
        size_t length = 0;
        while (length < sizeof name && binary_read(binary, name_at + length, &name[length], 1) &&
               name[length])
            length++;
        if (!length)
            return;
        ARRAY_PUSH(binary->needed, arena_string_n(&binary->arena, name, length));
    }
}

static uint16_t elf_machine(uint16_t machine)
{
    static const uint16_t machines[][2] = {
        {0x14c, EM_386}, {0x8664, EM_X86_64}, {0xaa64, EM_AARCH64}, {0x1c4, EM_ARM}};
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i][0] == machine)
            return machines[i][1];
    return EM_NONE;
}

bool pe_file_describe(struct binary *binary)
{
    struct pe_headers headers;
    if (!read_headers(binary, &headers))
        return false;
    for (size_t i = 0; i < headers.section_count; i++) {
        struct pe_section section;
        if (!read_section(binary, &headers, i, &section))
            return false;
        const uint64_t address = headers.image_base + section.relative_address;
        const char *name = arena_string_n(&binary->arena, section.name, sizeof section.name);
        binary_add_section(binary, (struct section){name, address, section.size,
                                                    section.flags & SECTION_EXECUTES});
        ARRAY_PUSH(binary->segments, (struct segment){address, section.offset,
                                                      MINIMUM(section.size, section.file_size)});
    }
    read_imports(binary, &headers);
    struct binary_layout *layout = &binary->layout;
    layout->is_pe = true;
    layout->is_pie = headers.library_flags & DYNAMIC_BASE;
    layout->is_static = !binary->needed.count;
    layout->machine = elf_machine(headers.machine);
    layout->word_size = headers.magic == MAGIC_64 ? 8 : 4;
    layout->byte_order = LITTLE_ENDIAN_ORDER;
    layout->entry = headers.image_base + headers.entry;
    layout->lowest_address = headers.image_base;
    layout->code_segment_end = layout->code_section_end;
    return true;
}

/* The long names follow the symbols, and start with their own size. */
static struct cursor read_names(struct binary *binary, const struct binary *source, uint64_t at)
{
    uint8_t bytes[sizeof(uint32_t)];
    struct cursor c = read_record(source, at, bytes, sizeof bytes);
    const size_t stated = cursor_u32(&c);
    const size_t size = c.failed ? 0 : (size_t)MINIMUM(stated, source->layout.file_size - at);
    char *names = arena_take(&binary->arena, size + 1);
    names[size] = '\0';
    return read_record(source, at, names, size);
}

static const char *symbol_name(struct binary *binary, const uint8_t *field, size_t size,
                               const struct cursor *names)
{
    struct cursor c = cursor_over(field, size, LITTLE_ENDIAN_ORDER);
    if (cursor_u32(&c))
        return arena_string_n(&binary->arena, (const char *)field,
                              strnlen((const char *)field, size));
    const uint32_t at = cursor_u32(&c);
    return !names->failed && at < names->size ? (const char *)names->data + at : "";
}

static void list_symbols(struct binary *binary, const struct binary *source,
                         const struct pe_headers *headers, struct cursor *symbols)
{
    struct pe_section *sections = allocate_zeroed(headers->section_count + 1U, sizeof *sections);
    for (size_t i = 0; i < headers->section_count; i++)
        read_section(source, headers, i, &sections[i + 1]);
    const struct cursor names = read_names(binary, source, headers->symbols_at + symbols->size);
    while (cursor_left(symbols)) {
        const uint8_t *name_field = cursor_take(symbols, SHORT_NAME_SIZE);
        const uint32_t value = cursor_u32(symbols);
        const uint16_t section = cursor_u16(symbols), type = cursor_u16(symbols);
        const uint8_t class = cursor_u8(symbols);
        const size_t extra_size = (size_t)cursor_u8(symbols) * SYMBOL_SIZE;
        const uint8_t *extra = cursor_take(symbols, extra_size);
        if (symbols->failed)
            break;
        if (class == CLASS_FILE)
            ARRAY_PUSH(binary->table.source_files, symbol_name(binary, extra, extra_size, &names));
        const uint32_t source_file = (uint32_t)binary->table.source_files.count;
        if ((class != CLASS_EXTERNAL && class != CLASS_STATIC) || !section ||
            section > headers->section_count)
            continue;
        const char *name = symbol_name(binary, name_field, SHORT_NAME_SIZE, &names);
        name += binary->layout.machine == EM_386 && *name == '_';
        /* Each object file's share of a section is listed under the section's name. */
        if (!*name || *name == '.')
            continue;
        const uint64_t address = headers->image_base + sections[section].relative_address + value;
        ARRAY_PUSH(
            binary->table.raw,
            (struct raw_symbol){.symbol = {address, 0, name},
                                .source_file = class == CLASS_STATIC ? source_file : 0,
                                .binding = class == CLASS_STATIC ? BINDING_LOCAL : BINDING_GLOBAL,
                                .is_code = sections[section].flags & SECTION_EXECUTES,
                                .is_function = type == TYPE_FUNCTION});
    }
    free(sections);
}

void pe_list_symbols(struct binary *binary, const struct binary *source)
{
    struct pe_headers headers;
    if (read_headers(source, &headers) && headers.symbols_at &&
        headers.symbols_at < source->layout.file_size) {
        const uint64_t room = (source->layout.file_size - headers.symbols_at) / SYMBOL_SIZE;
        const size_t size = (size_t)MINIMUM(headers.symbol_count, room) * SYMBOL_SIZE;
        void *bytes = allocate(size);
        struct cursor symbols = read_record(source, headers.symbols_at, bytes, size);
        list_symbols(binary, source, &headers, &symbols);
        free(bytes);
    }
    binary->table.is_stripped = !binary->table.raw.count;
}

struct binary *pe_wrapped_dwarf(struct binary *binary)
{
    struct pe_headers headers;
    if (binary->looked_for_dwarf || !read_headers(binary, &headers))
        return binary->wrapped_dwarf;
    binary->looked_for_dwarf = true;
    const struct cursor names = read_names(
        binary, binary, headers.symbols_at + (uint64_t)headers.symbol_count * SYMBOL_SIZE);
    struct file_piece pieces[MOST_DEBUG_SECTIONS];
    size_t count = 0;
    struct pe_section section;
    for (size_t i = 0; i < headers.section_count && count < COUNT_OF(pieces) && !names.failed &&
                       read_section(binary, &headers, i, &section);
         i++) {
        /* A long name is "/" and its place among the symbols' names, in decimal. */
        char place[SHORT_NAME_SIZE] = {0};
        memcpy(place, section.name + 1, sizeof place - 1);
        const size_t at = section.name[0] == '/' ? strtoul(place, NULL, 10) : SIZE_MAX;
        const char *name = at < names.size ? (const char *)names.data + at : "";
        if (starts_with(name, ".debug_"))
            pieces[count++] =
                (struct file_piece){name, section.offset, MINIMUM(section.size, section.file_size)};
    }
    binary->wrapped_dwarf = count ? elf_wrap(binary, pieces, count) : NULL;
    return binary->wrapped_dwarf;
}
