/* table.h - hash tables that lead to 32-bit ids. All zeros is an empty table.
 */
#ifndef PROFTUI_TABLE_H
#define PROFTUI_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_ID UINT32_MAX

static inline uint64_t hash_number(uint64_t number)
{
    number = (number ^ number >> 32) * 0x9e3779b97f4a7c15U;
    return number ^ number >> 29;
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    return hash_number(hash_number(first) + second);
}

uint64_t hash_bytes(const void *data, size_t size);
uint64_t hash_string(const char *text);

/* ---- From a 64-bit number to an id ---- */

struct idmap_slot {
    uint64_t key;
    uint32_t id_plus_one;
} __attribute__((packed, aligned(4)));

struct idmap {
    struct idmap_slot *slots;
    size_t mask, count;
};

/* The slot that holds `key`, or the empty one where it belongs. */
static inline struct idmap_slot *idmap_slot(const struct idmap *map, uint64_t key)
{
    size_t at = hash_number(key) & map->mask;
    while (map->slots[at].id_plus_one && map->slots[at].key != key)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

/* NO_ID when absent. */
static inline uint32_t idmap_get(const struct idmap *map, uint64_t key)
{
    return map->slots ? idmap_slot(map, key)->id_plus_one - 1 : NO_ID;
}

/* A search often runs on into the next cache line. GCC drops a call that does nothing else. */
__attribute__((always_inline)) static inline void idmap_prefetch(const struct idmap *map,
                                                                 uint64_t key)
{
    enum { USUAL_PROBES = 4 };
    if (!map->slots)
        return;
    __builtin_prefetch(&map->slots[hash_number(key) & map->mask]);
    __builtin_prefetch(&map->slots[(hash_number(key) + USUAL_PROBES) & map->mask]);
}

/* Adds or replaces. `id` is not NO_ID. */
void idmap_put(struct idmap *map, uint64_t key, uint32_t id);
/* Makes room for `count` in all, which saves growing step by step. */
void idmap_reserve(struct idmap *map, size_t count);
/* Returns the id that it had, or NO_ID. */
uint32_t idmap_remove(struct idmap *map, uint64_t key);
/* Replaces each id by its entry in `ids`, and removes those for which that is NO_ID. */
void idmap_renumber(struct idmap *map, const uint32_t *ids);
/* Leaves an empty map. */
void idmap_free(struct idmap *map);

/* ---- From any key, which the caller stores and compares, to an id ----
 *
 *     struct id_search search = idtable_search(&table, hash);
 *     for (uint32_t id; (id = idtable_next(&table, &search)) != NO_ID;)
 *         if (same(items[id], key))
 *             return id;
 *     idtable_add(&table, hash, new_id);
 */

struct idtable_slot {
    uint32_t hash, id_plus_one;
};

struct idtable {
    struct idtable_slot *slots;
    size_t mask, count;
};

struct id_search {
    size_t at;
    uint32_t hash;
};

static inline struct id_search idtable_search(const struct idtable *table, uint64_t hash)
{
    return (struct id_search){.at = (uint32_t)hash & table->mask, .hash = (uint32_t)hash};
}

static inline uint32_t idtable_next(const struct idtable *table, struct id_search *search)
{
    while (table->slots && table->slots[search->at].id_plus_one) {
        const struct idtable_slot slot = table->slots[search->at];
        search->at = (search->at + 1) & table->mask;
        if (slot.hash == search->hash)
            return slot.id_plus_one - 1;
    }
    return NO_ID;
}

void idtable_add(struct idtable *table, uint64_t hash, uint32_t id);
void idtable_free(struct idtable *table);

#endif
