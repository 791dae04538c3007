#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/system.h"

#define SHORTEST_TIMESLICE (MILLISECOND / 10)

int thread_start(pthread_t *thread, void *(*routine)(void *), void *argument)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int failure = pthread_create(thread, NULL, routine, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

void thread_ask_for_punctual_waking(void)
{
    enum { KEEP_POLICY = 0x08 };
    const struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t timeslice, deadline, period;
    } attributes = {.size = sizeof attributes,
                    .flags = KEEP_POLICY,
                    .nice = getpriority(PRIO_PROCESS, 0),
                    .timeslice = SHORTEST_TIMESLICE};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    prctl(PR_SET_TIMERSLACK, 1UL);
}

bool thread_move_to_cpu(uint32_t cpu)
{
    cpu_set_t allowed, only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_ISSET(cpu, &allowed) &&
           sched_setaffinity(0, sizeof only, &only) == 0 &&
           sched_setaffinity(0, sizeof allowed, &allowed) == 0;
}

void thread_leave_cpu(uint32_t cpu)
{
    cpu_set_t allowed, others;
    if ((int64_t)cpu != sched_getcpu() || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    others = allowed;
    CPU_CLR(cpu, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}
