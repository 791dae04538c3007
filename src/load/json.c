#include "load/json.h"

#include <inttypes.h>
#include <math.h>
#include <yajl/yajl_parse.h>

#include "load/scan.h"

enum { PIECE_SIZE = 256 * 1024, LONGEST_TOKEN = 256 << 20 };
/* How far past a bracket we look for the sign that it opens a document. */
enum { LOOKAHEAD = 256 };

struct indexed_member {
    struct json_member member;
    size_t key_length;
};

struct json_stream {
    const struct json_schema *schema;
    void *state;
    ARRAY(struct indexed_member) members; /* by parent */
    ARRAY(struct slice) members_of;       /* by place */

    yajl_handle parser;                      /* NULL between documents */
    ARRAY(const struct json_member *) open;  /* the wanted objects and arrays */
    size_t skipped_depth;                    /* and how many others are open within them */
    const struct json_member *member_of_key; /* or NULL, if the latest key is not wanted */
    size_t token_size;                       /* at least, of one that goes on in the next piece */

    bool has_documents, in_other_line, is_recovering;
    uint64_t offset, line_ends;
    struct json_flaws flaws;
};

/* ---- Within a document ---- */

static const struct json_member *find_member(const struct json_stream *stream, const void *key,
                                             size_t length, enum json_shape shape)
{
    const size_t parent = stream->open.count ? (size_t)ARRAY_LAST(stream->open)->place : JSON_TOP;
    if (parent >= stream->members_of.count)
        return NULL;
    const struct slice slice = stream->members_of.items[parent];
    for (uint32_t i = slice.start; i < slice.start + slice.count; i++) {
        const struct indexed_member *known = &stream->members.items[i];
        if (key ? known->member.key && known->key_length == length &&
                      memcmp(known->member.key, key, length) == 0
                : !known->member.key && known->member.shape == shape)
            return &known->member;
    }
    return NULL;
}

/* NULL if the value that begins now is not wanted. */
static const struct json_member *member_at_hand(struct json_stream *stream, enum json_shape shape)
{
    stream->token_size = 0;
    if (stream->skipped_depth)
        return NULL;
    if (!stream->open.count || ARRAY_LAST(stream->open)->shape == JSON_ARRAY)
        return find_member(stream, NULL, 0, shape);
    const struct json_member *member = stream->member_of_key;
    return member && member->shape == shape ? member : NULL;
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    struct json_stream *stream = context;
    if (!stream->skipped_depth)
        stream->member_of_key = find_member(stream, key, length, JSON_SCALAR);
    return true;
}

static int take_scalar(struct json_stream *stream, struct json_scalar value)
{
    const struct json_member *member = member_at_hand(stream, JSON_SCALAR);
    if (member)
        stream->schema->take(stream->state, member->place, value);
    return true;
}

static int on_string(void *stream, const unsigned char *text, size_t length)
{
    return take_scalar(stream, (struct json_scalar){{(const char *)text, length}, true});
}

static int on_number(void *stream, const char *text, size_t length)
{
    return take_scalar(stream, (struct json_scalar){{text, length}, false});
}

static int on_null(void *stream)
{
    return on_number(stream, "", 0);
}

static int on_boolean(void *stream, int value)
{
    (void)value;
    return on_null(stream);
}

static int begin(struct json_stream *stream, enum json_shape shape)
{
    const struct json_member *member = member_at_hand(stream, shape);
    if (!member) {
        stream->skipped_depth++;
        return true;
    }
    ARRAY_PUSH(stream->open, member);
    if (stream->schema->begin)
        stream->schema->begin(stream->state, member->place);
    return true;
}

static int on_object(void *stream)
{
    return begin(stream, JSON_OBJECT);
}

static int on_array(void *stream)
{
    return begin(stream, JSON_ARRAY);
}

static void end_innermost(struct json_stream *stream, bool is_whole)
{
    stream->schema->end(stream->state, stream->open.items[--stream->open.count]->place, is_whole);
}

/* Stops the parser at the end of the document. */
static int on_end(void *context)
{
    struct json_stream *stream = context;
    if (stream->skipped_depth)
        stream->skipped_depth--;
    else
        end_innermost(stream, true);
    return stream->skipped_depth || stream->open.count;
}

static void *parser_allocate(void *context, size_t size)
{
    (void)context;
    return allocate(size);
}

static void *parser_reallocate(void *context, void *memory, size_t size)
{
    (void)context;
    return reallocate(memory, size, 1);
}

static void parser_free(void *context, void *memory)
{
    (void)context;
    free(memory);
}

static void begin_document(struct json_stream *stream)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_end,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_end};
    yajl_alloc_funcs memory = {parser_allocate, parser_reallocate, parser_free, NULL};
    stream->parser = yajl_alloc(&callbacks, &memory, stream);
    yajl_config(stream->parser, yajl_dont_validate_strings, 1);
    stream->has_documents = true;
}

static void end_document(struct json_stream *stream)
{
    while (stream->open.count)
        end_innermost(stream, false);
    yajl_free(stream->parser);
    stream->parser = NULL;
    stream->skipped_depth = stream->token_size = 0;
}

static void pass(struct json_stream *stream, struct line *text, size_t count)
{
    const char *const end = text->text + count;
    for (const char *at = text->text;
         !stream->flaws.damage_count && (at = memchr(at, '\n', (size_t)(end - at))); at++)
        stream->line_ends++;
    stream->offset += count;
    *text = line_after(*text, count);
}

static void count_damage(struct json_stream *stream)
{
    if (!stream->flaws.damage_count++) {
        stream->flaws.damaged_line = stream->line_ends + 1;
        stream->flaws.damaged_byte = stream->offset;
    }
}

static void parse(struct json_stream *stream, struct line *text)
{
    stream->token_size += text->length;
    const yajl_status status =
        yajl_parse(stream->parser, (const unsigned char *)text->text, text->length);
    const size_t used = status == yajl_status_ok
                            ? text->length
                            : MINIMUM(yajl_get_bytes_consumed(stream->parser), text->length);
    const bool follows_comma = used && text->text[used - 1] == ']' && !stream->skipped_depth &&
                               stream->open.count && stream->open.count <= 2 &&
                               ARRAY_LAST(stream->open)->shape == JSON_ARRAY;
    pass(stream, text, used);
    if (status == yajl_status_ok && stream->token_size <= LONGEST_TOKEN)
        return;
    if (status == yajl_status_error && follows_comma && stream->schema->allows_last_comma) {
        while (stream->open.count)
            end_innermost(stream, true);
    } else if (status != yajl_status_client_canceled) {
        count_damage(stream);
    }
    stream->is_recovering |= status != yajl_status_client_canceled;
    end_document(stream);
}

/* ---- Between documents ---- */

static bool is_space(char c)
{
    return is_blank(c) || c == '\n' || c == '\r';
}

/* The first character after the opening one and any space; 0 if there is none yet. */
static int second_character(struct line text)
{
    for (size_t at = 1; at < text.length; at++)
        if (!is_space(text.text[at]) || at == LOOKAHEAD)
            return text.text[at] ? (uint8_t)text.text[at] : ' ';
    return 0;
}

/* False if it takes more of the text to tell. */
static bool seek_document(struct json_stream *stream, struct line *text, bool is_last)
{
    const char first = *text->text;
    const bool may_open =
        !stream->in_other_line && (first == '{' || (first == '[' && !stream->is_recovering));
    const int second = may_open ? second_character(*text) : ' ';
    struct line after_mark = *text;
    if (!is_last && (!second || (first == *BYTE_ORDER_MARK && text->length < 3)))
        return false;
    if (may_open && (!second || second == (first == '{' ? '"' : '{'))) {
        begin_document(stream);
    } else if (take_prefix(&after_mark, BYTE_ORDER_MARK)) {
        pass(stream, text, strlen(BYTE_ORDER_MARK));
    } else {
        if (!stream->in_other_line && !stream->is_recovering && !is_space(first) && first != ',') {
            stream->in_other_line = true;
            if (stream->has_documents && first != '#')
                count_damage(stream);
        }
        stream->in_other_line &= first != '\n';
        pass(stream, text, 1);
    }
    return true;
}

/* Returns how much of it was used. */
static size_t feed(struct json_stream *stream, struct bytes bytes, bool is_last)
{
    struct line text = {(const char *)bytes.data, bytes.size};
    while (text.length) {
        if (stream->parser)
            parse(stream, &text);
        else if (!seek_document(stream, &text, is_last))
            break;
    }
    if (is_last && stream->parser) {
        stream->flaws.is_cut = true;
        stream->flaws.open_at_cut = stream->open.count + stream->skipped_depth;
        end_document(stream);
    }
    return bytes.size - text.length;
}

/* ---- The interface ---- */

static int by_parent(const void *left, const void *right)
{
    return COMPARE(((const struct indexed_member *)left)->member.parent,
                   ((const struct indexed_member *)right)->member.parent);
}

struct json_stream *json_stream_new(const struct json_schema *schema, void *state)
{
    struct json_stream *stream = allocate(sizeof *stream);
    *stream = (struct json_stream){.schema = schema, .state = state};
    for (size_t i = 0; i < schema->member_count; i++) {
        const struct json_member member = schema->members[i];
        ARRAY_PUSH(stream->members,
                   (struct indexed_member){member, member.key ? strlen(member.key) : 0});
    }
    ARRAY_SORT(stream->members, by_parent);
    for (uint32_t i = (uint32_t)stream->members.count; i--;) {
        const size_t parent = (size_t)stream->members.items[i].member.parent;
        ARRAY_EXTEND(stream->members_of, parent + 1);
        stream->members_of.items[parent].start = i;
        stream->members_of.items[parent].count++;
    }
    return stream;
}

void json_stream_free(struct json_stream *stream)
{
    if (stream->parser)
        yajl_free(stream->parser);
    ARRAY_FREE(stream->members);
    ARRAY_FREE(stream->members_of);
    ARRAY_FREE(stream->open);
    free(stream);
}

enum step json_step(struct json_stream *stream, struct input *input)
{
    /* yajl scans an unfinished token again for each piece, so the pieces grow with it. */
    const size_t wanted = MAXIMUM(PIECE_SIZE, stream->token_size);
    struct bytes bytes = input_peek(input, wanted);
    const bool is_short = bytes.size < wanted, is_last = is_short && input_ended(input);
    bytes.size = MINIMUM(bytes.size, wanted);
    input_skip(input, feed(stream, bytes, is_last));
    return is_last ? STEP_DONE : is_short ? STEP_WAITING : STEP_MORE;
}

void json_read(struct json_stream *stream, struct bytes text)
{
    feed(stream, text, true);
}

const struct json_flaws *json_flaws(const struct json_stream *stream)
{
    return &stream->flaws;
}

void json_state_damage(const struct json_stream *stream, struct profile *profile, const char *name)
{
    if (stream->flaws.damage_count)
        origin_damaged(
            profile,
            "%s: its JSON is damaged in %s place%s, the first at line %" PRIu64 ", byte %" PRIu64
            ". What could be read is shown. Check that nothing else wrote to the file.",
            name, figure_exact(stream->flaws.damage_count).text, plural(stream->flaws.damage_count),
            stream->flaws.damaged_line, stream->flaws.damaged_byte);
}

static void mark_place(void *places, int place)
{
    *(uint64_t *)places |= JSON_BIT(place);
}

static void mark_scalar(void *places, int place, struct json_scalar value)
{
    (void)value;
    mark_place(places, place);
}

static void mark_end(void *places, int place, bool is_whole)
{
    (void)is_whole;
    mark_place(places, place);
}

uint64_t json_places_in(const struct json_schema *schema, struct bytes head)
{
    uint64_t places = 0;
    if (!starts_as_text(head))
        return places;
    const struct json_schema marking = {schema->members, schema->member_count, .take = mark_scalar,
                                        .end = mark_end};
    struct json_stream *stream = json_stream_new(&marking, &places);
    json_read(stream, head);
    json_stream_free(stream);
    return places;
}

#define LARGEST_NUMBER (UINT64_C(1) << 62)

/* With an exponent. Only LC_CTYPE is ever set, so the decimal point is JSON's. */
static bool read_floating(struct line text, int decimals, int64_t *number)
{
    char copy[64], *end;
    if (!text.length || text.length >= sizeof copy)
        return false;
    memcpy(copy, text.text, text.length);
    copy[text.length] = '\0';
    const long double value = strtold(copy, &end) * powl(10, decimals);
    if (*end || !(fabsl(value) < LARGEST_NUMBER))
        return false;
    *number = llroundl(value);
    return true;
}

/* A double would lose the nanoseconds of a time since 1970. */
bool json_number(struct json_scalar value, int decimals, int64_t *number)
{
    struct line rest = value.text;
    const bool is_negative = take_prefix(&rest, "-");
    uint64_t size;
    if (!take_decimal(&rest, &size))
        return false;
    const bool has_point = take_prefix(&rest, ".");
    size_t digits = 0;
    while (has_point && digits < rest.length && is_digit(rest.text[digits]))
        digits++;
    if (digits < rest.length)
        return read_floating(value.text, decimals, number);
    size_t at = 0;
    for (; at < (size_t)decimals; at++) {
        if (size >= LARGEST_NUMBER / 10)
            return false;
        size = size * 10 + (at < digits ? (unsigned)(rest.text[at] - '0') : 0);
    }
    if (size >= LARGEST_NUMBER)
        return false;
    size += at < digits && rest.text[at] >= '5';
    *number = is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}
