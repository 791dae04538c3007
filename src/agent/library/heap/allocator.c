#include "agent/library/heap/allocator.h"

#include <dlfcn.h>
#include <elf.h>
#include <malloc.h>
#include <stdlib.h>

#include "agent/library/heap/events.h"
#include "agent/library/heap/frame_rule.h"
#include "agent/library/heap/redirect.h"

/* We export the first. The rest are hooked only where the allocator has them: the standard
 * libraries' new and delete call malloc and free, while those of jemalloc and tcmalloc do not. In
 * their mangled names "a" is for arrays; then come a size, an alignment and the nothrow tag. */
// clang-format off
#define STANDARD_FUNCTIONS(X)                                                          \
    X(malloc) X(free) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc)
#define OTHER_ALLOCATING(X)                                                            \
    X(_Znwm) X(_ZnwmRKSt9nothrow_t) X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_Znam) X(_ZnamRKSt9nothrow_t) X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t) \
    X(mallocx)
#define OTHER_RELEASING(X)                                                             \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t)                                       \
    X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t)                                       \
    X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t) \
    X(dallocx) X(sdallocx) X(free_sized) X(free_aligned_sized) X(tc_free_sized)
#define ALL_FUNCTIONS(X)                                                               \
    STANDARD_FUNCTIONS(X) X(pvalloc) OTHER_ALLOCATING(X) OTHER_RELEASING(X)            \
    X(reallocarray) X(rallocx) X(xallocx)
// clang-format on
#define POINTER_TO(name) any_function *name;

static struct {
    ALL_FUNCTIONS(POINTER_TO)
} real;

#define REAL(name) ((__typeof__(hook_##name) *)real.name)
#define CALL(name, ...) REAL(name) __VA_ARGS__

#pragma weak dladdr1

static bool in_same_object(uintptr_t a, uintptr_t b)
{
    return object_at(a).bias == object_at(b).bias;
}

static any_function *next_named(const char *name)
{
    return __extension__(any_function *) dlsym(RTLD_NEXT, name);
}

/* The first call comes before there is a second thread. An old dlsym allocates, and can do without:
 * for that call, nothing is found. */
__attribute__((noinline)) static void find_allocator(void)
{
    static volatile bool has_begun;
    if (has_begun)
        return;
    has_begun = true;
#define LOOK_UP(name) real.name = next_named(#name);
    STANDARD_FUNCTIONS(LOOK_UP)
    if (gnu_get_libc_version)
        LOOK_UP(pvalloc)
}

#define HAS(name) (__builtin_expect(real.name != NULL, 1) || (find_allocator(), real.name))

static void *hook_malloc(size_t size)
{
    return HAS(malloc) ? COUNT_BLOCK(REAL(malloc)(size), size) : NULL;
}

/* These may call each other, as calloc may call malloc, and only the outer call counts. */
#define ALLOCATING_HOOK(name, parameters, arguments, size)      \
    static void *hook_##name parameters                         \
    {                                                           \
        const bool was_paused = pause_hooks(true);              \
        void *block = HAS(name) ? CALL(name, arguments) : NULL; \
        pause_hooks(was_paused);                                \
        return COUNT_BLOCK(block, size);                        \
    }

#define RESIZING_HOOK(name, parameters, arguments, size, is_empty) \
    static void *hook_##name parameters                            \
    {                                                              \
        const struct pending_release pending = begin_release(old); \
        const bool was_paused = pause_hooks(true);                 \
        void *block = HAS(name) ? CALL(name, arguments) : NULL;    \
        pause_hooks(was_paused);                                   \
        end_release(&pending, block || (is_empty));                \
        return COUNT_BLOCK(block, size);                           \
    }

// clang-format off
ALLOCATING_HOOK(calloc, (size_t count, size_t size), (count, size), count * size)
ALLOCATING_HOOK(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATING_HOOK(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATING_HOOK(valloc, (size_t size), (size), size)
ALLOCATING_HOOK(pvalloc, (size_t size), (size), size)
RESIZING_HOOK(realloc, (void *old, size_t size), (old, size), size, !size)
RESIZING_HOOK(reallocarray, (void *old, size_t count, size_t size), (old, count, size), count * size,
              !count || !size)
RESIZING_HOOK(rallocx, (void *old, size_t size, int flags), (old, size, flags), size, false)
// clang-format on

static int hook_posix_memalign(void **block, size_t alignment, size_t size)
{
    const bool was_paused = pause_hooks(true);
    const int failure = HAS(posix_memalign) ? REAL(posix_memalign)(block, alignment, size) : ENOMEM;
    pause_hooks(was_paused);
    if (!failure)
        COUNT_BLOCK(*block, size);
    return failure;
}

/* It resizes in place, and returns the size that the block then has. */
static size_t hook_xallocx(void *block, size_t size, size_t extra, int flags)
{
    const struct pending_release pending = begin_release(block);
    const size_t reached = REAL(xallocx)(block, size, extra, flags);
    end_release(&pending, reached >= size);
    if (reached >= size)
        COUNT_BLOCK(block, reached < size + extra ? reached : size + extra);
    return reached;
}

static void hook_free(void *block)
{
    if (!HAS(free))
        return;
    count_release(block);
    REAL(free)(block);
}

/* None of the others has more than three arguments, and all of those go in registers. `new` may
 * throw, so the hooks are not paused for it: if it calls malloc, that counts instead. */
#define OTHER_ALLOCATING_HOOK(name)                                                       \
    static void *hook_##name(size_t size, uintptr_t second, uintptr_t third)              \
    {                                                                                     \
        const uint64_t before = hooked_thread.random;                                     \
        void *block = REAL(name)(size, second, third);                                    \
        return hooked_thread.random == before ? count_other(block, size, CALLER) : block; \
    }
#define OTHER_RELEASING_HOOK(name)                                          \
    static void hook_##name(void *block, uintptr_t second, uintptr_t third) \
    {                                                                       \
        count_release(block);                                               \
        const bool was_paused = pause_hooks(true);                          \
        REAL(name)(block, second, third);                                   \
        pause_hooks(was_paused);                                            \
    }

__attribute__((noinline)) static void *count_other(void *block, size_t size, struct caller caller)
{
    return count_block(block, size, caller);
}

OTHER_ALLOCATING(OTHER_ALLOCATING_HOOK)
OTHER_RELEASING(OTHER_RELEASING_HOOK)

#define EXPORT(name) HOOK __typeof__(name)(name) __attribute__((alias("hook_" #name)));
STANDARD_FUNCTIONS(EXPORT)
EXPORT(pvalloc)

static bool is_first_malloc(void)
{
    const void *first = dlsym(RTLD_DEFAULT, "malloc");
    Dl_info info;
    void *symbol = NULL;
    /* A program that takes malloc's address has a stub of that name, which leads here. */
    return (uintptr_t)first == (uintptr_t)hook_malloc || !dladdr1 ||
           !dladdr1(first, &info, &symbol, RTLD_DL_SYMENT) || !symbol ||
           ((const Elf64_Sym *)symbol)->st_shndx == SHN_UNDEF;
}

/* Another library's function would misread the allocator's blocks. */
static void choose_measure(void)
{
    const uintptr_t allocator = (uintptr_t)real.malloc;
    any_function *usable_size = next_named("malloc_usable_size");
    if (gnu_get_libc_version && in_same_object(allocator, (uintptr_t)gnu_get_libc_version))
        block_measure.is_glibc = true;
    else if (usable_size && in_same_object(allocator, (uintptr_t)usable_size))
        block_measure.usable_size = (size_t(*)(void *))usable_size;
}

bool allocator_hook(void)
{
#define REDIRECTION(name) {#name, (any_function *)hook_##name, &real.name},
    static const struct redirection list[] = {ALL_FUNCTIONS(REDIRECTION)};
    if (!HAS(malloc) || !is_first_malloc())
        return false;
    if (agent.interval != 1)
        choose_measure();
    redirect_library((uintptr_t)real.malloc, list, sizeof list / sizeof *list);
    return true;
}
