/* cursor.h - checked reads of untrusted bytes.
 *
 * Decode a whole record, test `failed` once, then commit. After a failure every read yields zero
 * and `pos` stays where it happened. Loops over a count from the file must stop on `failed` too. */
#ifndef PROFTUI_CURSOR_H
#define PROFTUI_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *data;
    size_t size, pos; /* pos <= size, always */
    bool swap;        /* the bytes are not in this machine's order */
    bool failed;
};

enum byte_order { LITTLE_ENDIAN_ORDER, BIG_ENDIAN_ORDER };

static inline struct cursor cursor_over(const void *data, size_t size, enum byte_order order)
{
    const bool host_is_big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    return (struct cursor){
        .data = data, .size = size, .swap = (order == BIG_ENDIAN_ORDER) != host_is_big};
}

static inline size_t cursor_left(const struct cursor *c)
{
    return c->size - c->pos;
}

/* The next `n` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *c, uint64_t n)
{
    if (c->failed || n > cursor_left(c)) {
        c->failed = true;
        return NULL;
    }
    c->pos += (size_t)n;
    return c->data + c->pos - n;
}

static inline void cursor_seek(struct cursor *c, uint64_t pos)
{
    if (c->failed || pos > c->size)
        c->failed = true;
    else
        c->pos = (size_t)pos;
}

static inline void cursor_copy(struct cursor *c, void *out, size_t n)
{
    const uint8_t *bytes = cursor_take(c, n);
    if (bytes)
        memcpy(out, bytes, n);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
    const uint8_t *byte = cursor_take(c, 1);
    return byte ? *byte : 0;
}

static inline uint16_t cursor_u16(struct cursor *c)
{
    uint16_t value = 0;
    cursor_copy(c, &value, sizeof value);
    return c->swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *c)
{
    uint32_t value = 0;
    cursor_copy(c, &value, sizeof value);
    return c->swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t cursor_u64(struct cursor *c)
{
    uint64_t value = 0;
    cursor_copy(c, &value, sizeof value);
    return c->swap ? __builtin_bswap64(value) : value;
}

/* A pointer-sized field: `width` is 4 or 8. */
static inline uint64_t cursor_word(struct cursor *c, size_t width)
{
    return width == 4 ? cursor_u32(c) : cursor_u64(c);
}

/* A string that ends in a NUL inside the data; "" on failure. */
static inline const char *cursor_string(struct cursor *c)
{
    const uint8_t *end = cursor_left(c) ? memchr(c->data + c->pos, 0, cursor_left(c)) : NULL;
    const uint8_t *text = cursor_take(c, end ? (size_t)(end - c->data) - c->pos + 1 : UINT64_MAX);
    return text ? (const char *)text : "";
}

#endif
