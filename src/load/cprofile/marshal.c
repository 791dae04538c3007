#include "load/cprofile/marshal.h"

#include <math.h>

/* Set in a type's code if later values may refer to this one. */
enum { REFERABLE = 0x80 };
enum { DEEPEST_NESTING = 8, BITS_OF_A_DIGIT = 15, MOST_DIGITS = 5 };

/* Every read goes through here, so that a file that is cut is told from one that is damaged. */
static const uint8_t *take(struct marshal *marshal, uint64_t size)
{
    marshal->ran_out |= !marshal->cursor.failed && size > cursor_left(&marshal->cursor);
    return cursor_take(&marshal->cursor, size);
}

static uint64_t take_unsigned(struct marshal *marshal, size_t size)
{
    const uint8_t *bytes = take(marshal, size);
    uint64_t number = 0;
    while (bytes && size)
        number = number << 8 | bytes[--size];
    return number;
}

static struct marshal_value failure(struct marshal *marshal)
{
    marshal->cursor.failed = true;
    return (struct marshal_value){.kind = MARSHAL_OTHER};
}

static struct marshal_value number_value(double number)
{
    return (struct marshal_value){MARSHAL_NUMBER, .number = number};
}

static struct marshal_value read_text(struct marshal *marshal, size_t length_size)
{
    const uint64_t length = take_unsigned(marshal, length_size);
    const char *text = (const char *)take(marshal, length);
    return text ? (struct marshal_value){MARSHAL_TEXT, .text = {text, (size_t)length}}
                : failure(marshal);
}

static struct marshal_value read_long(struct marshal *marshal)
{
    const int32_t digits = (int32_t)take_unsigned(marshal, 4);
    if (digits < -MOST_DIGITS || digits > MOST_DIGITS)
        return failure(marshal);
    double number = 0;
    for (int i = 0; i < abs(digits); i++)
        number += ldexp((double)take_unsigned(marshal, 2), i * BITS_OF_A_DIGIT);
    return number_value(digits < 0 ? -number : number);
}

static struct marshal_value read_binary_float(struct marshal *marshal)
{
    const uint64_t bits = take_unsigned(marshal, 8);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number_value(number);
}

static struct marshal_value read_spelt_float(struct marshal *marshal)
{
    const struct marshal_value spelt = read_text(marshal, 1);
    if (spelt.kind != MARSHAL_TEXT)
        return spelt;
    char *copy = copy_string_n(spelt.text.text, spelt.text.length);
    const double number = strtod(copy, NULL);
    free(copy);
    return number_value(number);
}

static struct marshal_value read_reference(struct marshal *marshal,
                                           const struct marshal_value *table, size_t count)
{
    const uint64_t index = take_unsigned(marshal, 4);
    return index < count ? table[index] : failure(marshal);
}

static struct marshal_value read_value(struct marshal *marshal, int depth);

/* A dictionary has no count, but an end mark. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static struct marshal_value read_items(struct marshal *marshal, enum marshal_kind kind,
                                       uint64_t count, int depth)
{
    if (depth == DEEPEST_NESTING)
        return failure(marshal);
    const size_t first = marshal->unfinished.count;
    for (uint64_t i = 0; !marshal->cursor.failed; i++) {
        if (kind == MARSHAL_DICT ? i % 2 == 0 && marshal_leave_dict(marshal) : i == count)
            break;
        const struct marshal_value item = read_value(marshal, depth + 1);
        ARRAY_PUSH(marshal->unfinished, item);
    }
    const struct slice items = {(uint32_t)marshal->items.count,
                                (uint32_t)(marshal->unfinished.count - first)};
    for (size_t i = first; i < marshal->unfinished.count; i++)
        ARRAY_PUSH(marshal->items, marshal->unfinished.items[i]);
    marshal->unfinished.count = first;
    return (struct marshal_value){kind, .items = items};
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static struct marshal_value read_of_type(struct marshal *marshal, uint8_t type, int depth)
{
    switch (type) {
    case 'N':
    case 'T':
    case 'F':
        return (struct marshal_value){.kind = MARSHAL_OTHER};
    case 'i':
        return number_value((int32_t)take_unsigned(marshal, 4));
    case 'I':
        return number_value((double)(int64_t)take_unsigned(marshal, 8));
    case 'l':
        return read_long(marshal);
    case 'g':
        return read_binary_float(marshal);
    case 'f':
        return read_spelt_float(marshal);
    case 'z':
    case 'Z':
        return read_text(marshal, 1);
    case 's':
    case 'u':
    case 'a':
    case 'A':
        return read_text(marshal, 4);
    case 't': { /* Python 2 refers to these with 'R' */
        const struct marshal_value text = read_text(marshal, 4);
        ARRAY_PUSH(marshal->interned, text);
        return text;
    }
    case 'R':
        return read_reference(marshal, marshal->interned.items, marshal->interned.count);
    case 'r':
        return read_reference(marshal, marshal->references.items, marshal->references.count);
    case ')':
        return read_items(marshal, MARSHAL_TUPLE, take_unsigned(marshal, 1), depth);
    case '(':
    case '[':
        return read_items(marshal, MARSHAL_TUPLE, take_unsigned(marshal, 4), depth);
    case '{':
        return read_items(marshal, MARSHAL_DICT, 0, depth);
    default:
        marshal->met_code |= type == 'c';
        return failure(marshal);
    }
}

/* A container has its number before its items do. */
static uint8_t take_type(struct marshal *marshal)
{
    const uint8_t code = (uint8_t)take_unsigned(marshal, 1);
    if (code & REFERABLE)
        ARRAY_PUSH(marshal->references, (struct marshal_value){.kind = MARSHAL_OTHER});
    return code & (REFERABLE - 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static struct marshal_value read_value(struct marshal *marshal, int depth)
{
    const size_t reference = marshal->references.count;
    const uint8_t type = take_type(marshal);
    const bool is_referable = marshal->references.count > reference;
    const struct marshal_value value = read_of_type(marshal, type, depth);
    if (is_referable)
        marshal->references.items[reference] = value;
    return value;
}

struct marshal_value marshal_read(struct marshal *marshal)
{
    return read_value(marshal, 0);
}

bool marshal_enter_dict(struct marshal *marshal)
{
    return take_type(marshal) == '{';
}

bool marshal_leave_dict(struct marshal *marshal)
{
    const struct cursor *cursor = &marshal->cursor;
    return cursor_left(cursor) && cursor->data[cursor->pos] == '0' && take(marshal, 1);
}

void marshal_free(struct marshal *marshal)
{
    ARRAY_FREE(marshal->items);
    ARRAY_FREE(marshal->references);
    ARRAY_FREE(marshal->interned);
    ARRAY_FREE(marshal->unfinished);
}
