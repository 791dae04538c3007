#include "report/snapshot/parts.h"

#include <endian.h>
#include <string.h>

enum { USUAL_PART = 64 * 1024 };

static void append(struct part_writer *writer, const Snapshot__Part *entries)
{
    ARRAY_RESERVE(writer->pending,
                  writer->pending.count + snapshot__part__get_packed_size(entries));
    writer->pending.count +=
        snapshot__part__pack(entries, writer->pending.items + writer->pending.count);
}

void put_entries(struct part_writer *writer, const Snapshot__Part *entries)
{
    if (writer->pending.count >= USUAL_PART)
        end_part(writer);
    if (!writer->pending.count) {
        Snapshot__Part head = SNAPSHOT__PART__INIT;
        head.n_entries_before = TABLE_COUNT;
        head.entries_before = writer->counts;
        append(writer, &head);
    }
    append(writer, entries);
    const size_t added[TABLE_COUNT] = {
        [TABLE_STRINGS] = entries->n_strings,
        [TABLE_ORIGINS] = entries->n_origins,
        [TABLE_METRICS] = entries->n_metrics,
        [TABLE_THREADS] = entries->n_threads,
        [TABLE_TYPES] = entries->n_types_text,
        [TABLE_MODULES] = entries->n_modules,
        [TABLE_INLINED_CALLS] = entries->n_inlined_calls,
        [TABLE_FUNCTIONS] = entries->n_functions,
        [TABLE_FRAMES] = entries->n_frames,
        [TABLE_STACKS] = entries->stacks ? entries->stacks->n_frames : 0,
        [TABLE_SERIES] = entries->n_series,
        [TABLE_ARCS] = entries->n_arcs,
    };
    for (size_t table = 0; table < TABLE_COUNT; table++)
        writer->counts[table] += (uint32_t)added[table];
}

void end_part(struct part_writer *writer)
{
    const size_t size = writer->pending.count;
    if (!size)
        return;
    pprof_put_bytes(writer->file, SNAPSHOT_TAG, strlen(SNAPSHOT_TAG));
    for (size_t length = CHECKSUM_SIZE + size; length; length >>= 7)
        pprof_put_bytes(writer->file, &(uint8_t){(uint8_t)(length > 0x7f ? length | 0x80 : length)},
                        1);
    const uint32_t checksum = htole32((uint32_t)crc32_z(0, writer->pending.items, size));
    pprof_put_bytes(writer->file, &checksum, sizeof checksum);
    pprof_put_bytes(writer->file, writer->pending.items, size);
    writer->pending.count = 0;
}

void part_writer_free(struct part_writer *writer)
{
    ARRAY_FREE(writer->pending);
    pool_free(&writer->strings);
}

ProtobufCBinaryData bytes_of(const char *text)
{
    return (ProtobufCBinaryData){text ? strnlen(text, LONGEST_NAME) : 0, (uint8_t *)text};
}

uint32_t put_string(struct part_writer *writer, const char *text)
{
    if (!text)
        return 0;
    const uint32_t number = pool_id(&writer->strings, text, strlen(text)) + 1;
    if (number > writer->counts[TABLE_STRINGS])
        PUT_ENTRY(writer, strings, bytes_of(text));
    return number;
}

uint64_t since_start(const struct part_writer *writer, uint64_t time)
{
    return time - MINIMUM(time, writer->profile->samples.first_time);
}
