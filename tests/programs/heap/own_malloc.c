/* A program with a malloc of its own, as one has that links its allocator statically. */
#include <stddef.h>

void *malloc(size_t size)
{
    static _Alignas(16) char pool[1 << 20];
    static size_t used;
    used += (size + 15) / 16 * 16;
    return pool + sizeof pool - used;
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    return 0;
}
