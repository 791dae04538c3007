#include "base/sort.h"

#include <string.h>

#include "base/array.h"

enum { DIGIT_BITS = 8, DIGIT_VALUES = 1 << DIGIT_BITS, FEW = 48 };

static void insert_each(struct keyed *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct keyed item = items[i];
        size_t at = i;
        for (; at && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
    size_t starts[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGIT_VALUES]++] = from[i];
}

/* A radix sort, of only the digits in which the keys differ. */
void sort_by_key(struct keyed *items, size_t count)
{
    if (count <= FEW) {
        insert_each(items, count);
        return;
    }
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= items[i].key ^ items[0].key;
    if (!varying)
        return;
    struct keyed *const spare = reallocate(NULL, count, sizeof *spare);
    struct keyed *from = items, *to = spare;
    while (varying) {
        const unsigned shift = (unsigned)__builtin_ctzll(varying);
        sort_by_digit(from, to, count, shift);
        varying &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);
        struct keyed *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    free(spare);
}
