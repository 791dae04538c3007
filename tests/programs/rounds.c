/* Known counts for callgrind, gcov and perf: fib runs 1,973 times, even 11, odd 10, and spin once
 * for each of those. With an argument, two threads also spin for that many rounds. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

static volatile long sink;

static void spin(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink += i;
}

/* NOLINTBEGIN(misc-no-recursion) */
static int fib(int n)
{
    spin(10);
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static int odd(int n);

static int even(int n)
{
    spin(100);
    return n ? odd(n - 1) : 1;
}

static int odd(int n)
{
    spin(300);
    return n ? even(n - 1) : 0;
}
/* NOLINTEND(misc-no-recursion) */

static void *work(void *rounds)
{
    prctl(PR_SET_NAME, "my worker 2");
    spin(strtol(rounds, NULL, 10));
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        pthread_t worker;
        pthread_create(&worker, NULL, work, argv[1]);
        spin(strtol(argv[1], NULL, 10));
        pthread_join(worker, NULL);
    }
    return fib(15) + even(20) == 611 ? 0 : 1;
}
