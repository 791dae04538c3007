/* A snapshot's heap shots. Objects go by their numbers, since no view needs their addresses. */
#include "query/heap/heap.h"
#include "query/labels/selection.h"
#include "report/snapshot/parts.h"

struct object_columns {
    Snapshot__Objects entry;
    uint32_t types[COLUMN_LENGTH], words[COLUMN_LENGTH], counts[COLUMN_LENGTH + 1];
    int64_t distances[COLUMN_LENGTH];
};

static void start_columns(struct object_columns *columns)
{
    Snapshot__Objects *entry = &columns->entry;
    snapshot__objects__init(entry);
    entry->types = columns->types;
    entry->words = columns->words;
    entry->reference_counts = columns->counts;
    entry->reference_distances = columns->distances;
    entry->reference_counts[entry->n_reference_counts++] = 0;
}

static void make_room(struct part_writer *writer, struct object_columns *columns, size_t used)
{
    if (used < COLUMN_LENGTH)
        return;
    PUT_ONLY(writer, objects, &columns->entry);
    start_columns(columns);
}

static void put_objects(struct part_writer *writer, const struct heap_shot *shot,
                        const struct heap_graph *graph)
{
    struct object_columns *columns = allocate(sizeof *columns);
    Snapshot__Objects *entry = &columns->entry;
    start_columns(columns);
    for (uint32_t object = 0; object < graph->count; object++) {
        make_room(writer, columns, entry->n_types);
        entry->types[entry->n_types++] = shot->tallies.items[graph->tally[object]].type + 1;
        entry->words[entry->n_words++] = graph->words[object];
        entry->reference_counts[entry->n_reference_counts++] = 0;
        int64_t last = object;
        for (uint32_t i = graph->first_reference[object]; i < graph->first_reference[object + 1];
             i++) {
            make_room(writer, columns, entry->n_reference_distances);
            entry->reference_counts[entry->n_types]++;
            entry->reference_distances[entry->n_reference_distances++] =
                graph->references[i] - last;
            last = graph->references[i];
        }
    }
    PUT_ONLY(writer, objects, entry);
    free(columns);
}

static void put_graph(struct part_writer *writer, const struct heap_shot *shot,
                      const struct heap_graph *graph)
{
    put_objects(writer, shot, graph);
    ARRAY_EACH (root, shot->roots) {
        Snapshot__Root entry = SNAPSHOT__ROOT__INIT;
        entry.object = graph->root_objects[root - shot->roots.items];
        if (entry.object == NO_ID)
            continue;
        entry.kind_text = put_string(writer, root->kind);
        entry.field_text = put_string(writer, root->field);
        entry.owner = root->owner + 1;
        entry.strength = TO_STORED(stored_root_strengths, root->strength);
        PUT_ENTRY(writer, roots, &entry);
    }
}

static void put_shot(struct part_writer *writer, size_t number)
{
    const struct heap_shot *shot = &writer->profile->heap.shots.items[number - 1];
    struct heap_cache cache = {.profile = writer->profile};
    const uint64_t *retained = NULL;
    if (!shot->tallies_only) {
        put_graph(writer, shot, heap_graph_of(&cache, number - 1));
        retained = heap_retained(&cache, number - 1, (struct heap_cancel){0});
    }
    struct arena arena = {0};
    Snapshot__Shot entry = SNAPSHOT__SHOT__INIT;
    entry.time = since_start(writer, shot_time(writer->profile, number));
    entry.has_only_tallies = shot->tallies_only;
    entry.tallies = arena_take(&arena, (shot->tallies.count + 1) * sizeof(Snapshot__Shot__Tally *));
    ARRAY_EACH (tally, shot->tallies) {
        Snapshot__Shot__Tally *stored = arena_take(&arena, sizeof *stored);
        snapshot__shot__tally__init(stored);
        stored->type = tally->type + 1;
        stored->count = tally->count;
        stored->bytes = tally->bytes;
        stored->retained = retained ? retained[entry.n_tallies] : 0;
        entry.tallies[entry.n_tallies++] = stored;
    }
    PUT_ONLY(writer, shot, &entry);
    arena_free(&arena);
    heap_cache_free(&cache);
}

void put_shots(struct part_writer *writer)
{
    for (size_t number = 1; number <= writer->profile->heap.shots.count; number++)
        put_shot(writer, number);
}
