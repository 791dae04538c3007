#include "load/mlpd/types.h"

/* How far back in one id's history a search goes. */
enum { LONGEST_HISTORY = 1024 };

static struct meaning *add_meaning(struct types *types, enum type_key key, uint64_t id,
                                   uint64_t time)
{
    const uint32_t earlier = idmap_get(&types->latest[key], id);
    idmap_put(&types->latest[key], id, (uint32_t)types->meanings.count);
    ARRAY_PUSH(types->meanings,
               (struct meaning){.time = time, .earlier = earlier, .type = NO_ID, .key = key});
    return &ARRAY_LAST(types->meanings);
}

static bool has_lapsed(const struct types *types, const struct meaning *meaning, uint64_t time)
{
    if (meaning->key != BY_VTABLE || !meaning->defined || !types->unload_times.count)
        return false;
    const uint32_t unload = idmap_get(&types->unload_of_domain, meaning->domain);
    return unload != NO_ID && meaning->time <= types->unload_times.items[unload] &&
           types->unload_times.items[unload] < time;
}

/* The latest meaning not after `time`. A definition can be logged just after its first use, so with
 * none, or one that has lapsed, it is the next. NULL if that is still to come. */
static struct meaning *meaning_at(struct types *types, enum type_key key, uint64_t id,
                                  uint64_t time)
{
    struct meaning *next = NULL;
    uint32_t at = idmap_get(&types->latest[key], id);
    for (size_t steps = 0; at != NO_ID && steps < LONGEST_HISTORY; steps++) {
        struct meaning *meaning = &types->meanings.items[at];
        if (meaning->time <= time)
            return has_lapsed(types, meaning, time) ? next : meaning;
        next = meaning;
        at = meaning->earlier;
    }
    return next;
}

type_id types_find(struct types *types, enum type_key key, uint64_t id, uint64_t time)
{
    struct meaning *meaning = meaning_at(types, key, id, time);
    if (!meaning)
        meaning = add_meaning(types, key, id, time);
    if (meaning->type == NO_ID) {
        meaning->type = profile_add_type(types->profile, UNKNOWN_NAME);
        types->names_changed = true;
    }
    return meaning->type;
}

void types_learn(struct types *types, const struct mono_event *event)
{
    if (event->kind == EVENT_DOMAIN_UNLOAD) {
        idmap_put(&types->unload_of_domain, event->id, (uint32_t)types->unload_times.count);
        ARRAY_PUSH(types->unload_times, event->time);
        return;
    }
    const enum type_key key = event->kind == EVENT_CLASS ? BY_CLASS : BY_VTABLE;
    const uint32_t latest = idmap_get(&types->latest[key], event->id);
    struct meaning *meaning = latest != NO_ID && !types->meanings.items[latest].defined
                                  ? &types->meanings.items[latest]
                                  : add_meaning(types, key, event->id, event->time);
    meaning->defined = types->names_changed = true;
    meaning->time = MINIMUM(meaning->time, event->time);
    if (key == BY_CLASS) {
        meaning->name = profile_string(types->profile, event->name);
    } else {
        meaning->owner = event->owner;
        meaning->domain = event->domain;
    }
}

void types_bind_names(struct types *types)
{
    if (!types->names_changed)
        return;
    types->names_changed = false;
    ARRAY_EACH (meaning, types->meanings) {
        if (meaning->type == NO_ID || !meaning->defined)
            continue;
        const struct meaning *named =
            meaning->key == BY_CLASS ? meaning
                                     : meaning_at(types, BY_CLASS, meaning->owner, meaning->time);
        if (named && named->defined)
            types->profile->types.items[meaning->type] = named->name;
    }
}

void types_free(struct types *types)
{
    for (size_t key = 0; key < TYPE_KEY_COUNT; key++)
        idmap_free(&types->latest[key]);
    ARRAY_FREE(types->meanings);
    idmap_free(&types->unload_of_domain);
    ARRAY_FREE(types->unload_times);
}
