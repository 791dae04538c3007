#include "agent/library/heap/allocator.h"

#include <dlfcn.h>
#include <elf.h>
#include <malloc.h>
#include <stdlib.h>

#include "agent/library/heap/events.h"

// clang-format off
#define ALLOCATOR_FUNCTIONS(X)                                                         \
    X(malloc) X(free) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc)
// clang-format on
#define POINTER_TO(name) __typeof__(name) *(name);

static struct {
    ALLOCATOR_FUNCTIONS(POINTER_TO)
    __typeof__(valloc) *pvalloc; /* only glibc has it */
} real;

__attribute__((weak)) const char *gnu_get_libc_version(void);
#pragma weak dladdr1

/* The first call comes before there is a second thread. An old dlsym allocates, and can do without:
 * for that call, this is false. */
__attribute__((noinline)) static bool find_allocator(void)
{
    static volatile bool is_searching;
    if (is_searching)
        return false;
    is_searching = true;
#define LOOK_UP(name) real.name = __extension__(__typeof__(real.name)) dlsym(RTLD_NEXT, #name);
    ALLOCATOR_FUNCTIONS(LOOK_UP)
    if (gnu_get_libc_version)
        LOOK_UP(pvalloc)
    is_searching = false;
    return true;
}

#define HAS(name) (__builtin_expect(real.name != NULL, 1) || find_allocator())

bool in_same_object(const void *a, const void *b)
{
    Dl_info first, second;
    return dladdr(a, &first) && dladdr(b, &second) && first.dli_fbase == second.dli_fbase;
}

bool allocator_has(const void *function)
{
    return HAS(malloc) && in_same_object(function, __extension__(const void *) real.malloc);
}

bool allocator_is_hooked(void)
{
    const void *first = dlsym(RTLD_DEFAULT, "malloc");
    Dl_info info;
    void *symbol = NULL;
    /* A program that takes malloc's address has a stub of that name, which leads here. */
    return in_same_object(first, &real) || !dladdr1 ||
           !dladdr1(first, &info, &symbol, RTLD_DL_SYMENT) || !symbol ||
           ((const Elf64_Sym *)symbol)->st_shndx == SHN_UNDEF;
}

HOOK void *malloc(size_t size)
{
    return HAS(malloc) ? count_block(real.malloc(size), size) : NULL;
}

#define ALLOCATING_HOOK(name, parameters, arguments, size)    \
    HOOK void *name parameters                                \
    {                                                         \
        const struct byte_count before = suspend_count();     \
        void *block = HAS(name) ? real.name arguments : NULL; \
        byte_count = before;                                  \
        return count_block(block, size);                      \
    }

// clang-format off
ALLOCATING_HOOK(calloc, (size_t count, size_t size), (count, size), count * size)
ALLOCATING_HOOK(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATING_HOOK(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATING_HOOK(valloc, (size_t size), (size), size)
ALLOCATING_HOOK(pvalloc, (size_t size), (size), size)
// clang-format on

HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
    const struct byte_count before = suspend_count();
    const int failure = HAS(posix_memalign) ? real.posix_memalign(block, alignment, size) : ENOMEM;
    byte_count = before;
    if (!failure)
        count_block(*block, size);
    return failure;
}

HOOK void *realloc(void *old, size_t size)
{
    const struct pending_release pending =
        may_be_sampled(old) ? begin_release(old) : (struct pending_release){0};
    const struct byte_count before = suspend_count();
    void *block = HAS(realloc) ? real.realloc(old, size) : NULL;
    byte_count = before;
    if (pending.was_sampled)
        end_release(pending, old, block || !size);
    return count_block(block, size);
}

/* Apart, so that the usual way through free needs no frame. */
__attribute__((noinline)) static void free_slowly(void *block)
{
    release_if_sampled(block);
    if (HAS(free))
        real.free(block);
}

HOOK void free(void *block)
{
    if (may_be_sampled(block) || !real.free)
        free_slowly(block);
    else
        real.free(block);
}
