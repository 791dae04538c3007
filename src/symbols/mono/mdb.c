/* Mono's own symbol files. A method's lines are a program like DWARF's. */
#include "symbols/mono/debug_data.h"

#define MAGIC UINT64_C(0x45e82623fd7fa614)

/* Places in the header. */
enum {
    SOURCE_COUNT = 56,
    SOURCE_TABLE = 60,
    METHOD_COUNT = 68,
    METHOD_TABLE = 72,
    LINE_BASE = 96,
    LINE_RANGE = 100,
    OPCODE_BASE = 104,
};

enum { MAJOR_VERSION = 50, SOURCE_SIZE = 8, METHOD_SIZE = 12, HIDDEN_LINE = 0xfeefee };
enum { EXTENDED, COPY, ADVANCE_OFFSET, ADVANCE_LINE, SET_FILE, ADVANCE_OFFSET_FAR = 8 };
enum { END_SEQUENCE = 1 };

static bool has_id(struct cursor file, const uint8_t id[GUID_SIZE])
{
    if (cursor_u64(&file) != MAGIC || cursor_u32(&file) != MAJOR_VERSION)
        return false;
    cursor_u32(&file); /* the minor version */
    const uint8_t *own = cursor_take(&file, GUID_SIZE);
    return own && memcmp(own, id, GUID_SIZE) == 0;
}

/* 0 if it has none. The methods are in order of token. */
static uint32_t find_line_program(struct cursor file, uint32_t token)
{
    for (uint64_t low = 0, high = u32_at(file, METHOD_COUNT); low < high;) {
        const uint64_t middle = (low + high) / 2;
        const uint64_t entry = u32_at(file, METHOD_TABLE) + middle * METHOD_SIZE;
        if (u32_at(file, entry) == token)
            return u32_at(file, entry + 8);
        if (u32_at(file, entry) < token)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

static void add_lines(struct cursor file, uint32_t token, il_lines *lines)
{
    const uint32_t start = find_line_program(file, token), line_base = u32_at(file, LINE_BASE);
    const uint32_t range = u32_at(file, LINE_RANGE), first_special = u32_at(file, OPCODE_BASE);
    struct il_line row = {.line = 1, .file = 1};
    for (struct cursor c = cursor_at(file, start); start && range && cursor_left(&c);) {
        const uint8_t opcode = cursor_u8(&c);
        if (opcode == EXTENDED) {
            const uint8_t size = cursor_u8(&c), *extended = cursor_take(&c, size);
            if (!extended || !size || *extended == END_SEQUENCE)
                return;
        } else if (opcode >= first_special) {
            row.offset += (opcode - first_special) / range;
            row.line += line_base + (opcode - first_special) % range;
        } else if (opcode == ADVANCE_OFFSET) {
            row.offset += cursor_varint32(&c);
        } else if (opcode == ADVANCE_OFFSET_FAR) {
            row.offset += (UINT8_MAX - first_special) / range;
        } else if (opcode == ADVANCE_LINE) {
            row.line += cursor_varint32(&c);
        } else if (opcode == SET_FILE) {
            row.file = cursor_varint32(&c);
        } else if (opcode != COPY) {
            return;
        }
        if (c.failed)
            return;
        if ((opcode == COPY || opcode >= first_special) && row.line != HIDDEN_LINE)
            ARRAY_PUSH(*lines, row);
    }
}

static void add_path(struct cursor file, uint32_t number, struct text *path)
{
    if (!number || number > u32_at(file, SOURCE_COUNT))
        return;
    const uint64_t entry = u32_at(file, SOURCE_TABLE) + (uint64_t)(number - 1) * SOURCE_SIZE;
    const uint32_t start = u32_at(file, entry + 4);
    struct cursor c = cursor_at(file, start);
    const uint32_t length = cursor_varint32(&c);
    const uint8_t *text = cursor_take(&c, length);
    if (start && text)
        text_add_n(path, (const char *)text, length);
}

const struct debug_format mdb_format = {has_id, add_lines, add_path};
