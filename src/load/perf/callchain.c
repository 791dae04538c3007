#include "load/perf/callchain.h"

#include "load/perf/saved.h"

/* Masks of perf's register numbers. */
#define X86_64_ESSENTIALS UINT64_C(0x1c0) /* bp, sp and ip */
#define X86_64_NEVER UINT64_C(0xf000)     /* segment registers */
#define AARCH64_GENERAL UINT64_C(0x1ffffffff)
#define AARCH64_VECTOR_LENGTH (UINT64_C(1) << 46)
#define LINK_REGISTER_ALONE (UINT64_C(1) << 30)

enum { WORD = sizeof(uint64_t), DEFERRED_DEPTH = 510 };

struct callchain {
    struct native *native;
    const struct space *user;
    struct perf_event *event;
    const struct perf_sample *sample;
    struct cursor user_callers;
    bool is_powerpc;
    bool at_leaf; /* the next address is the first of the chain */
};

/* The chain starts with the sample's own address, which the first entry normally repeats. With a
 * precise event that entry has skidded on a little, perhaps out of the function. */
static void add_exact(struct callchain *chain, const struct space *space, uint64_t address)
{
    struct native *native = chain->native;
    const bool at_leaf = chain->at_leaf;
    chain->at_leaf = false;
    if (at_leaf && address == chain->sample->ip && native->stack.frames.items[0] != native->unknown)
        return;
    const frame_id frame = native_frame(native, space, address, false);
    const struct frame *known = native->profile->frames.items;
    if (!at_leaf || known[frame].function != known[native->stack.frames.items[0]].function)
        stack_add_frame(&native->stack, frame);
}

/* PowerPC puts the link register after the exact address. It is the caller only until the function
 * has saved it, and then repeats the next entry; after a call it points into the function itself.
 * perf asks the debug information instead. */
static void skip_stale_link(const struct callchain *chain, const struct space *space,
                            struct cursor *entries)
{
    struct native *native = chain->native;
    struct cursor rest = *entries;
    const uint64_t link = cursor_u64(&rest);
    if (!link || link >= PERF_CONTEXT_MAX)
        return;
    const frame_id linked = native_frame(native, space, link, true);
    const struct frame *known = native->profile->frames.items;
    if (link == cursor_u64(&rest) ||
        known[linked].function == known[ARRAY_LAST(native->stack.frames)].function)
        cursor_u64(entries);
}

static bool ends_at_root(const struct callchain *chain, const struct space *space,
                         struct cursor entries, size_t depth)
{
    cursor_seek(&entries, entries.size - MINIMUM(entries.size, 2 * WORD));
    while (cursor_left(&entries))
        if (is_outermost(chain->native->profile,
                         native_frame(chain->native, space, cursor_u64(&entries), true), depth))
            return true;
    return false;
}

static void read_deferred(struct callchain *chain)
{
    struct cursor entries = chain->sample->deferred;
    if (!entries.data)
        chain->native->stack.cut = CUT_BY_LOSS;
    else if (entries.size >= DEFERRED_DEPTH * WORD)
        chain->native->stack.cut = CUT_BY_DEPTH;
    if (entries.size)
        add_exact(chain, chain->user, cursor_u64(&entries));
    chain->user_callers = entries;
}

static void take_cut_marks(struct callchain *chain)
{
    enum gap *cut = &chain->native->stack.cut;
    *cut = cut_of_saved_code(chain->sample->address);
    for (; cursor_left(&chain->user_callers); chain->user_callers.size -= WORD) {
        struct cursor last = chain->user_callers;
        cursor_seek(&last, last.size - WORD);
        if (cursor_u64(&last) != FIRST_RELEASE_CUT_MARK)
            return;
        *cut = !*cut ? CUT_BY_COPY : *cut == CUT_BY_COPY ? CUT_BY_UNWINDING : CUT_BY_EMPTY_COPY;
    }
}

/* Returns whether the chain has a user part, which is left out unless it is `wanted`. */
static bool read_call_chain(struct callchain *chain, bool user_wanted)
{
    struct cursor entries = chain->sample->chain;
    const struct space *space = chain->user;
    uint64_t context = PERF_CONTEXT_USER;
    size_t depth = entries.size / WORD;
    for (bool exact = true; cursor_left(&entries) && context != CONTEXT_USER_DEFERRED;) {
        const uint64_t address = cursor_u64(&entries);
        const bool is_user = context == PERF_CONTEXT_USER;
        if (address >= PERF_CONTEXT_MAX) {
            context = address;
            space = context == PERF_CONTEXT_USER ? chain->user : chain->native->tasks.kernel;
            exact = true;
            depth--;
        } else if (is_user ? !user_wanted : context != PERF_CONTEXT_KERNEL || !address) {
            continue;
        } else if (!exact) {
            native_add_address(chain->native, space, address, true);
        } else {
            add_exact(chain, space, address);
            if (chain->is_powerpc)
                skip_stale_link(chain, space, &entries);
            exact = false;
            if (is_user) {
                chain->user_callers = entries;
                break;
            }
        }
    }
    const bool is_wait = chain->event->is_off_cpu;
    if (chain->event->is_unwound)
        take_cut_marks(chain);
    else if (context == CONTEXT_USER_DEFERRED)
        read_deferred(chain);
    else if (user_wanted &&
             (is_wait ? depth == OFF_CPU_DEPTH : depth_may_be_limit(&chain->event->depth, depth)) &&
             !ends_at_root(chain, space, entries, depth))
        chain->native->stack.cut = is_wait ? CUT_BY_OFF_CPU_DEPTH : CUT_BY_DEPTH;
    return context == PERF_CONTEXT_USER;
}

bool callchain_is_deferred(const struct perf_sample *sample, uint64_t *cookie)
{
    struct cursor end = sample->chain;
    cursor_seek(&end, end.size - 2 * WORD);
    const bool is_deferred = cursor_u64(&end) == CONTEXT_USER_DEFERRED;
    *cookie = cursor_u64(&end);
    return is_deferred;
}

/* The processor keeps the latest 16 or 32 calls that have not returned: where each was made, and
 * went to. */
static void read_branches(struct callchain *chain)
{
    struct stack_builder *stack = &chain->native->stack;
    size_t count = 0;
    for (struct cursor branches = chain->sample->branches; cursor_left(&branches); count++) {
        const uint64_t from = cursor_u64(&branches), to = cursor_u64(&branches);
        cursor_u64(&branches); /* flags */
        if (!count)
            add_exact(chain, chain->user, to);
        native_add_address(chain->native, chain->user, from, false);
    }
    chain->event->most_branches = MAXIMUM(chain->event->most_branches, count);
    if (count == chain->event->most_branches && (count == 16 || count == 32) &&
        !is_outermost(stack->profile, ARRAY_LAST(stack->frames), count))
        stack->cut = CUT_BY_DEPTH;
}

/* Each architecture has its own set of registers, and an unfinished file says no more than that. */
const struct unwind_machine *callchain_load_registers(uint64_t mask, struct cursor values,
                                                      uint64_t *registers)
{
    /* DWARF's numbers for perf's registers. The flags and segments have no use here. */
    static const int8_t x86_64_numbers[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                            -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
    const bool is_x86_64 = (mask & (X86_64_ESSENTIALS | X86_64_NEVER)) == X86_64_ESSENTIALS;
    if (!is_x86_64 && (mask & ~AARCH64_VECTOR_LENGTH) != AARCH64_GENERAL)
        return NULL;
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
    if (chain->sample->register_abi == PERF_SAMPLE_REGS_ABI_64)
        state.machine = callchain_load_registers(chain->event->user_registers,
                                                 chain->sample->registers, state.registers);
    if (!state.machine) {
        chain->native->stack.cut = CUT_BY_MACHINE;
        return;
    }
    state.stack_address = state.registers[state.machine->sp];
    add_exact(chain, chain->user, state.registers[state.machine->pc]);
    native_add_callers(chain->native, chain->user, &state);
    if (chain->native->stack.cut && !state.stack.size &&
        chain->sample->mode == PERF_RECORD_MISC_KERNEL)
        chain->native->stack.cut = CUT_BY_EMPTY_COPY;
    else if (chain->native->stack.cut == CUT_BY_COPY && chain->sample->stack_is_short)
        chain->native->stack.cut = CUT_BY_UNTOUCHED_PAGE;
}

static void add_linked_caller(struct callchain *chain)
{
    struct cursor registers = chain->sample->registers, callers = chain->user_callers;
    native_add_linked_caller(chain->native, chain->user, cursor_u64(&registers),
                             cursor_u64(&callers));
}

struct cursor callchain_read(struct native *native, const struct space *user,
                             struct perf_event *event, const struct perf_sample *sample,
                             bool is_powerpc)
{
    struct callchain chain = {native,         user, event, sample, .is_powerpc = is_powerpc,
                              .at_leaf = true};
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
