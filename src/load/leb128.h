/* leb128.h - LEB128 numbers, eight bytes at a time.
 *
 * Nearly all of an .mlpd is such numbers, and their lengths vary too much for a byte loop's
 * branches to be predicted. */
#ifndef PROFTUI_LEB128_H
#define PROFTUI_LEB128_H

#include <endian.h>

#include "base/cursor.h"

#define TOP_BITS UINT64_C(0x8080808080808080)

static inline uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* The top bit of each byte that ends a number. */
static inline uint64_t number_ends(uint64_t word)
{
    return ~word & TOP_BITS;
}

/* How many bytes reach to the first of `ends`, which is not 0. */
static inline unsigned bytes_to_end(uint64_t ends)
{
    return (unsigned)__builtin_ctzll(ends) / 8 + 1;
}

/* Closes up the low seven bits of each byte into 56. */
static inline uint64_t join_groups(uint64_t word)
{
    word = (word & 0x007f007f007f007fU) | (word >> 1 & 0x3f803f803f803f80U);
    word = (word & 0x00003fff00003fffU) | (word >> 2 & 0x0fffc0000fffc000U);
    return (word & 0x000000000fffffffU) | (word >> 4 & 0x00fffffff0000000U);
}

/* `bits` is from 1 to 64. */
static inline uint64_t low_bits(uint64_t number, unsigned bits, bool is_signed)
{
    number <<= 64 - bits;
    return is_signed ? (uint64_t)((int64_t)number >> (64 - bits)) : number >> (64 - bits);
}

uint64_t cursor_leb_slowly(struct cursor *c, bool is_signed);

/* A negative number comes back wrapped. */
static inline uint64_t cursor_leb(struct cursor *c, bool is_signed)
{
    const uint64_t word =
        cursor_left(c) >= 8 && !c->failed ? load_word(c->data + c->pos) : TOP_BITS;
    if (!number_ends(word))
        return cursor_leb_slowly(c, is_signed);
    const unsigned length = bytes_to_end(number_ends(word));
    c->pos += length;
    return low_bits(join_groups(word), length * 7, is_signed);
}

/* Where `count` numbers end, without decoding them; or NULL if that is past `end`. */
const uint8_t *skip_numbers(const uint8_t *at, const uint8_t *end, uint64_t count);

#endif
