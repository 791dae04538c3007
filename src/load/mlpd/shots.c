#include "load/mlpd/shots.h"

#include "base/text.h"
#include "mono_agent/protocol.h"

struct root_kind {
    const char *name;
    enum root_strength strength;
};

enum { STATIC_SOURCE = 3, LARGEST_STATIC_STRUCT = 1024 };

static const struct root_kind kind_of_source[] = {
    {"embedder", ROOT_LASTING},        {"stack", ROOT_PASSING},
    {"finalizer queue", ROOT_PASSING}, {"static", ROOT_LASTING},
    {"thread static", ROOT_LASTING},   {"context static", ROOT_LASTING},
    {"handle", ROOT_LASTING},          {"JIT", ROOT_LASTING},
    {"threading", ROOT_LASTING},       {"domain", ROOT_LASTING},
    {"reflection", ROOT_LASTING},      {"marshalling", ROOT_LASTING},
    {"thread pool", ROOT_LASTING},     {"debugger", ROOT_LASTING},
    {"runtime handle", ROOT_PASSING},  {"ephemeron", ROOT_WEAK},
};

/* Older files do not tell a static field from the runtime's own roots. */
static const struct root_kind kind_of_type[] = {
    {"stack", ROOT_PASSING},
    {"finalizer queue", ROOT_PASSING},
    {"handle", ROOT_LASTING},
    {"static or runtime", ROOT_LASTING},
    {"stack or runtime", ROOT_PASSING},
};

static const struct root_kind other_kind = {"other root", ROOT_PASSING};

static void change_area(struct shots *shots, const struct mono_event *event)
{
    const struct root_area area = {.start = event->address,
                                   .size = event->size,
                                   .time = event->time,
                                   .source = event->what,
                                   .owner = event->owner,
                                   .removed = event->kind == EVENT_ROOT_REMOVE};
    const uint32_t known = idmap_get(&shots->area_of_start, area.start);
    if (known == NO_ID) {
        idmap_put(&shots->area_of_start, area.start, (uint32_t)shots->areas.count);
        ARRAY_PUSH(shots->areas, area);
    } else if (shots->areas.items[known].time <= area.time) { /* threads' buffers are in no order */
        shots->areas.items[known] = area;
    }
    ranges_free(&shots->live_areas);
}

static const struct root_area *area_of_slot(struct shots *shots, uint64_t slot)
{
    if (!shots->live_areas.list.count)
        ARRAY_EACH (area, shots->areas)
            if (!area->removed)
                ranges_add(&shots->live_areas, area->start, area->size,
                           (uint32_t)(area - shots->areas.items));
    const uint32_t found = ranges_find(&shots->live_areas, slot);
    return found == NO_ID ? NULL : &shots->areas.items[found];
}

static void add_field(struct shots *shots, const struct mono_event *event)
{
    const char *name = event->name + strlen(MONO_FIELD_MARK);
    const bool is_property = *name == '<' && ends_with(name, ">k__BackingField");
    name = profile_string_n(shots->types->profile, name + is_property,
                            strlen(name) - (is_property ? strlen("<>k__BackingField") : 0));
    idmap_put(&shots->field_of_address, event->owner, (uint32_t)shots->fields.count);
    ARRAY_PUSH(shots->fields, (struct static_field){name, event->time});
}

/* A slot may lie inside a struct. A field that is older than the area was another class's. */
static const char *field_of_slot(const struct shots *shots, const struct root_area *area,
                                 uint64_t slot)
{
    const uint64_t reach = MINIMUM(slot - area->start, LARGEST_STATIC_STRUCT);
    for (uint64_t back = 0; shots->fields.count && back <= reach; back += sizeof(uint32_t)) {
        const uint32_t at = idmap_get(&shots->field_of_address, slot - back);
        if (at != NO_ID && shots->fields.items[at].time >= area->time)
            return shots->fields.items[at].name;
    }
    return NULL;
}

static struct heap_root describe_root(struct shots *shots, const struct pending_root *pending)
{
    enum { TYPE_BITS = 0xff, WEAK_FLAG = 0x200 };
    struct root_kind kind = other_kind;
    type_id owner = NO_ID;
    const char *field = NULL;
    if (pending->has_slot) {
        const struct root_area *area = area_of_slot(shots, pending->origin);
        if (area && area->source < COUNT_OF(kind_of_source))
            kind = kind_of_source[area->source];
        if (area && area->source == STATIC_SOURCE) {
            owner = types_find(shots->types, BY_VTABLE, area->owner, area->time);
            field = field_of_slot(shots, area, pending->origin);
        }
    } else if (pending->origin & WEAK_FLAG) {
        kind = (struct root_kind){"weak handle", ROOT_WEAK};
    } else if ((pending->origin & TYPE_BITS) < COUNT_OF(kind_of_type)) {
        kind = kind_of_type[pending->origin & TYPE_BITS];
    }
    return (struct heap_root){pending->object, profile_string(shots->types->profile, kind.name),
                              owner, kind.strength, field};
}

static void add_roots(struct shots *shots, const struct mono_event *event)
{
    const bool has_slot = event->kind == EVENT_SLOT_ROOTS;
    for (size_t i = 0; i + 1 < event->list.count; i += 2) {
        const uint64_t *pair = &event->list.items[i];
        ARRAY_PUSH(shots->roots, (struct pending_root){pair[has_slot], pair[!has_slot], has_slot});
    }
}

/* An event of size 0 carries more references of the object before it. */
static void add_object(struct shots *shots, const struct mono_event *event)
{
    if (event->size) {
        const type_id type =
            types_find(shots->types, shots->types->object_key, event->id, event->time);
        const uint64_t before = shots->shot.bytes;
        heap_shot_add_object(&shots->shot, event->object, type, event->size);
        survivors_count(shots->survivors, event->object, type, shots->shot.bytes - before);
    }
    for (size_t i = 0; i < event->list.count; i++)
        heap_shot_add_reference(&shots->shot, event->list.items[i]);
}

static void finish_shot(struct shots *shots)
{
    ARRAY_EACH (pending, shots->roots)
        ARRAY_PUSH(shots->shot.roots, describe_root(shots, pending));
    shots->roots.count = 0;
    samples_mark_time(&shots->types->profile->samples, shots->shot.time);
    shots->shot.origin = shots->types->profile->feeding;
    const uint64_t time = shots->shot.time;
    heap_add_shot(&shots->types->profile->heap, &shots->shot);
    survivors_finish_shot(shots->survivors, time);
    shots->is_open = false;
    shots->finished++;
}

void shots_learn(struct shots *shots, const struct mono_event *event, uint64_t thread)
{
    const bool in_shot = shots->is_open && thread == shots->thread;
    switch (event->kind) {
    case EVENT_HEAP_BEGIN:
        heap_shot_free(&shots->shot);
        shots->shot.time = event->time;
        shots->thread = thread;
        shots->is_open = true;
        shots->begun++;
        survivors_begin_shot(shots->survivors);
        break;
    case EVENT_HEAP_OBJECT:
        if (in_shot)
            add_object(shots, event);
        break;
    case EVENT_HEAP_END:
        if (in_shot)
            finish_shot(shots);
        break;
    case EVENT_ROOT_ADD:
    case EVENT_ROOT_REMOVE:
        if (event->kind == EVENT_ROOT_ADD && starts_with(event->name, MONO_FIELD_MARK))
            add_field(shots, event);
        else
            change_area(shots, event);
        break;
    case EVENT_GC_PHASE:
        if (event->what == GC_STOPS_WORLD && (in_shot || !shots->is_open))
            shots->roots.count = 0;
        break;
    default:
        add_roots(shots, event);
    }
}

void shots_free(struct shots *shots)
{
    heap_shot_free(&shots->shot);
    ARRAY_FREE(shots->roots);
    ARRAY_FREE(shots->areas);
    ARRAY_FREE(shots->fields);
    idmap_free(&shots->field_of_address);
    idmap_free(&shots->area_of_start);
    ranges_free(&shots->live_areas);
}
