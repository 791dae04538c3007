/* Call counts that follow from the text, with recursion and a cycle. The argument is the length of
 * the loop in `spin`, which takes nearly all of the time. */
#include <stdlib.h>

static volatile long sink;
static long length = 100000;

void spin(void)
{
    for (long i = 0; i < length; i++)
        sink += i;
}

/* NOLINTBEGIN(misc-no-recursion) */
int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

void odd(int n);

void even(int n)
{
    spin();
    if (n)
        odd(n - 1);
}

void odd(int n)
{
    even(n - 1);
}
/* NOLINTEND(misc-no-recursion) */

void heavy(void)
{
    for (int i = 0; i < 30; i++)
        spin();
}

void light(void)
{
    for (int i = 0; i < 10; i++)
        spin();
}

void by_pointer(void)
{
    sink++;
}

int main(int argc, char **argv)
{
    void (*volatile pointer)(void) = by_pointer;
    length = argc > 1 ? strtol(argv[1], NULL, 10) : length;
    for (int i = 0; i < 7; i++) {
        heavy();
        light();
        pointer();
    }
    even(20);
    sink = fib(15);
    return 0;
}
