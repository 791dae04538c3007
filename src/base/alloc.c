#include "base/alloc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_PAGE = 2 << 20, OWN_MAPPING_SIZE = 2 * LARGE_PAGE, FIRST_HEAP_SIZE = 20 * LARGE_PAGE };

static void (*before_exit)(void);

void set_out_of_memory_hook(void (*hook)(void))
{
    before_exit = hook;
}

_Noreturn void out_of_memory(void)
{
    if (before_exit)
        before_exit();
    fputs("proftui: out of memory. Open fewer or smaller profiles, or raise the limit "
          "(ulimit -v).\n",
          stderr);
    _exit(1);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

static void prefer_large_pages(void *memory, size_t size)
{
    const size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
    madvise((char *)memory - into_page, into_page + size, MADV_HUGEPAGE);
}

static void *checked_block(void *memory, size_t size)
{
    if (memory && size >= OWN_MAPPING_SIZE) {
        prefer_large_pages(memory, size);
        /* Such blocks cannot reuse the holes that their smaller selves left in the heap. */
        if (size >= 2 * OWN_MAPPING_SIZE)
            malloc_trim(FIRST_HEAP_SIZE);
    }
    return checked(memory);
}

void *allocate(size_t size)
{
    return checked_block(malloc(size ? size : 1), size);
}

void *allocate_zeroed(size_t count, size_t size)
{
    return checked_block(calloc(count ? count : 1, size), count * size);
}

void *reallocate(void *old, size_t count, size_t size)
{
    return checked_block(reallocarray(old, count ? count : 1, size), count * size);
}

void *copy_bytes(const void *data, size_t size)
{
    void *copy = allocate(size);
    return size ? memcpy(copy, data, size) : copy;
}

char *copy_string(const char *text)
{
    return checked(strdup(text));
}

char *copy_string_n(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *format_string(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void prepare_heap(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
    mallopt(M_TRIM_THRESHOLD, FIRST_HEAP_SIZE);
    mallopt(M_TOP_PAD, FIRST_HEAP_SIZE);
    /* This makes the heap grow. Its first large page is left out, since small profiles fit in it.
     */
    char *const start = allocate(LARGE_PAGE);
    prefer_large_pages(start + LARGE_PAGE, FIRST_HEAP_SIZE - LARGE_PAGE);
    free(start);
    mallopt(M_TOP_PAD, LARGE_PAGE);
}
