/* signal_stacks NAME: uses signals, their stacks or cancellation in one way that a sampler's signal
 * could disturb, uses CPU time in `work`, and prints what it saw. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "burn.h"

BURNER(work)
BURNER(in_handler)

enum { WHILE = 100000, STACK_SIZE = 128 << 10 };

static char alternate[STACK_SIZE];
static atomic_int caught, misplaced;
static sigjmp_buf recovery;

static void register_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
}

static void handle(int number, void (*handler)(int), int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK | flags},
              NULL);
}

static bool is_on_alternate(void)
{
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)alternate < sizeof alternate;
}

static pthread_t start(void *(*routine)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, NULL) != 0)
        abort();
    return thread;
}

static void jump_back(int number)
{
    caught += is_on_alternate();
    siglongjmp(recovery, number);
}

static void *recover_and_wait(void *unused)
{
    register_stack();
    if (!sigsetjmp(recovery, 0))
        raise(SIGUSR1);
    work(WHILE);
    caught++;
    pause();
    return unused;
}

static void longjmp_then_cancel(void)
{
    handle(SIGUSR1, jump_back, SA_NODEFER);
    const pthread_t thread = start(recover_and_wait);
    while (caught < 2)
        usleep(10000);
    usleep(20000);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    puts("joined");
}

static void *cancel_self(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT: that is the test
    pthread_cancel(pthread_self());
    return unused;
}

static void self_cancel(void)
{
    void *result = NULL;
    pthread_join(start(cancel_self), &result);
    work(WHILE);
    puts(result == PTHREAD_CANCELED ? "cancelled" : "ended");
}

static void *share_stack(void *unused)
{
    register_stack();
    work(WHILE);
    return unused;
}

/* No signal comes, so the stack could as well have been freed. */
static void unused_stack(void)
{
    const pthread_t threads[] = {start(share_stack), start(share_stack)};
    syscall(SYS_sigaltstack, &(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    work(WHILE);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    int changed = 0;
    for (size_t i = 0; i < sizeof alternate; i++)
        changed += alternate[i] != 0;
    printf("%d bytes changed\n", changed);
}

static void use_much_stack(int number)
{
    volatile char frame[1 << 20];
    for (size_t i = sizeof frame; i > 0; i -= 512)
        frame[i - 1] = (char)number;
    in_handler(WHILE / 2);
    caught++;
}

static void raise_together(void)
{
    sigset_t both, old;
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    sigprocmask(SIG_BLOCK, &both, &old);
    raise(SIGUSR1);
    raise(SIGUSR2);
    sigprocmask(SIG_SETMASK, &old, NULL);
}

static void large_handlers(void)
{
    handle(SIGUSR1, use_much_stack, 0);
    handle(SIGUSR2, use_much_stack, 0);
    raise(SIGUSR1);
    raise_together();
    work(WHILE);
    printf("%d caught\n", caught);
}

static void change_stack(int number)
{
    stack_t old;
    sigaltstack(NULL, &old);
    const int result = sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = STACK_SIZE}, NULL);
    printf("%d: flags %d, error %d\n", number, old.ss_flags, result ? errno : 0); // NOLINT: raised
}

static void stack_from_handler(void)
{
    handle(SIGUSR1, change_stack, 0);
    raise(SIGUSR1);
    register_stack();
    raise(SIGUSR1);
    work(WHILE);
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = 1}, NULL);
    printf("%d ", errno);
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = STACK_SIZE, .ss_flags = 8}, NULL);
    printf("%d\n", errno);
}

static int recurse(int depth) // NOLINT: that is the test
{
    volatile char frame[1000] = {0};
    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void overflow(void)
{
    register_stack();
    handle(SIGSEGV, jump_back, 0);
    if (!sigsetjmp(recovery, 1))
        recurse(0);
    work(WHILE);
    printf("%d caught\n", caught);
}

/* Under _FORTIFY_SOURCE, libc checks a jump to a lower address. */
static void jump_down(void)
{
    char above[STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = above, .ss_size = sizeof above}, NULL);
    handle(SIGUSR1, jump_back, 0);
    if (!sigsetjmp(recovery, 1))
        raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    work(WHILE);
    puts("back");
}

static void count(int number)
{
    volatile double clobber = number;
    clobber = clobber * 1.5;
    caught++;
    misplaced += !is_on_alternate();
}

/* The interrupted code's floating-point registers come back from the frame. */
static void many_signals(void)
{
    register_stack();
    handle(SIGALRM, count, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    double sum = 0;
    long rounds = 0;
    for (; caught < 500; rounds++)
        sum += 0.5;
    work(WHILE);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    handle(SIGUSR1, count, 0);
    handle(SIGUSR2, count, 0);
    raise_together();
    printf("%d misplaced, sum %s\n", misplaced, sum * 2 == (double)rounds ? "right" : "wrong");
}

/* Its signal comes on the same ticks as the sampler's. */
static void own_profiler(void)
{
    register_stack();
    handle(SIGPROF, count, 0);
    timer_t timer;
    timer_create(CLOCK_THREAD_CPUTIME_ID, &(struct sigevent){.sigev_signo = SIGPROF}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 100000}, {0, 100000}}, NULL);
    work(WHILE);
    printf("%d, %d misplaced\n", caught > 0, misplaced);
}

static void print_mask(int number, siginfo_t *info, void *context)
{
    sigset_t mask = {0};
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("%d %d, mask %lx, info %d, context %d\n", number, info->si_signo,
           *(long *)&mask, // NOLINT
           (uintptr_t)info - (uintptr_t)alternate < sizeof alternate,
           (uintptr_t)context - (uintptr_t)alternate < sizeof alternate);
}

static void reads_back(void)
{
    struct sigaction old;
    register_stack();
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_sigaction = print_mask, .sa_flags = SA_ONSTACK | SA_SIGINFO},
              NULL);
    raise(SIGUSR1);
    sigaction(SIGUSR1, NULL, &old);
    handle(SIGUSR2, count, 0);
    work(WHILE);
    printf("%d %d\n", old.sa_sigaction == print_mask, signal(SIGUSR2, SIG_DFL) == count);
}

static void count_expiry(union sigval unused)
{
    (void)unused;
    caught++;
}

static void thread_timers(void)
{
    for (int i = 0; i < 2; i++) {
        timer_t timer;
        struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                                 .sigev_notify_function = count_expiry};
        timer_create(CLOCK_MONOTONIC, &event, &timer);
        timer_settime(timer, 0, &(struct itimerspec){{0, 5000000}, {0, 5000000}}, NULL);
    }
    work(WHILE);
    for (int i = 0; i < 500 && caught < 40; i++)
        usleep(10000);
    puts(caught >= 40 ? "called back" : "not called back");
}

/* Between the running code and the top of its stack. */
static void guard_page(void)
{
    const size_t page = (size_t)getpagesize();
    char room[3 * page];
    char *guard = room + page - (uintptr_t)room % page;
    mprotect(guard, page, PROT_NONE);
    work(WHILE);
    mprotect(guard, page, PROT_READ | PROT_WRITE);
    puts("back");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*show)(void);
    } ways[] = {{"longjmp_then_cancel", longjmp_then_cancel},
                {"self_cancel", self_cancel},
                {"unused_stack", unused_stack},
                {"large_handlers", large_handlers},
                {"stack_from_handler", stack_from_handler},
                {"overflow", overflow},
                {"jump_down", jump_down},
                {"own_profiler", own_profiler},
                {"many_signals", many_signals},
                {"reads_back", reads_back},
                {"thread_timers", thread_timers},
                {"guard_page", guard_page}};
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].show();
            return 0;
        }
    return 2;
}
