/* chunk.h - a profile of V8's as its JSON gives it: a tree of nodes, and samples that name them.
 *
 * A .cpuprofile or .heapprofile is one chunk. In a trace, each ProfileChunk event adds to those
 * before it. */
#ifndef PROFTUI_V8_CHUNK_H
#define PROFTUI_V8_CHUNK_H

#include "load/json.h"

enum v8_place {
    V8_PROFILE = 1,
    V8_START_TIME,
    V8_END_TIME,
    V8_NODES,
    V8_NODE,
    V8_ID,
    V8_PARENT,
    V8_CHILDREN,
    V8_CHILD,
    V8_HIT_COUNT,
    V8_SELF_SIZE,
    V8_CALL_FRAME,
    V8_FUNCTION_NAME,
    V8_URL,
    V8_SCRIPT_ID,
    V8_LINE_NUMBER,
    V8_COLUMN_NUMBER,
    V8_POSITION_TICKS,
    V8_POSITION,
    V8_POSITION_LINE,
    V8_POSITION_COUNT,
    V8_SAMPLES,
    V8_SAMPLE,
    V8_DELTAS,
    V8_DELTA,
    V8_LINES,
    V8_LINE,
    V8_PLACE_COUNT
};

/* The members of V8_PROFILE and all below it, for a schema. */
/* clang-format off */
#define V8_MEMBERS                                                   \
    {V8_PROFILE, "startTime", JSON_SCALAR, V8_START_TIME},           \
    {V8_PROFILE, "endTime", JSON_SCALAR, V8_END_TIME},               \
    {V8_PROFILE, "nodes", JSON_ARRAY, V8_NODES},                     \
    {V8_PROFILE, "head", JSON_OBJECT, V8_NODE},                      \
    {V8_PROFILE, "samples", JSON_ARRAY, V8_SAMPLES},                 \
    {V8_PROFILE, "timeDeltas", JSON_ARRAY, V8_DELTAS},               \
    {V8_PROFILE, "lines", JSON_ARRAY, V8_LINES},                     \
    {V8_NODES, NULL, JSON_OBJECT, V8_NODE},                          \
    {V8_NODE, "id", JSON_SCALAR, V8_ID},                             \
    {V8_NODE, "parent", JSON_SCALAR, V8_PARENT},                     \
    {V8_NODE, "children", JSON_ARRAY, V8_CHILDREN},                  \
    {V8_NODE, "hitCount", JSON_SCALAR, V8_HIT_COUNT},                \
    {V8_NODE, "selfSize", JSON_SCALAR, V8_SELF_SIZE},                \
    {V8_NODE, "callFrame", JSON_OBJECT, V8_CALL_FRAME},              \
    {V8_NODE, "positionTicks", JSON_ARRAY, V8_POSITION_TICKS},       \
    {V8_CHILDREN, NULL, JSON_SCALAR, V8_CHILD},                      \
    {V8_CHILDREN, NULL, JSON_OBJECT, V8_NODE},                       \
    {V8_CALL_FRAME, "functionName", JSON_SCALAR, V8_FUNCTION_NAME},  \
    {V8_CALL_FRAME, "url", JSON_SCALAR, V8_URL},                     \
    {V8_CALL_FRAME, "scriptId", JSON_SCALAR, V8_SCRIPT_ID},          \
    {V8_CALL_FRAME, "lineNumber", JSON_SCALAR, V8_LINE_NUMBER},      \
    {V8_CALL_FRAME, "columnNumber", JSON_SCALAR, V8_COLUMN_NUMBER},  \
    {V8_POSITION_TICKS, NULL, JSON_OBJECT, V8_POSITION},             \
    {V8_POSITION, "line", JSON_SCALAR, V8_POSITION_LINE},            \
    {V8_POSITION, "ticks", JSON_SCALAR, V8_POSITION_COUNT},          \
    {V8_SAMPLES, NULL, JSON_SCALAR, V8_SAMPLE},                      \
    {V8_DELTAS, NULL, JSON_SCALAR, V8_DELTA},                        \
    {V8_LINES, NULL, JSON_SCALAR, V8_LINE}
/* clang-format on */

struct v8_position {
    uint32_t line, ticks;
};

/* Its strings come from profile_string, or are NULL. */
struct v8_node {
    uint32_t id, parent;   /* NO_ID if the file gives none */
    uint32_t enclosing;    /* in a heap profile, the parent's place in the chunk; or NO_ID */
    uint32_t line, column; /* where its function is defined, from 1; or 0 */
    const char *name, *url;
    uint64_t hits, bytes;
    struct slice children, positions;
    bool is_in_script; /* a heap profile may give it no URL all the same */
};

/* Start with `profile` set, and v8_chunk_clear. */
struct v8_chunk {
    struct profile *profile;
    ARRAY(struct v8_node) nodes;
    ARRAY(uint32_t) children;
    ARRAY(struct v8_position) positions;
    ARRAY(uint32_t) samples, lines;
    ARRAY(int64_t) deltas;        /* each sample's time since the one before */
    int64_t start_time, end_time; /* or -1 */
    bool has_whole_deltas, is_of_heap;
    uint32_t open_node;
    uint64_t unreadable; /* values, over all its uses */
};

/* A schema's three handlers, for the places above. */
void v8_chunk_begin(void *state, int place);
void v8_chunk_take(void *state, int place, struct json_scalar value);
void v8_chunk_end(void *state, int place, bool is_whole);

void v8_chunk_clear(struct v8_chunk *chunk);
void v8_chunk_free(struct v8_chunk *chunk);

#endif
