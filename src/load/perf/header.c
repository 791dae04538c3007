#include "load/perf/header.h"

#include "load/perf/features.h"

enum {
    MAGIC_SIZE = 8,
    LARGEST_SECTION = 64 << 20,
    LARGEST_ATTR = 4096,
    /* How far ahead of a pipe's first unread byte a part may end. */
    FURTHEST_PEEK = 256 << 20,
};

static bool starts_as(struct bytes head, const char *magic)
{
    return head.size >= MAGIC_SIZE && memcmp(head.data, magic, MAGIC_SIZE) == 0;
}

bool perf_is_version_1(struct bytes head)
{
    return starts_as(head, "PERFFILE") || starts_as(head, "ELIFFREP");
}

bool perf_has_magic(struct bytes head)
{
    return starts_as(head, "PERFILE2") || starts_as(head, "2ELIFREP") || perf_is_version_1(head);
}

bool perf_header_has(const struct perf_header *header, unsigned feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

static struct file_section take_section(struct cursor *c)
{
    const uint64_t offset = cursor_u64(c);
    return (struct file_section){offset, cursor_u64(c)};
}

static bool is_in_range(struct file_section section)
{
    return section.offset <= INT64_MAX && section.size <= INT64_MAX - section.offset;
}

enum part_state perf_header_parse(struct bytes head, struct perf_header *header)
{
    *header = (struct perf_header){.order = starts_as(head, "2ELIFREP") ? BIG_ENDIAN_ORDER
                                                                        : LITTLE_ENDIAN_ORDER};
    struct cursor c = cursor_over(head.data, head.size, header->order);
    cursor_take(&c, MAGIC_SIZE);
    const uint64_t size = cursor_u64(&c);
    if (size == PIPE_HEADER_SIZE) {
        header->is_piped = true;
        header->data.offset = size;
        return PART_READ;
    }
    if (!c.failed && (size < FILE_HEADER_SIZE || size > PROBE_SIZE))
        return PART_DAMAGED;
    header->attr_stride = cursor_u64(&c);
    header->attrs = take_section(&c);
    header->data = take_section(&c);
    take_section(&c); /* event types, long out of use */
    for (size_t i = 0; i < COUNT_OF(header->features); i++)
        header->features[i] = cursor_u64(&c);
    if (c.failed)
        return PART_SHORT;
    /* The bits are in the writer's longs, and perf always records the host's name. */
    if (header->order == BIG_ENDIAN_ORDER && !perf_header_has(header, FEATURE_HOSTNAME) &&
        perf_header_has(header, 32 + FEATURE_HOSTNAME))
        for (size_t i = 0; i < COUNT_OF(header->features); i++)
            header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
    const bool is_sound = header->attr_stride >= PERF_ATTR_SIZE_VER0 + SECTION_SIZE &&
                          header->attr_stride <= LARGEST_ATTR && header->data.offset >= size &&
                          is_in_range(header->data);
    return is_sound ? PART_READ : PART_DAMAGED;
}

/* A copy of a part of the input. All zeros is an empty one. */
struct part_copy {
    ARRAY(uint8_t) bytes;
    struct cursor content;
};

static enum part_state fetch(struct input *input, enum byte_order order,
                             struct file_section section, struct part_copy *part)
{
    const uint64_t ahead = section.offset - input_offset(input);
    const size_t size = (size_t)section.size;
    if (section.size > LARGEST_SECTION || !is_in_range(section))
        return PART_DAMAGED;
    if (S_ISREG(input_status(input)->st_mode)) {
        uint8_t first;
        /* The size alone does not get to claim memory. */
        if (size > PROBE_SIZE && !input_read_at(input, section.offset + size - 1, &first, 1))
            return PART_SHORT;
        ARRAY_RESERVE(part->bytes, size);
        if (size && input_read_at(input, section.offset, part->bytes.items, size) < size)
            return PART_SHORT;
    } else if (size) {
        if (ahead > FURTHEST_PEEK)
            return PART_DAMAGED;
        const struct bytes bytes = input_peek(input, (size_t)ahead + size);
        if (bytes.size < ahead + size)
            return PART_SHORT;
        ARRAY_RESERVE(part->bytes, size);
        memcpy(part->bytes.items, bytes.data + ahead, size);
    }
    part->content = cursor_over(part->bytes.items, size, order);
    return PART_READ;
}

enum part_state perf_read_events(struct input *input, const struct perf_header *header,
                                 struct perf_decoder *decoder)
{
    struct part_copy table = {0}, ids = {0};
    uint64_t id_bytes = 0;
    perf_events_free(&decoder->events);
    enum part_state state = fetch(input, header->order, header->attrs, &table);
    while (state == PART_READ && cursor_left(&table.content) >= header->attr_stride) {
        const size_t size = (size_t)header->attr_stride - SECTION_SIZE;
        const struct cursor attr =
            cursor_over(cursor_take(&table.content, size), size, header->order);
        const struct file_section section = take_section(&table.content);
        id_bytes += MINIMUM(section.size, LARGEST_SECTION);
        state =
            id_bytes > LARGEST_SECTION ? PART_DAMAGED : fetch(input, header->order, section, &ids);
        if (state == PART_READ && !perf_events_add(&decoder->events, attr, ids.content))
            state = PART_DAMAGED;
    }
    ARRAY_FREE(table.bytes);
    ARRAY_FREE(ids.bytes);
    return state;
}

enum part_state perf_read_features(struct input *input, const struct perf_header *header,
                                   struct perf_decoder *decoder)
{
    struct file_section index = {.offset = header->data.offset + header->data.size};
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++)
        index.size += perf_header_has(header, feature) ? SECTION_SIZE : 0;
    struct part_copy table = {0}, part = {0};
    enum part_state worst = fetch(input, header->order, index, &table);
    for (unsigned feature = 0; cursor_left(&table.content) && feature < FEATURE_BITS; feature++) {
        if (!perf_header_has(header, feature))
            continue;
        struct file_section section = take_section(&table.content);
        const bool is_wanted = perf_feature_is_wanted(feature);
        /* Of the others, the last byte shows whether the file is whole. */
        if (!is_wanted && section.size)
            section = (struct file_section){section.offset + section.size - 1, 1};
        enum part_state state = fetch(input, header->order, section, &part);
        if (state == PART_READ && is_wanted && !perf_read_feature(decoder, feature, part.content))
            state = PART_DAMAGED;
        worst = state == PART_READ || worst == PART_SHORT ? worst : state;
    }
    ARRAY_FREE(table.bytes);
    ARRAY_FREE(part.bytes);
    return worst;
}
