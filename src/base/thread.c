#include "base/thread.h"

#include <signal.h>

#include "base/array.h"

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
