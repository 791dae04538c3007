#include "agent/shared/python_lines.h"

enum { LONGEST_TABLE = 4 << 20, CHUNK_SIZE = 128 };

struct line_table {
    const struct python_memory *memory;
    uint64_t next, end; /* what has yet to be read into the chunk */
    size_t used, size;
    bool has_failed;
    uint8_t chunk[CHUNK_SIZE];
};

static bool has_more(const struct line_table *table)
{
    return !table->has_failed && (table->used < table->size || table->next < table->end);
}

static uint8_t next_byte(struct line_table *table)
{
    if (table->used == table->size) {
        table->used = 0;
        table->size = table->end - table->next < CHUNK_SIZE ? table->end - table->next : CHUNK_SIZE;
        table->has_failed |=
            !table->size || !python_read(table->memory, table->next, table->chunk, table->size);
        table->next += table->size;
    }
    return table->has_failed ? 0 : table->chunk[table->used++];
}

static int next_signed_byte(struct line_table *table)
{
    return (next_byte(table) ^ 0x80) - 0x80;
}

/* Pairs of steps in the offset and the line. The line changes after the first step. */
static int64_t lines_in_3_9(struct line_table *table, int64_t offset)
{
    int64_t lines = 0;
    while (has_more(table) && (offset -= next_byte(table)) >= 0)
        lines += next_signed_byte(table);
    return lines;
}

/* Likewise, but the line changes before it. */
static int64_t lines_in_3_10(struct line_table *table, int64_t offset)
{
    enum { NO_LINE = -128 };
    int64_t lines = 0;
    while (has_more(table) && offset >= 0) {
        offset -= next_byte(table);
        const int step = next_signed_byte(table);
        lines += step == NO_LINE ? 0 : step;
    }
    return lines;
}

/* Six bits to a byte, lowest first. The number's own lowest bit is its sign. */
static int64_t next_signed_varint(struct line_table *table)
{
    enum { HAS_MORE = 64, MOST_BITS = 36 };
    int64_t number = 0;
    for (int shift = 0, byte = HAS_MORE; byte & HAS_MORE && shift < MOST_BITS; shift += 6)
        number |= (int64_t)((byte = next_byte(table)) & (HAS_MORE - 1)) << shift;
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* Only an entry's first byte has the top bit. It gives the entry's form, and how many instructions
 * of two bytes it covers. The columns that follow are skipped. */
static int64_t lines_since_3_11(struct line_table *table, int64_t offset)
{
    enum { STARTS_ENTRY = 128, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    int64_t lines = 0;
    while (has_more(table) && offset >= 0) {
        const int byte = next_byte(table), form = byte >> 3 & 15;
        if (!(byte & STARTS_ENTRY))
            continue;
        offset -= 2 * (int64_t)((byte & 7) + 1);
        if (form == NO_COLUMNS || form == LONG_FORM)
            lines += next_signed_varint(table);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            lines += form - SAME_LINE;
    }
    return lines;
}

uint32_t python_line(const struct python_memory *memory, uint64_t table, uint32_t first_line,
                     int64_t offset)
{
    uint64_t size;
    if (!python_read(memory, table + PYTHON_OBJECT_LENGTH, &size, sizeof size) ||
        size > LONGEST_TABLE)
        return 0;
    struct line_table bytes = {memory, table + PYTHON_BYTES_DATA,
                               .end = table + PYTHON_BYTES_DATA + size};
    const unsigned minor = memory->layout->minor;
    const int64_t line = first_line + (minor == 9    ? lines_in_3_9(&bytes, offset)
                                       : minor == 10 ? lines_in_3_10(&bytes, offset)
                                                     : lines_since_3_11(&bytes, offset));
    /* A module starts on line 0. */
    return bytes.has_failed || line < 0 || line > INT32_MAX ? 0
           : line                                           ? (uint32_t)line
                                                            : first_line;
}
