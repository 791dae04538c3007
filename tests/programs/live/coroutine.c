/* Spends its time, and allocates, on a stack that makecontext set up. */
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>

static void *volatile sink;

__attribute__((noinline)) static void work(void)
{
    while (clock() < CLOCKS_PER_SEC / 4)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    sink = malloc(10000000);
}

static void entry(void)
{
    work();
    sink = NULL;
}

int main(void)
{
    static char stack[65536];
    static ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, entry, 0);
    return swapcontext(&caller, &coroutine);
}
