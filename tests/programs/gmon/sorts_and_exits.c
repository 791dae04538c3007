/* Only the C runtime calls back: `run` by main's tail call, `compare` by qsort, `leave` by atexit,
 * `handle` by a signal. `work` alone leads to `spin`. */
#include <signal.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

static volatile long sink;

APART static void spin(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink++;
}

APART static void work(long rounds)
{
    spin(rounds);
    sink++;
}

APART static int weigh(const void *number)
{
    return *(const int *)number + (int)(sink & 0);
}

static int compare(const void *left, const void *right)
{
    return weigh(left) - weigh(right);
}

static void leave(void)
{
    const int number = (int)sink;
    sink = weigh(&number);
}

static void handle(int number)
{
    sink = weigh(&number);
}

APART static void take_a_signal(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    raise(SIGUSR1);
}

#ifdef __EXCEPTIONS
static void clean_up(const int *number)
{
    sink = *number;
}

/* Gives the program a table of exception handlers, as nearly all C++ has. */
void call_and_clean_up(void (*callback)(void))
{
    __attribute__((cleanup(clean_up))) const int number = 0;
    callback();
}
#endif

APART static int run(int argc)
{
    int numbers[] = {3, argc, 2};
    take_a_signal();
    atexit(leave);
#ifndef __EXCEPTIONS
    /* The address then stays in a register, which cannot be followed to an exception's handler. */
    for (int i = 0; i < argc; i++)
#endif
        qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
    work(numbers[0] * 400000000L);
    return 0;
}

int main(int argc, char **argv)
{
    (void)argv;
    return run(argc);
}
