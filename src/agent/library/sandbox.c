/* sandbox.c - keeping a seccomp filter from killing the process for a system call of ours.
 *
 * We read a filter that is installed through libc, and leave first if it can kill. One that goes
 * past libc is seen only by proftui, a moment later, and from then on we make no system call. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/library/channel.h"
#include "agent/library/vdso.h"

/* The thread that has set PR_SET_NO_NEW_PRIVS, as an ordinary user must before installing a filter;
 * or 0. */
static _Atomic int32_t prepared_thread;

/* It spins, since any other way to wait is a system call. False if proftui does not answer. */
static bool await_check(struct channel *channel, int32_t tid)
{
    const uint64_t deadline = vdso_tick_time() + 1000000000;
    channel->thread_to_check = tid;
    while (channel->thread_to_check)
        if (channel->is_abandoned || vdso_tick_time() > deadline)
            return false;
    return true;
}

bool agent_may_call(void)
{
    struct channel *channel = channel_header();
    if (channel && !agent.has_left) {
        const int32_t tid = prepared_thread;
        if ((tid && !await_check(channel, tid)) || channel->is_confined)
            agent.has_left = true;
        if (tid)
            prepared_thread = 0;
    }
    return !agent.has_left;
}

bool agent_may_call_at_once(void)
{
    const struct channel *channel = channel_header();
    return !agent.has_left && !prepared_thread && !(channel && channel->is_confined);
}

/* A filter that only makes calls fail does no harm. */
static bool may_kill(const struct sock_fprog *program)
{
    for (size_t i = 0; program && program->filter && i < program->len; i++) {
        const struct sock_filter step = program->filter[i];
        const uint32_t action = step.k & SECCOMP_RET_ACTION;
        if (BPF_CLASS(step.code) == BPF_RET &&
            (BPF_RVAL(step.code) != BPF_K || action < SECCOMP_RET_ERRNO))
            return true;
    }
    return false;
}

static void before_seccomp(long operation, long flags, const void *argument)
{
    const bool is_fatal = operation == SECCOMP_SET_MODE_STRICT
                              ? !(unsigned)flags
                              : operation == SECCOMP_SET_MODE_FILTER && may_kill(argument);
    const bool is_harmless = !is_fatal && operation == SECCOMP_SET_MODE_FILTER && argument;
    /* This is the filter that it has prepared for. */
    if (is_fatal || is_harmless)
        prepared_thread = 0;
    if (is_harmless && channel_header())
        channel_header()->harmless_filters++;
    if (!is_fatal || !agent.pid || !agent_may_call() || agent.pid != KERNEL(SYS_getpid))
        return;
    channel_send_obstacle(OBSTACLE_SANDBOX, program_invocation_name);
    agent_flush();
    agent_job.stop();
    agent.pid = 0;
    agent.has_left = true;
}

/* Wine and emulators have system calls raise SIGSYS. Headers before Linux 5.11 lack it. */
enum { SET_SYSCALL_USER_DISPATCH = 59 };

static void before_prctl(int option, long a, long b)
{
    if (option == PR_SET_SECCOMP)
        before_seccomp((int)a == SECCOMP_MODE_STRICT ? SECCOMP_SET_MODE_STRICT
                                                     : SECCOMP_SET_MODE_FILTER,
                       0, (void *)b);
    else if (option == PR_SET_TSC)
        agent.is_counter_forbidden = true;
    else if (option == SET_SYSCALL_USER_DISPATCH && a)
        before_seccomp(SECCOMP_SET_MODE_STRICT, 0, NULL);
    else if (option == PR_SET_NO_NEW_PRIVS && !prepared_thread && agent_is_recording())
        prepared_thread = (int32_t)KERNEL(SYS_gettid);
}

HOOK int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    const long a = va_arg(list, long), b = va_arg(list, long);
    const long c = va_arg(list, long), d = va_arg(list, long);
    va_end(list);
    before_prctl(option, a, b);
    return (int)libc_result(KERNEL(SYS_prctl, option, a, b, c, d));
}

HOOK long syscall(long number, ...)
{
    va_list list;
    va_start(list, number);
    const long a = va_arg(list, long), b = va_arg(list, long), c = va_arg(list, long);
    const long d = va_arg(list, long), e = va_arg(list, long), f = va_arg(list, long);
    va_end(list);
    long result;
    if (agent_job.takes_call && agent_job.takes_call(number, (const long[]){a, b, c, d}, &result))
        return result;
    if (number == SYS_mlockall)
        return mlockall((int)a);
    if (number == SYS_prctl)
        before_prctl((int)a, b, c);
    if (number == SYS_seccomp)
        before_seccomp((int)a, b, (void *)c);
    /* An allocator may call this as it starts, when dlsym would call the allocator. */
    long (*const next)(long, ...) = (long (*)(long, ...))next_functions[HOOKED_syscall];
    return next ? next(number, a, b, c, d, e, f)
                : libc_result(kernel_call(number, a, b, c, d, e, f));
}
