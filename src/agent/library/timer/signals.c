#include "agent/library/timer/signals.h"

#include <pthread.h>

#include "agent/library/timer/signal_stack.h"
#include "agent/library/timer/timer.h"

enum { GLIBC_CANCEL_SIGNAL = 32, MUSL_CANCEL_SIGNAL = 33 };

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

/* The action that the signal would have without us. */
static struct kernel_action program_action;

int signal_number(void)
{
    return gnu_get_libc_version ? GLIBC_CANCEL_SIGNAL : MUSL_CANCEL_SIGNAL;
}

static uint64_t signal_bit(void)
{
    return UINT64_C(1) << (signal_number() - 1);
}

/* NULL unless it comes from a timer of ours. glibc's own timers use this signal too. */
static struct agent_thread *thread_of(const siginfo_t *info, const ucontext_t *context)
{
    struct agent_thread *thread = info->si_code == SI_TIMER ? info->si_value.sival_ptr : NULL;
    return thread && (thread == signal_stack_owner(&context->uc_stack) || threads_include(thread))
               ? thread
               : NULL;
}

static void handle_signal(int number, siginfo_t *info, void *context)
{
    struct agent_thread *thread = thread_of(info, context);
    if (thread) {
        timer_take_sample(thread, info, context_behind(context));
    } else if (program_action.plain == SIG_DFL) {
        KERNEL(SYS_rt_sigaction, number, &program_action, NULL, sizeof program_action.mask);
        KERNEL(SYS_tgkill, KERNEL(SYS_getpid), KERNEL(SYS_gettid), number);
    } else if (program_action.plain != SIG_IGN) {
        /* The mask that it asked for: a cancelled thread cleans up without returning here. */
        const uint64_t mask =
            ((ucontext_t *)context)->uc_sigmask.__val[0] | program_action.mask | signal_bit();
        KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
        program_action.handler(number, info, context);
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
    program_action = old;
    KERNEL(SYS_rt_sigaction, signal_number(), &ours, NULL, sizeof ours.mask);
}

bool signal_is_blocked(void)
{
    uint64_t mask = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    return mask & signal_bit();
}

void signal_unblock(void)
{
    const uint64_t bit = signal_bit();
    KERNEL(SYS_rt_sigprocmask, SIG_UNBLOCK, &bit, NULL, sizeof bit);
}

/* ---- Hooks ---- */

/* libc installs its handler at the first call. The caller must live to put ours back, even if it
 * cancels itself. */
HOOK int pthread_cancel(pthread_t id)
{
    int state, type;
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    const int result = NEXT(pthread_cancel)(id);
    if (agent.pid && agent_may_call())
        signal_take();
    pthread_setcancelstate(state, NULL);
    pthread_setcanceltype(type, NULL);
    return result;
}

/* Some programs go round libc to reset every handler, and our next signal would then kill them. */
static long replace_program_action(const struct kernel_action *wanted, struct kernel_action *old)
{
    const struct kernel_action was = program_action;
    if (wanted)
        program_action = *wanted;
    if (old)
        *old = was;
    return 0;
}

static long set_action(int number, const struct kernel_action *wanted, struct kernel_action *old)
{
    /* Not in the child of a vfork. A confined process still has its timers. */
    if (number == signal_number() && agent.pid &&
        (!agent_may_call() || agent.pid == KERNEL(SYS_getpid)))
        return replace_program_action(wanted, old);
    struct kernel_action changed;
    if (wanted && wanted->flags & SA_ONSTACK) {
        changed = *wanted;
        changed.plain = trampoline_to(wanted->plain, wanted->mask);
        wanted = &changed;
    }
    const long result = KERNEL(SYS_rt_sigaction, number, wanted, old, sizeof old->mask);
    if (result == 0 && old)
        old->plain = handler_behind(old->plain);
    return libc_result(result);
}

bool signal_takes_call(long number, const long arguments[], long *result)
{
    if (number == SYS_sigaltstack)
        *result = sigaltstack((void *)arguments[0], (void *)arguments[1]);
    else if (number == SYS_rt_sigaction && arguments[3] == sizeof program_action.mask)
        *result = set_action((int)arguments[0], (void *)arguments[1], (void *)arguments[2]);
    else
        return false;
    return true;
}
