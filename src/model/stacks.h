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

/* A way down from `stack`. Each step takes one of the `frames`, and sets one of `found`. */
struct stack_walk {
    stack_id stack;
    uint32_t steps_left;
    const frame_id *frames;
    stack_id *found;
};

/* Takes every walk as far as its path is known. They go side by side, so that their cache misses
 * overlap. */
void stacks_follow(const struct stacks *stacks, struct stack_walk *walks, size_t count);

/* Whether stacks_intern can do without its hash table. */
static inline bool stacks_is_first_child(const struct stacks *stacks, stack_id parent,
                                         frame_id frame)
{
    const stack_id first = stacks->nodes.items[parent].first_child;
    return first == STACK_ROOT ||
           (first == parent + 1 && stacks->nodes.items[first].frame == frame);
}

/* Starts to fetch what stacks_intern will read. GCC drops a call that does nothing else. */
__attribute__((always_inline)) static inline void stacks_prefetch(const struct stacks *stacks,
                                                                  stack_id parent, frame_id frame)
{
    __builtin_prefetch(&stacks->nodes.items[parent]);
    idmap_prefetch(&stacks->later_children, (uint64_t)parent << 32 | frame);
}

#endif
