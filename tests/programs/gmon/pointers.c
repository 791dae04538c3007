/* `costly` takes most of the time, by way of libc, and `check` also calls it once.
 * WAY says how libc comes by its address. */
#include <signal.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

#define NONE 0
#define TABLE 1
#define VARIABLE 2
#define USED_TABLE 3
#define TAIL_CALL 4
#define HANDLER 5
#define EXIT 6
#define CONSTRUCTOR 7
#define LIBRARY 8
#define ANOTHER 9 /* it gives qsort another function, by name */
#ifndef WAY
#define WAY NONE
#endif

typedef int comparison(const void *left, const void *right);

void call_first(comparison *volatile *table);

static volatile int is_checking;

APART static int cheap(const void *left, const void *right)
{
    return left > right;
}

APART static void spin(void)
{
    /* Some processors run an empty loop too fast to be sampled. */
    volatile unsigned long product = 1;
    for (long i = 0; i < 100000000 && !is_checking; i++)
        product *= 1000003;
}

APART static int costly(const void *left, const void *right)
{
    spin();
    return left > right;
}

APART static int jumps(const void *left, const void *right)
{
    return costly(right, left);
}

APART static void handle(int number)
{
    is_checking += costly(&number, &number);
}

APART static void tidy(void)
{
    is_checking += costly(NULL, NULL);
}

#if WAY == CONSTRUCTOR
__attribute__((constructor))
#endif
APART static void
prepare(void)
{
    is_checking += costly(NULL, NULL);
}

static comparison *volatile table[] = {WAY == TAIL_CALL ? jumps : WAY == VARIABLE ? NULL : costly};
static void (*volatile handler)(int) = handle;
static void (*volatile finisher)(void) = tidy;

APART static void choose(void)
{
    table[0] = costly;
}

APART static void check(void)
{
    is_checking = 1;
    if (WAY == HANDLER)
        handler(0);
    else if (WAY == EXIT)
        finisher();
    else if (WAY == CONSTRUCTOR)
        prepare();
    else if (WAY == USED_TABLE || WAY == NONE || WAY >= LIBRARY)
        table[0](NULL, NULL);
    else
        costly(NULL, NULL);
    is_checking = 0;
}

APART static void order(void)
{
    int numbers[] = {2, 1};
    if (WAY == HANDLER && signal(SIGUSR1, handler) != SIG_ERR)
        raise(SIGUSR1);
    else if (WAY == EXIT)
        atexit(finisher);
    else if (WAY == LIBRARY)
        call_first(table);
    else if (WAY == NONE || WAY == ANOTHER)
        table[0](NULL, NULL);
    else if (WAY != CONSTRUCTOR && WAY != HANDLER)
        qsort(numbers, 2, sizeof *numbers, table[0]);
    if (WAY == ANOTHER)
        qsort(numbers, 2, sizeof *numbers, cheap);
    is_checking = 0;
}

int main(void)
{
    if (WAY == VARIABLE)
        choose();
    check();
    order();
    return 0;
}
