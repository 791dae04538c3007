#include "agent/library/timer/timer.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "agent/library/channel.h"
#include "agent/library/timer/signals.h"

enum {
    /* The mean size of a copy, which keeps the cost of sampling near 2%. */
    COPY_ALLOWANCE = 64 << 10,
};

static atomic_bool has_sampled;

static struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
}

/* Random, so that a thread shorter than the period has its fair chance of a sample. The kernel
 * looks at CPU timers only on its tick, which already spreads them over that long. */
static uint64_t first_expiry(void)
{
    struct timespec tick = {0};
    KERNEL(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    if (agent.interval <= (uint64_t)tick.tv_nsec)
        return 1;
    const uint64_t random = read_clock(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15) >> 24;
    return 1 + random % (agent.interval - (uint64_t)tick.tv_nsec);
}

void timer_start(struct agent_thread *thread)
{
    /* Shorter, and it could expire while it is being set, with us as the sample. */
    enum { SHORTEST_WAIT = 10000 };
    struct sigevent event = {.sigev_value.sival_ptr = thread,
                             .sigev_signo = signal_number(),
                             .sigev_notify = SIGEV_THREAD_ID};
    const struct itimerspec times = {timespec_of(agent.interval),
                                     timespec_of(SHORTEST_WAIT + first_expiry())};
    thread->samples = 0;
    thread->copy_allowance = MOST_STACK_BYTES;
    thread->reported_clock = 0;
    thread->tid = event._sigev_un._tid = (int32_t)KERNEL(SYS_gettid);
    if (KERNEL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer) == 0)
        KERNEL(SYS_timer_settime, thread->timer, 0, &times);
    else
        thread->timer = -1;
}

void timer_stop(struct agent_thread *thread)
{
    KERNEL(SYS_timer_delete, thread->timer);
    timer_send_remainder(thread);
}

/* Takes the CPU time that the thread has not reported. Another thread may do so at exit. */
static struct cpu_record take_time(struct agent_thread *thread)
{
    enum { THREAD_SCHEDULER_CLOCK = 6 };
    struct cpu_record record = {.time = read_clock(CLOCK_MONOTONIC),
                                .routine = (uintptr_t)thread->routine,
                                .tid = thread->tid,
                                .earlier_samples = thread->samples};
    record.clock = read_clock(~(long)record.tid * 8 + THREAD_SCHEDULER_CLOCK);
    uint64_t before = thread->reported_clock;
    while (before < record.clock &&
           !atomic_compare_exchange_weak(&thread->reported_clock, &before, record.clock))
        continue;
    record.weight = before < record.clock ? record.clock - before : 0;
    if (record.tid == KERNEL(SYS_gettid))
        KERNEL(SYS_prctl, PR_GET_NAME, record.name);
    return record;
}

void timer_send_start_up(struct agent_thread *thread)
{
    const struct cpu_record record = take_time(thread);
    channel_send(AGENT_START_UP, &record, sizeof record);
}

void timer_send_remainder(struct agent_thread *thread)
{
    const struct cpu_record record = take_time(thread);
    channel_send(AGENT_REMAINDER, &record, sizeof record);
}

/* ---- Samples ---- */

#if defined(__x86_64__)
static uintptr_t stack_pointer(const mcontext_t *machine)
{
    return (uintptr_t)machine->gregs[REG_RSP];
}

static void copy_registers(struct stack_copy *copy, const mcontext_t *machine)
{
    static const uint8_t places[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof places; i++)
        copy->registers[i] = (uint64_t)machine->gregs[places[i]];
    copy->pc = (uint64_t)machine->gregs[REG_RIP];
}
#else
static uintptr_t stack_pointer(const mcontext_t *machine)
{
    return machine->sp;
}

static void copy_registers(struct stack_copy *copy, const mcontext_t *machine)
{
    for (size_t i = 0; i < 31; i++)
        copy->registers[i] = machine->regs[i];
    copy->registers[31] = machine->sp;
    copy->registers[32] = copy->pc = machine->pc;
}
#endif

/* For sandboxes that refuse process_vm_readv. Not memcpy, which a sanitizer would check. */
static size_t copy_readable_words(uint64_t *to, uintptr_t from, size_t size)
{
    size_t done = 0;
    for (; from % sizeof *to == 0 && done + sizeof *to <= size; done += sizeof *to) {
        if ((!done || (from + done) % SMALLEST_PAGE == 0) && !is_readable(from + done))
            break;
        *to++ = *(const volatile uint64_t *)(from + done);
    }
    return done;
}

/* The kernel's copy stops at a page that is not there, where ours would crash. */
static size_t copy_stack(void *to, uintptr_t from, size_t size, int32_t tid, bool is_own)
{
    const struct iovec local = {to, size}, remote = {(void *)from, size};
    const long copied = KERNEL(SYS_process_vm_readv, tid, &local, 1, &remote, 1);
    if (copied >= 0)
        return (size_t)copied;
    /* What lies beyond a foreign stack could be unmapped by another thread as we read it. */
    return copy_readable_words(to, from, is_own ? size : SMALLEST_PAGE - from % SMALLEST_PAGE);
}

/* A large stack is copied whole only now and then. proftui completes the others from those. */
static size_t allow_copy(struct agent_thread *thread, size_t wanted)
{
    const size_t saved = thread->copy_allowance + COPY_ALLOWANCE;
    const size_t allowed = saved < MOST_STACK_BYTES ? saved : MOST_STACK_BYTES;
    const size_t size = wanted <= allowed ? wanted : COPY_ALLOWANCE / 2;
    thread->copy_allowance = allowed - size;
    return size;
}

void timer_take_sample(struct agent_thread *thread, const ucontext_t *context)
{
    const uintptr_t bottom = stack_pointer(&context->uc_mcontext);
    const uintptr_t used = thread->stack_top - bottom;
    const bool is_own = used < thread->stack_size;
    /* We do not know where a coroutine's stack ends. */
    const size_t size = allow_copy(thread, is_own ? used : COPY_ALLOWANCE);
    const struct cpu_record taken = take_time(thread);
    const struct reservation reserved =
        channel_reserve(AGENT_SAMPLE, sizeof taken + sizeof(struct stack_copy) + size);
    if (!reserved.body)
        return;
    struct cpu_record *record = reserved.body;
    struct stack_copy *copy = (struct stack_copy *)(record + 1);
    *record = taken;
    copy_registers(copy, &context->uc_mcontext);
    copy->size = copy_stack(copy + 1, bottom, size, taken.tid, is_own);
    channel_commit(reserved);
    thread->samples++;
    has_sampled = true;
}

/* ---- The job ---- */

static void start(void)
{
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
