#include "base/arena.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"

enum { BLOCK_SIZE = 64 * 1024 };

struct arena_block {
    struct arena_block *older;
    atomic_size_t users; /* arenas whose newest it is, and the next block */
    uint64_t data[];
};

void *arena_take(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (!arena->newest || size > arena->size - arena->used) {
        arena->size = MAXIMUM(size, BLOCK_SIZE);
        struct arena_block *block = allocate(sizeof *block + arena->size);
        block->older = arena->newest;
        atomic_init(&block->users, 1);
        arena->newest = block;
        arena->used = 0;
    }
    void *memory = (char *)arena->newest->data + arena->used;
    arena->used += size;
    return memory;
}

char *arena_string_n(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_take(arena, length + 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

const char *arena_string(struct arena *arena, const char *text)
{
    return text ? arena_string_n(arena, text, strlen(text)) : NULL;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    const size_t size = (size_t)MAXIMUM(length, 0) + 1;
    char *text = arena_take(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

struct arena arena_share(const struct arena *arena)
{
    if (arena->newest)
        atomic_fetch_add(&arena->newest->users, 1);
    return (struct arena){.newest = arena->newest};
}

void arena_free(struct arena *arena)
{
    while (arena->newest && atomic_fetch_sub(&arena->newest->users, 1) == 1) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
