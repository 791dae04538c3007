/* An allocator whose free_sized does not call its free, as in jemalloc 5.3.1. It reuses nothing. */
#include <stddef.h>

void *malloc(size_t size);
void free(void *block);
void free_sized(void *block, size_t size);

static _Alignas(16) char space[1 << 24];
static volatile size_t used, freed;

void *malloc(size_t size)
{
    void *block = space + used;
    used += (size + 16) / 16 * 16;
    return block;
}

void free(void *block)
{
    freed += block != NULL;
}

void free_sized(void *block, size_t size)
{
    freed += block ? size : 0;
}
