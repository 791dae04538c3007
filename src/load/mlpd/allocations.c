#include "load/mlpd/allocations.h"

#include "load/leb128.h"

static size_t slot_of_object(uint64_t address)
{
    return address / HEAP_WORD % RECENT_OBJECTS;
}

series_id allocations_series(struct allocations *allocations, struct mono_thread *thread,
                             uint64_t type_in_file, uint64_t object, uint64_t time)
{
    struct types *types = allocations->types;
    const type_id type = types_find(types, types->object_key, type_in_file, time);
    allocations->recent[slot_of_object(object)] = (struct recent_object){object, type};
    ARRAY_EXTEND(allocations->series_of_type, (size_t)type + 1);
    struct recent_series *recent = &allocations->series_of_type.items[type];
    if (recent->thread != thread) {
        const struct series series = {.metric = allocations->metric,
                                      .thread = threads_in_profile(allocations->threads, thread),
                                      .type = type};
        *recent = (struct recent_series){thread, samples_series(&types->profile->samples, series)};
    }
    return recent->series;
}

type_id allocations_recent_type(const struct allocations *allocations, uint64_t object)
{
    const struct recent_object *recent = &allocations->recent[slot_of_object(object)];
    return object && recent->address == object ? recent->type : NO_ID;
}

/* NO_ID if the cache lacks it. Its frames are then added to the list, and `path` is its key. */
static stack_id cached_stack(struct allocations *allocations, struct bytes stretch,
                             const struct scanned_allocation *event, uint64_t *path)
{
    struct decoder *decoder = allocations->decoder;
    struct methods *methods = allocations->methods;
    uint64_t method = (decoder->bases.method + event->first_step) & decoder->pointer_mask;
    const uint64_t hash =
        event->hash ^ (hash_number(method ^ methods->paths.seed) & ~(uint64_t)UINT32_MAX);
    const struct known_path *known = path_cache_find(&methods->paths, event->hash, hash);
    methods_count_backtrace(methods, event->depth);
    if (known) {
        decoder->bases.method = methods->of_frame.items[known->innermost].id;
        return known->stack;
    }

    struct cursor c = cursor_over(stretch.data, stretch.size, LITTLE_ENDIAN_ORDER);
    c.pos = event->position;
    *path = hash;
    ARRAY_PUSH(allocations->frames, methods_frame(methods, method));
    for (size_t i = 1; i < event->depth; i++) {
        method = (method + cursor_leb(&c, true)) & decoder->pointer_mask;
        ARRAY_PUSH(allocations->frames, methods_frame(methods, method));
    }
    decoder->bases.method = method;
    return NO_ID;
}

/* For the rows that still have none. */
static void walk_to_stacks(struct allocations *allocations, const struct scanned_allocation *events,
                           const uint64_t *paths, struct sample_row *rows, size_t count)
{
    struct methods *methods = allocations->methods;
    struct stacks *stacks = &methods->profile->stacks;
    struct stack_walk walks[MOST_SCANNED_ALLOCATIONS], *walk = walks;
    ARRAY_RESERVE(allocations->stacks, allocations->frames.count);
    for (size_t i = 0, at = 0; i < count; i++) {
        if (rows[i].stack != NO_ID)
            continue;
        const bool is_cut = methods_may_be_cut(methods, events[i].depth);
        *walk++ = (struct stack_walk){
            is_cut ? methods_named_stack(methods, TRUNCATED_NAME) : STACK_ROOT, events[i].depth,
            allocations->frames.items + at, allocations->stacks.items + at};
        at += events[i].depth;
    }
    stacks_follow(stacks, walks, (size_t)(walk - walks));
    walk = walks;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].stack != NO_ID)
            continue;
        for (; walk->steps_left; walk->steps_left--)
            walk->stack = stacks_intern(stacks, walk->stack, *walk->frames++);
        if (!path_cache_find(&methods->paths, paths[i], paths[i]))
            path_cache_add(&methods->paths,
                           (struct known_path){paths[i], walk->stack, walk->frames[-1]});
        rows[i].stack = walk++->stack;
    }
    allocations->frames.count = 0;
}

void allocations_add_scanned(struct allocations *allocations, struct mono_thread *thread,
                             const struct scanned_allocation *events, size_t count,
                             struct bytes stretch)
{
    const uint64_t mask = allocations->decoder->pointer_mask;
    struct bases *bases = &allocations->decoder->bases;
    uint64_t times[MOST_SCANNED_ALLOCATIONS], paths[MOST_SCANNED_ALLOCATIONS];
    struct sample_row rows[MOST_SCANNED_ALLOCATIONS];
    for (size_t i = 0; i < count; i++) {
        path_cache_prefetch(&allocations->methods->paths, events[i].hash);
        times[i] = bases->time += events[i].elapsed;
        const series_id series =
            allocations_series(allocations, thread, (bases->pointer + events[i].type) & mask,
                               (bases->object + events[i].object) << 3 & mask, times[i]);
        rows[i] = (struct sample_row){.value = events[i].size, .count = 1, .series = series};
    }
    for (size_t i = 0; i < count; i++)
        rows[i].stack = cached_stack(allocations, stretch, &events[i], &paths[i]);
    if (allocations->frames.count)
        walk_to_stacks(allocations, events, paths, rows, count);
    for (size_t i = 0; allocations->survivors->is_following && i < count; i++)
        survivors_allocate(allocations->survivors, (bases->object + events[i].object) << 3 & mask,
                           (struct birthplace){rows[i].series, rows[i].stack});
    struct samples *samples = &allocations->types->profile->samples;
    for (size_t first = 0, end; first < count; first = end) {
        const uint64_t bucket_end = samples_bucket_end(samples, times[first]);
        for (end = first + 1; end < count && times[end] < bucket_end && times[end] >= times[first];)
            end++;
        samples_add_batch(samples, times[first], &rows[first], end - first);
    }
}

void allocations_free(struct allocations *allocations)
{
    ARRAY_FREE(allocations->series_of_type);
    ARRAY_FREE(allocations->frames);
    ARRAY_FREE(allocations->stacks);
}
