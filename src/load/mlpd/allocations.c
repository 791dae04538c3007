#include "load/mlpd/allocations.h"

#include "load/leb128.h"

enum { BATCH = 256, LONGEST_BATCHED_BACKTRACE = 1024 };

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

/* Its backtrace is not decoded: after their first method, equal backtraces have equal bytes. */
struct scanned {
    uint64_t time, type, object, size, depth;
    uint64_t first_step; /* from the running method */
    uint64_t hash;       /* of the bytes after that; later of the whole */
    size_t position;     /* of those bytes */
};

/* Passes a number of up to eight bytes, which must be there. Sets `is_long` at any other. */
static inline uint64_t take_number(const uint8_t **at, bool is_signed, bool *is_long)
{
    const uint64_t word = load_word(*at), ends = number_ends(word);
    *is_long |= !ends;
    const unsigned length = bytes_to_end(ends | UINT64_C(1) << 63);
    *at += length;
    return low_bits(join_groups(word), length * 7, is_signed);
}

static inline uint64_t take_small_number(const uint8_t **at, bool *is_long)
{
    return **at < 0x80 ? *(*at)++ : take_number(at, false, is_long);
}

/* Reads the next event, if it is an ordinary allocation. */
static bool scan(struct decoder *decoder, struct cursor *c, struct scanned *event)
{
    enum { LONGEST_HEAD = 1 + 6 * 8 };
    const uint8_t *at = c->data + c->pos;
    if (cursor_left(c) < LONGEST_HEAD || *at++ != TRACED_ALLOC_BYTE)
        return false;
    bool is_long = false;
    event->time = decoder->bases.time + take_number(&at, false, &is_long);
    event->type = decoder->bases.pointer + take_number(&at, true, &is_long);
    event->object = (decoder->bases.object + take_number(&at, true, &is_long)) << 3;
    event->size = take_small_number(&at, &is_long);
    event->depth = take_small_number(&at, &is_long);
    event->first_step = take_number(&at, true, &is_long);
    if (is_long || !event->depth || event->depth > LONGEST_BATCHED_BACKTRACE)
        return false;
    const uint8_t *end = skip_numbers(at, c->data + c->size, event->depth - 1);
    if (!end || event->time < decoder->bases.time)
        return false;

    event->position = (size_t)(at - c->data);
    event->hash = hash_bytes(at, (size_t)(end - at));
    decoder->bases.time = event->time;
    c->pos = (size_t)(end - c->data);
    return true;
}

/* NO_ID if the cache lacks it. Its frames are then added to the list. */
static stack_id cached_stack(struct allocations *allocations, struct cursor c,
                             struct scanned *event)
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

    c.pos = event->position;
    event->hash = hash;
    ARRAY_PUSH(allocations->frames, methods_frame(methods, method));
    for (size_t i = 1; i < event->depth; i++) {
        method = (method + cursor_leb(&c, true)) & decoder->pointer_mask;
        ARRAY_PUSH(allocations->frames, methods_frame(methods, method));
    }
    decoder->bases.method = method;
    return NO_ID;
}

/* For the rows that still have none. */
static void walk_to_stacks(struct allocations *allocations, const struct scanned *events,
                           struct sample_row *rows, size_t count)
{
    struct methods *methods = allocations->methods;
    struct stacks *stacks = &methods->profile->stacks;
    struct stack_walk walks[BATCH], *walk = walks;
    ARRAY_RESERVE(allocations->stacks, allocations->frames.count);
    for (size_t i = 0, at = 0; i < count; i++) {
        if (rows[i].stack != NO_ID)
            continue;
        const bool is_cut = methods_may_be_cut(methods, events[i].depth);
        *walk++ =
            (struct stack_walk){is_cut ? methods_named_stack(methods, TRUNCATED_NAME) : STACK_ROOT,
                                (uint32_t)events[i].depth, allocations->frames.items + at,
                                allocations->stacks.items + at};
        at += (size_t)events[i].depth;
    }
    stacks_follow(stacks, walks, (size_t)(walk - walks));
    walk = walks;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].stack != NO_ID)
            continue;
        for (; walk->steps_left; walk->steps_left--)
            walk->stack = stacks_intern(stacks, walk->stack, *walk->frames++);
        if (!path_cache_find(&methods->paths, events[i].hash, events[i].hash))
            path_cache_add(&methods->paths,
                           (struct known_path){events[i].hash, walk->stack, walk->frames[-1]});
        rows[i].stack = walk++->stack;
    }
    allocations->frames.count = 0;
}

size_t allocations_read(struct allocations *allocations, struct mono_thread *thread,
                        struct cursor *c)
{
    const uint64_t mask = allocations->decoder->pointer_mask;
    struct scanned events[BATCH];
    struct sample_row rows[BATCH];
    size_t count = 0;
    for (; count < BATCH && scan(allocations->decoder, c, &events[count]); count++) {
        const struct scanned *event = &events[count];
        path_cache_prefetch(&allocations->methods->paths, event->hash);
        const series_id series = allocations_series(allocations, thread, event->type & mask,
                                                    event->object & mask, event->time);
        rows[count] = (struct sample_row){.value = event->size, .count = 1, .series = series};
    }
    for (size_t i = 0; i < count; i++)
        rows[i].stack = cached_stack(allocations, *c, &events[i]);
    if (allocations->frames.count)
        walk_to_stacks(allocations, events, rows, count);
    for (size_t i = 0; allocations->survivors->is_following && i < count; i++)
        survivors_allocate(allocations->survivors, events[i].object & mask,
                           (struct birthplace){rows[i].series, rows[i].stack});
    struct samples *samples = &allocations->types->profile->samples;
    for (size_t first = 0, end; first < count; first = end) {
        const uint64_t bucket_end = samples_bucket_end(samples, events[first].time);
        for (end = first + 1; end < count && events[end].time < bucket_end;)
            end++;
        samples_add_batch(samples, events[first].time, &rows[first], end - first);
    }
    return count;
}

void allocations_free(struct allocations *allocations)
{
    ARRAY_FREE(allocations->series_of_type);
    ARRAY_FREE(allocations->frames);
    ARRAY_FREE(allocations->stacks);
}
