#include "agent/shared/python_objects.h"

enum { CHUNK_SIZE = 128, LONGEST_CHARACTER = 4, LAST_CHARACTER = 0x10ffff };

/* The bits of a string's state. Its kind is the size of a character. */
enum { KIND_SHIFT = 2, KIND_BITS = 7, IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6 };

uint64_t python_word(const struct python_memory *memory, uint64_t object, uint64_t offset)
{
    uint64_t word;
    return object && python_read(memory, object + offset, &word, sizeof word) ? word : 0;
}

static char *put_character(char *to, uint32_t character)
{
    /* Python keeps a byte of a path that is not UTF-8 as one of these. */
    enum { FIRST_ESCAPE = 0xdc80, LAST_ESCAPE = 0xdcff };
    if (character < 0x80 || (character >= FIRST_ESCAPE && character <= LAST_ESCAPE)) {
        *to = (char)(character & 0xff);
        return to + 1;
    }
    unsigned more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *to++ = (char)((0xff80U >> more | character >> 6 * more) & 0xff);
    while (more--)
        *to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return to;
}

bool python_string(const struct python_memory *memory, uint64_t string, char *text, size_t size)
{
    struct {
        uint64_t length, hash, state;
    } header;
    _Static_assert(PYTHON_STRING_STATE - PYTHON_OBJECT_LENGTH == 2 * sizeof(uint64_t), "state");
    if (!python_read(memory, string + PYTHON_OBJECT_LENGTH, &header, sizeof header))
        return false;
    const size_t kind = header.state >> KIND_SHIFT & KIND_BITS;
    if (!(header.state & IS_COMPACT) || (kind != 1 && kind != 2 && kind != 4))
        return false;
    uint64_t next = string + (header.state & IS_ASCII ? memory->layout->ascii_data
                                                      : memory->layout->unicode_data);
    const char *const end = text + size - LONGEST_CHARACTER;
    for (uint64_t left = kind * (header.length < size ? header.length : size); left;) {
        union {
            uint8_t ones[CHUNK_SIZE];
            uint16_t twos[CHUNK_SIZE / 2];
            uint32_t fours[CHUNK_SIZE / 4];
        } chunk;
        const size_t part = left < CHUNK_SIZE ? left : CHUNK_SIZE;
        if (!python_read(memory, next, &chunk, part))
            return false;
        for (size_t i = 0; i < part / kind && text < end; i++) {
            const uint32_t character = kind == 1   ? chunk.ones[i]
                                       : kind == 2 ? chunk.twos[i]
                                                   : chunk.fours[i];
            if (character > LAST_CHARACTER)
                return false;
            text = put_character(text, character ? character : ' ');
        }
        next += part;
        left -= part;
    }
    *text = '\0';
    return true;
}
