/* jemalloc's own functions, mixed with the standard ones. */
#include <stdlib.h>

#define NAMED __attribute__((noinline))

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);

static void *volatile kept;

NAMED static void keep_x(void)
{
    kept = mallocx(3000000, 0);
}

NAMED static void frees_all(void)
{
    void *blocks[60];
    for (int i = 0; i < 60; i++)
        blocks[i] = malloc(100000);
    for (int i = 0; i < 60; i += 2) {
        sdallocx(blocks[i], 100000, 0);
        dallocx(blocks[i + 1], 0);
    }
}

NAMED static void grown_x(void)
{
    kept = rallocx(malloc(5000), 700000, 0);
}

NAMED static void grown_in_place(void)
{
    xallocx(kept = malloc(1000), 1020, 0, 0);
}

int main(void)
{
    keep_x();
    grown_x();
    grown_in_place();
    frees_all();
    return 0;
}
