/* stacks.h - call paths, each stored once. */
#ifndef PROFTUI_STACKS_H
#define PROFTUI_STACKS_H

#include "base/array.h"
#include "model/ids.h"

/* The empty path. No sample belongs to it: give one with no frames an "[unknown]" frame. */
enum { STACK_ROOT = 0 };
/* Loaders keep the innermost frames of a deeper stack, below a "[truncated]" root. */
enum { DEEPEST_STACK = 65536 };

struct stack {
    stack_id parent;
    frame_id frame;
    /* Most paths have one child, made just after them. That one is found here, in memory that is
     * already cached, and only its siblings go through the hash table. */
    stack_id first_child;
};

struct stacks {
    ARRAY(struct stack) nodes;
    struct idmap later_children;
};

void stacks_init(struct stacks *stacks);
void stacks_free(struct stacks *stacks);
stack_id stacks_intern_slowly(struct stacks *stacks, stack_id parent, frame_id frame);

/* Returns the path `parent` extended by `frame`, adding it if new. An id exceeds its parent's, so
 * one backward pass sums a tree. */
static inline stack_id stacks_intern(struct stacks *stacks, stack_id parent, frame_id frame)
{
    const stack_id first = stacks->nodes.items[parent].first_child;
    if (stacks->nodes.items[first].frame == frame)
        return first;
    return stacks_intern_slowly(stacks, parent, frame);
}

/* Starts to fetch what stacks_intern will read. GCC drops a call that does nothing else. */
__attribute__((always_inline)) static inline void stacks_prefetch(const struct stacks *stacks,
                                                                  stack_id parent, frame_id frame)
{
    const struct idmap *map = &stacks->later_children;
    __builtin_prefetch(&stacks->nodes.items[parent]);
    if (map->slots)
        __builtin_prefetch(&map->slots[hash_number((uint64_t)parent << 32 | frame) & map->mask]);
}

#endif
