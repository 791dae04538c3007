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
