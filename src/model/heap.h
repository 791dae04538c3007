/* heap.h - heap shots: every live object at one moment, its references, and the roots.
 *
 * A shot is kept packed, at a few bytes an object. Only the one being looked at is unpacked. */
#ifndef PROFTUI_HEAP_H
#define PROFTUI_HEAP_H

#include <stdbool.h>

#include "base/array.h"
#include "model/ids.h"

/* Objects plus references in one shot. A larger one keeps only its tallies. */
enum { LARGEST_HEAP_GRAPH = 1 << 30 };
/* Past this many packed bytes in all, the oldest shots keep only their tallies. */
enum { HEAP_PACKED_BUDGET = 256 << 20 };

struct heap_tally {
    type_id type;
    uint64_t count, bytes;
    uint64_t retained; /* only with the shot's `knows_retained` */
};

/* An object's holder is looked for among the roots in this order. */
enum root_strength { ROOT_LASTING, ROOT_PASSING, ROOT_WEAK, ROOT_STRENGTH_COUNT };

struct heap_root {
    uint64_t object;  /* its address; one that matches no object is ignored */
    const char *kind; /* from profile_string: "static", "stack" */
    type_id owner;    /* the class of a static field, or NO_ID */
    enum root_strength strength;
    const char *field; /* the static field's name, from profile_string; or NULL */
};

/* All zeros is an empty shot. */
struct heap_shot {
    origin_id origin; /* whose clock its time is on */
    uint64_t time, objects, bytes, references;
    ARRAY(struct heap_tally) tallies;
    struct idmap tally_of_type;
    ARRAY(struct heap_root) roots;
    ARRAY(uint8_t) packed;
    uint64_t last_address;
    bool tallies_only;
    bool knows_retained; /* a snapshot has brought what takes seconds to work out */
};

/* A shot unpacked. Objects are numbered in the order in which they were added. */
struct heap_graph {
    uint32_t count;
    uint32_t *tally;
    uint32_t *words;           /* its size, in units of HEAP_WORD */
    uint32_t *first_reference; /* count + 1 entries, into `references` */
    uint32_t *references;
    uint32_t *root_objects; /* by root, or NO_ID */

    /* Filled in by whoever needs them, and freed with the rest. */
    uint32_t *holder; /* an object; `count` plus a root's number; or NO_ID */
    uint32_t *order;  /* holders before what they hold */
};

enum { HEAP_WORD = 8 };

/* All zeros is a heap with no shots. */
struct heap {
    const char *why_empty; /* if shots were asked for: why there is none, and the remedy */
    ARRAY(struct heap_shot) shots;
    size_t packed_size;
};

/* Addresses are multiples of HEAP_WORD, and sizes are rounded up to one. */
void heap_shot_add_object(struct heap_shot *shot, uint64_t address, type_id type, uint64_t size);
/* From the object added last. One that matches no object is ignored. */
void heap_shot_add_reference(struct heap_shot *shot, uint64_t address);
/* Leaves an empty shot. */
void heap_shot_free(struct heap_shot *shot);

/* Takes over a finished shot, and leaves an empty one in its place. */
void heap_add_shot(struct heap *heap, struct heap_shot *shot);
/* Not for a shot with only tallies. */
RETURNS_MEMORY struct heap_graph *heap_shot_unpack(const struct heap_shot *shot);
void heap_graph_free(struct heap_graph *graph);
void heap_free(struct heap *heap);

#endif
