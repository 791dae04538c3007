#include "query/heap/heap.h"

#include <string.h>

#include "query/heap/heap_graph.h"

void heap_cache_free(struct heap_cache *cache)
{
    heap_graph_free(cache->graph);
    ARRAY_EACH (sizes, cache->retained)
        free(sizes->by_tally);
    ARRAY_FREE(cache->retained);
}

struct heap_graph *heap_graph_of(struct heap_cache *cache, size_t number)
{
    const struct heap_shot *shot = &cache->profile->heap.shots.items[number];
    if (cache->graph && cache->graph_shot == number && !shot->tallies_only)
        return cache->graph;
    heap_graph_free(cache->graph);
    cache->graph_shot = number;
    return cache->graph = shot->tallies_only ? NULL : heap_shot_unpack(shot);
}

/* Numbers pooled names from 0, in the order in which they come. */
static uint32_t number_of_name(struct idmap *numbers, const char *name)
{
    if (idmap_get(numbers, (uintptr_t)name) == NO_ID)
        idmap_put(numbers, (uintptr_t)name, (uint32_t)numbers->count);
    return idmap_get(numbers, (uintptr_t)name);
}

static const char *name_of_tally(const struct profile *profile, const struct heap_tally *tally)
{
    return profile->types.items[tally->type];
}

/* Types of one name are one group. The caller frees the result. */
static uint32_t *group_tallies(const struct profile *profile, const struct heap_shot *shot,
                               struct idmap *groups)
{
    uint32_t *group_of_tally = allocate_zeroed(shot->tallies.count, sizeof *group_of_tally);
    for (size_t i = 0; i < shot->tallies.count; i++)
        group_of_tally[i] = number_of_name(groups, name_of_tally(profile, &shot->tallies.items[i]));
    return group_of_tally;
}

/* ---- Types ---- */

const uint64_t *heap_retained(struct heap_cache *cache, size_t number, struct heap_cancel cancel)
{
    const struct heap_shot *shot = &cache->profile->heap.shots.items[number];
    struct idmap groups = {0};
    uint32_t *group_of_tally = group_tallies(cache->profile, shot, &groups);
    idmap_free(&groups);
    const uint64_t grouping =
        hash_bytes(group_of_tally, shot->tallies.count * sizeof *group_of_tally) | 1;
    ARRAY_EXTEND(cache->retained, number + 1);
    struct retained_sizes *sizes = &cache->retained.items[number];
    if (sizes->grouping != grouping && shot->knows_retained) {
        sizes->by_tally = reallocate(sizes->by_tally, shot->tallies.count + 1, sizeof(uint64_t));
        for (size_t i = 0; i < shot->tallies.count; i++)
            sizes->by_tally[i] = shot->tallies.items[i].retained;
        sizes->grouping = grouping;
    } else if (sizes->grouping != grouping) {
        struct heap_graph *graph = heap_graph_of(cache, number);
        free(sizes->by_tally);
        sizes->by_tally = heap_find_holders(shot, graph, cancel)
                              ? heap_sum_retained(shot, graph, group_of_tally, cancel)
                              : NULL;
        sizes->grouping = sizes->by_tally ? grouping : 0;
    }
    free(group_of_tally);
    return sizes->by_tally;
}

static struct heap_row *type_row(struct heap_rows *types, struct idmap *rows, const char *name)
{
    const uint32_t row = number_of_name(rows, name);
    if (row == types->rows.count)
        ARRAY_PUSH(types->rows, (struct heap_row){.name = arena_string(&types->names, name)});
    return &types->rows.items[row];
}

static int by_growth(const void *left, const void *right)
{
    const struct heap_row *a = left, *b = right;
    const int order = COMPARE(b->bytes + a->base_bytes, a->bytes + b->base_bytes);
    if (order)
        return order;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

struct heap_rows *heap_types(struct heap_cache *cache, size_t shot, size_t base,
                             struct heap_cancel cancel)
{
    const struct profile *profile = cache->profile;
    const struct heap *heap = &profile->heap;
    if (shot >= heap->shots.count || (base != NO_SHOT && base >= heap->shots.count))
        return NULL;
    const bool has_references = !heap->shots.items[shot].tallies_only;
    const uint64_t *retained = has_references ? heap_retained(cache, shot, cancel) : NULL;
    if (has_references && !retained)
        return NULL;

    struct heap_rows *types = allocate(sizeof *types);
    *types = (struct heap_rows){.has_references = has_references};
    struct idmap rows = {0};
    ARRAY_EACH (tally, heap->shots.items[shot].tallies) {
        struct heap_row *row = type_row(types, &rows, name_of_tally(profile, tally));
        row->count += tally->count;
        row->bytes += tally->bytes;
        row->retained += retained ? retained[tally - heap->shots.items[shot].tallies.items] : 0;
    }
    if (base != NO_SHOT) {
        ARRAY_EACH (tally, heap->shots.items[base].tallies) {
            struct heap_row *row = type_row(types, &rows, name_of_tally(profile, tally));
            row->base_count += tally->count;
            row->base_bytes += tally->bytes;
        }
    }
    idmap_free(&rows);
    ARRAY_SORT(types->rows, by_growth);
    return types;
}

void heap_rows_free(struct heap_rows *rows)
{
    if (!rows)
        return;
    ARRAY_FREE(rows->rows);
    arena_free(&rows->names);
    free(rows);
}

/* ---- Holders ----
 *
 * The objects of the path's first type are a load, which is handed up the chains of holders. In
 * each round it passes through the types that are on the path so far, and comes to rest on the
 * first other one. Only what rests on the path's next type stays for the next round. So lists and
 * cycles end at a root too. */

struct load {
    uint64_t bytes;
    uint32_t count;
} __attribute__((packed, aligned(4)));

struct climb {
    const struct profile *profile;
    const struct heap_shot *shot;
    const struct heap_graph *graph;
    uint32_t *place_on_path; /* by tally; NO_ID when it is not on it */
    struct load *loads;      /* by object */
    struct heap_rows *result;
    struct idmap rows;
};

static uint32_t *place_tallies(const struct profile *profile, const struct heap_shot *shot,
                               const char *const *path, size_t length)
{
    uint32_t *places = allocate_zeroed(shot->tallies.count, sizeof *places);
    for (size_t i = 0; i < shot->tallies.count; i++) {
        const char *name = name_of_tally(profile, &shot->tallies.items[i]);
        places[i] = NO_ID;
        for (size_t place = 0; places[i] == NO_ID && place < length; place++)
            if (strcmp(name, path[place]) == 0)
                places[i] = (uint32_t)place;
    }
    return places;
}

/* `owner` is NULL for a type, and perhaps "" for a root. `field` may be NULL. */
static void credit(struct climb *climb, const char *name, const char *owner, const char *field,
                   struct load load)
{
    struct heap_rows *result = climb->result;
    const uint64_t key = hash_pair(hash_pair((uintptr_t)name, (uintptr_t)owner), (uintptr_t)field);
    uint32_t at = idmap_get(&climb->rows, key);
    if (at == NO_ID) {
        idmap_put(&climb->rows, key, at = (uint32_t)result->rows.count);
        const char *label =
            owner ? arena_format(&result->names, "[%s]%s%s%s%s", name, *owner ? " " : "", owner,
                                 field ? "." : "", field ? field : "")
                  : arena_string(&result->names, name);
        ARRAY_PUSH(result->rows, (struct heap_row){.name = label, .is_root = owner});
    }
    struct heap_row *row = &result->rows.items[at];
    row->holders++;
    row->count += load.count;
    row->bytes += load.bytes;
    result->count += load.count;
    result->bytes += load.bytes;
}

static void credit_root(struct climb *climb, uint32_t holder, struct load load)
{
    static const char no_owner[] = "";
    static const struct heap_root no_root = {.kind = "no recorded root", .owner = NO_ID};
    const struct heap_root *root =
        holder == NO_ID ? &no_root : &climb->shot->roots.items[holder - climb->graph->count];
    credit(climb, root->kind,
           root->owner == NO_ID ? no_owner : climb->profile->types.items[root->owner], root->field,
           load);
}

static bool climb_once(struct climb *climb, uint32_t round, bool is_last, struct heap_cancel cancel)
{
    const struct heap_graph *graph = climb->graph;
    for (uint32_t at = graph->count; at--;) {
        if (heap_cancelled(cancel, at))
            return false;
        const uint32_t object = graph->order[at];
        const struct load load = climb->loads[object];
        if (!load.count)
            continue;
        const uint32_t tally = graph->tally[object], holder = graph->holder[object];
        const uint32_t place = climb->place_on_path[tally];
        if (place == round + 1)
            continue;
        climb->loads[object] = (struct load){0};
        if (place <= round && holder < graph->count) {
            climb->loads[holder].count += load.count;
            climb->loads[holder].bytes += load.bytes;
        } else if (is_last && place <= round) {
            credit_root(climb, holder, load);
        } else if (is_last) {
            credit(climb, name_of_tally(climb->profile, &climb->shot->tallies.items[tally]), NULL,
                   NULL, load);
        }
    }
    return true;
}

struct heap_rows *heap_holders(struct heap_cache *cache, size_t shot, const char *const *path,
                               size_t length, struct heap_cancel cancel)
{
    const struct profile *profile = cache->profile;
    if (shot >= profile->heap.shots.count)
        return NULL;
    struct heap_graph *graph = heap_graph_of(cache, shot);
    struct climb climb = {
        .profile = profile, .shot = &profile->heap.shots.items[shot], .graph = graph};
    if (graph && !heap_find_holders(climb.shot, graph, cancel))
        return NULL;
    climb.result = allocate_zeroed(1, sizeof *climb.result);
    if (!graph)
        return climb.result;

    climb.place_on_path = place_tallies(profile, climb.shot, path, length);
    climb.loads = allocate_zeroed(graph->count, sizeof *climb.loads);
    for (uint32_t object = 0; object < graph->count; object++)
        if (climb.place_on_path[graph->tally[object]] == 0)
            climb.loads[object] = (struct load){(uint64_t)graph->words[object] * HEAP_WORD, 1};
    bool goes_on = true;
    for (uint32_t round = 0; goes_on && round < length; round++)
        goes_on = climb_once(&climb, round, round + 1 == length, cancel);
    free(climb.place_on_path);
    free(climb.loads);
    idmap_free(&climb.rows);
    if (!goes_on) {
        heap_rows_free(climb.result);
        return NULL;
    }
    ARRAY_SORT(climb.result->rows, by_growth);
    return climb.result;
}
