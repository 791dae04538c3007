#include "load/gmem/records.h"

#include "load/gmon/calls.h"

enum { SMALLEST_PAGE = 4096, LONGEST_START = 96, LONGEST_RETURN_DISTANCE = 4 };

enum gmem_result gmem_take(struct bytes *bytes, struct gmem_layout layout,
                           struct gmem_record *record)
{
    struct cursor cursor = cursor_over(bytes->data, bytes->size, layout.order);
    const uint8_t kind = cursor_u8(&cursor);
    if (!cursor.failed && kind != 'A' && kind != 'D')
        return GMEM_DAMAGED;
    record->is_release = kind == 'D';
    record->address = cursor_word(&cursor, layout.word_size);
    record->size = record->is_release ? 0 : cursor_word(&cursor, layout.word_size);
    record->time = cursor_u64(&cursor);
    record->depth = cursor_u32(&cursor);
    if (record->depth > GMEM_DEEPEST)
        return GMEM_DAMAGED;
    const size_t size = record->depth * layout.word_size;
    record->calls = cursor_over(cursor_take(&cursor, size), size, layout.order);
    if (cursor.failed)
        return GMEM_INCOMPLETE;
    *bytes = (struct bytes){bytes->data + cursor.pos, cursor_left(&cursor)};
    return GMEM_RECORD;
}

struct gmem_layout gmem_layout_of(struct bytes records)
{
    static const struct gmem_layout layouts[] = {{8, LITTLE_ENDIAN_ORDER},
                                                 {4, LITTLE_ENDIAN_ORDER},
                                                 {8, BIG_ENDIAN_ORDER},
                                                 {4, BIG_ENDIAN_ORDER}};
    size_t best = 0, least_left = records.size;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct bytes rest = records;
        for (struct gmem_record record; gmem_take(&rest, layouts[i], &record) == GMEM_RECORD;)
            continue;
        if (rest.size < least_left) {
            best = i;
            least_left = rest.size;
        }
    }
    return layouts[best];
}

/* Whether most of the addresses inside the program are calls. Not all: a signal leaves another. */
static bool calls_fit(struct bytes records, struct gmem_layout layout, struct binary *program,
                      uint64_t bias)
{
    const struct call_decoder decoder = call_decoder_for(program);
    const struct binary_layout file = binary_layout(program);
    size_t inside = 0, calls = 0;
    for (struct gmem_record record; gmem_take(&records, layout, &record) == GMEM_RECORD;)
        while (cursor_left(&record.calls)) {
            const uint64_t address = cursor_word(&record.calls, layout.word_size) - bias;
            struct call found[WIDEST_CALL_WINDOW];
            if (file.has_file ? address < file.code_start || address >= file.code_section_end
                              : !binary_symbol(program, address))
                continue;
            inside++;
            calls += !call_decoder_works(&decoder) ||
                     calls_returning_into(&decoder, address + 1, LONGEST_RETURN_DISTANCE, found);
        }
    return inside && calls >= inside - inside / 32;
}

/* No load address is recorded. But the main task's stacks end in the first few bytes after the
 * entry point, and a program moves by whole pages, which is enough to place it. */
bool gmem_fits(struct bytes records, struct binary *program, uint64_t *bias)
{
    enum { MOST_TRIES = 8 };
    const struct gmem_layout layout = gmem_layout_of(records);
    const struct binary_layout file = binary_layout(program);
    *bias = 0;
    if (!file.is_pie && calls_fit(records, layout, program, 0))
        return true;
    uint64_t entry = file.entry;
    if (file.has_file ? !file.is_pie : !binary_symbol_address(program, "_start", &entry))
        return false;
    struct bytes rest = records;
    struct gmem_record record;
    for (size_t tries = 0;
         tries < MOST_TRIES && gmem_take(&rest, layout, &record) == GMEM_RECORD;) {
        cursor_seek(&record.calls, record.calls.size - layout.word_size);
        const uint64_t distance = cursor_word(&record.calls, layout.word_size) - entry;
        const uint64_t guess = distance - distance % SMALLEST_PAGE;
        if (!record.depth || distance - guess >= LONGEST_START || guess == *bias)
            continue;
        tries++;
        *bias = guess;
        if (calls_fit(records, layout, program, guess))
            return true;
    }
    *bias = 0;
    return false;
}
