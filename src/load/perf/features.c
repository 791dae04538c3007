#include "load/perf/features.h"

#include "base/text.h"

static const char *const text_keys[] = {
    [FEATURE_HOSTNAME] = "host",       [FEATURE_OS_RELEASE] = "kernel",
    [FEATURE_VERSION] = "version",     [FEATURE_ARCH] = "architecture",
    [FEATURE_CPU_MODEL] = "processor",
};

bool perf_feature_is_wanted(uint64_t feature)
{
    return (feature >= FEATURE_BUILD_ID && feature <= FEATURE_CPU_MODEL) ||
           feature == FEATURE_COMMAND_LINE || feature == FEATURE_EVENT_NAMES;
}

/* The result is from profile_string. */
static const char *take_text(struct perf_decoder *decoder, struct cursor *c, uint64_t length)
{
    const char *text = (const char *)cursor_take(c, length);
    return text ? profile_string_n(decoder->profile, text, strnlen(text, (size_t)length)) : "";
}

static const char *take_string(struct perf_decoder *decoder, struct cursor *c)
{
    return take_text(decoder, c, cursor_u32(c));
}

static bool read_build_id(struct perf_decoder *decoder, const struct perf_record *record)
{
    const uint8_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct cursor c = record->body;
    struct build_id id = {0};
    cursor_u32(&c); /* pid */
    cursor_copy(&c, id.bytes, LONGEST_BUILD_ID);
    const uint8_t size = cursor_u8(&c);
    id.size =
        record->misc & MISC_BUILD_ID_SIZE ? MINIMUM(size, LONGEST_BUILD_ID) : LONGEST_BUILD_ID;
    cursor_take(&c, 3);
    const char *path = cursor_string(&c);
    if (!c.failed && mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
        images_learn_id(&decoder->native->images, path, mode == PERF_RECORD_MISC_KERNEL, &id);
    return !c.failed;
}

static bool read_build_ids(struct perf_decoder *decoder, struct cursor c)
{
    while (cursor_left(&c) >= RECORD_HEADER_SIZE) {
        const struct perf_record record = perf_record_at(c.data + c.pos, decoder->order);
        if (record.body.size < RECORD_HEADER_SIZE || !cursor_take(&c, record.body.size) ||
            !read_build_id(decoder, &record))
            return false;
    }
    return true;
}

static bool read_event_names(struct perf_decoder *decoder, struct cursor c)
{
    struct perf_events *events = &decoder->events;
    const uint32_t count = cursor_u32(&c), attr_size = cursor_u32(&c);
    for (uint32_t position = 0; position < count && !c.failed; position++) {
        cursor_take(&c, attr_size);
        const uint64_t id_count = cursor_u32(&c);
        const char *name = take_string(decoder, &c);
        struct cursor ids = c;
        cursor_take(&c, id_count * sizeof(uint64_t));
        const uint32_t event = id_count ? idmap_get(&events->by_id, cursor_u64(&ids)) : position;
        if (!c.failed && event < events->list.count)
            perf_event_rename(&events->list.items[event], name);
    }
    return !c.failed;
}

static bool read_command_line(struct perf_decoder *decoder, struct cursor c)
{
    struct text line = {0};
    for (uint32_t left = cursor_u32(&c); left && !c.failed; left--)
        text_format(&line, "%s%s", line.length ? " " : "", take_string(decoder, &c));
    if (!c.failed && line.length) {
        decoder->native->run.command = profile_string(decoder->profile, line.data);
        fact_text(&decoder->profile->facts, PERF_FACTS, "command_line", "%s", line.data);
    }
    text_free(&line);
    return !c.failed;
}

bool perf_read_feature(struct perf_decoder *decoder, uint64_t feature, struct cursor c)
{
    struct facts *facts = &decoder->profile->facts;
    if (feature == FEATURE_BUILD_ID)
        return read_build_ids(decoder, c);
    if (feature == FEATURE_EVENT_NAMES)
        return read_event_names(decoder, c);
    if (feature == FEATURE_COMMAND_LINE)
        return read_command_line(decoder, c);
    if (feature == FEATURE_CPU_COUNT) {
        cursor_u32(&c); /* those that could be online */
        const uint32_t online = cursor_u32(&c);
        if (!c.failed)
            fact_amount(facts, PERF_FACTS, "cpus", online, UNIT_COUNT);
    } else if (feature < COUNT_OF(text_keys) && text_keys[feature] && cursor_left(&c)) {
        const char *text = take_string(decoder, &c);
        if (*text)
            fact_text(facts, PERF_FACTS, text_keys[feature], "%s", text);
        decoder->has_version |= feature == FEATURE_VERSION;
        if (*text && feature == FEATURE_ARCH)
            perf_decoder_set_machine(decoder, text);
        if (*text && feature == FEATURE_OS_RELEASE)
            decoder->native->images.identity.release = text;
    }
    return !c.failed;
}

static bool read_attr(struct perf_decoder *decoder, struct cursor c)
{
    struct cursor head = c;
    cursor_u32(&head); /* type */
    const uint32_t size = cursor_u32(&head);
    const uint8_t *attr = cursor_take(&c, size ? size : PERF_ATTR_SIZE_VER0);
    return attr &&
           perf_events_add(&decoder->events,
                           cursor_over(attr, c.pos - RECORD_HEADER_SIZE, decoder->order), c);
}

/* Old pipes name an event by its config alone. */
static bool read_event_type(struct perf_decoder *decoder, struct cursor c)
{
    const uint64_t config = cursor_u64(&c);
    const char *name = take_text(decoder, &c, cursor_left(&c));
    ARRAY_EACH (event, decoder->events.list)
        if (!event->name && event->config == config) {
            perf_event_rename(event, name);
            break;
        }
    return !c.failed;
}

static bool read_event_update(struct perf_decoder *decoder, struct cursor c)
{
    const uint64_t kind = cursor_u64(&c);
    const uint32_t event = idmap_get(&decoder->events.by_id, cursor_u64(&c));
    if (!c.failed && kind == EVENT_UPDATE_NAME && event != NO_ID)
        perf_event_rename(&decoder->events.list.items[event],
                          take_text(decoder, &c, cursor_left(&c)));
    return !c.failed;
}

bool perf_read_description(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct cursor c = record->body;
    switch (record->type) {
    case RECORD_ATTR:
        return read_attr(decoder, c);
    case RECORD_EVENT_TYPE:
        return read_event_type(decoder, c);
    case RECORD_EVENT_UPDATE:
        return read_event_update(decoder, c);
    case RECORD_BUILD_ID:
        return read_build_id(decoder, record);
    case RECORD_FEATURE: {
        const uint64_t feature = cursor_u64(&c);
        return perf_read_feature(decoder, feature, c);
    }
    case RECORD_STAT:
        decoder->counts_only = true;
        return true;
    case RECORD_AUXTRACE:
        decoder->has_trace = true;
        return true;
    default:
        return true;
    }
}
