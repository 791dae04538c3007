#include "base/alloc.h"

#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

enum { LARGE_PAGE = 2 << 20, OWN_MAPPING_SIZE = 2 * LARGE_PAGE, FIRST_HEAP_SIZE = 20 * LARGE_PAGE };

static void (*before_exit)(void);

static struct {
    pthread_mutex_t lock;
    void *pages;
    size_t size;
    atomic_bool is_spent;
} reserve = {.lock = PTHREAD_MUTEX_INITIALIZER};

void memory_reserve(size_t size)
{
    pthread_mutex_lock(&reserve.lock);
    if (size > reserve.size && !reserve.is_spent) {
        void *pages = reserve.pages ? mremap(reserve.pages, reserve.size, size, MREMAP_MAYMOVE)
                                    : mmap(NULL, size, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages != MAP_FAILED) {
            reserve.pages = pages;
            reserve.size = size;
        }
    }
    pthread_mutex_unlock(&reserve.lock);
}

bool memory_is_low(void)
{
    return reserve.is_spent;
}

/* Whether there was one, so that an allocation that failed is worth another try. */
static bool spend_reserve(void)
{
    pthread_mutex_lock(&reserve.lock);
    if (reserve.pages && !atomic_exchange(&reserve.is_spent, true))
        munmap(reserve.pages, reserve.size);
    pthread_mutex_unlock(&reserve.lock);
    return reserve.is_spent;
}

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

static void prefer_large_pages(void *memory, size_t size)
{
    const size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
    madvise((char *)memory - into_page, into_page + size, MADV_HUGEPAGE);
}

static void *checked(void *memory, size_t size)
{
    if (!memory)
        out_of_memory();
    if (size >= OWN_MAPPING_SIZE) {
        prefer_large_pages(memory, size);
        /* Such blocks cannot reuse the holes that their smaller selves left in the heap. */
        if (size >= 2 * OWN_MAPPING_SIZE)
            malloc_trim(FIRST_HEAP_SIZE);
    }
    return memory;
}

void *allocate(size_t size)
{
    return reallocate(NULL, size, 1);
}

void *allocate_zeroed(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory && spend_reserve())
        memory = calloc(count ? count : 1, size);
    return checked(memory, count * size);
}

void *reallocate(void *old, size_t count, size_t size)
{
    void *memory = reallocarray(old, count ? count : 1, size);
    if (!memory && spend_reserve())
        memory = reallocarray(old, count ? count : 1, size);
    return checked(memory, count * size);
}

void *copy_bytes(const void *data, size_t size)
{
    void *copy = allocate(size);
    return size ? memcpy(copy, data, size) : copy;
}

char *copy_string(const char *text)
{
    return copy_bytes(text, strlen(text) + 1);
}

char *copy_string_n(const char *text, size_t length)
{
    length = strnlen(text, length);
    char *copy = memcpy(allocate(length + 1), text, length);
    copy[length] = '\0';
    return copy;
}

char *format_string(const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return text.data;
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
