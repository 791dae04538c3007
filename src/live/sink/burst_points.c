#include "live/sink/burst_points.h"

#include <string.h>

struct likeness {
    stack_id shared;
    /* Between the places at which they part, if those are in one function. That tells its inlined
     * callees from each other. */
    uint64_t distance;
};

/* Takes the last frame off. */
static const struct frame *pop_frame(const struct profile *profile, stack_id *stack)
{
    const struct stack *node = &profile->stacks.nodes.items[*stack];
    *stack = node->parent;
    return &profile->frames.items[node->frame];
}

static struct likeness compare_stacks(const struct profile *profile, stack_id one, stack_id other)
{
    const struct frame *here = NULL, *there = NULL;
    while (one != other) {
        if (one > other)
            here = pop_frame(profile, &one);
        else
            there = pop_frame(profile, &other);
    }
    if (!here || !there || here->function != there->function)
        return (struct likeness){one, here || there ? UINT64_MAX : 0};
    /* A frame has one or the other. */
    const uint64_t from = here->address + here->line, to = there->address + there->line;
    return (struct likeness){one, MAXIMUM(from, to) - MINIMUM(from, to)};
}

/* Both are likenesses to one stack, so the greater id is the longer part of it. */
static bool is_closer(struct likeness one, struct likeness other)
{
    return one.shared != other.shared ? one.shared > other.shared : one.distance < other.distance;
}

stack_id burst_points_add(struct burst_points *points, const struct profile *profile,
                          uint32_t point, stack_id stack)
{
    const stack_id previous = points->previous;
    points->previous = stack;
    if (point == 0 || point >= MOST_BURST_POINTS)
        return point ? stack : STACK_ROOT;
    const struct likeness to_previous = compare_stacks(profile, stack, previous);
    stack_id *earlier = points->earlier[point];
    bool has_changed = true;
    for (int i = 0; i < BURSTS_COMPARED && earlier[i] != STACK_ROOT; i++)
        has_changed &= is_closer(compare_stacks(profile, stack, earlier[i]), to_previous);
    memmove(earlier + 1, earlier, (BURSTS_COMPARED - 1) * sizeof *earlier);
    earlier[0] = stack;
    return has_changed ? to_previous.shared : stack;
}
