/* Windows executables, as MinGW and Cygwin link them: with COFF symbols. */
#include <elf.h>

#include "base/text.h"
#include "symbols/file/file.h"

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
    MOST_IMPORTS = 1024,
    LONGEST_STRING = 255,
    SYMBOL_SIZE = 18,
    TYPE_FUNCTION = 0x20,
    CLASS_EXTERNAL = 2,
    CLASS_STATIC = 3,
    CLASS_FILE = 103,
};

struct pe_headers {
    uint16_t machine, section_count, magic, library_flags;
    uint32_t symbols_at, entry, imports;
    uint64_t sections_at, names_at, image_base;
};

/* A failed cursor if the file does not hold the bytes. */
static struct cursor read_record(struct binary *binary, uint64_t offset, void *buffer, size_t size)
{
    struct cursor record = cursor_over(buffer, size, LITTLE_ENDIAN_ORDER);
    record.failed = !binary_read_file(binary, offset, buffer, size);
    return record;
}

static bool read_headers(struct binary *binary, struct pe_headers *headers)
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
    headers->names_at = headers->symbols_at + (uint64_t)cursor_u32(&c) * SYMBOL_SIZE;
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

static const char *read_string(struct binary *binary, uint64_t offset)
{
    char text[LONGEST_STRING];
    size_t length = 0;
    while (length < sizeof text && binary_read_file(binary, offset + length, &text[length], 1) &&
           text[length])
        length++;
    return arena_string_n(&binary->arena, text, length);
}

static bool read_section(struct binary *binary, const struct pe_headers *headers, size_t index)
{
    uint8_t bytes[SECTION_SIZE];
    struct cursor c =
        read_record(binary, headers->sections_at + index * SECTION_SIZE, bytes, sizeof bytes);
    char field[SHORT_NAME_SIZE + 1] = {0};
    cursor_copy(&c, field, SHORT_NAME_SIZE);
    /* A long name is "/" and its place among the symbols' names, in decimal. */
    const char *name = *field == '/'
                           ? read_string(binary, headers->names_at + strtoul(field + 1, NULL, 10))
                           : arena_string(&binary->arena, field);
    const uint32_t size = cursor_u32(&c);
    const uint64_t address = headers->image_base + cursor_u32(&c);
    const uint32_t file_size = cursor_u32(&c), offset = cursor_u32(&c);
    cursor_seek(&c, SECTION_SIZE - sizeof(uint32_t));
    binary_add_section(
        binary, (struct binary_section){name, address, size, cursor_u32(&c) & SECTION_EXECUTES});
    ARRAY_PUSH(binary->segments, (struct segment){address, offset, MINIMUM(size, file_size)});
    binary->has_dwarf |= strcmp(name, ".debug_info") == 0;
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
        const char *name =
            read_string(binary, binary_offset_of(binary, headers->image_base + cursor_u32(&c), 1));
        if (!*name)
            return;
        ARRAY_PUSH(binary->needed, name);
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
    for (size_t i = 0; i < headers.section_count; i++)
        if (!read_section(binary, &headers, i))
            return false;
    binary->has_full_symbols = headers.symbols_at && headers.names_at > headers.symbols_at;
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

/* A name that starts with four zeros gives its place among the long names. */
static const char *symbol_name(struct binary *binary, const uint8_t *field, size_t size,
                               const struct cursor *names)
{
    struct cursor c = cursor_over(field, size, LITTLE_ENDIAN_ORDER);
    if (cursor_u32(&c))
        return arena_string_n(&binary->arena, (const char *)field, size);
    const uint32_t at = cursor_u32(&c);
    return at < names->size ? (const char *)names->data + at : "";
}

static void list_symbols(struct binary *binary, struct cursor *symbols, const struct cursor *names,
                         raw_symbols *list)
{
    for (const char *source_file = NULL; cursor_left(symbols);) {
        const uint8_t *name_field = cursor_take(symbols, SHORT_NAME_SIZE);
        const uint32_t value = cursor_u32(symbols);
        const uint16_t number = cursor_u16(symbols), type = cursor_u16(symbols);
        const uint8_t class = cursor_u8(symbols);
        const size_t extra_size = (size_t)cursor_u8(symbols) * SYMBOL_SIZE;
        const uint8_t *extra = cursor_take(symbols, extra_size);
        if (symbols->failed)
            break;
        if (class == CLASS_FILE)
            source_file = symbol_name(binary, extra, extra_size, names);
        if ((class != CLASS_EXTERNAL && class != CLASS_STATIC) || !number ||
            number > binary->sections.count)
            continue;
        const char *name = symbol_name(binary, name_field, SHORT_NAME_SIZE, names);
        name += binary->layout.machine == EM_386 && *name == '_';
        /* Each object file's share of a section is listed under the section's name. */
        if (!*name || *name == '.')
            continue;
        const struct binary_section *section = &binary->sections.items[number - 1];
        const struct raw_symbol raw = {
            .symbol = {.address = section->address + value, .name = name},
            .source_file = class == CLASS_STATIC ? source_file : NULL,
            .binding = class == CLASS_STATIC ? BINDING_LOCAL : BINDING_GLOBAL,
            .is_code = section->is_code,
            .is_function = type == TYPE_FUNCTION};
        ARRAY_PUSH(*list, raw);
    }
}

/* As much of it as the file holds, and then a NUL. */
static struct cursor read_table(struct binary *binary, uint64_t offset, uint64_t size)
{
    size = MINIMUM(size, binary->layout.file_size - MINIMUM(offset, binary->layout.file_size));
    uint8_t *bytes = arena_take(&binary->arena, (size_t)size + 1);
    bytes[size] = '\0';
    const bool is_read = binary_read_file(binary, offset, bytes, (size_t)size);
    return cursor_over(bytes, is_read ? (size_t)size : 0, LITTLE_ENDIAN_ORDER);
}

void pe_list_symbols(struct binary *source, raw_symbols *list)
{
    struct pe_headers headers;
    if (!read_headers(source, &headers))
        return;
    struct cursor symbols =
        read_table(source, headers.symbols_at, headers.names_at - headers.symbols_at);
    /* The long names follow the symbols, and start with their own size. */
    struct cursor names = read_table(source, headers.names_at, sizeof(uint32_t));
    names = read_table(source, headers.names_at, cursor_u32(&names));
    list_symbols(source, &symbols, &names, list);
}

struct Elf *pe_dwarf_image(struct binary *binary)
{
    ARRAY(struct wrapped_section) wrapped = {0};
    uint64_t room = binary->layout.file_size;
    for (size_t i = 0; i < binary->sections.count; i++) {
        const char *name = binary->sections.items[i].name;
        const struct segment *piece = &binary->segments.items[i];
        if (!starts_with(name, ".debug_") || piece->file_size > room)
            continue;
        room -= piece->file_size;
        const struct cursor content = read_table(binary, piece->offset, piece->file_size);
        ARRAY_PUSH(wrapped, (struct wrapped_section){name, 0, content.data, content.size});
    }
    struct Elf *image =
        elf_wrap(&binary->arena, binary->layout.machine, wrapped.items, wrapped.count);
    ARRAY_FREE(wrapped);
    return image;
}
