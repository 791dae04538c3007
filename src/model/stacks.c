#include "model/stacks.h"

void stacks_init(struct stacks *stacks)
{
    *stacks = (struct stacks){0};
    ARRAY_PUSH(stacks->nodes, (struct stack){.parent = STACK_ROOT, .frame = NO_ID});
}

void stacks_free(struct stacks *stacks)
{
    ARRAY_FREE(stacks->nodes);
    idmap_free(&stacks->later_children);
}

stack_id stacks_intern_slowly(struct stacks *stacks, stack_id parent, frame_id frame)
{
    const stack_id added = (stack_id)stacks->nodes.count;
    if (stacks->nodes.items[parent].first_child == STACK_ROOT) {
        stacks->nodes.items[parent].first_child = added;
    } else {
        const uint64_t key = (uint64_t)parent << 32 | frame;
        const stack_id known = idmap_get(&stacks->later_children, key);
        if (known != NO_ID)
            return known;
        idmap_put(&stacks->later_children, key, added);
    }
    if (added == NO_ID - 1)
        out_of_memory();
    ARRAY_PUSH(stacks->nodes, (struct stack){.parent = parent, .frame = frame});
    return added;
}

static stack_id known_child(const struct stacks *stacks, stack_id parent, frame_id frame)
{
    const stack_id first = stacks->nodes.items[parent].first_child;
    if (first == STACK_ROOT)
        return NO_ID;
    if (first == parent + 1 && stacks->nodes.items[first].frame == frame)
        return first;
    const stack_id later = idmap_get(&stacks->later_children, (uint64_t)parent << 32 | frame);
    return later == NO_ID && stacks->nodes.items[first].frame == frame ? first : later;
}

/* Goes on for as long as the next stack is close at hand. Returns whether there is more to do. */
static bool advance(const struct stacks *stacks, struct stack_walk *walk)
{
    for (bool is_close = true; is_close;) {
        const stack_id parent = walk->stack, child = known_child(stacks, parent, *walk->frames);
        if (child == NO_ID)
            return false;
        walk->stack = *walk->found++ = child;
        walk->frames++;
        if (!--walk->steps_left)
            return false;
        is_close = child == parent + 1 && stacks_is_first_child(stacks, child, *walk->frames);
    }
    stacks_prefetch(stacks, walk->stack, *walk->frames);
    return true;
}

void stacks_follow(const struct stacks *stacks, struct stack_walk *walks, size_t count)
{
    enum { ABREAST = 64 };
    struct stack_walk *going[ABREAST];
    for (size_t started = 0, going_count = 0; started < count || going_count;) {
        for (; started < count && going_count < ABREAST; started++)
            if (walks[started].steps_left)
                going[going_count++] = &walks[started];
        size_t kept = 0;
        for (size_t i = 0; i < going_count; i++)
            if (advance(stacks, going[i]))
                going[kept++] = going[i];
        going_count = kept;
    }
}
