/* A server's loop with stalls planted in it, which it times itself.
 *
 *   stalls busy|idle SECONDS [healthy]
 *
 * `busy` never waits for work, and `idle` mostly does. Each stall is printed as
 * "FUNCTION MS MS_OFF_THE_PROCESSOR". Each other request that the machine held up is written to
 * the file "held_up" as "START_MS EXCESS_MS". */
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

enum { PLANTED = sizeof planted / sizeof *planted, MOST_HELD_UP = 1000, LEAST_EXCESS_MS = 2 };

static double lengths[PLANTED], running[PLANTED];

static struct {
    double start, excess;
} held_up[MOST_HELD_UP];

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
    int held_up_count = 0;
    double begun = start;
    for (unsigned request = 0; begun < start + length; request++) {
        const int pause = strcmp(argv[1], "idle") != 0 || request % 16 ? 0
                          : request % 1024                             ? 2
                                                                       : 70;
        if (pause)
            poll(NULL, 0, pause);
        /* All within the first three seconds, so that a longer run leaves them in its past. */
        const int stall = next < PLANTED && now() > start + 300 + 400 * next ? next++ : -1;
        serve(stall);
        const double ended = now(), excess = ended - begun - pause;
        if (stall < 0 && excess > LEAST_EXCESS_MS && held_up_count < MOST_HELD_UP) {
            held_up[held_up_count].start = begun - start;
            held_up[held_up_count++].excess = excess;
        }
        begun = ended;
    }
    FILE *file = fopen("held_up", "w");
    if (!file)
        return 1;
    for (int i = 0; i < held_up_count; i++)
        fprintf(file, "%.2f %.2f\n", held_up[i].start, held_up[i].excess);
    fclose(file);
    for (int i = 0; argc == 3 && i < next; i++)
        printf("%s %.2f %.2f\n", planted[i].name, lengths[i], lengths[i] - running[i]);
    return 0;
}
