// A plug-in with an operator new of its own.
#include <cstdio>
#include <cstdlib>

static long calls;
static long *volatile kept;

void *operator new(size_t size)
{
    calls++;
    return calloc(1, size);
}

extern "C" void enter()
{
    kept = new long[100];
    kept = new long;
    printf("own new was called %ld times\n", calls);
}
