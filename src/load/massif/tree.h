/* tree.h - the tree of a detailed snapshot, as stacks.
 *
 * It grows from the allocator outwards, so a node's children are its callers, indented by one more:
 *
 *     n1: 3000 (heap allocation functions) malloc/new/new[], --alloc-fns, etc.
 *      n2: 3000 0x10916A: grab (a.c:2)
 *       n0: 2990 0x109188: main (a.c:3)
 *       n0: 10 in 1 place, below massif's threshold (1.00%)
 *
 * What a node holds beyond its callers' shares belongs to the stack that starts there. */
#ifndef PROFTUI_MASSIF_TREE_H
#define PROFTUI_MASSIF_TREE_H

#include "load/scan.h"

#define BELOW_THRESHOLD_NAME "[below threshold]"

struct holding {
    stack_id stack;
    uint64_t bytes;
};

/* Where a snapshot's bytes were allocated. */
struct holdings {
    ARRAY(struct holding) list;
    uint64_t bytes, cut_bytes, unlisted_bytes; /* the last have no frame but the threshold's */
};

struct tree_node {
    frame_id frame;
    uint64_t unshared, address;
};

/* What a tree's figures are. All but the first are from --xtree-memory, whose "snapshots" are each
 * one quantity at the end of the run. */
enum tree_quantity {
    SNAPSHOT_BYTES,
    HELD_BYTES,
    HELD_BLOCKS,
    ALLOCATED_BYTES,
    ALLOCATED_BLOCKS,
    FREED_BYTES,
    FREED_BLOCKS,
    QUANTITY_COUNT
};

/* Start with `profile` and `most_frames` set. */
struct massif_tree {
    struct profile *profile;
    uint64_t most_frames; /* massif's --depth */
    ARRAY(struct tree_node) path;
    uint64_t awaited_nodes;
    size_t known_stacks;
    enum tree_quantity quantity;
    struct holdings holdings;
};

void tree_begin(struct massif_tree *tree);
/* False if the line is no node, or does not fit where it is. */
bool tree_add_node(struct massif_tree *tree, struct line line);
/* Completes `holdings`. The bytes of nodes that never came stay with their callees. */
void tree_finish(struct massif_tree *tree);
void tree_free(struct massif_tree *tree);

#endif
