/* sort.h - sorting by a number, several times faster than qsort where there are thousands. */
#ifndef PROFTUI_SORT_H
#define PROFTUI_SORT_H

#include <stddef.h>
#include <stdint.h>

struct keyed {
    uint64_t key;
    uint32_t index;
} __attribute__((packed, aligned(4)));

/* The smallest key first. Equal keys keep their order. */
void sort_by_key(struct keyed *items, size_t count);

#endif
