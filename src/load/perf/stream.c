#include "load/perf/stream.h"

enum {
    /* Kinds to come are passed over by their size. A number past this is damage. */
    LAST_LIKELY_TYPE = 255,
    UNPACK_SIZE = 256 * 1024,
    /* Copies of the stack pack about a hundredfold. */
    MOST_GROWTH = 2048,
    FREE_GROWTH = 64 << 20,
    LARGEST_FEATURES = 16 << 20,
};

static bool is_plausible(const struct perf_record *record)
{
    return record->type - 1 < LAST_LIKELY_TYPE && record->body.size >= RECORD_HEADER_SIZE;
}

static bool is_common(const struct perf_record *record)
{
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return record->body.size > RECORD_HEADER_SIZE && record->body.size % 8 == 0;
    case RECORD_FINISHED_ROUND:
        return record->body.size == RECORD_HEADER_SIZE;
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED2:
        return record->body.size > RECORD_HEADER_SIZE && !record->misc;
    default:
        return false;
    }
}

static uint64_t room_left(const struct perf_stream *stream)
{
    return stream->end - MINIMUM(stream->end, input_offset(stream->input));
}

static struct bytes peek(struct perf_stream *stream, size_t wanted)
{
    struct bytes bytes = input_peek(stream->input, wanted);
    const uint64_t room = room_left(stream);
    bytes.size = (size_t)MINIMUM(bytes.size, room);
    return bytes;
}

static void note_damage(struct perf_stream *stream, uint64_t size)
{
    if (!stream->damaged_bytes)
        stream->first_damage = input_offset(stream->input);
    stream->damaged_bytes += size;
}

static enum perf_stream_state run_short(struct perf_stream *stream, size_t shown)
{
    /* All the records are here, so it is their last size that is wrong. */
    if (shown && shown == room_left(stream)) {
        stream->lost = true;
        return STREAM_BUSY;
    }
    stream->cut_bytes = shown;
    return !room_left(stream) || input_ended(stream->input) ? STREAM_ENDED : STREAM_DRY;
}

/* Records resume where two common ones follow each other, or one ends with the data. */
static enum perf_stream_state find_next_record(struct perf_stream *stream)
{
    const struct bytes bytes = peek(stream, 2 * LARGEST_RECORD);
    const bool is_all = bytes.size == room_left(stream) ||
                        (bytes.size < 2 * LARGEST_RECORD && input_ended(stream->input));
    size_t at = 0;
    for (; at + RECORD_HEADER_SIZE <= bytes.size; at++) {
        const struct perf_record first = perf_record_at(bytes.data + at, stream->order);
        const size_t after = at + first.body.size;
        if (!is_common(&first))
            continue;
        if (after + RECORD_HEADER_SIZE <= bytes.size) {
            const struct perf_record second = perf_record_at(bytes.data + after, stream->order);
            stream->lost = !is_common(&second);
        } else if (is_all) {
            stream->lost = after != bytes.size;
        } else {
            break;
        }
        if (!stream->lost)
            break;
    }
    if (stream->lost && is_all) {
        at = bytes.size;
        stream->lost = false;
    }
    note_damage(stream, at);
    input_skip(stream->input, at);
    return at || !stream->lost ? STREAM_BUSY : STREAM_DRY;
}

/* ---- Compressed records: their payloads form one zstd stream, cut anywhere ---- */

static void give_up_unpacking(struct perf_stream *stream)
{
    note_damage(stream, MAXIMUM(stream->packed.size, 1));
    stream->zstd_failed = true;
    stream->may_unpack_more = false;
    stream->unpacked.count = stream->unpacked_start = 0;
}

static void start_unpacking(struct perf_stream *stream, const struct perf_record *record)
{
    struct cursor c = record->body;
    const uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&c) : cursor_left(&c);
    const uint8_t *payload = cursor_take(&c, size);
    stream->packed = (ZSTD_inBuffer){.src = payload, .size = payload ? (size_t)size : c.size};
    stream->packed_total += stream->packed.size;
    stream->may_unpack_more = true;
    if (!stream->zstd && !(stream->zstd = ZSTD_createDStream()))
        out_of_memory();
    if (!payload || stream->zstd_failed)
        give_up_unpacking(stream);
}

static void unpack(struct perf_stream *stream)
{
    const size_t kept = stream->unpacked.count - stream->unpacked_start;
    ARRAY_RESERVE(stream->unpacked, (size_t)LARGEST_RECORD + UNPACK_SIZE);
    memmove(stream->unpacked.items, stream->unpacked.items + stream->unpacked_start, kept);
    ZSTD_outBuffer out = {stream->unpacked.items + kept, UNPACK_SIZE, 0};
    const size_t result = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
    stream->unpacked_start = 0;
    stream->unpacked.count = kept + out.pos;
    stream->unpacked_total += out.pos;
    stream->may_unpack_more = out.pos == out.size || stream->packed.pos < stream->packed.size;
    if (ZSTD_isError(result) ||
        stream->unpacked_total > FREE_GROWTH + stream->packed_total * MOST_GROWTH)
        give_up_unpacking(stream);
}

static bool take_unpacked(struct perf_stream *stream, struct perf_record *record)
{
    const size_t size = stream->unpacked.count - stream->unpacked_start;
    if (size < RECORD_HEADER_SIZE)
        return false;
    *record = perf_record_at(stream->unpacked.items + stream->unpacked_start, stream->order);
    if (!is_plausible(record)) {
        give_up_unpacking(stream);
        return false;
    }
    if (record->body.size > size)
        return false;
    stream->unpacked_start += record->body.size;
    return true;
}

/* ---- The stream ---- */

static enum perf_stream_state skip_payload(struct perf_stream *stream)
{
    const struct bytes bytes = peek(stream, 1);
    const size_t size = (size_t)MINIMUM(bytes.size, stream->to_skip);
    input_skip(stream->input, size);
    stream->to_skip -= size;
    return size ? STREAM_BUSY : run_short(stream, 0);
}

static enum perf_stream_state meet_non_record(struct perf_stream *stream)
{
    if (stream->unfinished && input_peek(stream->input, LARGEST_FEATURES).size < LARGEST_FEATURES &&
        !input_ended(stream->input))
        return STREAM_DRY;
    stream->lost = true;
    return STREAM_BUSY;
}

enum perf_stream_state perf_stream_next(struct perf_stream *stream, struct perf_record *record)
{
    if (take_unpacked(stream, record))
        return STREAM_RECORD;
    if (stream->may_unpack_more) {
        unpack(stream);
        return STREAM_BUSY;
    }
    stream->cut_bytes = 0;
    if (stream->to_skip)
        return skip_payload(stream);
    if (stream->lost)
        return find_next_record(stream);

    struct bytes bytes = peek(stream, RECORD_HEADER_SIZE);
    if (bytes.size < RECORD_HEADER_SIZE)
        return run_short(stream, bytes.size);
    *record = perf_record_at(bytes.data, stream->order);
    if (!is_plausible(record))
        return meet_non_record(stream);
    if (record->body.size > bytes.size) {
        bytes = peek(stream, record->body.size);
        if (record->body.size > bytes.size)
            return run_short(stream, bytes.size);
        record->body.data = bytes.data;
    }
    input_skip(stream->input, record->body.size);

    struct cursor c = record->body;
    if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2) {
        start_unpacking(stream, record);
        return STREAM_BUSY;
    }
    if (record->type == RECORD_TRACING_DATA)
        stream->to_skip = cursor_u32(&c);
    else if (record->type == RECORD_AUXTRACE)
        stream->to_skip = cursor_u64(&c);
    return STREAM_RECORD;
}

bool perf_stream_is_cut(const struct perf_stream *stream)
{
    return stream->cut_bytes || stream->to_skip ||
           stream->unpacked_start < stream->unpacked.count ||
           (stream->end != UNKNOWN_END && room_left(stream));
}

void perf_stream_free(struct perf_stream *stream)
{
    ZSTD_freeDStream(stream->zstd);
    ARRAY_FREE(stream->unpacked);
}
