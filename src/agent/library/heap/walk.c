#include "agent/library/heap/walk.h"

#include <signal.h>
#include <ucontext.h>

#include "agent/library/heap/code.h"
#include "agent/library/heap/rate.h"

enum {
    RULE_BITS = 14,
    LARGEST_FRAME = 256 << 20,
    LARGEST_GUESSED_FRAME = 256 << 10,
    ADDRESS_BITS = 48,
};

/* Threads share these without a lock. `check` is the key and both words, xored, so that an entry
 * which two have written at once fits no key. */
static struct {
    _Atomic uint64_t check, words[2];
} kept_rules[1 << RULE_BITS];

static _Atomic uint64_t unloads;

_Atomic struct frame_shape frame_shapes[SHAPE_SLOTS];

void walk_forget_code(void)
{
    unloads++;
}

/* ---- Rules ---- */

union rule_words {
    struct frame_rule rule;
    uint64_t words[2];
};

static size_t slot_of(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_BITS);
}

__attribute__((noinline)) static struct frame_rule
learn_rule(uintptr_t address, uint64_t generation, uint32_t *new_objects)
{
    const struct loaded_object object = object_at(address);
    const union rule_words found = {frame_rule_at(address, &object)};
    const enum announcement announcement = code_announce(&object, generation);
    *new_objects += announcement == ANNOUNCED_NOW;
    if (announcement == NOT_ANNOUNCED)
        return found.rule;
    const size_t slot = slot_of(address);
    kept_rules[slot].words[0] = found.words[0];
    kept_rules[slot].words[1] = found.words[1];
    kept_rules[slot].check = address ^ generation ^ found.words[0] ^ found.words[1];
    return found.rule;
}

static inline struct frame_rule rule_of(uintptr_t address, uint64_t generation,
                                        uint32_t *new_objects)
{
    const size_t slot = slot_of(address);
    const union rule_words kept = {
        .words = {RELAXED(kept_rules[slot].words[0]), RELAXED(kept_rules[slot].words[1])}};
    if ((RELAXED(kept_rules[slot].check) ^ kept.words[0] ^ kept.words[1]) == (address ^ generation))
        return kept.rule;
    return learn_rule(address, generation, new_objects);
}

/* ---- The stack's memory ---- */

/* What a walk may read. */
struct stack_window {
    uintptr_t low, high;
    bool can_grow; /* the stack's end is unknown, and no frame so far was a guess */
};

static inline struct stack_window window_at(uintptr_t sp)
{
    return (struct stack_window){sp, readable_end(sp), !is_on_own_stack(sp)};
}

static inline bool read_word(struct stack_window window, uintptr_t address, uintptr_t *word)
{
    if (address % sizeof *word || address - window.low >= window.high - window.low)
        return false;
    *word = *(const uintptr_t *)address;
    return true;
}

static bool has_no_frame(struct frame_rule rule)
{
    return rule.kind == FRAME_FROM_SP && rule.base_offset <= (int32_t)sizeof(uintptr_t);
}

/* A function that has made a call has the frame that its table gives. A coroutine's first frame is
 * made up instead: it returns to the start of a function, or to code that has no frame. */
__attribute__((noinline)) static bool is_real_frame(uintptr_t pc, struct frame_rule rule,
                                                    uint64_t generation)
{
    return !has_no_frame(rule) && !has_no_frame(rule_of(pc, generation, &(uint32_t){0}));
}

/* ---- Walking ---- */

/* The kernel has put the registers above the frame. */
__attribute__((noinline)) static bool unwind_signal_frame(struct frame_registers *frame,
                                                          struct stack_window window)
{
#if defined(__x86_64__)
    const mcontext_t *saved = &((const ucontext_t *)frame->sp)->uc_mcontext;
    const void *pc = &saved->gregs[REG_RIP], *sp = &saved->gregs[REG_RSP],
               *fp = &saved->gregs[REG_RBP];
#else
    const mcontext_t *saved = &((const ucontext_t *)(frame->sp + sizeof(siginfo_t)))->uc_mcontext;
    const void *pc = &saved->pc, *sp = &saved->sp, *fp = &saved->regs[29];
#endif
    if (window.can_grow)
        window.high = (uintptr_t)(saved + 1);
    if (!read_word(window, (uintptr_t)pc, &frame->pc) ||
        !read_word(window, (uintptr_t)sp, &frame->sp) ||
        !read_word(window, (uintptr_t)fp, &frame->fp))
        return false;
    /* As if it were a return address, which is looked up one byte earlier. */
    frame->pc++;
    return true;
}

static inline void keep_shape(const struct frame_registers *frame, uintptr_t base,
                              struct frame_rule rule)
{
    const uintptr_t size = (base - frame->sp) / sizeof base;
    const uintptr_t place = (base + (uintptr_t)rule.return_offset - frame->sp) / sizeof base;
    _Atomic struct frame_shape *kept = &frame_shapes[frame->pc % SHAPE_SLOTS];
    const struct frame_shape old = RELAXED(*kept);
    const bool is_marked = !old.size && old.return_place;
    if (size > UINT16_MAX || is_marked || (old.size == size && old.return_place == place))
        return;
    /* A frame with alloca is marked for good, or each of its sizes would seem a new call site. */
    const struct frame_shape shape = old.size && rule.kind != FRAME_FROM_SP
                                         ? (struct frame_shape){0, 1}
                                         : (struct frame_shape){(uint16_t)size, (uint16_t)place};
    atomic_store_explicit(kept, shape, memory_order_relaxed);
}

static inline bool unwind_frame(struct frame_registers *frame, struct frame_rule rule,
                                struct stack_window *window, uint64_t generation, bool is_new)
{
    const uintptr_t largest = rule.kind == FRAME_UNLISTED ? LARGEST_GUESSED_FRAME : LARGEST_FRAME;
    uintptr_t base =
        (rule.kind == FRAME_FROM_SP ? frame->sp : frame->fp) + (uintptr_t)rule.base_offset;
    window->can_grow &= rule.kind != FRAME_UNLISTED;
    if (rule.kind == FRAME_REALIGNED &&
        !(read_word(*window, base, &base) && read_word(*window, frame->fp, &frame->fp)))
        return false;
    if (base - frame->sp - 1 >= largest || !rule.return_offset)
        return false;
    if (base > window->high && window->can_grow && is_real_frame(frame->pc, rule, generation))
        window->high = base;
    if (is_new || rule.kind != FRAME_FROM_SP)
        keep_shape(frame, base, rule);
    if (!read_word(*window, base + (uintptr_t)rule.return_offset, &frame->pc) ||
        (rule.fp_offset && !read_word(*window, base + (uintptr_t)rule.fp_offset, &frame->fp)))
        return false;
    frame->sp = base;
#if defined(__aarch64__)
    frame->pc &= (UINT64_C(1) << ADDRESS_BITS) - 1;
#endif
    return true;
}

struct walked_stack walk_stack(struct frame_registers from, uint64_t *addresses, uint32_t most)
{
    const uint64_t generation = unloads << ADDRESS_BITS;
    struct walked_stack stack = {.hash = generation, .ending = STACK_IS_WHOLE};
    uint32_t new_objects = 0; /* apart, so that `stack` can stay in registers */
    struct stack_window window = window_at(from.sp);
    for (struct frame_registers frame = from;;) {
        const struct frame_rule rule = rule_of(frame.pc - 1, generation, &new_objects);
        /* The dynamic linker's entry has no table, and clears the frame pointer. */
        if (rule.kind == FRAME_OUTERMOST || (rule.kind == FRAME_UNLISTED && !frame.fp))
            break;
        if (stack.depth == most) {
            stack.ending = STACK_IS_TOO_DEEP;
            break;
        }
        bool is_unwound;
        if (rule.kind == FRAME_OF_SIGNAL) {
            /* A copy, so that the frame itself can stay in registers. */
            struct frame_registers interrupted = frame;
            is_unwound = unwind_signal_frame(&interrupted, window);
            frame = interrupted;
            window = window_at(frame.sp);
        } else {
            is_unwound = rule.kind != FRAME_UNKNOWN &&
                         unwind_frame(&frame, rule, &window, generation, addresses != NULL);
        }
        if (!is_unwound || !frame.pc) {
            stack.ending = is_unwound ? STACK_IS_WHOLE : STACK_IS_LOST;
            break;
        }
        if (addresses)
            addresses[stack.depth] = frame.pc;
        stack.depth++;
        stack.hash = mix_hash(stack.hash, frame.pc);
    }
    stack.new_objects = new_objects;
    return stack;
}
