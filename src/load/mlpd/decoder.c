#include "load/mlpd/decoder.h"

#include "load/leb128.h"

void decoder_init(struct decoder *decoder, unsigned version, unsigned pointer_size)
{
    mlpd_index_layouts(decoder->layouts, version);
    decoder->pointer_mask = pointer_size == 4 ? UINT32_MAX : UINT64_MAX;
}

void decoder_free(struct decoder *decoder)
{
    ARRAY_FREE(decoder->event.list);
    ARRAY_FREE(decoder->event.counters);
}

static inline uint64_t read_number(struct decoder *decoder, struct cursor *c, enum field_code code)
{
    struct bases *bases = &decoder->bases;
    switch (code) {
    case FIELD_BYTE:
        return cursor_u8(c);
    case FIELD_TIME:
        return bases->time += cursor_leb(c, false);
    case FIELD_METHOD:
        return (bases->method += cursor_leb(c, true)) & decoder->pointer_mask;
    case FIELD_POINTER:
        return (bases->pointer + cursor_leb(c, true)) & decoder->pointer_mask;
    case FIELD_OBJECT:
        return (bases->object + cursor_leb(c, true)) << 3 & decoder->pointer_mask;
    default:
        return cursor_leb(c, code == FIELD_SIGNED);
    }
}

static inline void read_into(struct decoder *decoder, struct cursor *c, struct event_field field)
{
    const uint64_t number = read_number(decoder, c, field.code);
    if (field.argument < TO_NOWHERE)
        memcpy((char *)&decoder->event + field.argument, &number, sizeof number);
    else if (field.argument == TO_LIST)
        ARRAY_PUSH(decoder->event.list, number);
}

static void read_counter_definitions(struct decoder *decoder, struct cursor *c,
                                     enum field_code code)
{
    decoder->event.counters.count = 0;
    for (uint64_t left = cursor_leb(c, false); left && !c->failed; left--) {
        struct counter_item item = {.part = COUNTER_DEFINITION, .section = cursor_leb(c, false)};
        item.group = item.section == PERFORMANCE_SECTION ? cursor_string(c) : NULL;
        item.text = cursor_string(c);
        read_number(decoder, c, code); /* its type, which each value repeats */
        item.unit = read_number(decoder, c, code);
        read_number(decoder, c, code); /* how it varies */
        item.index = cursor_leb(c, false);
        ARRAY_PUSH(decoder->event.counters, item);
    }
}

static void read_counter_values(struct decoder *decoder, struct cursor *c, enum field_code code)
{
    enum { INT, UINT, WORD, LONG, ULONG, DOUBLE, STRING, INTERVAL };
    decoder->event.counters.count = 0;
    for (uint64_t index; (index = cursor_leb(c, false));) {
        struct counter_item item = {.part = COUNTER_INTEGER, .index = index};
        const uint64_t type = read_number(decoder, c, code);
        if (type == DOUBLE) {
            const uint64_t bits = cursor_u64(c);
            memcpy(&item.real, &bits, sizeof item.real);
            item.part = COUNTER_REAL;
        } else if (type == STRING) {
            item.text = cursor_u8(c) ? cursor_string(c) : "";
            item.part = COUNTER_TEXT;
        } else {
            item.integer = cursor_leb(c, type != UINT && type != ULONG);
            c->failed |= type > INTERVAL;
        }
        ARRAY_PUSH(decoder->event.counters, item);
    }
}

/* Returns how many of the following fields it has dealt with. */
static size_t read_compound(struct decoder *decoder, struct cursor *c,
                            const struct event_field *field)
{
    struct mono_event *event = &decoder->event;
    switch (field->code) {
    case FIELD_NAME:
        event->name = cursor_string(c);
        break;
    case FIELD_NAME_IF:
        event->name = event->what == field->argument ? cursor_string(c) : "";
        break;
    case FIELD_SKIP_TEXTS:
        for (size_t i = 0; i < field->argument; i++)
            cursor_string(c);
        break;
    case FIELD_SKIP_NUMBERS:
        for (size_t i = 0; i < field->argument; i++)
            cursor_leb(c, false);
        break;
    case FIELD_REPEAT:
        for (uint64_t left = event->count; left && !c->failed; left--)
            for (size_t i = 1; i <= field->argument; i++)
                read_into(decoder, c, field[i]);
        return field->argument;
    case FIELD_COUNTER_DEFINITIONS:
        read_counter_definitions(decoder, c, field->argument);
        break;
    default:
        read_counter_values(decoder, c, field->argument);
    }
    return 0;
}

static const struct layout *read_layout(struct decoder *decoder, struct cursor *c)
{
    const uint8_t byte = cursor_u8(c);
    if ((byte & 0xf) != METADATA_TYPE)
        return decoder->layouts[0][byte];
    read_number(decoder, c, FIELD_TIME);
    const uint8_t kind = cursor_u8(c);
    return kind < METADATA_KINDS ? decoder->layouts[kind][byte] : NULL;
}

static bool read_fields(struct decoder *decoder, struct cursor *c, const struct layout *layout)
{
    struct mono_event *event = &decoder->event;
    event->kind = layout->event;
    event->list.count = 0;
    for (const struct event_field *field = layout->fields; field->code != FIELD_END; field++) {
        if (field->code < FIELD_NAME)
            read_into(decoder, c, *field);
        else
            field += read_compound(decoder, c, field);
    }
    event->time = decoder->bases.time;
    if (event->kind == EVENT_LOCK) {
        if (event->what < 1 || event->what > EVENT_LOCK_FAILED - EVENT_LOCK)
            return false;
        event->kind = (enum event_kind)(EVENT_LOCK + event->what);
    }
    return !c->failed;
}

const struct mono_event *decode_event(struct decoder *decoder, struct cursor *c)
{
    const uint64_t time = decoder->bases.time, method = decoder->bases.method;
    const size_t start = c->pos;
    const struct layout *layout = read_layout(decoder, c);
    if (layout && read_fields(decoder, c, layout))
        return &decoder->event;
    decoder->bases.time = time;
    decoder->bases.method = method;
    c->pos = start;
    c->failed = false;
    return NULL;
}
