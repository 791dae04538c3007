#include "load/mlpd/path_cache.h"

#include <string.h>

enum { FEWEST_SETS = 1 << 8, MOST_SETS = 1 << 16, GROWTH = 16 };

static void resize(struct path_cache *paths, size_t count)
{
    const size_t size = sizeof *paths->sets;
    free(paths->memory);
    paths->memory = allocate_zeroed(count + 1, size);
    paths->sets =
        (struct path_set *)((char *)paths->memory + size - (uintptr_t)paths->memory % size);
    paths->mask = count - 1;
}

void path_cache_init(struct path_cache *paths)
{
    *paths = (struct path_cache){0};
    resize(paths, FEWEST_SETS);
    path_cache_forget(paths);
}

void path_cache_free(struct path_cache *paths)
{
    free(paths->memory);
    *paths = (struct path_cache){0};
}

void path_cache_add(struct path_cache *paths, struct known_path path)
{
    if (++paths->additions > paths->mask * 2 && paths->mask < MOST_SETS - 1)
        resize(paths, (paths->mask + 1) * GROWTH);
    struct known_path *ways = paths->sets[path.hash & paths->mask].ways;
    memmove(ways + 1, ways, (PATH_WAYS - 1) * sizeof *ways);
    ways[0] = path;
}

void path_cache_forget(struct path_cache *paths)
{
    paths->seed = hash_number(paths->seed + 1);
}
