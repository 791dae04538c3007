#include "agent/library/heap/stack_bounds.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

enum {
    LARGEST_FIRST_STACK = 1 << 30,
    /* The two words are within this many of a thread's descriptor, and that this near the top. */
    DESCRIPTOR_WORDS = 256,
    LARGEST_DESCRIPTOR = 64 << 10,
};

_Thread_local struct stack_bounds own_stack __attribute__((tls_model("initial-exec")));

/* The kernel puts the random bytes above the first frame, and maps nothing within the limit. */
void stack_bounds_start(void)
{
    struct rlimit limit = {0};
    KERNEL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    const uintptr_t high = getauxval(AT_RANDOM) & ~(sizeof high - 1);
    const uintptr_t size =
        limit.rlim_cur < LARGEST_FIRST_STACK ? limit.rlim_cur : LARGEST_FIRST_STACK;
    if (high > size && KERNEL(SYS_gettid) == KERNEL(SYS_getpid))
        own_stack = (struct stack_bounds){high - size, high};
}

/* pthread_getattr_np allocates, locks and makes a system call. But glibc and musl both keep a
 * thread's descriptor at the top of its stack's block. This searches the descriptor for two
 * neighbouring words that could be the block's start and size. */
void stack_bounds_find(void)
{
    const uintptr_t self = (uintptr_t)pthread_self(), *words = (const uintptr_t *)self;
    const uintptr_t locals = (uintptr_t)&own_stack, top = locals < self ? locals : self;
    for (size_t i = 1; !own_stack.high && i < DESCRIPTOR_WORDS; i++) {
        if ((uintptr_t)&words[i] / SMALLEST_PAGE != self / SMALLEST_PAGE)
            return;
        const uintptr_t start = words[i - 1], size = words[i];
        if (size >= SMALLEST_PAGE && size < start && start < top &&
            start + size - self - 1 < LARGEST_DESCRIPTOR)
            own_stack = (struct stack_bounds){start, top & ~(sizeof top - 1)};
    }
}
