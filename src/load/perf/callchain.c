#include "load/perf/callchain.h"

/* Masks of perf's register numbers. */
#define X86_64_ESSENTIALS UINT64_C(0x1c0) /* bp, sp and ip */
#define X86_64_NEVER UINT64_C(0xf000)     /* segment registers */
#define AARCH64_GENERAL UINT64_C(0x1ffffffff)
#define AARCH64_VECTOR_LENGTH (UINT64_C(1) << 46)
#define LINK_REGISTER_ALONE (UINT64_C(1) << 30)

struct callchain {
    struct native *native;
    const struct space *user;
    const struct perf_event *event;
    const struct perf_sample *sample;
    struct cursor user_callers;
    bool at_leaf; /* the next address is the first of the chain */
};

/* The chain starts with the sample's own address, which the first entry normally repeats. With a
 * precise event that entry has skidded on a little, perhaps out of the function. */
static void add_exact(struct callchain *chain, const struct space *space, uint64_t address)
{
    struct native *native = chain->native;
    const frame_id frame = native_frame(native, space, address, false);
    const frame_id leaf = native->stack.frames.items[0];
    const struct frame *known = native->profile->frames.items;
    if (!chain->at_leaf || (frame != leaf && known[frame].function != known[leaf].function))
        stack_add_frame(&native->stack, frame);
    chain->at_leaf = false;
}

/* Returns whether the chain has a user part, which is left out unless it is `wanted`. */
static bool read_call_chain(struct callchain *chain, bool user_wanted)
{
    struct cursor entries = chain->sample->chain;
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
                add_exact(chain, chain->user, address);
                chain->user_callers = entries;
            }
            break;
        } else if (context == PERF_CONTEXT_KERNEL && address) {
            if (exact)
                add_exact(chain, chain->native->tasks.kernel, address);
            else
                native_add_address(chain->native, chain->native->tasks.kernel, address, true);
            exact = false;
        }
    }
    if (context == CONTEXT_USER_DEFERRED || (user_wanted && depth == chain->event->deepest_chain))
        chain->native->stack.cut = CUT_BY_DEPTH;
    return context == PERF_CONTEXT_USER;
}

/* The processor keeps the calls that have not returned: where each was made, and went to. */
static void read_branches(struct callchain *chain)
{
    struct cursor branches = chain->sample->branches;
    for (bool is_first = true; cursor_left(&branches); is_first = false) {
        const uint64_t from = cursor_u64(&branches), to = cursor_u64(&branches);
        cursor_u64(&branches); /* flags */
        if (is_first)
            add_exact(chain, chain->user, to);
        native_add_address(chain->native, chain->user, from, false);
    }
}

/* Each architecture has its own set of registers, and an unfinished file says no more than that. */
static const struct unwind_machine *load_registers(const struct callchain *chain,
                                                   uint64_t *registers)
{
    /* DWARF's numbers for perf's registers. The flags and segments have no use here. */
    static const int8_t x86_64_numbers[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                            -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
    const uint64_t mask = chain->event->user_registers;
    const bool is_x86_64 = (mask & (X86_64_ESSENTIALS | X86_64_NEVER)) == X86_64_ESSENTIALS;
    if (chain->sample->register_abi != PERF_SAMPLE_REGS_ABI_64 ||
        (!is_x86_64 && (mask & ~AARCH64_VECTOR_LENGTH) != AARCH64_GENERAL))
        return NULL;
    struct cursor values = chain->sample->registers;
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

static void unwind_stack(struct callchain *chain)
{
    struct unwind_state state = {.stack = chain->sample->stack};
    state.machine = load_registers(chain, state.registers);
    if (!state.machine) {
        chain->native->stack.cut = CUT_BY_UNWINDING;
        return;
    }
    state.stack_address = state.registers[state.machine->sp];
    add_exact(chain, chain->user, state.registers[state.machine->pc]);
    native_add_callers(chain->native, chain->user, &state);
}

/* On AArch64 a chain skips the caller of a function with no frame, so perf records the link
 * register beside it. */
static void add_linked_caller(struct callchain *chain)
{
    struct cursor registers = chain->sample->registers, callers = chain->user_callers;
    const uint64_t link = cursor_u64(&registers) & unwind_aarch64.code_mask;
    if (link && link != cursor_u64(&callers) &&
        native_returns_by_link_register(chain->native, ARRAY_LAST(chain->native->stack.frames)))
        native_add_address(chain->native, chain->user, link, true);
}

struct cursor callchain_read(struct native *native, const struct space *user,
                             const struct perf_event *event, const struct perf_sample *sample)
{
    struct callchain chain = {native, user, event, sample, .at_leaf = true};
    const bool in_kernel = sample->mode == PERF_RECORD_MISC_KERNEL;
    native->time = event->monotonic && native->images.has_jit_dump ? sample->time : NO_TIME;
    native->stack.frames.count = 0;
    native->stack.cut = CUT_NOT;
    if (in_kernel || sample->mode == PERF_RECORD_MISC_USER)
        native_add_address(native, in_kernel ? native->tasks.kernel : user, sample->ip, false);
    else
        stack_add_frame(&native->stack, native->unknown);

    const bool has_calls =
        sample->branches.size && event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    const bool has_stack = sample->register_abi && event->sample_type & PERF_SAMPLE_STACK_USER;
    const bool has_user = read_call_chain(&chain, !has_calls && !has_stack);
    if (has_stack && !native->stack.cut)
        unwind_stack(&chain);
    else if (has_calls && has_user)
        read_branches(&chain);
    else if (has_user && event->user_registers == LINK_REGISTER_ALONE)
        add_linked_caller(&chain);
    return chain.user_callers;
}
