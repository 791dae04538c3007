/* ranges.h - from an address to the range that holds it, while ranges keep arriving. */
#ifndef PROFTUI_MLPD_RANGES_H
#define PROFTUI_MLPD_RANGES_H

#include <stdint.h>

#include "base/array.h"

struct address_range {
    uint64_t start, size;
    uint32_t value, age;
};

/* All zeros is an empty table. */
struct address_ranges {
    ARRAY(struct address_range) list;
    size_t sorted, searched;
};

void ranges_add(struct address_ranges *ranges, uint64_t start, uint64_t size, uint32_t value);
/* The value of the range that starts nearest below the address (the newest of equals), if that one
 * holds it; or NO_ID. */
uint32_t ranges_find(struct address_ranges *ranges, uint64_t address);
void ranges_free(struct address_ranges *ranges);

#endif
