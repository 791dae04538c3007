#include "load/mlpd/scanner.h"

enum { LONGEST_SCANNED_BACKTRACE = 1024 };

static size_t scan_calls(struct stretches *stretches, struct bytes bytes)
{
    enum { SHORTEST_CALL = 3 };
    ARRAY_RESERVE(stretches->calls, stretches->calls.count + bytes.size / SHORTEST_CALL + 1);
    uint64_t *out = stretches->calls.items + stretches->calls.count;
    const uint8_t *at = bytes.data;
    struct scanned_call call;
    for (const uint8_t *next; (next = scan_call(at, bytes.data + bytes.size, &call)); at = next)
        *out++ = pack_call(call);
    stretches->calls.count = (size_t)(out - stretches->calls.items);
    return (size_t)(at - bytes.data);
}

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

static size_t scan_allocations(struct stretches *stretches, struct bytes bytes)
{
    enum { LONGEST_HEAD = 1 + 6 * 8 };
    const size_t full = stretches->allocations.count + MOST_SCANNED_ALLOCATIONS;
    ARRAY_RESERVE(stretches->allocations, full);
    size_t used = 0;
    while (used + LONGEST_HEAD <= bytes.size && bytes.data[used] == TRACED_ALLOC_BYTE &&
           stretches->allocations.count < full) {
        struct scanned_allocation *event =
            &stretches->allocations.items[stretches->allocations.count];
        const uint8_t *at = bytes.data + used + 1;
        bool is_long = false;
        event->elapsed = take_number(&at, false, &is_long);
        event->type = take_number(&at, true, &is_long);
        event->object = take_number(&at, true, &is_long);
        event->size = take_small_number(&at, &is_long);
        const uint64_t depth = take_small_number(&at, &is_long);
        event->first_step = take_number(&at, true, &is_long);
        const uint8_t *end = is_long || !depth || depth > LONGEST_SCANNED_BACKTRACE
                                 ? NULL
                                 : skip_numbers(at, bytes.data + bytes.size, depth - 1);
        if (!end)
            break;
        event->depth = (uint32_t)depth;
        event->position = (uint32_t)(at - bytes.data);
        event->hash = hash_bytes(at, (size_t)(end - at));
        stretches->allocations.count++;
        used = (size_t)(end - bytes.data);
    }
    return used;
}

/* Returns its size, which is 0 if there is none. */
static size_t add_stretch(struct stretches *stretches, struct bytes bytes, uint64_t offset,
                          unsigned version)
{
    const bool is_of_calls = is_call_byte(*bytes.data);
    if (!is_of_calls &&
        (*bytes.data != TRACED_ALLOC_BYTE || version < FIRST_VERSION_WITH_METHOD_TRACES))
        return 0;
    const size_t *count = is_of_calls ? &stretches->calls.count : &stretches->allocations.count;
    const size_t first = *count,
                 size = (is_of_calls ? scan_calls : scan_allocations)(stretches, bytes);
    if (size)
        ARRAY_PUSH(stretches->list,
                   (struct scanned_stretch){offset, (uint32_t)size, (uint32_t)first,
                                            (uint32_t)(*count - first), is_of_calls});
    return size;
}

static void clear(struct stretches *stretches)
{
    stretches->list.count = stretches->next = stretches->calls.count =
        stretches->allocations.count = 0;
}

const struct scanned_stretch *scan_stretch(struct stretches *stretches, struct bytes bytes,
                                           unsigned version)
{
    clear(stretches);
    return add_stretch(stretches, bytes, 0, version) ? stretches->list.items : NULL;
}

const struct scanned_stretch *stretch_at(struct stretches *stretches, uint64_t offset,
                                         struct bytes bytes)
{
    while (stretches->next < stretches->list.count &&
           stretches->list.items[stretches->next].offset < offset)
        stretches->next++;
    const struct scanned_stretch *stretch =
        stretches->next < stretches->list.count ? &stretches->list.items[stretches->next] : NULL;
    /* The file may have been rewritten between the two readings of a margin. */
    const bool fits = stretch && stretch->offset == offset && stretch->size <= bytes.size &&
                      stretch->is_of_calls == is_call_byte(*bytes.data);
    return fits ? stretch : NULL;
}

void stretches_free(struct stretches *stretches)
{
    ARRAY_FREE(stretches->list);
    ARRAY_FREE(stretches->calls);
    ARRAY_FREE(stretches->allocations);
}

/* ---- Chunks ---- */

static void scan_buffer(struct stretches *stretches, struct decoder *decoder, struct bytes bytes,
                        uint64_t offset, unsigned version)
{
    struct cursor c = cursor_over(bytes.data, bytes.size, LITTLE_ENDIAN_ORDER);
    while (cursor_left(&c)) {
        const size_t size = add_stretch(stretches, (struct bytes){c.data + c.pos, cursor_left(&c)},
                                        offset + c.pos, version);
        c.pos += size;
        if (!size && !decode_event(decoder, &c))
            return;
    }
}

/* What only looks like a buffer does no harm, since the loader never comes to its stretches. */
static void scan_chunk(const void *settings, struct bytes bytes, uint64_t offset, void **scanned)
{
    const struct mlpd_header *header = settings;
    struct stretches *stretches = *scanned =
        *scanned ? *scanned : allocate_zeroed(1, sizeof *stretches);
    clear(stretches);
    struct decoder decoder = {0};
    decoder_init(&decoder, header->version, header->pointer_size);
    struct cursor c = cursor_over(bytes.data, bytes.size, LITTLE_ENDIAN_ORDER);
    for (const uint8_t *magic; !c.failed && (magic = memmem(c.data + c.pos, cursor_left(&c),
                                                            BUFFER_MAGIC, MAGIC_SIZE));) {
        cursor_seek(&c, (size_t)(magic - c.data) + MAGIC_SIZE);
        const uint32_t size = cursor_u32(&c);
        cursor_take(&c, BUFFER_HEADER_SIZE - MAGIC_SIZE - sizeof size);
        const uint8_t *events = cursor_take(&c, size);
        if (events && c.pos > CHUNK_MARGIN)
            scan_buffer(stretches, &decoder, (struct bytes){events, size}, offset + c.pos - size,
                        header->version);
    }
    decoder_free(&decoder);
}

static void free_scanned(void *stretches)
{
    stretches_free(stretches);
    free(stretches);
}

struct chunk_scanner mlpd_chunk_scanner(const struct mlpd_header *header)
{
    return (struct chunk_scanner){scan_chunk, free_scanned, header};
}
