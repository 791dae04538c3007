#include "agent/library/timer/signals.h"

#include <pthread.h>

#include "agent/library/timer/timer.h"

enum {
    GLIBC_CANCEL_SIGNAL = 32,
    MUSL_CANCEL_SIGNAL = 33,
    /* The kernel's frame for a signal takes up to 4 KiB, and our handler a few hundred bytes. */
    SMALLEST_SIGNAL_STACK = 6 << 10,
};

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* As rt_sigaction takes it. */
struct kernel_action {
    union {
        signal_handler *handler;
        sighandler_t plain;
    };
    unsigned long flags;
    any_function *restorer;
    uint64_t mask;
};

#if defined(__x86_64__)
/* Unwinders know a signal's frame by these very bytes, which must have no unwind table. */
__asm__(".pushsection .text\n nop\n"
        "return_from_signal: movq $15, %rax\n syscall\n"
        ".popsection");
__attribute__((visibility("hidden"))) any_function return_from_signal;
enum { RESTORER_FLAG = 0x04000000 };
#else
#define return_from_signal NULL
enum { RESTORER_FLAG = 0 };
#endif

__attribute__((weak)) const char *gnu_get_libc_version(void);

/* The action that the signal would have without us. */
static struct kernel_action displaced;

int signal_number(void)
{
    return gnu_get_libc_version ? GLIBC_CANCEL_SIGNAL : MUSL_CANCEL_SIGNAL;
}

static uint64_t signal_bit(void)
{
    return UINT64_C(1) << (signal_number() - 1);
}

static void handle_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER) {
        timer_take_sample(info->si_value.sival_ptr, context);
    } else if (displaced.plain == SIG_DFL) {
        KERNEL(SYS_rt_sigaction, number, &displaced, NULL, sizeof displaced.mask);
        KERNEL(SYS_tgkill, KERNEL(SYS_getpid), KERNEL(SYS_gettid), number);
    } else if (displaced.plain != SIG_IGN) {
        /* The mask that it asked for: a cancelled thread cleans up without returning here. */
        const uint64_t mask =
            ((ucontext_t *)context)->uc_sigmask.__val[0] | displaced.mask | signal_bit();
        KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
        displaced.handler(number, info, context);
    }
}

void signal_take(void)
{
    const struct kernel_action ours = {.handler = handle_signal,
                                       .flags =
                                           SA_SIGINFO | SA_RESTART | SA_ONSTACK | RESTORER_FLAG,
                                       .restorer = return_from_signal,
                                       .mask = UINT64_MAX};
    struct kernel_action old = {0};
    KERNEL(SYS_rt_sigaction, signal_number(), NULL, &old, sizeof old.mask);
    if (old.handler == handle_signal)
        return;
    displaced = old;
    KERNEL(SYS_rt_sigaction, signal_number(), &ours, NULL, sizeof ours.mask);
}

static stack_t stack_of(struct agent_thread *thread)
{
    return (stack_t){.ss_sp = (char *)thread - SIGNAL_STACK_SIZE, .ss_size = SIGNAL_STACK_SIZE};
}

static stack_t current_stack(void)
{
    stack_t stack = {0};
    KERNEL(SYS_sigaltstack, NULL, &stack);
    return stack;
}

/* The program's own alternate stack serves us too, if a signal fits on it. */
static void ensure_stack(struct agent_thread *thread)
{
    const stack_t ours = stack_of(thread);
    thread->program_stack = current_stack();
    if (thread->program_stack.ss_size < SMALLEST_SIGNAL_STACK)
        KERNEL(SYS_sigaltstack, &ours);
}

void signal_enter_thread(struct agent_thread *thread)
{
    const uint64_t bit = signal_bit();
    ensure_stack(thread);
    KERNEL(SYS_rt_sigprocmask, SIG_UNBLOCK, &bit, NULL, sizeof bit);
}

bool signal_leave_thread(struct agent_thread *thread)
{
    return current_stack().ss_sp != stack_of(thread).ss_sp ||
           KERNEL(SYS_sigaltstack, &thread->program_stack) == 0;
}

/* ---- Hooks ---- */

/* Hides our stack, which runtimes would otherwise adopt, or even unmap. */
HOOK int sigaltstack(const stack_t *wanted, stack_t *old)
{
    struct agent_thread *thread = this_thread;
    const long result = KERNEL(SYS_sigaltstack, wanted, old);
    if (thread && result == 0 && old && old->ss_sp == stack_of(thread).ss_sp)
        *old = thread->program_stack;
    if (thread && result == 0 && wanted)
        ensure_stack(thread);
    return (int)libc_result(result);
}

/* An alternate stack is sized for one signal, so ours waits while a handler runs on one. */
HOOK int sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    struct sigaction changed;
    if (wanted && wanted->sa_flags & SA_ONSTACK) {
        changed = *wanted;
        changed.sa_mask.__val[0] |= signal_bit();
        wanted = &changed;
    }
    const int result = NEXT(sigaction)(number, wanted, old);
    if (result == 0 && old && old->sa_flags & SA_ONSTACK)
        old->sa_mask.__val[0] &= ~signal_bit();
    return result;
}

/* libc installs its handler at the first call. It ignores a timer's signal. */
HOOK int pthread_cancel(pthread_t id)
{
    const int result = NEXT(pthread_cancel)(id);
    if (agent.pid)
        signal_take();
    return result;
}

/* Some programs go round libc to reset every handler, and our next signal would then kill them. */
bool signal_takes_call(long number, long signal, long wanted, long old)
{
    if (number != SYS_rt_sigaction || (int)signal != signal_number() || !agent_is_recording())
        return false;
    const struct kernel_action was = displaced;
    if (wanted)
        displaced = *(const struct kernel_action *)wanted;
    if (old)
        *(struct kernel_action *)old = was;
    return true;
}
