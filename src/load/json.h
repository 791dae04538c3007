/* json.h - JSON as a stream of values, so that memory does not follow the text.
 *
 * A loader lists the places that it wants, and all else is skipped. For {"files": [{"name": "a"}]}:
 *
 *     {JSON_TOP, NULL, JSON_OBJECT, DOCUMENT}, {DOCUMENT, "files", JSON_ARRAY, FILES},
 *     {FILES, NULL, JSON_OBJECT, ONE_FILE},    {ONE_FILE, "name", JSON_SCALAR, NAME}
 *
 * An input may hold several documents, with comments and other output between them. After damage,
 * each whole object that follows is read as a document. */
#ifndef PROFTUI_LOAD_JSON_H
#define PROFTUI_LOAD_JSON_H

#include "load/lines.h"

/* A loader numbers its own places from 1. */
enum { JSON_TOP = 0 };

enum json_shape { JSON_SCALAR, JSON_OBJECT, JSON_ARRAY };

struct json_member {
    int parent;
    const char *key; /* NULL for an array's elements, and at the top */
    enum json_shape shape;
    int place;
};

/* A string without its escapes, or a number as it was spelt. True, false and null are empty. */
struct json_scalar {
    struct line text;
    bool is_string;
};

struct json_schema {
    const struct json_member *members;
    size_t member_count;
    /* Optional. For objects and arrays. */
    void (*begin)(void *state, int place);
    void (*take)(void *state, int place, struct json_scalar value);
    /* Follows every `begin`, even where the input is cut or damaged. */
    void (*end)(void *state, int place, bool is_whole);
    /* Programs that write their events by hand often leave a comma after the last. */
    bool allows_last_comma;
};

struct json_flaws {
    bool is_cut;
    size_t open_at_cut;    /* how many objects and arrays that left open */
    uint64_t damage_count; /* of stretches that could not be read */
    uint64_t damaged_line; /* the first */
    uint64_t damaged_byte;
};

struct json_stream;

RETURNS_MEMORY struct json_stream *json_stream_new(const struct json_schema *schema, void *state);
void json_stream_free(struct json_stream *stream);
/* A loader's step. It never fails. */
enum step json_step(struct json_stream *stream, struct input *input);
/* Instead, for a text that is all at hand. */
void json_read(struct json_stream *stream, struct bytes text);
const struct json_flaws *json_flaws(const struct json_stream *stream);
/* Says where the input is damaged, if it is. */
void json_state_damage(const struct json_stream *stream, struct profile *profile, const char *name);

/* For probes: a bit for each of the places, all below 64, that occur in an input's start. */
uint64_t json_places_in(const struct json_schema *schema, struct bytes head);
#define JSON_BIT(place) (UINT64_C(1) << (place))

/* The number times ten to the power of `decimals`, rounded. It may be spelt as a string. False if
 * it is no number, or the result needs more than 62 bits. */
bool json_number(struct json_scalar value, int decimals, int64_t *number);

#endif
