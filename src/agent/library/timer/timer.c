#include "agent/library/timer/timer.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "agent/library/channel.h"
#include "agent/library/python.h"
#include "agent/library/timer/machine.h"
#include "agent/library/timer/signals.h"
#include "agent/library/vdso.h"

enum {
    /* The mean size of a copy, which keeps the cost of sampling near 2%. */
    COPY_ALLOWANCE = 64 << 10,
    MOST_SAVED_ALLOWANCE = 2 * MOST_STACK_BYTES,
    /* A change of depth within this is just a call of a small function. */
    LEAF_BYTES = 512,
    /* In nanoseconds. A shorter timer could expire while it is being set, and so sample the agent
     * itself. */
    SHORTEST_STEP = 20000,
};

static atomic_bool has_sampled;
static uint64_t tick_length;
/* The timers' interval. Counting their expiries reads a CPU clock without a system call. */
static uint64_t step;

static struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
}

/* Random, so that a thread shorter than the period has its fair chance of a sample. The kernel
 * looks at CPU timers only on its tick, which already spreads them over that long. */
static uint64_t first_wait(void)
{
    if (agent.interval <= tick_length)
        return SHORTEST_STEP;
    const uint64_t random = read_clock(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15) >> 24;
    return SHORTEST_STEP + random % (agent.interval - tick_length);
}

void timer_start(struct agent_thread *thread)
{
    struct sigevent event = {.sigev_value.sival_ptr = thread,
                             .sigev_signo = signal_number(),
                             .sigev_notify = SIGEV_THREAD_ID};
    thread->samples = 0;
    thread->copy_allowance = MOST_SAVED_ALLOWANCE;
    thread->reported_clock = 0;
    thread->tid = event._sigev_un._tid = (int32_t)KERNEL(SYS_gettid);
    KERNEL(SYS_prctl, PR_GET_NAME, thread->first_name);
    /* Only libc starts a thread with the signal blocked, to wait for it: glibc did before 2.34. */
    if (signal_is_blocked() ||
        KERNEL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer) != 0) {
        thread->timer = -1;
        return;
    }
    thread->next_expiry = first_wait();
    thread->next_expiry += read_clock(CLOCK_THREAD_CPUTIME_ID);
    const struct itimerspec times = {timespec_of(step), timespec_of(thread->next_expiry)};
    KERNEL(SYS_timer_settime, thread->timer, TIMER_ABSTIME, &times);
}

/* The id is forgotten first, since the kernel can give it to one of the program's timers. */
static void delete_timer(struct agent_thread *thread)
{
    const int timer = thread->timer;
    thread->timer = -1;
    if (timer >= 0)
        KERNEL(SYS_timer_delete, timer);
}

void timer_stop(struct agent_thread *thread)
{
    delete_timer(thread);
    timer_send_remainder(thread);
}

/* Takes the CPU time up to `clock` that the thread has not reported. Another thread may do so at
 * exit. */
static struct cpu_record take_time(struct agent_thread *thread, uint64_t time, uint64_t clock)
{
    uint64_t before = thread->reported_clock;
    while (before < clock && !atomic_compare_exchange_weak(&thread->reported_clock, &before, clock))
        continue;
    return (struct cpu_record){.time = time,
                               .clock = before < clock ? clock : before,
                               .weight = before < clock ? clock - before : 0,
                               .routine = (uintptr_t)thread->routine,
                               .tid = thread->tid,
                               .earlier_samples = thread->samples};
}

static void send_exact_time(struct agent_thread *thread, enum agent_record_kind kind)
{
    /* The kernel's id for another thread's CPU clock is ~tid * 8 plus this. */
    enum { THREAD_SCHEDULER_CLOCK = 6 };
    struct cpu_record record =
        take_time(thread, read_clock(CLOCK_MONOTONIC),
                  read_clock(~(long)thread->tid * 8 + THREAD_SCHEDULER_CLOCK));
    if (record.tid == KERNEL(SYS_gettid))
        KERNEL(SYS_prctl, PR_GET_NAME, record.name);
    channel_send(kind, &record, sizeof record);
}

void timer_send_start_up(struct agent_thread *thread)
{
    send_exact_time(thread, AGENT_START_UP);
}

void timer_send_remainder(struct agent_thread *thread)
{
    send_exact_time(thread, AGENT_REMAINDER);
}

/* ---- Samples ---- */

/* For a stack that may end anywhere, as a coroutine's does. The kernel's copy stops at a page that
 * is not there, where ours would crash. */
static size_t copy_unknown_stack(void *to, uintptr_t from, size_t size, int32_t tid)
{
    const struct iovec local = {to, size}, remote = {(void *)from, size};
    const long copied = agent_may_call_at_once()
                            ? KERNEL(SYS_process_vm_readv, tid, &local, 1, &remote, 1)
                            : -EPERM;
    if (copied >= 0 || copied == -EFAULT)
        return copied < 0 ? 0 : (size_t)copied;
    /* An empty stack's pointer is just past its last page. */
    const size_t rest_of_page = -from % SMALLEST_PAGE;
    return copy_words(to, from, size < rest_of_page ? size : rest_of_page);
}

/* A large stack is copied whole when its depth has changed, and otherwise only now and then.
 * proftui completes the others from those. */
static size_t allow_copy(struct agent_thread *thread, size_t wanted)
{
    const size_t saved = thread->copy_allowance + COPY_ALLOWANCE;
    const size_t allowed = saved < MOST_SAVED_ALLOWANCE ? saved : MOST_SAVED_ALLOWANCE;
    const bool has_moved = wanted > thread->last_whole_copy + LEAF_BYTES ||
                           thread->last_whole_copy > wanted + LEAF_BYTES;
    const bool is_due = wanted <= COPY_ALLOWANCE || has_moved || allowed == MOST_SAVED_ALLOWANCE;
    const bool is_whole = is_due && wanted <= allowed && wanted <= MOST_STACK_BYTES &&
                          wanted <= channel_capacity() / 2;
    const size_t size = is_whole ? wanted : COPY_ALLOWANCE / 2;
    if (is_whole || has_moved)
        thread->last_whole_copy = is_whole ? wanted : 0;
    thread->copy_allowance = allowed - size;
    return size;
}

void timer_take_sample(struct agent_thread *thread, const siginfo_t *info,
                       const ucontext_t *context)
{
    const uint64_t clock = thread->next_expiry + (uint64_t)info->si_overrun * step;
    thread->next_expiry = clock + step;
    if (channel_is_abandoned() && agent_may_call_at_once())
        delete_timer(thread);
    if (channel_is_unmapped())
        return;
    const uintptr_t bottom = stack_pointer(&context->uc_mcontext);
    const uintptr_t used = thread->stack_top - bottom;
    const size_t size = allow_copy(thread, used < thread->stack_size ? used : COPY_ALLOWANCE);
    const struct cpu_record taken = take_time(thread, vdso_exact_time(), clock);
    const struct python_stack python = python_take_stack();
    const size_t python_size = python.depth * sizeof *python.frames;
    const struct reservation reserved = channel_reserve(
        AGENT_SAMPLE, sizeof taken + sizeof(struct stack_copy) + python_size + size);
    if (!reserved.body) {
        python_release_stack(python);
        return;
    }
    struct cpu_record *record = reserved.body;
    struct stack_copy *copy = (struct stack_copy *)(record + 1);
    *record = taken;
    /* proftui reads later names from /proc. */
    if (!thread->samples)
        copy_words(record->name, (uintptr_t)thread->first_name, sizeof record->name);
    copy_registers(copy, &context->uc_mcontext);
    copy->python_depth = python.depth;
    char *bytes = (char *)(copy + 1) + copy_words(copy + 1, (uintptr_t)python.frames, python_size);
    python_release_stack(python);
    copy->size = bottom >= thread->readable_from && bottom < thread->stack_top
                     ? copy_words(bytes, bottom, size)
                     : copy_unknown_stack(bytes, bottom, size, taken.tid);
    channel_commit(reserved);
    thread->samples++;
    has_sampled = true;
}

/* ---- The job ---- */

static void start(void)
{
    struct timespec tick = {0};
    KERNEL(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    tick_length = (uint64_t)tick.tv_nsec;
    /* Either way it fires on each tick, but short steps measure better. */
    step = agent.interval <= tick_length ? SHORTEST_STEP : agent.interval;
    channel_send_mappings();
    signal_take();
    threads_start();
}

static void start_in_child(void)
{
    has_sampled = false;
    threads_keep_only_this();
}

static void flush(void)
{
    if (has_sampled)
        channel_send_mappings();
    threads_send_remainders();
}

/* proftui reads new mappings from /proc, and needs telling only of those that are about to go. */
static int unload(void *library)
{
    if (has_sampled && agent_is_recording())
        channel_send_mappings();
    return NEXT(dlclose)(library);
}

const struct agent_job agent_job = {
    .start = start,
    .start_in_child = start_in_child,
    .flush = flush,
    .stop = threads_stop_timers,
    .unload = unload,
    .takes_call = signal_takes_call,
};
