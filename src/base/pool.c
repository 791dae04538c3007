#include "base/pool.h"

#include <string.h>

uint32_t pool_id(struct pool *pool, const char *text, size_t length)
{
    length = strnlen(text, MINIMUM(length, LONGEST_NAME));
    const uint64_t hash = hash_bytes(text, length);
    struct id_search search = idtable_search(&pool->index, hash);
    for (uint32_t id; (id = idtable_next(&pool->index, &search)) != NO_ID;) {
        const struct pool_entry *entry = &pool->entries.items[id];
        if (entry->length == length && memcmp(entry->text, text, length) == 0)
            return id;
    }
    const uint32_t id = (uint32_t)pool->entries.count;
    ARRAY_PUSH(pool->entries,
               (struct pool_entry){arena_string_n(&pool->arena, text, length), length});
    idtable_add(&pool->index, hash, id);
    return id;
}

const char *pool_intern(struct pool *pool, const char *text, size_t length)
{
    const uint32_t id = pool_id(pool, text, length);
    return pool->entries.items[id].text;
}

const char *pool_string(struct pool *pool, const char *text)
{
    return text ? pool_intern(pool, text, strlen(text)) : NULL;
}

void pool_free(struct pool *pool)
{
    arena_free(&pool->arena);
    ARRAY_FREE(pool->entries);
    idtable_free(&pool->index);
}
