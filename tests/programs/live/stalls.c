/* A server's loop with stalls planted in it, which it times itself.
 *
 *   stalls busy|idle SECONDS [healthy]
 *
 * `busy` never waits for work, and `idle` mostly does. Each stall is printed as
 * "FUNCTION MS MS_OFF_THE_PROCESSOR". */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile unsigned long sink;

static double milliseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double now(void)
{
    return milliseconds(CLOCK_MONOTONIC);
}

#define SPIN(rounds)                             \
    for (unsigned long i = 0; i < (rounds); i++) \
    sink += i

APART static void parse(void)
{
    SPIN(3000);
}

APART static void look_up(void)
{
    SPIN(20000);
}

APART static void reply(void)
{
    SPIN(5000);
}

APART static void rehash(double length)
{
    for (const double end = now() + length; now() < end;)
        SPIN(20000);
}

APART static void flush_log(double length)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(length * 1e6)}, NULL);
    sink++;
}

static const struct {
    const char *name;
    void (*stall)(double);
    double length;
} planted[] = {{"rehash", rehash, 60},
               {"flush_log", flush_log, 45},
               {"rehash", rehash, 25},
               {"flush_log", flush_log, 90},
               {"rehash", rehash, 120}};

enum { PLANTED = sizeof planted / sizeof *planted };

static double lengths[PLANTED], running[PLANTED];

APART static void serve(int stall)
{
    parse();
    look_up();
    if (stall >= 0) {
        const double start = now(), used = milliseconds(CLOCK_THREAD_CPUTIME_ID);
        planted[stall].stall(planted[stall].length);
        running[stall] = milliseconds(CLOCK_THREAD_CPUTIME_ID) - used;
        lengths[stall] = now() - start;
    }
    reply();
    sink++;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    const double start = now(), length = strtod(argv[2], NULL) * 1e3;
    int next = argc > 3 ? PLANTED : 0;
    for (unsigned request = 0; now() < start + length; request++) {
        if (!strcmp(argv[1], "idle") && request % 16 == 0)
            poll(NULL, 0, request % 1024 ? 2 : 70);
        /* All within the first three seconds, so that a longer run leaves them in its past. */
        serve(next < PLANTED && now() > start + 300 + 400 * next ? next++ : -1);
    }
    for (int i = 0; argc == 3 && i < next; i++)
        printf("%s %.2f %.2f\n", planted[i].name, lengths[i], lengths[i] - running[i]);
    return 0;
}
