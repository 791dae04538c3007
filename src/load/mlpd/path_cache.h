/* path_cache.h - a lossy cache from the 64-bit hash of a call path to its stack.
 *
 * Walking the tree of stacks misses the CPU's cache at step after step. A hash needs no memory to
 * work out, so many lookups can be fetched ahead together. Equal hashes are taken for equal paths:
 * the odds against that going wrong are a billion to one in a file of a billion paths. */
#ifndef PROFTUI_MLPD_PATH_CACHE_H
#define PROFTUI_MLPD_PATH_CACHE_H

#include "model/stacks.h"

struct known_path {
    uint64_t hash;
    stack_id stack; /* STACK_ROOT in an empty entry */
    frame_id innermost;
};

enum { PATH_WAYS = 4 };

/* One line of the CPU's cache, newest first. */
struct path_set {
    _Alignas(64) struct known_path ways[PATH_WAYS];
};

struct path_cache {
    void *memory;
    struct path_set *sets;
    size_t mask, additions;
    uint64_t seed; /* belongs in every hash */
};

void path_cache_init(struct path_cache *paths);
void path_cache_free(struct path_cache *paths);

/* `place` has the same low 32 bits as the hash. It may be known sooner. */
__attribute__((always_inline)) static inline void
path_cache_prefetch(const struct path_cache *paths, uint64_t place)
{
    __builtin_prefetch(&paths->sets[place & paths->mask]);
}

/* NULL if it is not known. */
static inline const struct known_path *path_cache_find(const struct path_cache *paths,
                                                       uint64_t place, uint64_t hash)
{
    const struct known_path *ways = paths->sets[place & paths->mask].ways;
    size_t way = PATH_WAYS - 1;
    for (size_t i = PATH_WAYS - 1; i--;)
        way = (uint32_t)ways[i].hash == (uint32_t)place ? i : way;
    return ways[way].hash == hash && ways[way].stack != STACK_ROOT ? &ways[way] : NULL;
}

/* Entries may move. */
void path_cache_add(struct path_cache *paths, struct known_path path);
void path_cache_forget(struct path_cache *paths);

#endif
