/* What the manual's examples call prog. With an argument it goes on for ever. */
#include <time.h>

static volatile long sink;

__attribute__((noinline)) void work(void)
{
    /* By the clock, since a fast processor can finish a fixed count between two ticks. */
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
        for (long i = 0; i < 300000; i++)
            sink += i;
}

int main(int count, char **arguments)
{
    (void)arguments;
    for (unsigned round = 0; round < 10 || count > 1; round++)
        work();
    return 0;
}
