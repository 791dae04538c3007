/* At -O2, gcc clones `scaled`, splits `guarded` and `descend`, and gives `checked` a cold half. */
#include <stdio.h>
#include <stdlib.h>

static volatile long sink;
static volatile int one = 1;

__attribute__((noinline)) static void scaled(long length, long step)
{
    for (long i = 0; i < length; i++)
        sink += step;
}

__attribute__((noinline)) void tick(void)
{
    sink++;
}

#define LONG_WORK()                \
    for (int i = 0; i < 3; i++) {  \
        tick();                    \
        printf("%ld", sink);       \
        printf("%d", one);         \
        printf("%ld ", sink + i);  \
        printf("%d ", one + i);    \
        printf("%ld;", sink *i);   \
        printf("%d;", one *i);     \
        printf("%ld\n", sink - i); \
    }

void guarded(int wanted)
{
    if (__builtin_expect(!wanted, 1))
        return;
    LONG_WORK()
}

void (*volatile guarded_pointer)(int) = guarded;

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static long descend(int depth, long step)
{
    return depth ? descend(depth - 1, step) * sink + step : 0;
}

__attribute__((cold, noinline)) void complain(void)
{
    sink--;
}

__attribute__((noinline)) void checked(int value)
{
    if (value % 10 == 0) {
        complain();
        sink += value;
    }
    sink++;
}

__attribute__((noinline)) void inlines_the_test(void)
{
    guarded(one);
    sink++;
}

int main(void)
{
    for (int i = 0; i < 200; i++)
        scaled(500000L * one, 3);
    for (int i = 0; i < 50; i++) {
        guarded_pointer(i % 2);
        checked(i);
    }
    for (int i = 0; i < 8; i++)
        inlines_the_test();
    sink = descend(12 * one, 5);
    return 0;
}
