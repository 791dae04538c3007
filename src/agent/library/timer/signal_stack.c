#include "agent/library/timer/signal_stack.h"

#include <setjmp.h>

#include "agent/library/timer/machine.h"

#define TRAMPOLINE_COUNT 256
#define TEXT_OF(number) #number
#define REPEAT(count) ".rept " TEXT_OF(count) "\n"
/* The kernel disables such a stack while a handler runs. libc has no name for it. */
#define AUTODISARM_FLAG (1U << 31)

enum { TRAMPOLINE_SIZE = 16, FRAME_ALIGNMENT = 64 };

static stack_t stack_of(struct agent_thread *thread)
{
    return (stack_t){.ss_sp = (char *)thread - SIGNAL_STACK_SIZE, .ss_size = SIGNAL_STACK_SIZE};
}

struct agent_thread *signal_stack_owner(const stack_t *stack)
{
    const uintptr_t top = (uintptr_t)stack->ss_sp + stack->ss_size;
    return stack->ss_size == SIGNAL_STACK_SIZE && (top + THREAD_ROOM) % SMALLEST_PAGE == 0
               ? (struct agent_thread *)top
               : NULL;
}

static stack_t registered_stack(void)
{
    stack_t stack = {0};
    KERNEL(SYS_sigaltstack, NULL, &stack);
    return stack;
}

void signal_stack_enter(struct agent_thread *thread)
{
    const stack_t ours = stack_of(thread);
    thread->program_stack = registered_stack();
    if (!((unsigned)thread->program_stack.ss_flags & AUTODISARM_FLAG))
        KERNEL(SYS_sigaltstack, &ours);
}

bool signal_stack_leave(struct agent_thread *thread)
{
    return registered_stack().ss_sp != stack_of(thread).ss_sp ||
           KERNEL(SYS_sigaltstack, &thread->program_stack) == 0;
}

/* ---- Trampolines. None is ever reused, since a program may keep one and call it later ---- */

// clang-format off
__asm__(".pushsection .text\n .balign 16\n"
        "trampolines: .cfi_startproc\n .set index, 0\n"
        REPEAT(TRAMPOLINE_COUNT) TRAMPOLINE_CODE ".balign 16\n .set index, index + 1\n .endr\n"
        "enter_handler:\n" ENTER_HANDLER_CODE ".cfi_endproc\n"
        ".popsection");
// clang-format on
__attribute__((visibility("hidden"))) extern const char trampolines[];

static struct {
    _Atomic sighandler_t handler;
    _Atomic bool blocks_all;
} targets[TRAMPOLINE_COUNT];

sighandler_t trampoline_to(sighandler_t handler, uint64_t mask)
{
    const uint64_t standard_signals = 0x7fffffff;
    handler = handler_behind(handler);
    if (handler == SIG_DFL || handler == SIG_IGN || handler == SIG_ERR)
        return handler;
    for (size_t i = 0; i < TRAMPOLINE_COUNT; i++) {
        sighandler_t known = NULL;
        if (atomic_compare_exchange_strong(&targets[i].handler, &known, handler) ||
            known == handler) {
            targets[i].blocks_all = (mask & standard_signals) == standard_signals;
            return (sighandler_t)((uintptr_t)trampolines + i * TRAMPOLINE_SIZE);
        }
    }
    return handler;
}

/* TRAMPOLINE_COUNT or more if none starts there. */
static size_t trampoline_at(uintptr_t address)
{
    const uintptr_t offset = address - (uintptr_t)trampolines;
    return offset % TRAMPOLINE_SIZE ? TRAMPOLINE_COUNT : offset / TRAMPOLINE_SIZE;
}

sighandler_t handler_behind(sighandler_t installed)
{
    const size_t index = trampoline_at((uintptr_t)installed);
    return index < TRAMPOLINE_COUNT ? targets[index].handler : installed;
}

const ucontext_t *context_behind(const ucontext_t *context)
{
    while (trampoline_at(program_counter(&context->uc_mcontext)) < TRAMPOLINE_COUNT &&
           stack_holds(&context->uc_stack, stack_pointer(&context->uc_mcontext)))
        context = (const ucontext_t *)(stack_pointer(&context->uc_mcontext) + CONTEXT_IN_FRAME);
    return context;
}

/* Where a frame of `size` would end without us, or 0 if it is to stay. */
static uintptr_t proper_end(const struct agent_thread *thread, uintptr_t interrupted, size_t size,
                            bool blocks_all)
{
    const stack_t *stack = &thread->program_stack;
    const uintptr_t below = interrupted - RED_ZONE_SIZE, bottom = (uintptr_t)stack->ss_sp;
    if (stack->ss_size) {
        const uintptr_t end = stack_holds(stack, below) ? below : bottom + stack->ss_size;
        return end - bottom > size + FRAME_ALIGNMENT ? end : 0;
    }
    /* Go asks the kernel itself, finds our stack and relies on it, since a goroutine's has no room.
     * Its handler is known by its mask. */
    return blocks_all && thread->stack_top - interrupted > thread->stack_size ? 0 : below;
}

struct handler_entry {
    intptr_t distance; /* by which the frame has moved */
    sighandler_t handler;
};

/* Trampoline `index` was entered with the stack pointer at `frame`. */
// NOLINTNEXTLINE(misc-no-recursion): once for each frame on our stack
__attribute__((used)) static struct handler_entry move_frame(uintptr_t frame, uint32_t index)
{
    struct handler_entry entry = {0, targets[index].handler};
    ucontext_t *context = (ucontext_t *)(frame + CONTEXT_IN_FRAME);
    const struct agent_thread *thread = signal_stack_owner(&context->uc_stack);
    if (!thread || !stack_holds(&context->uc_stack, frame))
        return entry;
    mcontext_t *machine = &context->uc_mcontext;
    uintptr_t end = (uintptr_t)thread;
    if (stack_holds(&context->uc_stack, stack_pointer(machine))) {
        /* The kernel stacks the frames of all pending signals before any handler runs. */
        const size_t outer_index = trampoline_at(program_counter(machine));
        if (outer_index >= TRAMPOLINE_COUNT)
            return entry;
        end = stack_pointer(machine);
        const struct handler_entry outer = move_frame(end, (uint32_t)outer_index);
        if (!outer.distance)
            return entry;
        skip_trampoline(machine, outer.handler, outer.distance);
        end -= RED_ZONE_SIZE;
    }
    const uintptr_t new_end =
        proper_end(thread, stack_pointer(machine), end - frame, targets[index].blocks_all);
    if (!new_end)
        return entry;
    entry.distance = (intptr_t)(new_end - end) & -FRAME_ALIGNMENT;
    copy_words((char *)frame + entry.distance, frame, end - frame);
    shift_inner_pointers((mcontext_t *)((char *)machine + entry.distance), entry.distance);
    return entry;
}

/* ---- Hooks ---- */

/* Does what the kernel would. */
static long note_program_stack(struct agent_thread *thread, const stack_t *wanted, stack_t *old)
{
    stack_t *noted = &thread->program_stack;
    const bool is_on_it = stack_holds(noted, (uintptr_t)__builtin_frame_address(0));
    const int state = is_on_it ? SS_ONSTACK : noted->ss_size ? 0 : SS_DISABLE;
    const stack_t was = {.ss_sp = noted->ss_sp, .ss_flags = state, .ss_size = noted->ss_size};
    if (wanted) {
        const unsigned mode = (unsigned)wanted->ss_flags & ~AUTODISARM_FLAG;
        if (is_on_it)
            return -EPERM;
        if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
            return -EINVAL;
        if (mode != SS_DISABLE && wanted->ss_size < SMALLEST_SIGNAL_STACK)
            return -ENOMEM;
        /* Only the kernel sees a handler return, which is when it enables such a stack again. */
        if (mode != SS_DISABLE && (unsigned)wanted->ss_flags & AUTODISARM_FLAG)
            KERNEL(SYS_sigaltstack, wanted);
        /* A signal can come between any two of these. */
        volatile stack_t *next = noted;
        next->ss_size = 0;
        next->ss_flags = (int)mode;
        next->ss_sp = mode == SS_DISABLE ? NULL : wanted->ss_sp;
        next->ss_size = mode == SS_DISABLE ? 0 : wanted->ss_size;
    }
    if (old)
        *old = was;
    return 0;
}

HOOK int sigaltstack(const stack_t *wanted, stack_t *old)
{
    struct agent_thread *thread = this_thread;
    if (thread && registered_stack().ss_sp == stack_of(thread).ss_sp)
        return (int)libc_result(note_program_stack(thread, wanted, old));
    const long result = KERNEL(SYS_sigaltstack, wanted, old);
    /* A thread from a bare clone shares its creator's variables. */
    if (thread && wanted && result == 0 && agent_may_call() && thread->tid == KERNEL(SYS_gettid))
        signal_stack_enter(thread);
    return (int)libc_result(result);
}

HOOK int sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    struct sigaction changed;
    if (wanted && wanted->sa_flags & SA_ONSTACK) {
        changed = *wanted;
        changed.sa_handler = trampoline_to(wanted->sa_handler, wanted->sa_mask.__val[0]);
        wanted = &changed;
    }
    const int result = NEXT(sigaction)(number, wanted, old);
    if (result == 0 && old)
        old->sa_handler = handler_behind(old->sa_handler);
    return result;
}

HOOK sighandler_t signal(int number, sighandler_t handler)
{
    return handler_behind(NEXT(signal)(number, handler));
}

/* What `signal` is in strict ISO C. */
HOOK sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return handler_behind(NEXT(__sysv_signal)(number, handler));
}

/* longjmp under _FORTIFY_SOURCE. It aborts on a jump to a lower address, unless the kernel says
 * that it is leaving the alternate stack. */
HOOK _Noreturn void __longjmp_chk(sigjmp_buf target, int value);

void __longjmp_chk(sigjmp_buf target, int value)
{
    const struct agent_thread *thread = this_thread;
    if (!thread || !stack_holds(&thread->program_stack, (uintptr_t)__builtin_frame_address(0)))
        NEXT(__longjmp_chk)(target, value);
    siglongjmp(target, value);
}
