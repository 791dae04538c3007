/* Heaps whose peak massif does not mark: `grow` never frees after it, and `dive` has a deep stack
 * that outweighs it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile sink;

static void table(size_t bytes)
{
    sink = malloc(bytes);
    free(sink);
}

static void hoard(void)
{
    for (int i = 0; i < 50; i++)
        sink = malloc(1000000);
}

static int dive(int depth) // NOLINT(misc-no-recursion)
{
    volatile char frame[10000];
    frame[0] = 1;
    if (!depth)
        table(10);
    return depth ? dive(depth - 1) + frame[0] : 0;
}

int main(int count, char **arguments)
{
    if (count < 2)
        return 2;
    if (strcmp(arguments[1], "grow") == 0) {
        table(4000);
        hoard();
    } else {
        table(2000000);
        dive(500);
    }
    return 0;
}
