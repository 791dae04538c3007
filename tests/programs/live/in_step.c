/* A thread that never sleeps, and keeps step with a tick of 4 ms for two seconds. No return address
 * shows when its work is over. It writes the seconds of that work to "spent".
 *
 *   in_step MODE OFFSET [PERIOD]
 *
 * The work starts OFFSET microseconds after a tick, and takes about 0.4 of each PERIOD.
 *
 *   handler    `work` is in the handler of a periodic signal, which interrupts `compute`
 *   profiling  Likewise, but the signal comes from a timer on the CPU clock, and so on the tick
 *   counter    Between calls of `work`, it spins on the cycle counter
 *   twofold    Likewise, but as long again is spent in `prepare` just before the work
 *   cramped    As `counter`, on a stack of one page
 *   coarse     It spins on the coarse clock, so the work starts on the tick
 *   flag       Likewise on a variable that another thread sets
 *   inlined    The work is in `main`, and `wait_until` polls the usual clock */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

enum { SECOND = 1000000000 };

static long period = 4000000, start, end, steps, worked, first_time, first_cycle, prepares;
static volatile long rounds;

static INLINED long read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec timespec_of(long time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static INLINED long cycles(void)
{
#if defined(__x86_64__)
    return (long)__builtin_ia32_rdtsc();
#else
    long count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#endif
}

static long next_tick(void)
{
    const long before = read_clock(CLOCK_MONOTONIC_COARSE);
    while (read_clock(CLOCK_MONOTONIC_COARSE) == before)
        continue;
    return read_clock(CLOCK_MONOTONIC);
}

static INLINED void take_steps(void)
{
    const long before = read_clock(CLOCK_MONOTONIC);
    for (volatile long i = 0; i < steps; i++)
        continue;
    const long took = read_clock(CLOCK_MONOTONIC) - before;
    steps += took < period * 2 / 5 ? steps / 16 : -steps / 16;
    worked += took < period ? took : period * 2 / 5;
}

static APART void work(void)
{
    take_steps();
}

static APART void prepare(void)
{
    for (volatile long i = 0; i < steps; i++)
        continue;
}

static void handle(int number)
{
    (void)number;
    work();
    rounds++;
}

static APART void compute(void)
{
    for (volatile long i = 0; rounds < (end - start) / period; i++)
        continue;
}

static void compute_with_signals(clockid_t clock, int number)
{
    timer_t timer;
    sigaction(number, &(struct sigaction){.sa_handler = handle}, NULL);
    timer_create(clock, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number},
                 &timer);
    const long first = clock == CLOCK_MONOTONIC ? start : period;
    timer_settime(timer, TIMER_ABSTIME,
                  &(struct itimerspec){timespec_of(period), timespec_of(first)}, NULL);
    compute();
    timer_delete(timer);
}

static void *count_rounds(void *unused)
{
    for (long due = start; due < end + SECOND; due += period, rounds++) {
        const struct timespec time = timespec_of(due);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    }
    return unused;
}

static APART void wait_until(long due)
{
    while (read_clock(CLOCK_MONOTONIC) < due)
        continue;
}

static APART void spin_and_work(void)
{
    const long time = read_clock(CLOCK_MONOTONIC), cycle = cycles();
    const double rate = (double)(cycle - first_cycle) / (double)(time - first_time);
    for (long due = start; due < end; due += period) {
        for (const long count = cycle + (long)((double)(due - time) * rate); cycles() < count;)
            continue;
        if (prepares)
            prepare();
        work();
    }
}

static void run_on_one_page(void (*routine)(void))
{
    const size_t size = (size_t)getpagesize();
    char *pages = mmap(NULL, 4 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 2 * size, size, PROT_READ | PROT_WRITE);
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = pages + 2 * size, .ss_size = size};
    callee.uc_link = &caller;
    makecontext(&callee, routine, 0);
    swapcontext(&caller, &callee);
}

int main(int word_count, char **words)
{
    if (word_count < 3)
        return 2;
    const char *mode = words[1];
    period = word_count > 3 ? strtol(words[3], NULL, 10) * 1000 : period;
    steps = period / 8;
    first_time = read_clock(CLOCK_MONOTONIC);
    first_cycle = cycles();
    nanosleep(&(struct timespec){0, SECOND / 10}, NULL);
    start = next_tick() + strtol(words[2], NULL, 10) * 1000;
    end = start + 2L * SECOND;
    if (strcmp(mode, "handler") == 0) {
        compute_with_signals(CLOCK_MONOTONIC, SIGRTMIN + 3);
    } else if (strcmp(mode, "profiling") == 0) {
        compute_with_signals(CLOCK_THREAD_CPUTIME_ID, SIGPROF);
    } else if (strcmp(mode, "counter") == 0 || strcmp(mode, "twofold") == 0) {
        prepares = *mode == 't';
        spin_and_work();
    } else if (strcmp(mode, "cramped") == 0) {
        run_on_one_page(spin_and_work);
    } else if (strcmp(mode, "coarse") == 0) {
        for (long time = 0; time < end; work())
            for (time = read_clock(CLOCK_MONOTONIC_COARSE);
                 read_clock(CLOCK_MONOTONIC_COARSE) == time;)
                continue;
    } else if (strcmp(mode, "flag") == 0) {
        pthread_create(&(pthread_t){0}, NULL, count_rounds, NULL);
        for (long seen = 0; seen < (end - start) / period; seen = rounds, work())
            while (rounds == seen)
                continue;
    } else if (strcmp(mode, "inlined") == 0) {
        for (long due = start; due < end; due += period) {
            wait_until(due);
            take_steps();
        }
    }
    FILE *file = fopen("spent", "w");
    return !file || fprintf(file, "%f\n", (double)worked / SECOND) < 0 || fclose(file);
}
