/* Every sample has the recursive call on its stack, and the work is on another line. */
#include <time.h>

static void burn(void)
{
    while (clock() < CLOCKS_PER_SEC / 4)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

static void descend(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        descend(depth - 1);
    else
        burn();
}

int main(void)
{
    descend(5);
    return 0;
}
