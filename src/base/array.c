#include "base/array.h"

#include <string.h>

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    const size_t doubled = MAXIMUM(*capacity * 2, 8);
    *capacity = MAXIMUM(doubled, wanted);
    return reallocate(items, *capacity, item_size);
}

void *array_grow_zeroed(void *items, size_t *count, size_t *capacity, size_t wanted,
                        size_t item_size)
{
    if (wanted > *capacity || !items)
        items = array_grow(items, capacity, wanted, item_size);
    memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return items;
}
