/* frames KIND MILLISECONDS: stacks that no copy can hold. `heavy` takes three quarters of the time
 * and `light` the rest, each by way of
 *
 *   large   one function with a frame of 300 KB
 *   deep    recursion that grows to 400 KB
 *   sudden  the same, with all of the work at the bottom, which SIGUSR1 cuts short
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile long sink;
static void (*volatile way)(long microseconds);
static volatile sig_atomic_t is_cut_short;

static void cut_short(int number)
{
    is_cut_short = number;
}

static APART void spin(long microseconds)
{
    for (const clock_t end = clock() + microseconds; clock() < end && !is_cut_short;)
        for (int i = 0; i < 20000; i++)
            sink += i;
    is_cut_short = 0;
}

static APART void large(long microseconds)
{
    volatile char room[300 * 1000];
    for (size_t i = 0; i < sizeof room; i += 1000)
        room[i] = 1;
    spin(microseconds);
    sink += room[0];
}

static APART void descend(int levels, long at_each, long at_last) /* NOLINT(misc-no-recursion) */
{
    volatile char room[2000];
    room[0] = 1;
    if (at_each)
        spin(at_each);
    if (levels > 1)
        descend(levels - 1, at_each, at_last);
    else
        spin(at_last);
    sink += room[0];
}

static APART void deep(long microseconds)
{
    descend(200, microseconds / 200, 0);
    sink++;
}

static APART void sudden(long microseconds)
{
    descend(200, 0, microseconds);
    sink--;
}

APART void heavy(long microseconds)
{
    way(3 * microseconds);
    sink++;
}

APART void light(long microseconds)
{
    way(microseconds);
    sink--;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    way = strcmp(argv[1], "large") == 0 ? large : strcmp(argv[1], "deep") == 0 ? deep : sudden;
    const long quarter = strtol(argv[2], NULL, 10) * 1000 / 4;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = cut_short}, NULL);
    heavy(quarter);
    light(quarter);
    return 0;
}
