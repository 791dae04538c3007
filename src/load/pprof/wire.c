#include "load/pprof/wire.h"

#include "load/leb128.h"

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };
enum { FIELD_MEASURE = 1, LAST_MESSAGE_FIELD = 5, FIELD_STRING = 6, LAST_FIELD = 31 };
enum { PROBED_FIELDS = 12 };

struct wire_field {
    uint64_t number;
    bool has_bytes;
    struct cursor bytes;
};

/* If this is false and the cursor has not failed, the bytes are no field of pprof's. */
static bool take_field(struct cursor *cursor, struct wire_field *field)
{
    const uint64_t tag = cursor_leb(cursor, false);
    *field = (struct wire_field){.number = tag >> 3, .has_bytes = (tag & 7) == WIRE_BYTES};
    if (!field->number || field->number > LAST_FIELD ||
        (!field->has_bytes && (tag & 7) != WIRE_NUMBER))
        return false;
    const uint64_t value = cursor_leb(cursor, false);
    if (field->has_bytes)
        field->bytes = (struct cursor){.data = cursor_take(cursor, value), .size = (size_t)value};
    return !cursor->failed;
}

static bool is_message(struct cursor bytes, uint64_t last_field)
{
    for (struct wire_field field; cursor_left(&bytes);)
        if (!take_field(&bytes, &field) || field.number > last_field)
            return false;
    return true;
}

/* A measure's two tags are control characters, so no text passes for one. */
enum probe pprof_probe(struct bytes head)
{
    struct cursor cursor = cursor_over(head.data, head.size, LITTLE_ENDIAN_ORDER);
    bool has_measure = false, has_empty_string = false;
    size_t count = 0, messages = 0;
    for (struct wire_field field; count < PROBED_FIELDS && take_field(&cursor, &field); count++) {
        const bool is_measure = field.number == FIELD_MEASURE;
        if (field.number <= FIELD_STRING && !field.has_bytes)
            return PROBE_NO;
        if (field.number <= LAST_MESSAGE_FIELD &&
            !is_message(field.bytes, is_measure ? 2 : LAST_FIELD))
            return PROBE_NO;
        has_measure |= is_measure && field.bytes.size;
        has_empty_string |= field.number == FIELD_STRING && !field.bytes.size;
        messages += field.number <= LAST_MESSAGE_FIELD;
    }
    if (count < PROBED_FIELDS && !cursor.failed)
        return PROBE_NO;
    if (has_measure && count > 2)
        return PROBE_YES;
    return has_measure || (count == PROBED_FIELDS && (has_empty_string || messages == count))
               ? PROBE_MAYBE
               : PROBE_NO;
}

size_t pprof_whole_length(struct bytes file)
{
    struct cursor cursor = cursor_over(file.data, file.size, LITTLE_ENDIAN_ORDER);
    size_t length = 0;
    for (struct wire_field field; take_field(&cursor, &field);)
        length = cursor.pos;
    return length;
}
