/* `compare` takes most of the time, nearly all of it by way of qsort, which gmon.out cannot see.
 * With an argument, `check` also calls it directly. */
#include <stdlib.h>

static void spin(long count)
{
    for (volatile long i = 0; i < count; i++)
        continue;
}

static int compare(const void *left, const void *right)
{
    for (volatile int i = 0; i < 2000; i++)
        continue;
    return *(const int *)left - *(const int *)right;
}

static int numbers[30000];

static void order(void)
{
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
}

static int check(void)
{
    return compare(numbers, numbers + 1);
}

int main(int count, char **arguments)
{
    (void)arguments;
    spin(50000000);
    order();
    return count > 1 ? check() : 0;
}
