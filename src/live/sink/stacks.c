#include <string.h>

#include "live/sink/state.h"

/* A reading that is further than this from a sample says too little about it. */
#define LONGEST_GAP (250 * MILLISECOND)

enum {
    /* libc's own, which start a program or a thread and have no frame pointers. */
    STARTING_FRAMES = 3,
    /* The timer copies a larger stack whole only now and then. Those copies then serve as readings
     * for the samples in between. */
    USUAL_TIMER_COPY = 32 << 10,
};

/* The state of one call of resolve_stack. */
struct stack_job {
    struct sink *sink;
    struct native *native;
    struct live_thread *thread;
    const struct space *space;
    const struct stack_capture *capture;
    struct capture_parts parts;
    uint64_t time;
    size_t first_user_frame; /* in the builder */
    size_t copied_steps;     /* of the trail: the frames that the copy itself shows */
};

/* ---- Readings ---- */

/* The stored page for that address, which evicts any other in its slot. */
static struct stack_page_event *page_to_fill(struct stack_resolver *resolver, int32_t tid,
                                             uint64_t address)
{
    ARRAY_EXTEND(resolver->pages, (size_t)STACK_PAGE_SLOTS);
    struct stored_page **slot = &resolver->pages.items[stack_page_slot(tid, address)];
    *slot = *slot ? *slot : allocate_zeroed(1, sizeof **slot);
    (*slot)->tid = tid;
    (*slot)->page.address = address;
    return &(*slot)->page;
}

void stacks_take(struct sink *sink, const struct live_event *event)
{
    const struct stack_page_event *page = event_body(event);
    if (event->kind == EVENT_STACK_PAGE)
        *page_to_fill(&sink->stacks, event->tid, page->address) = *page;
    else
        find_thread(&sink->processes, event->pid, event->tid)->reading =
            *(const struct stack_reading_event *)event_body(event);
}

static void keep_copy_as_reading(const struct stack_job *at, uint64_t sp)
{
    const uint64_t end = sp + at->capture->copy_size,
                   first = sp - sp % STACK_PAGE_SIZE + STACK_PAGE_SIZE;
    for (uint64_t address = first; address < end; address += STACK_PAGE_SIZE)
        memcpy(page_to_fill(&at->sink->stacks, at->thread->tid, address)->bytes,
               (const char *)at->parts.copy + (address - sp),
               MINIMUM(end - address, STACK_PAGE_SIZE));
    at->thread->reading = (struct stack_reading_event){first, end, at->time};
}

static bool read_stored_page(void *stack_job, uint64_t address, void *out, size_t size)
{
    const struct stack_job *at = stack_job;
    const struct live_thread *thread = at->thread;
    const struct stack_resolver *resolver = &at->sink->stacks;
    if (size != STACK_PAGE_SIZE || address < thread->reading.start ||
        address >= thread->reading.end || !resolver->pages.count)
        return false;
    const struct stored_page *stored = resolver->pages.items[stack_page_slot(thread->tid, address)];
    return stored && stored->tid == thread->tid && stored->page.address == address &&
           memcpy(out, stored->page.bytes, size);
}

/* From a trail that reaches the root. Returns whether the frames beyond the copy were all there
 * both before and after the sample. */
static bool remember_frames(const struct stack_job *at)
{
    const struct unwind_trail *trail = &at->sink->stacks.trail;
    struct live_thread *thread = at->thread;
    const size_t count = trail->steps.count, known_count = thread->known_frames.count;
    bool is_same = true, is_certain = thread->reading.read_time >= at->time;
    ARRAY_RESERVE(thread->known_frames, count);
    for (size_t depth = 0; depth < count; depth++) {
        const struct unwind_step *step = &trail->steps.items[count - 1 - depth];
        const bool is_beyond = count - 1 - depth >= at->copied_steps;
        struct known_frame *known = &thread->known_frames.items[depth];
        is_same = is_same && depth < known_count && known->address == step->address &&
                  known->sp == step->sp;
        if (!is_same)
            *known =
                (struct known_frame){step->address, step->sp,
                                     is_beyond ? thread->reading.read_time : at->time, step->frame};
        is_certain &= !is_beyond || known->since <= at->time;
    }
    thread->known_frames.count = count;
    return is_certain;
}

/* ---- Frame pointers ---- */

static bool code_of_frame_is(const struct profile *profile, frame_id id,
                             bool (*test)(struct binary *binary, uint64_t address))
{
    const struct frame *frame = &profile->frames.items[id];
    struct binary *binary =
        profile->modules.items[profile->functions.items[frame->function].module].binary;
    return binary && frame->address && test(binary, frame->address);
}

static bool starts_coroutine(const struct profile *profile, frame_id id)
{
    return code_of_frame_is(profile, id, unwinder_starts_coroutine);
}

/* Where the user's chain goes on beyond the copy; or 0 if it disagrees with the copy. It skips the
 * caller of each function that keeps no frame pointer. */
static size_t first_pointer_beyond_copy(const struct stack_job *at)
{
    const struct unwind_step *steps = at->sink->stacks.trail.steps.items;
    const size_t depth = at->capture->user_depth;
    size_t next = 1;
    bool has_matched = true;
    for (size_t i = 1; i < at->copied_steps; i++)
        next += has_matched = next < depth && at->parts.user_chain[next] == steps[i].address;
    /* Before Go 1.21 the switch has no frame, which costs one function of Go's runtime. */
    const frame_id last = steps[at->copied_steps - 1].frame;
    return has_matched && next < depth &&
                   (native_may_have_called(at->native, at->space, at->parts.user_chain[next],
                                           last) ||
                    code_of_frame_is(at->native->profile, last, unwinder_switches_stacks))
               ? next
               : 0;
}

/* Adds the callers that the frame pointers give beyond the copy. True if they reach the thread's
 * known outermost frames, or the start of a coroutine. */
static bool add_pointers_beyond_copy(const struct stack_job *at)
{
    struct native *native = at->native;
    const struct known_frame *known = at->thread->known_frames.items;
    const size_t starting = MINIMUM(at->thread->known_frames.count, STARTING_FRAMES);
    for (size_t i = first_pointer_beyond_copy(at); i && i < at->capture->user_depth; i++) {
        const uint64_t address = at->parts.user_chain[i];
        const frame_id frame = native_frame(native, at->space, address, true);
        if (frame == native->unknown)
            break;
        stack_add_frame(&native->stack, frame);
        if (i + 1 == at->capture->user_depth && starts_coroutine(native->profile, frame))
            return true;
        for (size_t depth = 0; depth < starting; depth++) {
            if (known[depth].address != address)
                continue;
            while (depth-- > 0)
                stack_add_frame(&native->stack, known[depth].frame);
            return true;
        }
    }
    return false;
}

/* ---- Unwinding ---- */

static void drop_frames_beyond_copy(const struct stack_job *at)
{
    at->native->stack.frames.count = at->first_user_frame + at->copied_steps;
}

static void choose_callers_beyond_copy(const struct stack_job *at)
{
    struct stack_builder *stack = &at->native->stack;
    const struct unwind_trail *trail = &at->sink->stacks.trail;
    const struct unwind_step *last_copied = &trail->steps.items[at->copied_steps - 1];
    const bool has_reading = !stack->cut, is_certain = has_reading && remember_frames(at);
    const enum gap cut = trail->steps.count > at->copied_steps ? CUT_BY_COPY : stack->cut;
    drop_frames_beyond_copy(at);
    stack->cut = add_pointers_beyond_copy(at) ? CUT_NOT : cut;
    /* The function may have returned before the reading, and another have taken its place. */
    if (!stack->cut || !has_reading ||
        (!is_certain && !native_may_have_called(at->native, at->space, last_copied[1].address,
                                                last_copied->frame)))
        return;
    drop_frames_beyond_copy(at);
    for (size_t i = at->copied_steps; i < trail->steps.count; i++)
        stack_add_frame(stack, trail->steps.items[i].frame);
    stack->cut = is_certain ? CUT_NOT : CALLERS_ESTIMATED;
}

static void unwind(struct stack_job *at)
{
    const struct stack_capture *capture = at->capture;
    struct native *native = at->native;
    struct unwind_trail *trail = &at->sink->stacks.trail;
    const uint64_t read_time = at->thread->reading.read_time,
                   sp = at->parts.registers[live_machine->sp];
    const bool may_read =
        MAXIMUM(read_time, at->time) - MINIMUM(read_time, at->time) < LONGEST_GAP &&
        !capture->unknown_registers;
    struct unwind_state state = {.machine = live_machine,
                                 .unknown_registers = capture->unknown_registers,
                                 .stack =
                                     cursor_over(at->parts.copy, capture->copy_size, NATIVE_ORDER),
                                 .stack_address = sp,
                                 .read_memory = may_read ? read_stored_page : NULL,
                                 .process = at};
    memcpy(state.registers, at->parts.registers, capture->register_count * sizeof(uint64_t));
    at->first_user_frame = native->stack.frames.count;
    native_add_address(native, at->space, state.registers[live_machine->pc], false);
    trail->steps.count = 0;
    native->trail = trail;
    native_add_callers(native, at->space, &state);
    native->trail = NULL;

    /* On AArch64 a step can leave the stack pointer unknown, so only a reading counts as beyond. */
    for (at->copied_steps = trail->steps.count; may_read && at->copied_steps > 1;
         at->copied_steps--)
        if (trail->steps.items[at->copied_steps - 1].sp <= sp + capture->copy_size)
            break;
    if (!trail->steps.count || capture->unknown_registers)
        return;
    if (native->stack.cut || at->copied_steps < trail->steps.count) {
        choose_callers_beyond_copy(at);
    } else {
        remember_frames(at);
        if (at->sink->plan->method == METHOD_TIMER && capture->copy_size > USUAL_TIMER_COPY)
            keep_copy_as_reading(at, sp);
    }
    if (native->stack.cut && !capture->copy_size && capture->kernel_depth)
        native->stack.cut = CUT_BY_EMPTY_COPY;
    else if (native->stack.cut == CUT_BY_COPY && capture->is_copy_short)
        native->stack.cut = CUT_BY_UNTOUCHED_PAGE;
}

/* ---- Chains ---- */

static void add_pointer_chain(const struct stack_job *at)
{
    const struct stack_capture *capture = at->capture;
    const uint64_t *chain = at->parts.user_chain;
    const size_t depth = capture->user_depth;
    struct native *native = at->native;
    native_add_address(native, at->space, chain[0], false);
    native_add_linked_caller(native, at->space, capture->link_register, depth > 1 ? chain[1] : 0);
    for (size_t i = 1; i < depth; i++)
        if (chain[i])
            native_add_address(native, at->space, chain[i], true);
    if (at->sink->plan->sampling.stack_copy || at->sink->sampled == NO_ID)
        return;
    native_check_frame_pointers(native, at->space, depth > 1 ? chain[1] : 0);
    const size_t whole = depth + capture->kernel_depth, count = native->stack.frames.count;
    const frame_id *outermost = &native->stack.frames.items[count - 1];
    if (depth_may_be_limit(&at->sink->stacks.depth, whole) &&
        !is_outermost(native->profile, outermost[0], whole) &&
        (count < 2 || !is_outermost(native->profile, outermost[-1], whole)))
        native->stack.cut = CUT_BY_DEPTH;
}

/* The heap's agent walks the stack itself, and starts in its own code. */
static void add_return_addresses(const struct stack_job *at)
{
    struct native *native = at->native;
    const char *agent = profile_string(native->profile, at->sink->plan->agent_path);
    for (size_t i = 0; i < at->capture->user_depth; i++) {
        const struct mapping *mapping = space_find(at->space, at->parts.user_chain[i] - 1);
        if (!mapping) {
            native->stack.cut = CUT_BY_UNWINDING;
            return;
        }
        if (mapping->image->path != agent)
            native_add_address(native, at->space, at->parts.user_chain[i], true);
    }
    if (native->stack.cut == CUT_BY_UNWINDING && native->stack.frames.count &&
        starts_coroutine(native->profile, ARRAY_LAST(native->stack.frames)))
        native->stack.cut = CUT_NOT;
}

size_t resolve_native_stack(struct sink *sink, struct live_thread *thread, uint64_t time,
                            const struct stack_capture *capture)
{
    struct native *native = sink->native;
    struct stack_job at = {sink,        native,
                           thread,      tasks_process(&native->tasks, thread->pid)->space,
                           capture,     capture_parts(capture),
                           .time = time};
    native->time = native->images.has_jit_dump ? time : NO_TIME;
    native->stack.frames.count = 0;
    native->stack.cut = capture->cut;
    for (size_t i = 0; i < capture->kernel_depth; i++)
        native_add_address(native, native->tasks.kernel, at.parts.kernel_chain[i], i > 0);
    if (capture->register_count)
        unwind(&at);
    else if (sink->heap)
        add_return_addresses(&at);
    else if (capture->user_depth)
        add_pointer_chain(&at);
    return capture->register_count ? at.first_user_frame : SIZE_MAX;
}

void resolve_stack(struct sink *sink, struct live_thread *thread, uint64_t time,
                   const struct stack_capture *capture)
{
    const size_t first_unwound = resolve_native_stack(sink, thread, time, capture);
    if (capture->python_depth)
        python_merge(sink, capture_parts(capture).python, capture->python_depth, first_unwound);
    else if (sink->python.is_shown)
        python_tidy(sink);
}

void stack_resolver_free(struct stack_resolver *resolver)
{
    ARRAY_EACH (page, resolver->pages)
        free(*page);
    ARRAY_FREE(resolver->pages);
    ARRAY_FREE(resolver->trail.steps);
}
