/* heap.h - what is in the heap, what grew, and who holds it.
 *
 * Each result belongs to the caller and holds copies of its strings. Shots count from 0, oldest
 * first. */
#ifndef PROFTUI_QUERY_HEAP_H
#define PROFTUI_QUERY_HEAP_H

#include "model/profile.h"

/* Asked every few milliseconds. `stop` may be NULL. */
struct heap_cancel {
    bool (*stop)(void *argument);
    void *argument;
};

struct retained_sizes {
    uint64_t *by_tally;
    uint64_t grouping; /* a hash of the names under which they were summed; or 0 */
};

/* What is slow to work out. Start with only `profile` set. */
struct heap_cache {
    const struct profile *profile;
    struct heap_graph *graph; /* of the shot looked at last */
    size_t graph_shot;
    ARRAY(struct retained_sizes) retained; /* by shot */
};

void heap_cache_free(struct heap_cache *cache);
/* Both stay the cache's. The graph is good until another shot's is asked for, and is NULL for a
 * shot with only tallies. The sizes are by tally, not for such a shot, and NULL if cancelled. */
struct heap_graph *heap_graph_of(struct heap_cache *cache, size_t number);
const uint64_t *heap_retained(struct heap_cache *cache, size_t number, struct heap_cancel cancel);

#define NO_SHOT SIZE_MAX

/* A type, or among holders also a root in brackets: "[static] Cache". */
struct heap_row {
    const char *name;
    uint64_t count, bytes; /* of a holder: those of the path's first type that are held this way */
    uint64_t retained;     /* what each instance alone keeps alive; nested instances count once */
    uint64_t base_count, base_bytes;
    uint64_t holders; /* objects of the type, or references from the root */
    bool is_root;
};

struct heap_rows {
    /* False for an old shot whose references were dropped to save memory: `retained` is unknown,
     * and it has no holders. */
    bool has_references;
    uint64_t count, bytes; /* what holders add up to */
    /* Most bytes first; with a base, most growth first, and with the types that only it has. */
    ARRAY(struct heap_row) rows;
    struct arena names;
};

void heap_rows_free(struct heap_rows *rows);

/* `base` is the shot to compare with, or NO_SHOT. NULL if cancelled, or if there is no such shot.
 */
struct heap_rows *heap_types(struct heap_cache *cache, size_t shot, size_t base,
                             struct heap_cancel cancel);

/* Who holds the objects of type path[0] that are held through path[1], then path[2], and so on. To
 * drill, append the name of a row that is no root.
 *
 * Each object is followed along one chain of references: the shortest from a lasting root (a static
 * field, a handle), or else from a stack. So the rows share the objects out exactly. Types that are
 * already on the path are passed over, so lists and cycles end at a root too. A path that matches
 * nothing has no rows. NULL if cancelled, or if there is no such shot. */
struct heap_rows *heap_holders(struct heap_cache *cache, size_t shot, const char *const *path,
                               size_t length, struct heap_cancel cancel);

#endif
