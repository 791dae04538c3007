#include "symbols/mono/assemblies.h"

#include <ctype.h>

#include "base/pool.h"
#include "base/system.h"
#include "symbols/mono/debug_data.h"

enum field_of_entry { TOKEN, NAME, OFFSETS, VERSION_ID, PATH, FIELD_COUNT };

struct assembly {
    const struct debug_format *format; /* NULL if it has no debug data that fits */
    struct text data;
};

struct sequence_point {
    uint32_t il, native;
};

struct assemblies {
    struct pool keys, paths;
    ARRAY(struct assembly) list; /* by key */
    char *fields;
    il_lines lines;
    ARRAY(struct sequence_point) points;
};

struct assemblies *assemblies_new(void)
{
    return allocate_zeroed(1, sizeof(struct assemblies));
}

void assemblies_free(struct assemblies *assemblies)
{
    if (!assemblies)
        return;
    ARRAY_EACH (assembly, assemblies->list)
        text_free(&assembly->data);
    ARRAY_FREE(assemblies->list);
    ARRAY_FREE(assemblies->lines);
    ARRAY_FREE(assemblies->points);
    pool_free(&assemblies->keys);
    pool_free(&assemblies->paths);
    free(assemblies->fields);
    free(assemblies);
}

static struct cursor over_text(const struct text *text)
{
    return cursor_over(text_string(text), text->length, LITTLE_ENDIAN_ORDER);
}

/* In place. Dashes are skipped. */
static struct cursor decode_hexadecimal(char *text)
{
    size_t size = 0;
    for (const char *at = text; isxdigit((unsigned char)at[0]) && at[1];) {
        text[size++] = (char)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
        at += 2 + (at[2] == '-');
    }
    return cursor_over(text, size, LITTLE_ENDIAN_ORDER);
}

/* ---- Finding the debug data ---- */

/* Frees the path. */
static struct text read_whole(char *path)
{
    struct text content = {0};
    if (!read_regular(path, LARGEST_DEBUG_DATA, &content))
        text_free(&content);
    free(path);
    return content;
}

/* Takes over the data. */
static struct assembly with_debug_data(const struct debug_format *format, struct text data,
                                       const uint8_t *id)
{
    if (id && format->has_id(over_text(&data), id))
        return (struct assembly){format, data};
    text_free(&data);
    return (struct assembly){0};
}

static struct assembly open_pdb(const char *path, const uint8_t version_id[GUID_SIZE])
{
    struct text file = read_whole(copy_string(path));
    struct pdb_reference pdb = {0};
    /* It may have been built again since it ran. */
    if (memmem(text_string(&file), file.length, version_id, GUID_SIZE))
        pdb = pdb_of_assembly(over_text(&file));
    if (pdb.id && !pdb.embedded.data)
        pdb.embedded =
            read_whole(format_string("%.*s.pdb", (int)(strlen(path) - strlen(".dll")), path));
    const struct assembly assembly = with_debug_data(&portable_pdb_format, pdb.embedded, pdb.id);
    text_free(&file);
    return assembly;
}

static struct assembly open_assembly(const char *path, char *version_text)
{
    /* The text has the bytes of the first three groups in reverse. */
    static const uint8_t order[GUID_SIZE] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    const struct cursor written = decode_hexadecimal(version_text);
    if (written.size != GUID_SIZE || (!ends_with(path, ".dll") && !ends_with(path, ".exe")))
        return (struct assembly){0};
    uint8_t id[GUID_SIZE];
    for (size_t i = 0; i < GUID_SIZE; i++)
        id[i] = written.data[order[i]];
    const struct assembly assembly =
        with_debug_data(&mdb_format, read_whole(format_string("%s.mdb", path)), id);
    return assembly.format ? assembly : open_pdb(path, id);
}

static const struct assembly *assembly_of(struct assemblies *assemblies, char *const *fields,
                                          const char *root)
{
    char *key = format_string("%s %s%s", fields[VERSION_ID], root, fields[PATH]);
    const uint32_t id = pool_id(&assemblies->keys, key, strlen(key));
    if (id == assemblies->list.count) {
        const char *path = key + strlen(fields[VERSION_ID]) + 1;
        ARRAY_PUSH(assemblies->list, open_assembly(path, fields[VERSION_ID]));
    }
    free(key);
    return &assemblies->list.items[id];
}

/* ---- Lines ---- */

static uint32_t take_difference(struct cursor *c)
{
    const uint32_t number = cursor_varint32(c);
    return number >> 1 ^ -(number & 1);
}

/* Mono has an entry for each statement, to give the IL offsets in stack traces. One for code that
 * was optimised away has the offset -1. False unless the whole table is sound: Mono frees that of a
 * method which it compiled twice. */
static bool read_points(struct assemblies *assemblies, struct cursor c, uint64_t code_size)
{
    enum { IS_FOR_DEBUGGER = 1, FLAG_BITS = 2, IS_EXIT = 2 };
    const uint32_t head = cursor_varint32(&c);
    if (head >> FLAG_BITS != cursor_left(&c))
        return false;
    assemblies->points.count = 0;
    for (struct sequence_point point = {0}; !c.failed && cursor_left(&c);) {
        point.il += take_difference(&c);
        point.native += take_difference(&c);
        const bool is_exit = head & IS_FOR_DEBUGGER && cursor_varint32(&c) & IS_EXIT;
        uint32_t successors = head & IS_FOR_DEBUGGER ? cursor_varint32(&c) : 0;
        while (successors-- && !c.failed)
            cursor_varint32(&c);
        if (point.native > code_size && point.native != UINT32_MAX)
            return false;
        if (!is_exit && point.il != UINT32_MAX)
            ARRAY_PUSH(assemblies->points, point);
    }
    return !c.failed;
}

/* mcs gives some statements no line of their own, but only the call inside them, as for the
 * MoveNext of a foreach. */
static struct il_line line_at(const struct assemblies *assemblies, uint64_t offset, bool is_mdb)
{
    struct sequence_point start = {0};
    ARRAY_EACH (point, assemblies->points)
        start = point->native <= offset && point->native >= start.native ? *point : start;
    uint32_t end = UINT32_MAX;
    ARRAY_EACH (point, assemblies->points)
        end = point->il > start.il ? MINIMUM(end, point->il) : end;
    struct il_line found = assemblies->lines.items[0];
    ARRAY_EACH (row, assemblies->lines)
        if (row->offset <= start.il || (is_mdb && found.offset < start.il && row->offset < end))
            found = *row;
    return found;
}

static struct source_place place_of(struct assemblies *assemblies, const struct assembly *assembly,
                                    struct il_line row)
{
    struct text path = {0};
    assembly->format->add_path(over_text(&assembly->data), row.file, &path);
    struct source_place place = {0};
    if (*text_string(&path))
        place = (struct source_place){pool_string(&assemblies->paths, path.data), row.line};
    text_free(&path);
    return place;
}

bool assemblies_describe(struct assemblies *assemblies, const struct jit_symbol *entry,
                         uint64_t address, const char *root, struct mono_method *method)
{
    free(assemblies->fields);
    char *rest = assemblies->fields = copy_string(entry->name), *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = strsep(&rest, "\t");
    if (!rest || strcmp(rest, ".") != 0)
        return false;
    *method = (struct mono_method){.name = fields[NAME], .assembly = fields[PATH]};
    const struct assembly *assembly =
        *fields[NAME] && !*fields[OFFSETS] ? NULL : assembly_of(assemblies, fields, root);
    if (!assembly || !assembly->format)
        return true;

    il_lines *lines = &assemblies->lines;
    lines->count = 0;
    assembly->format->add_lines(over_text(&assembly->data),
                                (uint32_t)strtoul(fields[TOKEN], NULL, 16), lines);
    if (!lines->count)
        return true;
    struct il_line top = lines->items[0];
    ARRAY_EACH (row, *lines)
        top = row->file == top.file && row->line < top.line ? *row : top;
    method->definition = place_of(assemblies, assembly, top);
    if (read_points(assemblies, decode_hexadecimal(fields[OFFSETS]), entry->end - entry->start))
        method->place =
            place_of(assemblies, assembly,
                     line_at(assemblies, address - entry->start, assembly->format == &mdb_format));
    return true;
}
