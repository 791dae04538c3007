#include "load/mlpd/allocations.h"

#include "load/mlpd/numbers.h"

enum { BATCH = 128, LONGEST_BATCHED_BACKTRACE = 1024 };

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

struct batch {
    uint64_t end_time; /* of the bucket that they all lie in */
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

/* Reads the next event into the batch, if it is an ordinary one that belongs there. */
static bool scan(struct allocations *allocations, struct decoder *decoder, struct cursor *c,
                 struct batch *batch)
{
    enum { LONGEST_HEAD = 1 + 6 * 8 };
    const uint8_t *at = c->data + c->pos;
    if (cursor_left(c) < LONGEST_HEAD || *at++ != TRACED_ALLOC_BYTE)
        return false;
    struct scanned *event = &batch->events[batch->count];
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
    if (!batch->count)
        batch->end_time = samples_bucket_end(&allocations->types->profile->samples, event->time);
    if (event->time >= batch->end_time)
        return false;

    event->position = (size_t)(at - c->data);
    event->hash = hash_bytes(at, (size_t)(end - at));
    decoder->bases.time = event->time;
    c->pos = (size_t)(end - c->data);
    batch->count++;
    return true;
}

static stack_id find_stack(struct allocations *allocations, struct decoder *decoder,
                           const struct cursor *bytes, const struct scanned *scanned)
{
    struct methods *methods = allocations->methods;
    uint64_t method = (decoder->bases.method + scanned->first_step) & decoder->pointer_mask;
    const uint64_t hash = scanned->hash ^ hash_number(method ^ methods->paths.seed);
    const struct known_path *known = paths_find(&methods->paths, scanned->hash, hash);
    methods_count_backtrace(methods, scanned->depth);
    if (known) {
        decoder->bases.method = methods->of_frame.items[known->innermost].id;
        return known->stack;
    }

    struct cursor c = *bytes;
    c.pos = scanned->position;
    ARRAY_RESERVE(allocations->backtrace, scanned->depth);
    uint64_t *list = allocations->backtrace.items;
    list[0] = method;
    for (size_t i = 1; i < scanned->depth; i++)
        list[i] = method = (method + cursor_leb(&c, true)) & decoder->pointer_mask;
    decoder->bases.method = method;
    const stack_id stack = methods_stack(methods, list, scanned->depth, 1);
    paths_add(&methods->paths, scanned->hash,
              (struct known_path){hash, stack, methods_frame(methods, method)});
    return stack;
}

size_t allocations_read(struct allocations *allocations, struct mono_thread *thread,
                        struct decoder *decoder, struct cursor *c)
{
    struct batch batch;
    batch.count = 0;
    while (batch.count < BATCH && scan(allocations, decoder, c, &batch))
        continue;
    for (size_t i = 0; i < batch.count; i++)
        paths_prefetch(&allocations->methods->paths, batch.events[i].hash);
    struct sample_row rows[BATCH];
    const uint64_t mask = decoder->pointer_mask;
    for (size_t i = 0; i < batch.count; i++) {
        const struct scanned *event = &batch.events[i];
        const series_id series = allocations_series(allocations, thread, event->type & mask,
                                                    event->object & mask, event->time);
        rows[i] = (struct sample_row){event->size, 1, find_stack(allocations, decoder, c, event),
                                      series, 0};
    }
    if (batch.count)
        samples_add_batch(&allocations->types->profile->samples, batch.events[0].time, rows,
                          batch.count);
    return batch.count;
}

void allocations_free(struct allocations *allocations)
{
    ARRAY_FREE(allocations->series_of_type);
    ARRAY_FREE(allocations->backtrace);
}
