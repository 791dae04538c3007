#include "load/v8/chunk.h"

#include "load/scan.h"

enum { MICROSECOND_DECIMALS = 3 };

void v8_chunk_begin(void *state, int place)
{
    struct v8_chunk *chunk = state;
    if (place == V8_NODE) {
        if (chunk->nodes.count >= NO_ID)
            out_of_memory();
        ARRAY_PUSH(chunk->nodes,
                   (struct v8_node){.id = NO_ID, .parent = NO_ID, .enclosing = chunk->open_node});
        chunk->open_node = (uint32_t)chunk->nodes.count - 1;
    } else if (place == V8_CHILDREN) {
        chunk->nodes.items[chunk->open_node].children =
            (struct slice){(uint32_t)chunk->children.count, 0};
    } else if (place == V8_POSITION_TICKS) {
        chunk->nodes.items[chunk->open_node].positions =
            (struct slice){(uint32_t)chunk->positions.count, 0};
    } else if (place == V8_POSITION) {
        ARRAY_PUSH(chunk->positions, (struct v8_position){0});
        chunk->nodes.items[chunk->open_node].positions.count++;
    }
}

static int64_t number_within(struct v8_chunk *chunk, struct json_scalar value, int64_t least,
                             int64_t most, int64_t otherwise)
{
    int64_t number;
    if (json_number(value, 0, &number) && number >= least && number <= most)
        return number;
    chunk->unreadable++;
    return otherwise;
}

static uint32_t id_of(struct v8_chunk *chunk, struct json_scalar value)
{
    return (uint32_t)number_within(chunk, value, 0, NO_ID - 1, NO_ID);
}

static uint32_t count_of(struct v8_chunk *chunk, struct json_scalar value)
{
    return (uint32_t)number_within(chunk, value, 0, INT32_MAX, 0);
}

/* V8 counts these from 0, and gives -1 for none. */
static uint32_t ordinal_of(struct v8_chunk *chunk, struct json_scalar value)
{
    return (uint32_t)(number_within(chunk, value, -1, INT32_MAX, -1) + 1);
}

static int64_t time_of(struct v8_chunk *chunk, struct json_scalar value, int64_t otherwise)
{
    int64_t time;
    if (json_number(value, MICROSECOND_DECIMALS, &time) && (uint64_t)llabs(time) < LATEST_TIME)
        return time;
    chunk->unreadable++;
    return otherwise;
}

static void take_of_node(struct v8_chunk *chunk, int place, struct json_scalar value)
{
    struct v8_node *node = &chunk->nodes.items[chunk->open_node];
    switch (place) {
    case V8_ID:
        node->id = id_of(chunk, value);
        break;
    case V8_PARENT:
        node->parent = id_of(chunk, value);
        break;
    case V8_CHILD:
        ARRAY_PUSH(chunk->children, id_of(chunk, value));
        node->children.count++;
        break;
    case V8_HIT_COUNT:
        node->hits = count_of(chunk, value);
        break;
    case V8_SELF_SIZE:
        node->bytes = (uint64_t)number_within(chunk, value, 0, INT64_C(1) << 44, 0);
        chunk->is_of_heap = true;
        break;
    case V8_FUNCTION_NAME:
        node->name = profile_string_n(chunk->profile, value.text.text, value.text.length);
        break;
    case V8_URL:
        node->url = profile_string_n(chunk->profile, value.text.text, value.text.length);
        break;
    case V8_SCRIPT_ID:
        node->is_in_script = value.text.length && !line_is(value.text, "0");
        break;
    case V8_LINE_NUMBER:
        node->line = ordinal_of(chunk, value);
        break;
    case V8_COLUMN_NUMBER:
        node->column = ordinal_of(chunk, value);
        break;
    case V8_POSITION_LINE:
        ARRAY_LAST(chunk->positions).line = count_of(chunk, value);
        break;
    default:
        ARRAY_LAST(chunk->positions).ticks = count_of(chunk, value);
    }
}

void v8_chunk_take(void *state, int place, struct json_scalar value)
{
    struct v8_chunk *chunk = state;
    if (place == V8_SAMPLE)
        ARRAY_PUSH(chunk->samples, id_of(chunk, value));
    else if (place == V8_DELTA)
        ARRAY_PUSH(chunk->deltas, time_of(chunk, value, 0));
    else if (place == V8_LINE)
        ARRAY_PUSH(chunk->lines, count_of(chunk, value));
    else if (place == V8_START_TIME)
        chunk->start_time = time_of(chunk, value, -1);
    else if (place == V8_END_TIME)
        chunk->end_time = time_of(chunk, value, -1);
    else
        take_of_node(chunk, place, value);
}

void v8_chunk_end(void *state, int place, bool is_whole)
{
    struct v8_chunk *chunk = state;
    if (place == V8_DELTAS)
        chunk->has_whole_deltas = is_whole;
    if (place == V8_NODE)
        chunk->open_node = chunk->nodes.items[chunk->open_node].enclosing;
}

void v8_chunk_clear(struct v8_chunk *chunk)
{
    chunk->nodes.count = chunk->children.count = chunk->positions.count = 0;
    chunk->samples.count = chunk->lines.count = chunk->deltas.count = 0;
    chunk->start_time = chunk->end_time = -1;
    chunk->has_whole_deltas = chunk->is_of_heap = false;
    chunk->open_node = NO_ID;
}

void v8_chunk_free(struct v8_chunk *chunk)
{
    ARRAY_FREE(chunk->nodes);
    ARRAY_FREE(chunk->children);
    ARRAY_FREE(chunk->positions);
    ARRAY_FREE(chunk->samples);
    ARRAY_FREE(chunk->lines);
    ARRAY_FREE(chunk->deltas);
}
