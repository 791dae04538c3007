/* Portable PDB files: ECMA-335 metadata whose first two tables are documents and methods' lines. */
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "symbols/mono/debug_data.h"

enum { METADATA_MAGIC = 0x424a5342, DOCUMENT_TABLE = 0x30, METHOD_TABLE = 0x31 };
enum { WIDE_GUIDS = 2, WIDE_BLOBS = 4, ROW_OF_TOKEN = 0xffffff };

static const struct cursor nothing = {.failed = true};

static struct cursor part_of(struct cursor c, uint64_t size)
{
    const uint8_t *bytes = cursor_take(&c, size);
    return bytes ? cursor_over(bytes, (size_t)size, LITTLE_ENDIAN_ORDER) : nothing;
}

static struct cursor find_stream(struct cursor file, const char *name)
{
    struct cursor c = cursor_at(file, UINT64_C(18) + u32_at(file, 12)); /* past the version */
    for (unsigned left = cursor_u16(&c); u32_at(file, 0) == METADATA_MAGIC && left && !c.failed;
         left--) {
        const uint32_t start = cursor_u32(&c), size = cursor_u32(&c);
        if (strcmp(cursor_string(&c), name) == 0)
            return part_of(cursor_at(file, start), size);
        cursor_take(&c, -c.pos % 4);
    }
    return nothing;
}

static bool has_id(struct cursor file, const uint8_t id[GUID_SIZE])
{
    struct cursor stream = find_stream(file, "#Pdb");
    const uint8_t *own = cursor_take(&stream, GUID_SIZE);
    return own && memcmp(own, id, GUID_SIZE) == 0;
}

/* ---- Tables and blobs ---- */

struct pdb_tables {
    struct cursor documents, methods, blobs;
    size_t document_size, method_size; /* of a row */
    size_t document_index_size, blob_index_size;
};

static struct pdb_tables find_tables(struct cursor file)
{
    struct cursor c = cursor_at(find_stream(file, "#~"), 6);
    const unsigned heaps = cursor_u16(&c);
    const uint64_t present = cursor_u64(&c), both = UINT64_C(3) << DOCUMENT_TABLE;
    cursor_u64(&c); /* which are sorted */
    const uint64_t documents = cursor_u32(&c), methods = cursor_u32(&c);
    if ((present & ((UINT64_C(2) << METHOD_TABLE) - 1)) != both)
        c = nothing;
    cursor_take(&c, 4 * (uint64_t)__builtin_popcountll(present & ~both));
    struct pdb_tables tables = {.blobs = find_stream(file, "#Blob"),
                                .document_index_size = documents > UINT16_MAX ? 4 : 2,
                                .blob_index_size = heaps & WIDE_BLOBS ? 4 : 2};
    tables.document_size = 2 * (tables.blob_index_size + (heaps & WIDE_GUIDS ? 4 : 2));
    tables.method_size = tables.document_index_size + tables.blob_index_size;
    tables.documents = part_of(c, documents * tables.document_size);
    cursor_take(&c, documents * tables.document_size);
    tables.methods = part_of(c, methods * tables.method_size);
    return tables;
}

/* Rows count from 1. */
static struct cursor row_of(struct cursor table, uint32_t row, size_t size)
{
    return row ? cursor_at(table, (uint64_t)(row - 1) * size) : nothing;
}

static uint32_t take_index(struct cursor *c, size_t size)
{
    return size == 2 ? cursor_u16(c) : cursor_u32(c);
}

/* One, two or four bytes, the highest first. */
static uint32_t take_unsigned(struct cursor *c)
{
    const uint8_t first = cursor_u8(c);
    uint32_t number = first & (first < 0x80 ? 0x7f : 0x3f);
    for (int more = first < 0x80 ? 0 : first < 0xc0 ? 1 : 3; more; more--)
        number = number << 8 | cursor_u8(c);
    return number;
}

/* The sign is the lowest bit. A negative number wraps around. */
static uint32_t take_signed(struct cursor *c)
{
    const size_t start = c->pos;
    const uint32_t number = take_unsigned(c);
    const unsigned bits = c->pos - start == 1 ? 6 : c->pos - start == 2 ? 13 : 28;
    return (number >> 1) - ((number & 1) << bits);
}

static struct cursor blob_at(const struct pdb_tables *tables, uint32_t index)
{
    struct cursor c = cursor_at(tables->blobs, index);
    const uint32_t size = take_unsigned(&c);
    return part_of(c, size);
}

/* ---- Lines ---- */

static void add_lines(struct cursor file, uint32_t token, il_lines *lines)
{
    const struct pdb_tables tables = find_tables(file);
    struct cursor method = row_of(tables.methods, token & ROW_OF_TOKEN, tables.method_size);
    struct il_line row = {.file = take_index(&method, tables.document_index_size)};
    struct cursor c = blob_at(&tables, take_index(&method, tables.blob_index_size));
    take_unsigned(&c); /* the signature of its variables */
    if (!row.file)
        row.file = take_unsigned(&c);
    for (bool is_first = true; !c.failed && cursor_left(&c); is_first = false) {
        const uint32_t advance = take_unsigned(&c);
        if (!advance && !is_first) {
            row.file = take_unsigned(&c);
            continue;
        }
        row.offset += advance;
        const uint32_t height = take_unsigned(&c), width = take_unsigned(&c);
        if (!height && !width) /* hidden */
            continue;
        row.line += row.line ? take_signed(&c) : take_unsigned(&c);
        take_unsigned(&c); /* the column */
        if (!c.failed)
            ARRAY_PUSH(*lines, row);
    }
}

/* A path is a separator, and then a blob for each of its parts. */
static void add_path(struct cursor file, uint32_t number, struct text *path)
{
    const struct pdb_tables tables = find_tables(file);
    struct cursor document = row_of(tables.documents, number, tables.document_size);
    struct cursor c = blob_at(&tables, take_index(&document, tables.blob_index_size));
    const char separator = (char)cursor_u8(&c);
    while (!c.failed && cursor_left(&c) && path->length < PATH_MAX) {
        const struct cursor part = blob_at(&tables, take_unsigned(&c));
        if (part.size)
            text_add_n(path, (const char *)part.data, part.size);
        if (separator && cursor_left(&c))
            text_add_n(path, &separator, 1);
    }
}

const struct debug_format portable_pdb_format = {has_id, add_lines, add_path};

/* ---- The assembly's debug directory ---- */

enum { PE_64 = 0x20b, DEBUG_DIRECTORY = 6, SECTION_SIZE = 40, DEBUG_ENTRY_SIZE = 28 };
enum { CODEVIEW_ENTRY = 2, EMBEDDED_ENTRY = 17, BEST_DEFLATE_RATIO = 1032 };

static struct cursor find_debug_directory(struct cursor pe)
{
    const uint64_t header = u32_at(pe, 0x3c), optional = header + 24;
    const uint64_t directories = optional + ((uint16_t)u32_at(pe, optional) == PE_64 ? 112 : 96);
    const uint64_t entry = directories + UINT64_C(8) * DEBUG_DIRECTORY;
    const uint32_t address = u32_at(pe, entry), size = u32_at(pe, entry + 4);
    uint64_t section = optional + (uint16_t)u32_at(pe, header + 20);
    for (unsigned left = (uint16_t)u32_at(pe, header + 6); left; left--, section += SECTION_SIZE) {
        const uint32_t offset = address - u32_at(pe, section + 12);
        if (offset < u32_at(pe, section + 16))
            return part_of(cursor_at(pe, (uint64_t)u32_at(pe, section + 20) + offset), size);
    }
    return nothing;
}

static struct text inflate_embedded(struct cursor c)
{
    const uint32_t size = cursor_u32(&c);
    z_stream stream = {.avail_in = (uInt)cursor_left(&c), .avail_out = size};
    if (c.failed || size > LARGEST_DEBUG_DATA || size / BEST_DEFLATE_RATIO > cursor_left(&c) ||
        inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return (struct text){0};
    struct text pdb = {.data = allocate_zeroed((size_t)size + 1, 1), .capacity = (size_t)size + 1};
    stream.next_in = c.data + c.pos;
    stream.next_out = (Bytef *)pdb.data;
    pdb.length = inflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;
    inflateEnd(&stream);
    return pdb;
}

struct pdb_reference pdb_of_assembly(struct cursor assembly)
{
    struct pdb_reference reference = {0};
    const struct cursor entries = find_debug_directory(assembly);
    for (size_t at = 0; at + DEBUG_ENTRY_SIZE <= entries.size; at += DEBUG_ENTRY_SIZE) {
        struct cursor c =
            part_of(cursor_at(assembly, u32_at(entries, at + 24)), u32_at(entries, at + 16));
        cursor_u32(&c); /* a signature */
        if (u32_at(entries, at + 12) == CODEVIEW_ENTRY && !reference.id)
            reference.id = cursor_take(&c, GUID_SIZE);
        else if (u32_at(entries, at + 12) == EMBEDDED_ENTRY && !reference.embedded.data)
            reference.embedded = inflate_embedded(c);
    }
    return reference;
}
