#include "agent/library/timer/threads.h"

#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <threads.h>

#include "agent/library/timer/machine.h"
#include "agent/library/timer/signal_stack.h"
#include "agent/library/timer/signals.h"
#include "agent/library/timer/timer.h"

enum {
    /* libc's own frames, above the one that starts a thread. */
    ROOT_FRAMES_SIZE = 1024,
    /* What else libc keeps in a thread's stack, besides the modules' thread-local variables. */
    LIBC_ROOM = 8 << 10,
    /* The kernel places no mapping within 128 MiB of the first stack's top. */
    LARGEST_FIRST_STACK = 120 << 20,
    BLOCK_SIZE = GUARD_SIZE + SIGNAL_STACK_SIZE + THREAD_ROOM,
};

_Static_assert(sizeof(struct agent_thread) <= THREAD_ROOM, "a thread fits above its stack");

__attribute__((weak)) extern void *__libc_stack_end;

_Thread_local struct agent_thread *this_thread __attribute__((tls_model("initial-exec")));
static struct agent_thread *_Atomic all_threads, *_Atomic free_threads;
static atomic_flag is_taking_free;
static pthread_key_t ending_key;
static size_t thread_local_size;

static void release(struct agent_thread *thread)
{
    thread->next_free = free_threads;
    while (!atomic_compare_exchange_weak(&free_threads, &thread->next_free, thread))
        continue;
}

/* One taker at a time, or the head could leave and return unnoticed. Others make a new one. */
static struct agent_thread *take_free(void)
{
    if (atomic_flag_test_and_set(&is_taking_free))
        return NULL;
    struct agent_thread *thread = free_threads;
    while (thread && !atomic_compare_exchange_weak(&free_threads, &thread, thread->next_free))
        continue;
    atomic_flag_clear(&is_taking_free);
    return thread;
}

static struct agent_thread *new_thread(any_function *routine, void *argument)
{
    struct agent_thread *thread = take_free();
    if (!thread) {
        char *block = map_memory(BLOCK_SIZE, -1);
        if (!block)
            return NULL;
        if (agent.are_mappings_locked)
            KERNEL(SYS_munlock, block, BLOCK_SIZE);
        KERNEL(SYS_mprotect, block, GUARD_SIZE, PROT_NONE);
        thread = (struct agent_thread *)(block + GUARD_SIZE + SIGNAL_STACK_SIZE);
        thread->next = all_threads;
        while (!atomic_compare_exchange_weak(&all_threads, &thread->next, thread))
            continue;
    }
    thread->routine = routine;
    thread->argument = argument;
    return thread;
}

static void end_thread(void *state)
{
    struct agent_thread *thread = state;
    if (!agent_is_recording())
        return;
    timer_stop(thread);
    thread->tid = 0;
    this_thread = NULL;
    if (signal_stack_leave(thread))
        release(thread);
}

static void begin_thread(struct agent_thread *thread, const void *first_frame)
{
    uintptr_t top = (uintptr_t)first_frame + ROOT_FRAMES_SIZE;
    if (!is_readable(top - sizeof top))
        top -= top % SMALLEST_PAGE;
    const size_t margin = thread->stack_margin;
    thread->stack_top = top;
    thread->readable_from = top - (thread->stack_size > margin ? thread->stack_size - margin : 0);
    this_thread = thread;
    pthread_setspecific(ending_key, thread);
    signal_stack_enter(thread);
    timer_start(thread);
}

static int add_thread_local_size(struct dl_phdr_info *module, size_t size, void *sum)
{
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)sum += module->dlpi_phdr[i].p_memsz + 2 * module->dlpi_phdr[i].p_align;
    return 0;
}

void threads_start(void)
{
    struct rlimit stack = {0};
    KERNEL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &stack);
    struct agent_thread *thread = new_thread(NULL, NULL);
    if (!thread || pthread_key_create(&ending_key, end_thread) != 0) {
        agent.pid = 0;
        return;
    }
    thread->stack_size =
        stack.rlim_cur < LARGEST_FIRST_STACK ? stack.rlim_cur : LARGEST_FIRST_STACK;
    thread->stack_margin = 0;
    dl_iterate_phdr(add_thread_local_size, &thread_local_size);
    signal_unblock();
    begin_thread(thread, &__libc_stack_end ? __libc_stack_end : __builtin_frame_address(0));
    timer_send_start_up(thread);
}

void threads_keep_only_this(void)
{
    struct agent_thread *thread = this_thread;
    all_threads = thread;
    free_threads = NULL;
    atomic_flag_clear(&is_taking_free);
    if (!thread || !agent.pid)
        return;
    thread->next = NULL;
    timer_start(thread);
}

bool threads_include(const struct agent_thread *wanted)
{
    const struct agent_thread *thread = all_threads;
    while (thread && thread != wanted)
        thread = thread->next;
    return thread;
}

void threads_send_remainders(void)
{
    for (struct agent_thread *thread = all_threads; thread; thread = thread->next)
        if (thread->tid)
            timer_send_remainder(thread);
}

void threads_stop_timers(void)
{
    for (struct agent_thread *thread = all_threads; thread; thread = thread->next)
        if (thread->tid)
            timer_stop(thread);
}

/* ---- Hooks. The last call in each routine is a jump, which leaves no frame of ours. ---- */

static void *run_posix_thread(void *state)
{
    struct agent_thread *thread = state;
    if (agent_may_call())
        begin_thread(thread, __builtin_frame_address(0));
    return ((void *(*)(void *))thread->routine)(thread->argument);
}

static int run_c11_thread(void *state)
{
    struct agent_thread *thread = state;
    if (agent_may_call())
        begin_thread(thread, __builtin_frame_address(0));
    return ((thrd_start_t)thread->routine)(thread->argument);
}

static struct agent_thread *prepare_thread(any_function *routine, void *argument,
                                           const pthread_attr_t *attributes)
{
    agent_start();
    struct agent_thread *thread = agent_is_recording() ? new_thread(routine, argument) : NULL;
    if (!thread)
        return NULL;
    pthread_attr_t defaults;
    size_t guard_size = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &thread->stack_size);
    pthread_attr_getguardsize(attributes ? attributes : &defaults, &guard_size);
    pthread_attr_destroy(&defaults);
    thread->stack_margin = thread_local_size + LIBC_ROOM + guard_size;
    return thread;
}

HOOK int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                        void *argument)
{
    struct agent_thread *thread = prepare_thread((any_function *)routine, argument, attributes);
    if (!thread)
        return NEXT(pthread_create)(id, attributes, routine, argument);
    const int failure = NEXT(pthread_create)(id, attributes, run_posix_thread, thread);
    if (failure)
        release(thread);
    return failure;
}

HOOK int thrd_create(thrd_t *id, thrd_start_t routine, void *argument)
{
    if (!NEXT(thrd_create))
        return thrd_error;
    struct agent_thread *thread = prepare_thread((any_function *)routine, argument, NULL);
    if (!thread)
        return NEXT(thrd_create)(id, routine, argument);
    const int result = NEXT(thrd_create)(id, run_c11_thread, thread);
    if (result != thrd_success)
        release(thread);
    return result;
}

/* A thread can put a guard page inside its own stack, and a sample must not read across that. An
 * allocator may call this as it starts, when dlsym would call the allocator. */
HOOK int mprotect(void *start, size_t size, int access)
{
    struct agent_thread *thread = this_thread;
    const uintptr_t end = ((uintptr_t)start + size + GUARD_SIZE - 1) / GUARD_SIZE * GUARD_SIZE;
    if (thread && !(access & PROT_READ) && (uintptr_t)start < thread->stack_top &&
        end > thread->readable_from)
        thread->readable_from = end;
    return next_functions[HOOKED_mprotect]
               ? NEXT(mprotect)(start, size, access)
               : (int)libc_result(KERNEL(SYS_mprotect, start, size, access));
}
