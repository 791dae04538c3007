#include "base/alloc.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

void *allocate(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *allocate_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *reallocate(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size));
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

void prefer_large_pages(void *memory, size_t size)
{
    enum { LARGE_PAGE = 2 << 20 };
    const size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
    if (size >= LARGE_PAGE)
        madvise((char *)memory - into_page, into_page + size, MADV_HUGEPAGE);
}
