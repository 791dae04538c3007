/* array.h - typed, growing arrays. All zeros is an empty one. Growth moves the items. */
#ifndef PROFTUI_ARRAY_H
#define PROFTUI_ARRAY_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/alloc.h"

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
/* For qsort: negative, zero or positive, without overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define ARRAY(type)              \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

RETURNS_MEMORY void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
RETURNS_MEMORY void *array_grow_zeroed(void *items, size_t *count, size_t *capacity, size_t wanted,
                                       size_t item_size);

#define ARRAY_RESERVE(a, wanted)                                                               \
    ((wanted) > (a).capacity || !(a).items                                                     \
         ? (void)((a).items = array_grow((a).items, &(a).capacity, wanted, sizeof *(a).items)) \
         : (void)0)

/* The value must not mention the array's own count. */
#define ARRAY_PUSH(a, ...) \
    (ARRAY_RESERVE(a, (a).count + 1), (void)((a).items[(a).count++] = __VA_ARGS__))

/* Appends zeroed items until there are at least `wanted`. */
#define ARRAY_EXTEND(a, wanted)                                                               \
    ((wanted) > (a).count || !(a).items                                                       \
         ? (void)((a).items = array_grow_zeroed((a).items, &(a).count, &(a).capacity, wanted, \
                                                sizeof *(a).items))                           \
         : (void)0)

#define ARRAY_LAST(a) ((a).items[(a).count - 1])
#define ARRAY_FREE(a) (free((a).items), (a).items = NULL, (void)((a).count = (a).capacity = 0))
#define ARRAY_SORT(a, compare) \
    ((a).count > 1 ? qsort((a).items, (a).count, sizeof *(a).items, compare) : (void)0)

/* `item` points at each in turn. The array must not grow meanwhile. */
#define ARRAY_EACH(item, a)                                                                    \
    for (__typeof__(*(a).items) *(item) = (a).items; (item) && (item) < (a).items + (a).count; \
         (item)++)

/* A part of an array. */
struct slice {
    uint32_t start, count;
};

#endif
