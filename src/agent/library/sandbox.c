/* sandbox.c - leaving a process before it confines itself with seccomp, which could kill it for a
 * system call of ours. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "agent/library/channel.h"
#include "agent/shared/environment.h"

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
    if (!is_fatal || !agent_is_recording())
        return;
    channel_send_obstacle(OBSTACLE_SANDBOX, program_invocation_name);
    agent_flush();
    agent_job.stop();
    agent.pid = 0;
    agent.has_left = true;
    /* For the children of system and popen, which pass no hook. */
    char *setting = (char *)environment_setting(environ);
    if (setting)
        *setting = '\0';
}

HOOK int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    const long a = va_arg(list, long), b = va_arg(list, long);
    const long c = va_arg(list, long), d = va_arg(list, long);
    va_end(list);
    if (option == PR_SET_SECCOMP)
        before_seccomp((int)a == SECCOMP_MODE_STRICT ? SECCOMP_SET_MODE_STRICT
                                                     : SECCOMP_SET_MODE_FILTER,
                       0, (void *)b);
    return (int)libc_result(KERNEL(SYS_prctl, option, a, b, c, d));
}

HOOK long syscall(long number, ...)
{
    va_list list;
    va_start(list, number);
    const long a = va_arg(list, long), b = va_arg(list, long), c = va_arg(list, long);
    const long d = va_arg(list, long), e = va_arg(list, long), f = va_arg(list, long);
    va_end(list);
    if (agent_job.takes_call && agent_job.takes_call(number, a, b, c))
        return 0;
    if (number == SYS_seccomp)
        before_seccomp((int)a, b, (void *)c);
    /* An allocator may call this as it starts, when dlsym would call the allocator. */
    long (*const next)(long, ...) = (long (*)(long, ...))next_functions[HOOKED_syscall];
    return next ? next(number, a, b, c, d, e, f)
                : libc_result(kernel_call(number, a, b, c, d, e, f));
}
