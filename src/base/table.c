#include "base/table.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

enum { FIRST_SLOT_COUNT = 64, SMALL_SLOT_COUNT = 1 << 14 };

uint64_t hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

uint64_t hash_string(const char *text)
{
    return hash_bytes(text, strlen(text));
}

/* Linear probing stays short up to about two thirds full. */
static bool is_crowded(size_t count, size_t mask)
{
    return count * 3 >= mask * 2;
}

/* Small tables grow in larger steps, which saves most of the rehashing and costs little. */
static size_t next_mask(size_t mask)
{
    return !mask ? FIRST_SLOT_COUNT - 1 : mask < SMALL_SLOT_COUNT ? mask * 4 + 3 : mask * 2 + 1;
}

void idmap_reserve(struct idmap *map, size_t count)
{
    const struct idmap old = *map;
    while (is_crowded(count, map->mask))
        map->mask = next_mask(map->mask);
    if (map->mask == old.mask)
        return;
    map->slots = allocate_zeroed(map->mask + 1, sizeof *map->slots);
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].id_plus_one)
            *idmap_slot(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void idmap_put(struct idmap *map, uint64_t key, uint32_t id)
{
    if (is_crowded(map->count, map->mask))
        idmap_reserve(map, map->count);
    struct idmap_slot *slot = idmap_slot(map, key);
    map->count += !slot->id_plus_one;
    *slot = (struct idmap_slot){key, id + 1};
}

uint32_t idmap_remove(struct idmap *map, uint64_t key)
{
    const uint32_t id = idmap_get(map, key);
    if (id == NO_ID)
        return id;
    struct idmap_slot *slot = idmap_slot(map, key);
    slot->id_plus_one = 0;
    map->count--;
    /* A search for the rest of the run would stop at the hole, so each is placed anew. */
    for (size_t at = (size_t)(slot - map->slots);
         map->slots[at = (at + 1) & map->mask].id_plus_one;) {
        const struct idmap_slot later = map->slots[at];
        map->slots[at].id_plus_one = 0;
        *idmap_slot(map, later.key) = later;
    }
    return id;
}

void idmap_renumber(struct idmap *map, const uint32_t *ids)
{
    const struct idmap old = *map;
    *map = (struct idmap){0};
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].id_plus_one && ids[old.slots[i].id_plus_one - 1] != NO_ID)
            idmap_put(map, old.slots[i].key, ids[old.slots[i].id_plus_one - 1]);
    free(old.slots);
}

void idmap_free(struct idmap *map)
{
    free(map->slots);
    *map = (struct idmap){0};
}

static void idtable_place(struct idtable *table, struct idtable_slot slot)
{
    size_t at = slot.hash & table->mask;
    while (table->slots[at].id_plus_one)
        at = (at + 1) & table->mask;
    table->slots[at] = slot;
}

void idtable_add(struct idtable *table, uint64_t hash, uint32_t id)
{
    if (is_crowded(table->count, table->mask)) {
        const struct idtable old = *table;
        table->mask = next_mask(old.mask);
        table->slots = allocate_zeroed(table->mask + 1, sizeof *table->slots);
        for (size_t i = 0; old.slots && i <= old.mask; i++)
            if (old.slots[i].id_plus_one)
                idtable_place(table, old.slots[i]);
        free(old.slots);
    }
    idtable_place(table, (struct idtable_slot){(uint32_t)hash, id + 1});
    table->count++;
}

void idtable_free(struct idtable *table)
{
    free(table->slots);
    *table = (struct idtable){0};
}
