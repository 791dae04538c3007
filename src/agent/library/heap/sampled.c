#include "agent/library/heap/sampled.h"

#include <sys/mman.h>

/* A mark has a bit for each slot of its bucket, and one more. */
enum { BUCKET_SLOTS = 7, OVERFLOWED = 1 << BUCKET_SLOTS, NO_SLOT = -1 };

/* Whole pages, which a child has the kernel clear. */
static struct {
    _Alignas(LARGEST_PAGE) _Atomic uint8_t marks[BUCKETS];
    _Atomic uint8_t postponed[BUCKETS]; /* the slots whose blocks are gone */
    _Atomic uint32_t tags[BUCKETS][BUCKET_SLOTS];
} table;

static _Atomic uint64_t live_count, postponed_count;
static atomic_flag is_sending;

_Atomic uint8_t *const bucket_marks = table.marks;

/* The rest of an even address of 48 bits. */
static uint32_t tag_of(const void *block)
{
    const uintptr_t address = (uintptr_t)block;
    return (uint32_t)((address >> REGION_BITS << GRAIN_BITS | address % (1 << GRAIN_BITS)) / 2);
}

static uint64_t address_of(size_t bucket, uint32_t tag)
{
    const uint64_t rest = 2 * (uint64_t)tag, region = rest >> GRAIN_BITS;
    return region << REGION_BITS | (bucket - region * REGION_STRIDE) % BUCKETS << GRAIN_BITS |
           rest % (1 << GRAIN_BITS);
}

void sampled_start(bool is_everything)
{
    if (live_count || postponed_count)
        KERNEL(SYS_madvise, &table, sizeof table, MADV_DONTNEED);
    live_count = postponed_count = 0;
    atomic_flag_clear(&is_sending);
    for (size_t i = 0; is_everything && i < BUCKETS; i++)
        atomic_store_explicit(&table.marks[i], OVERFLOWED, memory_order_relaxed);
}

static int take_slot(size_t bucket)
{
    for (int slot = 0; slot <= BUCKET_SLOTS; slot++) {
        const uint8_t bit = (uint8_t)(1U << slot);
        if (!(table.marks[bucket] & bit) && !(atomic_fetch_or(&table.marks[bucket], bit) & bit))
            return slot < BUCKET_SLOTS ? slot : NO_SLOT;
    }
    return NO_SLOT;
}

static void vacate(size_t bucket, int slot)
{
    table.tags[bucket][slot] = 0;
    table.marks[bucket] &= (uint8_t) ~(1U << slot);
}

enum sampling sampled_add(const void *block)
{
    const size_t bucket = bucket_of(block);
    const int slot = table.marks[bucket] & OVERFLOWED ? NO_SLOT : take_slot(bucket);
    if (slot == NO_SLOT)
        return PERHAPS_SAMPLED;
    table.tags[bucket][slot] = tag_of(block);
    live_count++;
    return SAMPLED;
}

enum sampling sampled_remove(const void *block)
{
    const size_t bucket = bucket_of(block);
    const unsigned mark = table.marks[bucket];
    for (unsigned slots = mark & (OVERFLOWED - 1); slots; slots &= slots - 1) {
        const int slot = __builtin_ctz(slots);
        if (table.tags[bucket][slot] == tag_of(block) && !(table.postponed[bucket] >> slot & 1)) {
            vacate(bucket, slot);
            live_count--;
            return SAMPLED;
        }
    }
    return mark & OVERFLOWED ? PERHAPS_SAMPLED : NOT_SAMPLED;
}

uint64_t sampled_count(void)
{
    return live_count;
}

void sampled_postpone(const void *block)
{
    const size_t bucket = bucket_of(block);
    const int slot = take_slot(bucket);
    if (slot == NO_SLOT)
        return;
    postponed_count++;
    table.tags[bucket][slot] = tag_of(block);
    table.postponed[bucket] |= (uint8_t)(1U << slot);
}

bool sampled_send_postponed(bool (*send)(uint64_t address))
{
    if (!postponed_count || atomic_flag_test_and_set(&is_sending))
        return !postponed_count;
    for (size_t bucket = 0; bucket < BUCKETS && postponed_count;) {
        const unsigned slots = table.postponed[bucket];
        const int slot = slots ? __builtin_ctz(slots) : NO_SLOT;
        if (slot == NO_SLOT) {
            bucket++;
        } else if (send(address_of(bucket, table.tags[bucket][slot]))) {
            table.tags[bucket][slot] = 0;
            table.postponed[bucket] &= (uint8_t) ~(1U << slot);
            vacate(bucket, slot);
            postponed_count--;
        } else {
            break;
        }
    }
    atomic_flag_clear(&is_sending);
    return !postponed_count;
}
