#include "agent/library/heap/inherited.h"

#include <sys/mman.h>

/* A bit for each 16 bytes, in up to 1,024 regions of 1 MiB. Only the pages in use take memory. */
enum { GRAIN = 16, REGION_SIZE = 1 << 20, REGIONS = 1 << 10, MOST_PROBES = 32, WORD_BITS = 64 };

static struct {
    _Atomic uintptr_t regions[REGIONS]; /* their numbers, plus one */
    _Atomic uint64_t bits[REGIONS][REGION_SIZE / GRAIN / WORD_BITS];
} * own;

static _Atomic bool is_full;

void inherited_start(void)
{
    if (own)
        KERNEL(SYS_madvise, own, sizeof *own, MADV_DONTNEED);
    else if ((own = map_memory(sizeof *own, -1)))
        KERNEL(SYS_madvise, own, sizeof *own, MADV_NOHUGEPAGE);
    is_full = !own;
}

/* NULL if the block's region is not in the set, and is not to be added or has no room. */
static inline _Atomic uint64_t *word_of(const void *block, bool adds_region)
{
    const uintptr_t address = (uintptr_t)block, number = address / REGION_SIZE + 1;
    /* An odd step spreads out the arenas of threads, which lie 64 MiB apart. */
    const uintptr_t step = number / REGIONS * 2 + 37;
    for (uintptr_t probe = 0; own && probe < MOST_PROBES; probe++) {
        const size_t slot = (number + probe * step) % REGIONS;
        uintptr_t found = own->regions[slot];
        if (!found && !adds_region)
            return NULL;
        if ((!found && atomic_compare_exchange_strong(&own->regions[slot], &found, number)) ||
            found == number)
            return &own->bits[slot][address % REGION_SIZE / GRAIN / WORD_BITS];
    }
    return NULL;
}

static uint64_t bit_of(const void *block)
{
    return UINT64_C(1) << (uintptr_t)block / GRAIN % WORD_BITS;
}

void inherited_exclude(const void *block)
{
    _Atomic uint64_t *word = is_full ? NULL : word_of(block, true);
    if (word && !(*word & bit_of(block)))
        *word |= bit_of(block);
    else if (!word && !is_full)
        is_full = true;
}

bool is_inherited(const void *block)
{
    const _Atomic uint64_t *word = is_full ? NULL : word_of(block, false);
    return !word || !(*word & bit_of(block));
}

bool inherited_is_exact(void)
{
    return !is_full;
}
