/* Servers of several designs, which time the stalls that are planted in them.
 *
 *   servers spawning|backend|dormant|paced
 *
 * The last two are healthy. A stall is printed as "FUNCTION MS". */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { REQUESTS = 100, SLOW_REQUEST = 50, STALL_MS = 150 };

static volatile unsigned long sink;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

#define SPIN(length)                                        \
    for (const double end = now() + (length); now() < end;) \
        for (unsigned long i = 0; i < 5000; i++)            \
    sink += i

APART static void rehash(void)
{
    const double start = now();
    SPIN(STALL_MS);
    printf("rehash %.2f\n", now() - start);
}

APART static void render(double length)
{
    SPIN(length);
}

static void *serve(void *is_slow)
{
    render(2);
    if (is_slow)
        rehash();
    return NULL;
}

APART static void ask_backend(int request)
{
    const double start = now();
    /* Or the compiler gives the slow request a call of its own. */
    const volatile useconds_t length = request == SLOW_REQUEST ? STALL_MS * 1000 : 8000;
    usleep(length);
    if (length == STALL_MS * 1000)
        printf("ask_backend %.2f\n", now() - start);
}

APART static void doze(long milliseconds)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += milliseconds * 1000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&lock);
    pthread_cond_timedwait(&never, &lock, &until);
    pthread_mutex_unlock(&lock);
}

APART static void await_first_task(void)
{
    doze(300);
    sink++;
}

static void *help(void *unused)
{
    await_first_task();
    doze(900);
    return unused;
}

#define SPIN_UNTIL(end)                         \
    while (now() < (end))                       \
        for (unsigned long i = 0; i < 200; i++) \
    sink += i

APART static void mix(double end)
{
    SPIN_UNTIL(end);
}

APART static void play(double end)
{
    SPIN_UNTIL(end + 0.95);
}

int main(int argc, char **argv)
{
    const char *design = argc > 1 ? argv[1] : "";
    pthread_t thread;
    for (int request = 0; !strcmp(design, "spawning") && request < REQUESTS; request++) {
        pthread_create(&thread, NULL, serve, request == SLOW_REQUEST ? &thread : NULL);
        pthread_detach(thread);
        poll(NULL, 0, 8);
    }
    /* It waits for its backend more often than for work. */
    for (int request = 0; !strcmp(design, "backend") && request < REQUESTS; request++) {
        if (request % 4 == 0)
            poll(NULL, 0, 80);
        ask_backend(request);
        render(3);
    }
    if (!strcmp(design, "dormant")) {
        pthread_create(&thread, NULL, help, NULL);
        pthread_join(thread, NULL);
    }
    const double start = now();
    for (int round = 0; !strcmp(design, "paced") && round < 2500; round++) {
        mix(start + round + 0.05);
        play(start + round + 0.05);
    }
    return 0;
}
