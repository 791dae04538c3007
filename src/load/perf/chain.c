#include "load/perf/chain.h"

/* Masks of perf's register numbers. */
#define X86_64_ESSENTIALS UINT64_C(0x1c0) /* bp, sp and ip */
#define X86_64_NEVER UINT64_C(0xf000)     /* segment registers */
#define AARCH64_GENERAL UINT64_C(0x1ffffffff)
#define AARCH64_VECTOR_LENGTH (UINT64_C(1) << 46)
#define LINK_REGISTER_ALONE (UINT64_C(1) << 30)

struct walk {
    struct chain *chain;
    struct frames *frames;
    const struct space *kernel, *user;
    const struct perf_event *event;
    const struct perf_sample *sample;
    bool at_leaf; /* the next address is the first of the chain */
};

static bool has_room(const struct chain *chain)
{
    return chain->count < LONGEST_CHAIN;
}

/* The chain starts with the sample's own address, which the first entry normally repeats. With a
 * precise event that entry has skidded on a little, perhaps out of the function. */
static void add_exact(struct walk *walk, frame_id frame)
{
    struct chain *chain = walk->chain;
    const struct frame *known = walk->frames->profile->frames.items;
    const bool repeats =
        walk->at_leaf &&
        (frame == chain->frames[0] || known[frame].function == known[chain->frames[0]].function);
    walk->at_leaf = false;
    if (!repeats && has_room(chain))
        chain->frames[chain->count++] = frame;
}

/* Returns whether the chain has a user part, which is left out unless it is `wanted`. */
static bool read_call_chain(struct walk *walk, bool user_wanted)
{
    struct chain *chain = walk->chain;
    struct cursor entries = walk->sample->chain;
    uint64_t context = PERF_CONTEXT_USER;
    size_t depth = entries.size / sizeof context;
    bool exact = true;
    while (cursor_left(&entries) && context != CONTEXT_USER_DEFERRED) {
        const uint64_t address = cursor_u64(&entries);
        if (address >= PERF_CONTEXT_MAX) {
            context = address;
            exact = true;
            depth--;
        } else if (context == PERF_CONTEXT_USER) {
            if (user_wanted) {
                add_exact(walk, frames_find(walk->frames, walk->user, address, false));
                chain->user_callers = entries;
            }
            break;
        } else if (context == PERF_CONTEXT_KERNEL && address) {
            const frame_id frame = frames_find(walk->frames, walk->kernel, address, !exact);
            if (exact)
                add_exact(walk, frame);
            else if (has_room(chain))
                chain->frames[chain->count++] = frame;
            exact = false;
        }
    }
    if (context == CONTEXT_USER_DEFERRED || (user_wanted && depth == walk->event->deepest_chain))
        chain->cut = CUT_BY_DEPTH;
    return context == PERF_CONTEXT_USER;
}

/* The processor keeps the calls that have not returned: where each was made, and went to. */
static void read_branches(struct walk *walk)
{
    struct chain *chain = walk->chain;
    struct cursor branches = walk->sample->branches;
    for (bool is_first = true; cursor_left(&branches); is_first = false) {
        const uint64_t from = cursor_u64(&branches), to = cursor_u64(&branches);
        cursor_u64(&branches); /* flags */
        if (is_first)
            add_exact(walk, frames_find(walk->frames, walk->user, to, false));
        if (has_room(chain))
            chain->frames[chain->count++] = frames_find(walk->frames, walk->user, from, false);
    }
}

/* Each architecture has its own set of registers, and an unfinished file says no more than that. */
static const struct unwind_machine *load_registers(const struct walk *walk, uint64_t *registers)
{
    /* DWARF's numbers for perf's registers. The flags and segments have no use here. */
    static const int8_t x86_64_numbers[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                            -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
    const uint64_t mask = walk->event->user_registers;
    const bool is_x86_64 = (mask & (X86_64_ESSENTIALS | X86_64_NEVER)) == X86_64_ESSENTIALS;
    if (walk->sample->register_abi != PERF_SAMPLE_REGS_ABI_64 ||
        (!is_x86_64 && (mask & ~AARCH64_VECTOR_LENGTH) != AARCH64_GENERAL))
        return NULL;
    struct cursor values = walk->sample->registers;
    for (size_t bit = 0; bit < (is_x86_64 ? COUNT_OF(x86_64_numbers) : UNWIND_REGISTERS); bit++) {
        if (!(mask >> bit & 1))
            continue;
        const uint64_t value = cursor_u64(&values);
        if (!is_x86_64)
            registers[bit] = value;
        else if (x86_64_numbers[bit] >= 0)
            registers[x86_64_numbers[bit]] = value;
    }
    return is_x86_64 ? &unwind_x86_64 : &unwind_aarch64;
}

static void unwind_stack(struct walk *walk)
{
    struct chain *chain = walk->chain;
    struct unwind_state state = {.stack = walk->sample->stack};
    state.machine = load_registers(walk, state.registers);
    if (!state.machine) {
        chain->cut = CUT_BY_UNWINDING;
        return;
    }
    const uint64_t *pc = &state.registers[state.machine->pc];
    state.stack_address = state.registers[state.machine->sp];
    frame_id frame = frames_find(walk->frames, walk->user, *pc, false);
    add_exact(walk, frame);
    enum unwind_result result;
    while ((result = frames_unwind(walk->frames, frame, &state)) == UNWIND_CALLER) {
        frame = frames_find(walk->frames, walk->user, *pc, !state.exact);
        if (frame == walk->frames->unknown || !has_room(chain))
            break;
        chain->frames[chain->count++] = frame;
    }
    if (result != UNWIND_ROOT)
        chain->cut = CUT_BY_UNWINDING;
}

/* On AArch64 a chain skips the caller of a function with no frame, so perf records the link
 * register beside it. */
static void add_linked_caller(struct walk *walk)
{
    struct chain *chain = walk->chain;
    struct cursor registers = walk->sample->registers, callers = chain->user_callers;
    const uint64_t link = cursor_u64(&registers) & unwind_aarch64.code_mask;
    if (link && link != cursor_u64(&callers) && has_room(chain) &&
        frames_return_by_link_register(walk->frames, chain->frames[chain->count - 1]))
        chain->frames[chain->count++] = frames_find(walk->frames, walk->user, link, true);
}

void chain_read(struct chain *chain, struct frames *frames, const struct space *kernel,
                const struct space *user, const struct perf_event *event,
                const struct perf_sample *sample)
{
    struct walk walk = {chain, frames, kernel, user, event, sample, .at_leaf = true};
    const bool in_kernel = sample->mode == PERF_RECORD_MISC_KERNEL;
    frames->time = event->monotonic && frames->images->has_jit_dump ? sample->time : NO_TIME;
    chain->frames[0] = in_kernel || sample->mode == PERF_RECORD_MISC_USER
                           ? frames_find(frames, in_kernel ? kernel : user, sample->ip, false)
                           : frames->unknown;
    chain->count = 1;
    chain->user_callers = (struct cursor){0};
    chain->cut = CUT_NOT;

    const bool has_calls =
        sample->branches.size && event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    const bool has_stack = sample->register_abi && event->sample_type & PERF_SAMPLE_STACK_USER;
    const bool has_user = read_call_chain(&walk, !has_calls && !has_stack);
    if (has_stack && !chain->cut)
        unwind_stack(&walk);
    else if (has_calls && has_user)
        read_branches(&walk);
    else if (has_user && event->user_registers == LINK_REGISTER_ALONE)
        add_linked_caller(&walk);
}
