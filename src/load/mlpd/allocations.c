#include "load/mlpd/allocations.h"

#include "load/mlpd/numbers.h"

enum { BATCH = 256, LONGEST_BATCHED_BACKTRACE = 1024 };
/* A smaller batch is not worth waking another thread for. */
enum { QUEUED_BATCH = 64 };

static size_t place_of_object(uint64_t address)
{
    return address / HEAP_WORD % RECENT_OBJECTS;
}

series_id allocations_series(struct allocations *allocations, struct mono_thread *thread,
                             uint64_t type_in_file, uint64_t object, uint64_t time)
{
    struct types *types = allocations->types;
    const type_id type = types_find(types, types->object_key, type_in_file, time);
    allocations->recent[place_of_object(object)] = (struct recent_object){object, type};
    ARRAY_EXTEND(allocations->series_of_type, (size_t)type + 1);
    struct recent_series *recent = &allocations->series_of_type.items[type];
    if (recent->thread != thread) {
        const struct series series = {
            allocations->metric, threads_in_profile(allocations->threads, thread), type, false};
        *recent = (struct recent_series){thread, samples_series(&types->profile->samples, series)};
    }
    return recent->series;
}

type_id allocations_recent_type(const struct allocations *allocations, uint64_t object)
{
    const struct recent_object *recent = &allocations->recent[place_of_object(object)];
    return object && recent->address == object ? recent->type : NO_ID;
}

/* Its backtrace is not decoded: after their first method, equal backtraces have equal bytes. */
struct scanned {
    uint64_t time, type, object, size, depth;
    uint64_t first_step; /* from the running method */
    uint64_t hash;       /* of the bytes after that */
    size_t position;     /* of those bytes */
};

struct allocation_batch {
    struct mono_thread *thread;
    bool starts_run;
    uint64_t first_method, pointer_mask;
    ARRAY(uint8_t) bytes;
    size_t count;
    struct scanned events[BATCH];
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

static stack_id find_stack(struct allocations *allocations, const struct allocation_batch *batch,
                           const struct scanned *event)
{
    struct methods *methods = allocations->methods;
    uint64_t method = (allocations->running_method + event->first_step) & batch->pointer_mask;
    const uint64_t hash =
        event->hash ^ (hash_number(method ^ methods->paths.seed) & ~(uint64_t)UINT32_MAX);
    const struct known_path *known = path_cache_find(&methods->paths, event->hash, hash);
    methods_count_backtrace(methods, event->depth);
    if (known) {
        allocations->running_method = methods->of_frame.items[known->innermost].id;
        return known->stack;
    }

    struct cursor c = cursor_over(batch->bytes.items, batch->bytes.count, LITTLE_ENDIAN_ORDER);
    c.pos = event->position;
    const size_t depth = (size_t)event->depth;
    ARRAY_RESERVE(allocations->backtrace, depth);
    uint64_t *list = allocations->backtrace.items;
    list[0] = method;
    for (size_t i = 1; i < depth; i++)
        list[i] = method = (method + cursor_leb(&c, true)) & batch->pointer_mask;
    allocations->running_method = method;
    const stack_id stack = methods_stack(methods, list, depth, 1);
    path_cache_add(&methods->paths,
                   (struct known_path){hash, stack, methods_frame(methods, method)});
    return stack;
}

static void enter_batch(void *state, size_t slot)
{
    struct allocations *allocations = state;
    const struct allocation_batch *batch = allocations->queue[slot];
    const struct scanned *events = batch->events;
    if (batch->starts_run)
        allocations->running_method = batch->first_method;
    struct sample_row rows[BATCH];
    for (size_t i = 0; i < batch->count; i++) {
        path_cache_prefetch(&allocations->methods->paths, events[i].hash);
        const series_id series =
            allocations_series(allocations, batch->thread, events[i].type & batch->pointer_mask,
                               events[i].object & batch->pointer_mask, events[i].time);
        rows[i] = (struct sample_row){.value = events[i].size, .count = 1, .series = series};
    }
    for (size_t i = 0; i < batch->count; i++)
        rows[i].stack = find_stack(allocations, batch, &events[i]);
    struct samples *samples = &allocations->types->profile->samples;
    for (size_t first = 0, end; first < batch->count; first = end) {
        const uint64_t bucket_end = samples_bucket_end(samples, events[first].time);
        for (end = first + 1; end < batch->count && events[end].time < bucket_end;)
            end++;
        samples_add_batch(samples, events[first].time, &rows[first], end - first);
    }
}

size_t allocations_read(struct allocations *allocations, struct mono_thread *thread,
                        struct cursor *c)
{
    struct decoder *decoder = allocations->decoder;
    const size_t slot = pipeline_slot(allocations->pipeline);
    if (!allocations->queue[slot])
        allocations->queue[slot] = allocate_zeroed(1, sizeof(struct allocation_batch));
    struct allocation_batch *batch = allocations->queue[slot];
    struct cursor run = cursor_over(c->data + c->pos, cursor_left(c), LITTLE_ENDIAN_ORDER);
    size_t count = 0;
    while (count < BATCH && scan(decoder, &run, &batch->events[count]))
        count++;
    if (!count)
        return 0;

    ARRAY_RESERVE(batch->bytes, run.pos);
    memcpy(batch->bytes.items, run.data, batch->bytes.count = run.pos);
    c->pos += run.pos;
    batch->count = count;
    batch->thread = thread;
    batch->pointer_mask = decoder->pointer_mask;
    batch->starts_run = !allocations->has_running_method;
    batch->first_method = decoder->bases.method;
    allocations->has_running_method = true;
    if (count >= QUEUED_BATCH || allocations->pipeline->is_busy)
        pipeline_submit(allocations->pipeline, enter_batch, allocations);
    else
        enter_batch(allocations, slot);
    return count;
}

void allocations_end_run(struct allocations *allocations)
{
    if (!allocations->has_running_method)
        return;
    pipeline_drain(allocations->pipeline);
    allocations->decoder->bases.method = allocations->running_method;
    allocations->has_running_method = false;
}

void allocations_free(struct allocations *allocations)
{
    for (size_t slot = 0; slot < PIPELINE_SLOTS; slot++) {
        if (allocations->queue[slot])
            ARRAY_FREE(allocations->queue[slot]->bytes);
        free(allocations->queue[slot]);
        allocations->queue[slot] = NULL;
    }
    ARRAY_FREE(allocations->series_of_type);
    ARRAY_FREE(allocations->backtrace);
}
