#include "live/sink/sampled_sites.h"

#include <string.h>

#include "live/sink/state.h"

/* On x86-64 a return address is the last word of the callee's frame. On AArch64 it is anywhere in
 * that, or only in a register, and may have a signature in its upper half. Returns 0 if it is not
 * in the copy. */
static uint64_t find_return_address(const struct stack_capture *capture,
                                    const struct unwind_step *callee,
                                    const struct unwind_step *caller)
{
    const struct capture_parts parts = capture_parts(capture);
    const uint64_t start = parts.registers[live_machine->sp], bottom = callee->sp - start;
    uint64_t offset = caller->sp - start;
    if (bottom > offset || offset > capture->copy_size)
        return 0;
    while (offset - bottom >= sizeof(uint64_t)) {
        offset -= sizeof(uint64_t);
        if (memcmp((const char *)parts.copy + offset, &caller->address, sizeof(uint32_t)) == 0)
            return start + offset;
    }
    return 0;
}

/* Returns the rest of the stack, from where it no longer follows the unwinder's trail. */
static stack_id add_native_sites(const struct sink *sink, const struct stack_capture *capture,
                                 stack_id stack, struct sampled_sites *sites)
{
    const struct stack *nodes = sink->profile->stacks.nodes.items;
    const struct unwind_step *steps = sink->stacks.trail.steps.items;
    for (size_t i = 0; i < sink->stacks.trail.steps.count && sites->count < MOST_SITES_OF_SAMPLE &&
                       stack != STACK_ROOT && nodes[stack].frame == steps[i].frame;
         i++, stack = nodes[stack].parent) {
        const uint64_t address = i ? find_return_address(capture, &steps[i - 1], &steps[i]) : 0;
        if (address)
            sites->list[sites->count++] =
                (struct sampled_site){address, (uint16_t)steps[i].address, stack, steps[i].address};
    }
    return stack;
}

void sampled_sites_find(struct sink *sink, const struct stack_capture *capture, stack_id stack,
                        struct sampled_sites *sites)
{
    sites->count = 0;
    if (capture->register_count)
        stack = add_native_sites(sink, capture, stack, sites);
    const struct stack *nodes = sink->profile->stacks.nodes.items;
    const struct python_frame *frames = capture_parts(capture).python;
    for (size_t i = 0; i < capture->python_depth && sites->count < MOST_SITES_OF_SAMPLE; i++) {
        if (frames[i].kind != PYTHON_CALL)
            continue;
        const frame_id frame = python_frame_id(sink, &frames[i]);
        while (stack != STACK_ROOT && nodes[stack].frame != frame)
            stack = nodes[stack].parent;
        if (stack == STACK_ROOT)
            return;
        sites->list[sites->count++] = (struct sampled_site){frames[i].instruction_address,
                                                            frames[i].instruction, .stack = stack};
        stack = nodes[stack].parent;
    }
}

stack_id stack_of_caller(struct sink *sink, int32_t pid, const struct sampled_site *site)
{
    struct profile *profile = sink->profile;
    const struct stack node = profile->stacks.nodes.items[site->stack];
    const struct frame frame = profile->frames.items[node.frame];
    const struct function function = profile->functions.items[frame.function];
    if (site->return_address ? !function.size : !frame.file)
        return node.parent;
    const frame_id start =
        site->return_address
            ? native_frame(sink->native, tasks_process(&sink->native->tasks, pid)->space,
                           site->return_address - 1 - (frame.address - function.address), false)
            : profile_frame_at_line(profile, frame.function, frame.file, function.line);
    return stacks_intern(&profile->stacks, node.parent, start);
}
