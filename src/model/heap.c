/* A shot is packed as base-128 numbers. An object is its distance from the one before, doubled,
 * then its tally and its size. A reference is its distance from its object, doubled, plus one. */
#include "model/heap.h"

enum { LONGEST_NUMBER = 10 };

static void pack(struct heap_shot *shot, uint64_t number)
{
    ARRAY_RESERVE(shot->packed, shot->packed.count + LONGEST_NUMBER);
    for (; number >= 0x80; number >>= 7)
        shot->packed.items[shot->packed.count++] = (uint8_t)(number | 0x80);
    shot->packed.items[shot->packed.count++] = (uint8_t)number;
}

static uint64_t unpack(const uint8_t **at)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        const uint8_t byte = *(*at)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

/* In words, with the sign in the lowest bit. */
static uint64_t distance(uint64_t from, uint64_t to)
{
    from /= HEAP_WORD;
    to /= HEAP_WORD;
    return to >= from ? (to - from) * 2 : (from - to) * 2 + 1;
}

static uint64_t word_at(uint64_t from_word, uint64_t packed_distance)
{
    return packed_distance & 1 ? from_word - packed_distance / 2 : from_word + packed_distance / 2;
}

static void keep_only_tallies(struct heap_shot *shot)
{
    ARRAY_FREE(shot->packed);
    ARRAY_FREE(shot->roots);
    shot->tallies_only = true;
}

static bool keeps_graph(struct heap_shot *shot)
{
    if (shot->objects + shot->references > LARGEST_HEAP_GRAPH)
        keep_only_tallies(shot);
    return !shot->tallies_only;
}

void heap_shot_add_object(struct heap_shot *shot, uint64_t address, type_id type, uint64_t size)
{
    uint32_t tally = idmap_get(&shot->tally_of_type, type);
    if (tally == NO_ID) {
        tally = (uint32_t)shot->tallies.count;
        ARRAY_PUSH(shot->tallies, (struct heap_tally){.type = type});
        idmap_put(&shot->tally_of_type, type, tally);
    }
    const uint64_t words = MINIMUM(size / HEAP_WORD + (size % HEAP_WORD != 0), UINT32_MAX);
    shot->tallies.items[tally].count++;
    shot->tallies.items[tally].bytes += words * HEAP_WORD;
    shot->objects++;
    shot->bytes += words * HEAP_WORD;
    if (!keeps_graph(shot))
        return;
    pack(shot, distance(shot->last_address, address) * 2);
    pack(shot, tally);
    pack(shot, words);
    shot->last_address = address;
}

void heap_shot_add_reference(struct heap_shot *shot, uint64_t address)
{
    if (!shot->objects)
        return;
    shot->references++;
    if (keeps_graph(shot))
        pack(shot, distance(shot->last_address, address) * 2 + 1);
}

void heap_shot_free(struct heap_shot *shot)
{
    keep_only_tallies(shot);
    ARRAY_FREE(shot->tallies);
    idmap_free(&shot->tally_of_type);
    *shot = (struct heap_shot){0};
}

void heap_graph_free(struct heap_graph *graph)
{
    if (!graph)
        return;
    free(graph->tally);
    free(graph->words);
    free(graph->first_reference);
    free(graph->references);
    free(graph->root_objects);
    free(graph->holder);
    free(graph->order);
    free(graph);
}

void heap_add_shot(struct heap *heap, struct heap_shot *shot)
{
    idmap_free(&shot->tally_of_type);
    shot->packed.capacity = shot->packed.count + 1;
    shot->packed.items = reallocate(shot->packed.items, shot->packed.capacity, 1);
    heap->packed_size += shot->packed.count;
    for (size_t i = 0; heap->packed_size > HEAP_PACKED_BUDGET && i < heap->shots.count; i++) {
        heap->packed_size -= heap->shots.items[i].packed.count;
        keep_only_tallies(&heap->shots.items[i]);
    }
    ARRAY_PUSH(heap->shots, *shot);
    *shot = (struct heap_shot){0};
}

/* From an address to its object. Only ids are stored, to halve the table. */
struct address_index {
    uint64_t *word_of_object;
    uint32_t *slots; /* an object plus one */
    size_t mask;
};

/* Neighbours in the heap, which mostly refer to each other, stay neighbours in the table. */
static uint32_t *slot_of(const struct address_index *index, uint64_t word)
{
    size_t at = hash_number(word >> 5) + (word >> 1 & 15);
    for (size_t stride = 16;; at += stride++) {
        uint32_t *slot = &index->slots[at & index->mask];
        if (!*slot || index->word_of_object[*slot - 1] == word)
            return slot;
    }
}

static void unpack_objects(const struct heap_shot *shot, struct heap_graph *graph,
                           struct address_index *index)
{
    const uint8_t *at = shot->packed.items, *end = at + shot->packed.count;
    uint64_t word = 0;
    for (uint32_t object = 0; at < end;) {
        const uint64_t number = unpack(&at);
        if (number & 1)
            continue;
        word = index->word_of_object[object] = word_at(word, number / 2);
        graph->tally[object] = (uint32_t)unpack(&at);
        graph->words[object] = (uint32_t)unpack(&at);
        *slot_of(index, word) = ++object;
    }
}

static void unpack_references(const struct heap_shot *shot, struct heap_graph *graph,
                              const struct address_index *index)
{
    const uint8_t *at = shot->packed.items, *end = at + shot->packed.count;
    uint32_t objects = 0, count = 0;
    uint64_t word = 0;
    while (at < end) {
        const uint64_t number = unpack(&at);
        if (number & 1) {
            const uint32_t found = *slot_of(index, word_at(word, number / 2));
            if (found)
                graph->references[count++] = found - 1;
        } else {
            word = word_at(word, number / 2);
            unpack(&at);
            unpack(&at);
            graph->first_reference[objects++] = count;
        }
    }
    graph->first_reference[objects] = count;
}

static uint32_t *allocate_ids(size_t count)
{
    return allocate_zeroed(count + 1, sizeof(uint32_t));
}

struct heap_graph *heap_shot_unpack(const struct heap_shot *shot)
{
    const uint32_t count = (uint32_t)shot->objects;
    struct heap_graph *graph = allocate(sizeof *graph);
    *graph = (struct heap_graph){.count = count,
                                 .tally = allocate_ids(count),
                                 .words = allocate_ids(count),
                                 .first_reference = allocate_ids(count),
                                 .references = allocate_ids((size_t)shot->references),
                                 .root_objects = allocate_ids(shot->roots.count)};
    struct address_index index = {.word_of_object = allocate_zeroed(count + 1U, sizeof(uint64_t))};
    while (index.mask <= count + (size_t)count / 2)
        index.mask = index.mask * 2 + 1;
    index.slots = allocate_ids(index.mask);

    unpack_objects(shot, graph, &index);
    unpack_references(shot, graph, &index);
    for (size_t i = 0; i < shot->roots.count; i++)
        graph->root_objects[i] = *slot_of(&index, shot->roots.items[i].object / HEAP_WORD) - 1;
    free(index.word_of_object);
    free(index.slots);
    return graph;
}

void heap_free(struct heap *heap)
{
    ARRAY_EACH (shot, heap->shots)
        heap_shot_free(shot);
    ARRAY_FREE(heap->shots);
}
