#include "agent/library/heap/walk.h"

#include <signal.h>
#include <ucontext.h>

#include "agent/library/channel.h"
#include "agent/library/heap/frame_rule.h"

enum {
    RULE_BITS = 15,
    OBJECT_SLOTS = 1024,
    /* Code in no file is told apart by its address, in parts of this many bits. */
    ANONYMOUS_BITS = 20,
    LARGEST_FRAME = 256 << 20,
    LARGEST_GUESSED_FRAME = 256 << 10,
    ADDRESS_BITS = 48,
};

/* Threads share these without a lock. `check` is the key and both words, xored, so that an entry
 * which two have written at once fits no key. */
static struct {
    _Atomic uint64_t check, words[2];
} kept_rules[1 << RULE_BITS];

static _Atomic uint64_t announced_objects[OBJECT_SLOTS];
static _Atomic uint64_t unloads;

/* The pages of this thread's stack that are known to be there. */
struct page_range {
    uintptr_t low, high;
};

static _Thread_local struct page_range readable __attribute__((tls_model("initial-exec")));

void walk_forget_code(void)
{
    unloads++;
}

/* ---- Rules ---- */

union rule_words {
    struct frame_rule rule;
    uint64_t words[2];
};

#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)

static size_t slot_of(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_BITS);
}

/* All the code of a stack is there before its walk, which so sends the mappings once at most. */
__attribute__((noinline)) static struct frame_rule learn_rule(uintptr_t address, uint64_t era,
                                                              bool *has_sent_mappings)
{
    uintptr_t object;
    const union rule_words found = {frame_rule_at(address, &object)};
    if (!object && !is_readable(address))
        return (struct frame_rule){.kind = FRAME_UNKNOWN};
    const uint64_t mark = mix_hash(era, object ? object : address >> ANONYMOUS_BITS);
    if (announced_objects[mark % OBJECT_SLOTS] != mark) {
        if (!*has_sent_mappings)
            channel_send_mappings();
        *has_sent_mappings = true;
        announced_objects[mark % OBJECT_SLOTS] = mark;
    }
    const size_t slot = slot_of(address);
    kept_rules[slot].words[0] = found.words[0];
    kept_rules[slot].words[1] = found.words[1];
    kept_rules[slot].check = address ^ era ^ found.words[0] ^ found.words[1];
    return found.rule;
}

static inline struct frame_rule rule_of(uintptr_t address, uint64_t era, bool *has_sent_mappings)
{
    const size_t slot = slot_of(address);
    const union rule_words kept = {
        .words = {RELAXED(kept_rules[slot].words[0]), RELAXED(kept_rules[slot].words[1])}};
    if ((RELAXED(kept_rules[slot].check) ^ kept.words[0] ^ kept.words[1]) == (address ^ era))
        return kept.rule;
    return learn_rule(address, era, has_sent_mappings);
}

/* ---- The stack's memory ---- */

/* The thread may be deeper than before, or on the stack of a signal or a coroutine. */
static void enter_stack(uintptr_t sp)
{
    const uintptr_t page = sp - sp % SMALLEST_PAGE;
    while (readable.low - page - 1 < LARGEST_GUESSED_FRAME &&
           is_readable(readable.low - SMALLEST_PAGE))
        readable.low -= SMALLEST_PAGE;
    if (page < readable.low || page >= readable.high)
        readable = (struct page_range){page, page};
}

__attribute__((noinline)) static bool reach(uintptr_t address, uintptr_t largest_frame)
{
    if (address - readable.high > largest_frame)
        return false;
    for (; readable.high < address + sizeof address; readable.high += SMALLEST_PAGE)
        if (!is_readable(readable.high))
            return false;
    return true;
}

static inline bool read_word(uintptr_t address, uintptr_t largest_frame, uintptr_t *word)
{
    if (address % sizeof *word ||
        (address - readable.low >= readable.high - readable.low && !reach(address, largest_frame)))
        return false;
    *word = *(const uintptr_t *)address;
    return true;
}

/* ---- Walking ---- */

__attribute__((noinline)) static bool leave_signal(struct frame_registers *frame)
{
#if defined(__x86_64__)
    const greg_t *saved = ((const ucontext_t *)frame->sp)->uc_mcontext.gregs;
    const void *pc = &saved[REG_RIP], *sp = &saved[REG_RSP], *fp = &saved[REG_RBP];
#else
    const mcontext_t *saved = &((const ucontext_t *)(frame->sp + sizeof(siginfo_t)))->uc_mcontext;
    const void *pc = &saved->pc, *sp = &saved->sp, *fp = &saved->regs[29];
#endif
    if (!read_word((uintptr_t)pc, LARGEST_GUESSED_FRAME, &frame->pc) ||
        !read_word((uintptr_t)sp, LARGEST_GUESSED_FRAME, &frame->sp) ||
        !read_word((uintptr_t)fp, LARGEST_GUESSED_FRAME, &frame->fp))
        return false;
    /* As if it were a return address, which is looked up one byte earlier. */
    frame->pc++;
    enter_stack(frame->sp);
    return true;
}

static inline bool leave_frame(struct frame_registers *frame, struct frame_rule rule)
{
    const uintptr_t largest = rule.kind == FRAME_UNLISTED ? LARGEST_GUESSED_FRAME : LARGEST_FRAME;
    uintptr_t base =
        (rule.kind == FRAME_FROM_SP ? frame->sp : frame->fp) + (uintptr_t)rule.base_offset;
    if (rule.kind == FRAME_REALIGNED &&
        !(read_word(base, largest, &base) && read_word(frame->fp, largest, &frame->fp)))
        return false;
    if (base <= frame->sp || !rule.return_offset ||
        !read_word(base + (uintptr_t)rule.return_offset, largest, &frame->pc) ||
        (rule.fp_offset && !read_word(base + (uintptr_t)rule.fp_offset, largest, &frame->fp)))
        return false;
    frame->sp = base;
#if defined(__aarch64__)
    frame->pc &= (UINT64_C(1) << ADDRESS_BITS) - 1;
#endif
    return true;
}

struct walked_stack walk_stack(struct frame_registers from, uint64_t *addresses, uint32_t most)
{
    const uint64_t era = unloads << ADDRESS_BITS;
    struct walked_stack stack = {.hash = era, .ending = STACK_IS_WHOLE};
    bool has_sent_mappings = false; /* apart, so that `stack` can stay in registers */
    enter_stack(from.sp);
    for (struct frame_registers frame = from;;) {
        const struct frame_rule rule = rule_of(frame.pc - 1, era, &has_sent_mappings);
        /* The dynamic linker's entry has no table, and clears the frame pointer. */
        if (rule.kind == FRAME_OUTERMOST || (rule.kind == FRAME_UNLISTED && !frame.fp))
            break;
        if (stack.depth == most) {
            stack.ending = STACK_IS_TOO_DEEP;
            break;
        }
        bool is_left;
        if (rule.kind == FRAME_OF_SIGNAL) {
            /* A copy, so that the frame itself can stay in registers. */
            struct frame_registers interrupted = frame;
            is_left = leave_signal(&interrupted);
            frame = interrupted;
        } else {
            is_left = rule.kind != FRAME_UNKNOWN && leave_frame(&frame, rule);
        }
        if (!is_left || !frame.pc) {
            stack.ending = is_left ? STACK_IS_WHOLE : STACK_IS_LOST;
            break;
        }
        if (addresses)
            addresses[stack.depth] = frame.pc;
        stack.depth++;
        stack.hash = mix_hash(stack.hash, frame.pc);
    }
    stack.has_sent_mappings = has_sent_mappings;
    return stack;
}
