/* Compiled twice, so that two files each have a static `twin` with a cold part. */
#include <stdio.h>
#include <stdlib.h>

static inline __attribute__((always_inline)) int inner(int n)
{
    return puts(n > 7 ? "many" : "few") * n;
}

static inline __attribute__((always_inline)) int outer(int n)
{
    return inner(n + 1) + 3;
}

static __attribute__((noinline)) int twin(int n)
{
    if (n == SIDE * 1000)
        abort();
    return outer(n) * SIDE;
}
