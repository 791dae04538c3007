/* Busy work that is measured in CPU time, so that a loaded machine gives as many samples. */
#ifndef WORK_H
#define WORK_H

#include <time.h>

#define NO_INLINE __attribute__((noinline))

static inline long cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Inlined, so that the time is its caller's own. */
__attribute__((always_inline)) static inline void burn(long milliseconds)
{
    const long end = cpu_milliseconds() + milliseconds;
    while (cpu_milliseconds() < end)
        for (volatile int i = 0; i < 200000; i = i + 1)
            continue;
}

#endif
