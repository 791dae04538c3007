#include "agent/library/timer/threads.h"

#include <pthread.h>
#include <sys/mman.h>
#include <threads.h>

#include "agent/library/timer/signals.h"
#include "agent/library/timer/timer.h"

enum {
    GUARD_SIZE = 64 << 10, /* a multiple of any page's size */
    /* libc's own frames, above the one that starts a thread. */
    ROOT_FRAMES_SIZE = 1024,
    USUAL_STACK_SIZE = 8 << 20,
    LARGEST_FIRST_STACK = 1 << 30,
};

__attribute__((weak)) extern void *__libc_stack_end;

_Thread_local struct agent_thread *this_thread __attribute__((tls_model("initial-exec")));
static struct agent_thread *_Atomic all_threads, *_Atomic free_threads;
static atomic_flag is_taking_free;
static pthread_key_t ending_key;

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

static struct agent_thread *new_thread(any_function *routine, void *argument, size_t stack_size)
{
    struct agent_thread *thread = take_free();
    if (!thread) {
        char *block = map_memory(GUARD_SIZE + SIGNAL_STACK_SIZE + sizeof *thread, -1);
        if (!block)
            return NULL;
        KERNEL(SYS_mprotect, block, GUARD_SIZE, PROT_NONE);
        thread = (struct agent_thread *)(block + GUARD_SIZE + SIGNAL_STACK_SIZE);
        thread->next = all_threads;
        while (!atomic_compare_exchange_weak(&all_threads, &thread->next, thread))
            continue;
    }
    thread->routine = routine;
    thread->argument = argument;
    thread->stack_size = stack_size;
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
    if (signal_leave_thread(thread))
        release(thread);
}

static void begin_thread(struct agent_thread *thread, uintptr_t stack_top)
{
    thread->stack_top = stack_top;
    this_thread = thread;
    pthread_setspecific(ending_key, thread);
    signal_enter_thread(thread);
    timer_start(thread);
}

void threads_start(void)
{
    struct agent_thread *thread = new_thread(NULL, NULL, LARGEST_FIRST_STACK);
    if (!thread || pthread_key_create(&ending_key, end_thread) != 0) {
        agent.pid = 0;
        return;
    }
    void *top = &__libc_stack_end ? __libc_stack_end : __builtin_frame_address(0);
    begin_thread(thread, (uintptr_t)top + ROOT_FRAMES_SIZE);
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
    begin_thread(thread, (uintptr_t)__builtin_frame_address(0) + ROOT_FRAMES_SIZE);
    return ((void *(*)(void *))thread->routine)(thread->argument);
}

static int run_c11_thread(void *state)
{
    struct agent_thread *thread = state;
    begin_thread(thread, (uintptr_t)__builtin_frame_address(0) + ROOT_FRAMES_SIZE);
    return ((thrd_start_t)thread->routine)(thread->argument);
}

static struct agent_thread *prepare_thread(any_function *routine, void *argument,
                                           const pthread_attr_t *attributes)
{
    size_t size = 0;
    agent_start();
    if (attributes)
        pthread_attr_getstacksize(attributes, &size);
    return agent_is_recording() ? new_thread(routine, argument, size ? size : USUAL_STACK_SIZE)
                                : NULL;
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
