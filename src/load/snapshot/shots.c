/* A snapshot's heap shots. */
#include "load/snapshot/restore.h"

/* Any address will do, as long as objects lie apart as real ones do. */
static uint64_t address_of(uint64_t object)
{
    return (object + 1) * 2 * HEAP_WORD;
}

static type_id restored_type(struct restorer *restorer, uint32_t number)
{
    const type_id type = restored_id(restorer, TABLE_TYPES, number);
    if (type == NO_ID && !restorer->unknown_type_plus_one)
        restorer->unknown_type_plus_one =
            profile_add_type(restorer->context->profile, UNKNOWN_NAME) + 1;
    return type == NO_ID ? restorer->unknown_type_plus_one - 1 : type;
}

static void restore_objects(struct restorer *restorer, const Snapshot__Objects *entry)
{
    struct heap_shot *shot = &restorer->shot;
    if (entry->n_words != entry->n_types || entry->n_reference_counts != entry->n_types + 1) {
        restorer->left_out++;
        return;
    }
    size_t next = 0;
    for (size_t i = 0; i <= entry->n_types; i++) {
        if (i) {
            restorer->last_referent = (uint32_t)shot->objects;
            heap_shot_add_object(shot, address_of(shot->objects),
                                 restored_type(restorer, entry->types[i - 1]),
                                 (uint64_t)entry->words[i - 1] * HEAP_WORD);
        }
        for (uint32_t left = entry->reference_counts[i];
             left && next < entry->n_reference_distances; left--) {
            restorer->last_referent += (uint32_t)entry->reference_distances[next++];
            heap_shot_add_reference(shot, address_of(restorer->last_referent));
        }
    }
}

static void restore_root(struct restorer *restorer, const Snapshot__Root *entry)
{
    const struct heap_root root = {
        .object = address_of(entry->object),
        .kind = restored_text(restorer, entry->kind_text, "other"),
        .owner = restored_id(restorer, TABLE_TYPES, entry->owner),
        .strength = FROM_STORED(stored_root_strengths, entry->strength, ROOT_PASSING),
        .field = restored_text(restorer, entry->field_text, NULL)};
    ARRAY_PUSH(restorer->shot.roots, root);
}

/* Without all of its objects, the references would lead to the wrong ones. */
static void restore_shot(struct restorer *restorer, const Snapshot__Shot *entry)
{
    struct profile *profile = restorer->context->profile;
    struct heap_shot *shot = &restorer->shot;
    uint64_t objects = 0;
    for (size_t i = 0; i < entry->n_tallies; i++)
        objects += entry->tallies[i]->count;
    if (entry->has_only_tallies || objects != shot->objects) {
        heap_shot_free(shot);
        shot->tallies_only = true;
        shot->objects = objects;
        for (size_t i = 0; i < entry->n_tallies; i++) {
            const Snapshot__Shot__Tally *tally = entry->tallies[i];
            ARRAY_PUSH(shot->tallies, (struct heap_tally){restored_type(restorer, tally->type),
                                                          tally->count, tally->bytes, 0});
            shot->bytes += tally->bytes;
        }
    }
    shot->knows_retained = shot->tallies.count == entry->n_tallies;
    for (size_t i = 0; shot->knows_retained && i < entry->n_tallies; i++)
        shot->tallies.items[i].retained = entry->tallies[i]->retained;
    shot->origin = profile->feeding;
    shot->time = restored_time(restorer, entry->time);
    heap_add_shot(&profile->heap, shot);
}

void restore_shots(struct restorer *restorer, const Snapshot__Part *part)
{
    if (part->objects)
        restore_objects(restorer, part->objects);
    for (size_t i = 0; i < part->n_roots; i++)
        restore_root(restorer, part->roots[i]);
    if (part->shot)
        restore_shot(restorer, part->shot);
}
