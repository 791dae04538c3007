#include "load/leb128.h"

#include "base/array.h"

uint64_t cursor_leb_slowly(struct cursor *c, bool is_signed)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = cursor_u8(c);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return c->failed ? 0 : low_bits(number, MINIMUM(shift + 7, 64), is_signed);
    }
    c->failed = true;
    return 0;
}

const uint8_t *skip_numbers(const uint8_t *at, const uint8_t *end, uint64_t count)
{
    const uint64_t each_byte = TOP_BITS >> 7;
    for (; count && end - at >= 8; at += 8) {
        /* Byte k of this is how many numbers end in bytes 0 to k. */
        const uint64_t ended = (number_ends(load_word(at)) >> 7) * each_byte;
        if (ended >> 56 >= count)
            return at + bytes_to_end(((ended | TOP_BITS) - count * each_byte) & TOP_BITS);
        count -= ended >> 56;
    }
    for (; count && at < end; at++)
        count -= *at < 0x80;
    return count ? NULL : at;
}
