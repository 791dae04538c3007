/* Functions that use a known amount of their thread's CPU time. */
#include <time.h>

static inline long thread_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Enough rounds that reading the clock, which gmon cannot see, is a small part of the time. */
#define BURNER(name)                                                                              \
    __attribute__((noinline)) void name(long microseconds)                                        \
    {                                                                                             \
        for (const long end = thread_microseconds() + microseconds; thread_microseconds() < end;) \
            for (volatile int i = 0; i < 8000; i++)                                               \
                continue;                                                                         \
    }
