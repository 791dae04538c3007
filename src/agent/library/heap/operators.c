/* operators.c - the hooks of C++'s new and delete.
 *
 * Those of the standard libraries call malloc and free, and are only passed on. jemalloc and
 * tcmalloc have their own, which do not. */
#include <dlfcn.h>
#include <link.h>

#include "agent/library/heap/allocator.h"
#include "agent/library/heap/events.h"

/* Their mangled names. "a" is for arrays; then come a size, an alignment and the nothrow tag. */
// clang-format off
#define NEW_OPERATORS(X)                                                           \
    X(_Znwm) X(_ZnwmRKSt9nothrow_t) X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_Znam) X(_ZnamRKSt9nothrow_t) X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETE_OPERATORS(X)                                                        \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t)                                   \
    X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t)                                   \
    X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
// clang-format on
#define OPERATOR_NUMBER(name) OPERATOR##name,
#define OPERATOR_NAME(name) #name,

enum cxx_operator {
    NEW_OPERATORS(OPERATOR_NUMBER) DELETE_OPERATORS(OPERATOR_NUMBER) OPERATOR_COUNT
};

/* None has more than three arguments, and all of those go in registers. */
typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

static any_function *_Atomic real_operators[OPERATOR_COUNT];
static bool is_allocators[OPERATOR_COUNT];

/* All at once, since a later dlsym could free a message of dlerror's that the program holds. */
static void find_operators_in(void *scope)
{
    static const char *const names[] = {NEW_OPERATORS(OPERATOR_NAME)
                                            DELETE_OPERATORS(OPERATOR_NAME)};
    for (enum cxx_operator which = 0; which < OPERATOR_COUNT; which++) {
        void *found = real_operators[which] ? NULL : dlsym(scope, names[which]);
        Dl_info home;
        if (!found || in_same_object(found, real_operators) || !dladdr(found, &home))
            continue;
        /* Never closed, since the next library to be loaded will be sent there too. */
        if (scope != RTLD_NEXT)
            dlopen(home.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        is_allocators[which] = allocator_has(found);
        real_operators[which] = __extension__(any_function *) found;
    }
    /* The first call takes the message, and the second frees it. */
    dlerror();
    dlerror();
}

__attribute__((constructor)) static void find_global_operators(void)
{
    const int old_errno = errno;
    const bool was_paused = pause_sampling(true);
    find_operators_in(RTLD_NEXT);
    pause_sampling(was_paused);
    errno = old_errno;
}

struct object_search {
    size_t place;
    const char *path;
};

static int take_path(struct dl_phdr_info *info, size_t size, void *wanted)
{
    (void)size;
    struct object_search *search = wanted;
    search->path = info->dlpi_name;
    return search->place-- == 0;
}

/* A C program can load a C++ library for itself alone. That still finds our operators first, while
 * RTLD_NEXT does not lead to its own. */
__attribute__((noinline)) static any_function *find_operator(enum cxx_operator which)
{
    const int old_errno = errno;
    const bool was_paused = pause_sampling(true);
    find_operators_in(RTLD_NEXT);
    for (size_t place = 1; !real_operators[which]; place++) {
        struct object_search search = {.place = place};
        if (!dl_iterate_phdr(take_path, &search))
            break;
        void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!library)
            continue;
        find_operators_in(library);
        NEXT(dlclose)(library);
    }
    pause_sampling(was_paused);
    errno = old_errno;
    return real_operators[which];
}

static inline any_function *real_operator(enum cxx_operator which)
{
    any_function *known = real_operators[which];
    return __builtin_expect(known != NULL, 1) ? known : find_operator(which);
}

static inline void *run_new(enum cxx_operator which, size_t size, uintptr_t second, uintptr_t third)
{
    new_function *real = (new_function *)real_operator(which);
    if (!is_allocators[which])
        return real(size, second, third);
    /* If it calls malloc, that counts. The count is not suspended, since it may throw. */
    const uint64_t before = byte_count.allocated;
    void *block = real(size, second, third);
    return byte_count.allocated == before ? count_block(block, size) : block;
}

static inline void run_delete(enum cxx_operator which, void *block, uintptr_t second,
                              uintptr_t third)
{
    delete_function *real = (delete_function *)real_operator(which);
    if (is_allocators[which] && may_be_sampled(block))
        release_if_sampled(block);
    real(block, second, third);
}

#define NEW_HOOK(name)                                         \
    HOOK new_function name;                                    \
    void *name(size_t size, uintptr_t second, uintptr_t third) \
    {                                                          \
        return run_new(OPERATOR##name, size, second, third);   \
    }
#define DELETE_HOOK(name)                                     \
    HOOK delete_function name;                                \
    void name(void *block, uintptr_t second, uintptr_t third) \
    {                                                         \
        run_delete(OPERATOR##name, block, second, third);     \
    }

NEW_OPERATORS(NEW_HOOK)
DELETE_OPERATORS(DELETE_HOOK)
