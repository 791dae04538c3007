// A heap with known sizes. It is largest in spike(), and only what keep() allocates leaks.
#include <cstdlib>
#include <unistd.h>
#include <vector>

#define APART extern "C" __attribute__((noinline))

void *volatile latest;

static inline __attribute__((always_inline)) void grab(size_t size)
{
    latest = malloc(size);
}

APART void keep()
{
    for (int i = 0; i < 7; i++)
        grab(10000);
}

APART void churn()
{
    for (int i = 0; i < 100; i++) {
        grab(500);
        free(latest);
    }
}

APART void stretch()
{
    latest = realloc(latest = malloc(100), 5000);
    free(latest);
    latest = aligned_alloc(256, 1024);
    free(latest);
}

APART void spike()
{
    std::vector<char> buffer(1000000);
    latest = buffer.data();
    usleep(300000);
}

// NOLINTNEXTLINE(misc-no-recursion)
APART void dive(int depth)
{
    if (depth)
        dive(depth - 1);
    else
        grab(40000);
    usleep(0);
}

int main(int argc, char **)
{
    keep();
    churn();
    stretch();
    spike();
    usleep(100000);
    if (argc > 1)
        dive(100);
}
