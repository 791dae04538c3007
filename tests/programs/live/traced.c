/* Functions of each shape, whose calls time themselves. It is C, and with exceptions C++.
 *
 *   traced SHAPE [ARGUMENT]
 *
 * A call's first argument is its number. Each that returns is printed as "NUMBER INSIDE AROUND",
 * with the nanoseconds on a stopwatch of its own and on its caller's. The difference is what its
 * breakpoints really cost. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

enum { CALLS = 120, THREADS = 4, DEPTH = 4, SITES = 6 };

static long lengths[CALLS], lengths_around[CALLS];
static volatile long sink;
static jmp_buf escape;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

#define TIMED(number, call)                      \
    do {                                         \
        const long before = now();               \
        call;                                    \
        lengths_around[number] = now() - before; \
    } while (0)

APART static long work(long number, long start)
{
    while (now() < start + 200000 + number * 5000)
        continue;
    lengths[number] = now() - start;
    return number * 2;
}

APART static long plain(long number, int negative, double unused, unsigned char small)
{
    sink = negative + (long)unused + small;
    return work(number, now()) + 1;
}

APART static void recursive(long number) // NOLINT(misc-no-recursion)
{
    const int goes_deeper = (number + 1) % DEPTH != 0;
    if (goes_deeper)
        TIMED(number + 1, recursive(number + 1));
    work(number, now());
    /* A stopwatch around the inner call would take in what its breakpoints cost. */
    lengths[number] += goes_deeper ? lengths[number + 1] : 0;
}

APART static long tail(long number)
{
    return work(number, now());
}

static long (*volatile next_step)(long, long) = work;

APART static long pointer_tail(long number)
{
    return next_step(number, now());
}

APART static long handler(long number, long pause)
{
    if (pause)
        usleep((useconds_t)labs(pause));
    if (pause < 0)
        longjmp(escape, 1);
    return next_step(number, 0);
}

APART static long other_handler(long number, long pause)
{
    return number + pause + usleep(400000);
}

/* Both return to the same place, which nothing but the first call can tell. */
APART static void dispatch(long (*volatile function)(long, long), long pause)
{
    sink = function(0, pause);
}

APART static long escaping(long number, long unused)
{
    if (number % 3 == 0)
        longjmp(escape, 1);
    return next_step(number + unused, now());
}

/* What is called next from the same place returns just where the call that left would have. */
APART static long recover(long number, long unused)
{
    for (const long start = now(); now() < start + 100000;)
        continue;
    return number + unused;
}

APART static long ignore(long number, long unused)
{
    return number + unused;
}

APART static long handing_on(long number, long unused)
{
    return work(number + unused, now());
}

APART static void serve(long (*volatile function)(long, long), long number)
{
    sink = function(number, 0);
}

/* After the jump it goes on just where the call would have returned. */
APART static void attempt(long number)
{
    if (!setjmp(escape))
        escaping(number, 0);
    sink++;
}

/* Its one place calls another function a million times. */
APART static void serve_many(void)
{
    for (long i = 0; i < 10000L * CALLS; i++)
        if (i % 10000)
            serve(ignore, i / 10000);
        else
            TIMED(i / 10000, serve(handing_on, i / 10000));
}

/* As when the compiler leaves only a jump to its clone in a function. */
APART long cloned_body(long number) __asm__("cloned.isra.0");
APART long cloned_body(long number)
{
    return work(number, now()) + 1;
}

APART static long cloned(long number) __asm__("cloned");
APART static long cloned(long number)
{
    return cloned_body(number);
}

APART __attribute__((cold)) static void complain(void)
{
    sink++;
}

APART static long cold(long number)
{
    if (number % 3 == 0) {
        complain();
        return work(number, now()) + sink;
    }
    return work(number, now()) + 1;
}

APART static long jumping(long number)
{
    if (number % 3 == 0)
        longjmp(escape, 1);
    return work(number, now()) + 1;
}

#ifdef __cplusplus
APART static long throwing(long number)
{
    if (number % 3 == 0)
        throw number;
    return work(number, now()) + 1;
}
#endif

#ifdef __cplusplus
/* It may return by a jump through a pointer, so its ends are watched where it is called. */
APART static long handing_on_or_throwing(long number, long unused)
{
    if (number % 3 == 0)
        throw number;
    return next_step(number + unused, now());
}

/* Each place is shared with `recover`, and the three leave no breakpoint for their calls. */
template <int place> APART static void serve_at(long (*volatile function)(long, long), long number)
{
    sink = function(number, 0) + place;
}

template <int place> static void serve_or_recover(long number)
{
    try {
        serve_at<place>(handing_on_or_throwing, number);
    } catch (long) {
        serve_at<place>(recover, number);
    }
}
#endif

APART static long ending(long number)
{
    if (number >= CALLS - THREADS)
        pthread_exit(NULL);
    return work(number, now()) + 1;
}

static void print_lengths(void)
{
    for (int number = 0; number < CALLS; number++)
        if (lengths[number])
            printf("%d %ld %ld\n", number, lengths[number], lengths_around[number]);
    fflush(stdout);
    memset(lengths, 0, sizeof lengths);
}

APART static long execing(long number, char *program)
{
    if (number == CALLS / 2) {
        print_lengths();
        execl(program, program, "execed", NULL);
    }
    return work(number, now()) + 1;
}

/* With optimisation, its loop starts at its first instruction. */
APART static void looping(volatile long *left)
{
    do
        --*left;
    while (*left);
}

APART static long looping_then_leaving(volatile long *left)
{
    do
        --*left;
    while (*left);
    return next_step(0, 0);
}

long both(long number);
long both(long number)
{
    return number + sink;
}

APART static void tiny(void)
{
    sink++;
}

APART static void brief(long length)
{
    for (const long start = now(); now() < start + length;)
        continue;
}

static void *in_thread(void *first)
{
    for (long number = *(long *)first; number < CALLS; number += THREADS)
        TIMED(number, sink = ending(number));
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    long firsts[THREADS];
    for (int i = 0; i < THREADS; i++) {
        firsts[i] = i;
        pthread_create(&threads[i], NULL, in_thread, &firsts[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

APART static void from_left(long number)
{
    sink = plain(number, -7, 1.5, 200);
}

APART static void from_right(long number)
{
    sink = plain(number, -7, 1.5, 200);
}

static void call_from_many_sites(long number)
{
    TIMED(number, sink = pointer_tail(number));
    TIMED(number + 1, sink = pointer_tail(number + 1));
    TIMED(number + 2, sink = pointer_tail(number + 2));
    TIMED(number + 3, sink = pointer_tail(number + 3));
    TIMED(number + 4, sink = pointer_tail(number + 4));
    TIMED(number + 5, sink = pointer_tail(number + 5));
}

static void use_plugin(const char *path)
{
    for (int round = 0; round < 2; round++) {
        void *plugin = dlopen(path, RTLD_NOW);
        void (*function)(void) = (void (*)(void))dlsym(plugin, "plugged");
        for (int i = 0; i < CALLS; i++)
            function();
        dlclose(plugin);
    }
}

static void call_in_shape(const char *shape, long number, char *program)
{
    long (*volatile unseen)(long) = both;
    long (*volatile leaving)(volatile long *) = looping_then_leaving;
    long left = 5;
    /* Time for the breakpoints to follow the first calls. */
    if (number == 2 && (!strcmp(shape, "recovering") || !strcmp(shape, "attempting")))
        usleep(200000);
    if (!strcmp(shape, "plain") || !strcmp(shape, "forking") || !strcmp(shape, "awaiting"))
        (number % 4 ? from_left : from_right)(number);
    else if (!strcmp(shape, "recursive") && number % DEPTH == 0)
        recursive(number);
    else if (!strcmp(shape, "tail"))
        sink = tail(number);
    else if (!strcmp(shape, "pointer_tail"))
        sink = pointer_tail(number);
    else if (!strcmp(shape, "many_sites") && number % SITES == 0)
        call_from_many_sites(number);
    else if (!strcmp(shape, "cloned"))
        sink = cloned(number);
    else if (!strcmp(shape, "cold"))
        sink = cold(number);
    else if (!strcmp(shape, "jumping") && !setjmp(escape))
        sink = jumping(number);
    else if (!strcmp(shape, "recovering") && setjmp(escape))
        serve(recover, number);
    else if (!strcmp(shape, "recovering"))
        serve(escaping, number);
    else if (!strcmp(shape, "attempting"))
        attempt(number);
    else if (!strcmp(shape, "execing") || (!strcmp(shape, "execed") && number > CALLS / 2))
        sink = execing(number, program);
    else if (!strcmp(shape, "looping"))
        looping(&left);
    else if (!strcmp(shape, "leaving"))
        sink = leaving(&left);
    else if (!strcmp(shape, "both"))
        sink = both(number) + unseen(number);
#ifdef __cplusplus
    if (!strcmp(shape, "crowded"))
        (number % 4 == 0   ? serve_or_recover<0>
         : number % 4 == 1 ? serve_or_recover<1>
                           : serve_or_recover<2>)(number);
    try {
        sink = strcmp(shape, "throwing") ? 0 : throwing(number);
    } catch (long) {
        sink++;
    }
#endif
}

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "";
    const long amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    const pid_t child = strcmp(shape, "forking") ? -1 : fork();
    while (!strcmp(shape, "awaiting") && access("go", F_OK) != 0)
        usleep(1000);
    for (long number = 0; number < CALLS; number++) {
        const long before = now();
        if (child < 0 || number % 2 == !child)
            call_in_shape(shape, number, argv[0]);
        if (!lengths_around[number] && lengths[number])
            lengths_around[number] = now() - before;
    }
    if (!strcmp(shape, "ending"))
        run_threads();
    if (!strcmp(shape, "dispatching")) {
        dispatch(handler, amount);
        dispatch(other_handler, 0);
    }
    if (!strcmp(shape, "serving"))
        serve_many();
    if (!strcmp(shape, "plugged"))
        use_plugin(argv[2]);
    for (long i = 0; !strcmp(shape, "tiny") && i < amount; i++)
        tiny();
    for (long i = 0; !strcmp(shape, "brief") && i < 20000; i++)
        brief(amount);
    for (long i = 0; !strcmp(shape, "paced") && i < amount; i++) {
        const long start = now();
        tiny();
        while (now() < start + 500000)
            continue;
    }
    for (long i = 0; !strcmp(shape, "steady") && i < 20000; i++)
        brief(5000000);
    for (long i = 0; !strcmp(shape, "napping") && i < CALLS; i++) {
        brief(2500000);
        usleep(2500);
    }
    if (!strcmp(shape, "escaping")) {
        if (!setjmp(escape))
            dispatch(handler, -100000);
        usleep(300000);
        dispatch(other_handler, 0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    print_lengths();
    return !strcmp(shape, "awaiting") ? 7 : 0;
}
