#include "load/mlpd/ranges.h"

#include "base/table.h"

void ranges_add(struct address_ranges *ranges, uint64_t start, uint64_t size, uint32_t value)
{
    const uint32_t age = (uint32_t)ranges->list.count;
    ARRAY_PUSH(ranges->list, (struct address_range){start, size, value, age});
}

static int by_start(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->age, b->age);
}

uint32_t ranges_find(struct address_ranges *ranges, uint64_t address)
{
    /* Sort once searching the unsorted ones has cost about as much as sorting would. */
    enum { SORT_COST = 64 };
    ranges->searched += ranges->list.count - ranges->sorted;
    if (ranges->searched / SORT_COST > ranges->list.count) {
        ARRAY_SORT(ranges->list, by_start);
        ranges->sorted = ranges->list.count;
        ranges->searched = 0;
    }
    const struct address_range *list = ranges->list.items;
    size_t low = 0;
    for (size_t high = ranges->sorted; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (list[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct address_range *nearest = low ? &list[low - 1] : NULL;
    for (size_t i = ranges->sorted; i < ranges->list.count; i++)
        if (list[i].start <= address && (!nearest || list[i].start >= nearest->start))
            nearest = &list[i];
    return nearest && address - nearest->start < nearest->size ? nearest->value : NO_ID;
}

void ranges_free(struct address_ranges *ranges)
{
    ARRAY_FREE(ranges->list);
    *ranges = (struct address_ranges){0};
}
