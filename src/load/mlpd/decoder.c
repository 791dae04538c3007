#include "load/mlpd/decoder.h"

#include "load/mlpd/numbers.h"

enum { FEWEST_BACKTRACES = 1 << 8, MOST_BACKTRACES = 1 << 18 };

void decoder_init(struct decoder *decoder, unsigned version, unsigned pointer_size)
{
    mlpd_index_layouts(decoder->layouts, version);
    decoder->pointer_mask = pointer_size == 4 ? UINT32_MAX : UINT64_MAX;
    decoder->backtraces = allocate_zeroed(FEWEST_BACKTRACES, sizeof *decoder->backtraces);
    decoder->backtrace_mask = FEWEST_BACKTRACES - 1;
}

void decoder_free(struct decoder *decoder)
{
    ARRAY_FREE(decoder->event.list);
    ARRAY_FREE(decoder->event.counters);
    free(decoder->backtraces);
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

static inline void read_into(struct decoder *decoder, struct cursor *c, struct field field)
{
    const uint64_t number = read_number(decoder, c, field.code);
    if (field.argument < TO_NOWHERE)
        memcpy((char *)&decoder->event + field.argument, &number, sizeof number);
    else if (field.argument == TO_LIST)
        ARRAY_PUSH(decoder->event.list, number);
}

void decoder_forget_backtraces(struct decoder *decoder)
{
    decoder->backtrace_seed++;
}

static struct backtrace *new_backtrace(struct decoder *decoder, uint64_t hash)
{
    if (++decoder->backtrace_misses > decoder->backtrace_mask / 2 &&
        decoder->backtrace_mask < MOST_BACKTRACES - 1) {
        decoder->backtrace_mask = decoder->backtrace_mask * 4 + 3;
        free(decoder->backtraces);
        decoder->backtraces =
            allocate_zeroed(decoder->backtrace_mask + 1, sizeof *decoder->backtraces);
    }
    struct backtrace *backtrace = &decoder->backtraces[hash & decoder->backtrace_mask];
    *backtrace = (struct backtrace){.hash = hash, .stack = NO_ID};
    return backtrace;
}

/* After the first method, equal backtraces have equal bytes, given the same pointer base. */
static void read_backtrace(struct decoder *decoder, struct cursor *c, enum field_code code)
{
    struct event *event = &decoder->event;
    const uint64_t count = event->count = cursor_leb(c, false);
    if (!count)
        return;
    const uint64_t first = read_number(decoder, c, code), method = decoder->bases.method;
    const size_t start = c->pos;
    cursor_skip_lebs(c, count - 1);
    if (c->failed)
        return;
    const uint64_t base = code == FIELD_POINTER ? decoder->bases.pointer : 0;
    const uint64_t hash = hash_pair(hash_bytes(c->data + start, c->pos - start) + base,
                                    hash_number(first) + decoder->backtrace_seed);
    event->backtrace = &decoder->backtraces[hash & decoder->backtrace_mask];
    if (event->backtrace->hash == hash && event->backtrace->stack != NO_ID && hash) {
        decoder->bases.method += (uint64_t)(int64_t)event->backtrace->distance;
        return;
    }

    c->pos = start;
    ARRAY_RESERVE(event->list, (size_t)count);
    event->list.items[0] = first;
    for (event->list.count = 1; event->list.count < count;)
        event->list.items[event->list.count++] = read_number(decoder, c, code);
    const int64_t distance = (int64_t)(decoder->bases.method - method);
    event->backtrace = new_backtrace(decoder, hash);
    event->backtrace->distance = (int32_t)distance;
    if (event->backtrace->distance != distance)
        event->backtrace->hash = 0;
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
static size_t read_compound(struct decoder *decoder, struct cursor *c, const struct field *field)
{
    struct event *event = &decoder->event;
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
        cursor_skip_lebs(c, field->argument);
        break;
    case FIELD_REPEAT:
        for (uint64_t left = event->count; left && !c->failed; left--)
            for (size_t i = 1; i <= field->argument; i++)
                read_into(decoder, c, field[i]);
        return field->argument;
    case FIELD_BACKTRACE:
        read_backtrace(decoder, c, field->argument);
        break;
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
    struct event *event = &decoder->event;
    event->kind = layout->event;
    event->backtrace = NULL;
    event->list.count = 0;
    for (const struct field *field = layout->fields; field->code != FIELD_END; field++) {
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

const struct event *decode_event(struct decoder *decoder, struct cursor *c)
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

size_t decode_calls(struct decoder *decoder, struct cursor *c, struct call_event *calls,
                    size_t room)
{
    enum { LONGEST = 1 + sizeof(uint64_t) };
    const uint8_t *at = c->data + c->pos;
    const uint64_t mask = decoder->pointer_mask;
    uint64_t time = decoder->bases.time, method = decoder->bases.method;
    size_t count = 0;
    for (room = MINIMUM(room, cursor_left(c) / LONGEST); count < room; count++) {
        const uint8_t byte = *at;
        const uint64_t word = load_word(at + 1), ends = number_ends(word);
        const uint64_t later_ends = ends & (ends - 1);
        if ((byte - LEAVE_BYTE) & ~(ENTER_BYTE - LEAVE_BYTE) || !later_ends)
            break;
        const unsigned time_bits = bytes_to_end(ends) * 7, length = bytes_to_end(later_ends);
        const uint64_t both = low_bits(join_groups(word), length * 7, true);
        time += low_bits(both, time_bits, false);
        method += (uint64_t)((int64_t)both >> time_bits);
        calls[count] = (struct call_event){time, method & mask, byte == ENTER_BYTE};
        at += 1 + length;
    }
    decoder->bases.time = time;
    decoder->bases.method = method;
    c->pos = (size_t)(at - c->data);
    return count;
}
