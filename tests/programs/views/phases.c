/* Spends its first phase in `early` and its second in `late`, on one known line of each. A second
 * thread spends a quarter as long in `helper_work`.
 *
 *     phases EARLY_MS LATE_MS [FILE]
 *
 * The times are of the processor. With FILE, the first phase lasts until FILE exists, and the
 * second until it is gone again. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
/* One line, so that all of its cost is that line's. Each round waits for two divisions, because on
 * some processors an empty round is nine times as slow at one address as at another. */
#define SPIN(rounds) for (volatile int i = 0, one = 1; i < (rounds); i = i / one / one + 1)

static const char *gate;

static long used_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((always_inline)) static inline void mixed_in(void)
{
    SPIN(100000); /* the inlined line */
}

KEEP void early(void)
{
    SPIN(50000);  /* the cooler line */
    SPIN(450000); /* the hot line */
}

KEEP void late(void)
{
    mixed_in(); /* the inlining line */
}

KEEP void helper_work(void)
{
    SPIN(500000);
}

KEEP void run_phase(void (*work)(void), long milliseconds, int until_gate_exists)
{
    const long end = used_ms() + milliseconds;
    while (used_ms() < end ||
           (gate && work != helper_work && (access(gate, F_OK) == 0) != until_gate_exists))
        work(); /* the calling line */
}

static void *helper(void *milliseconds)
{
    pthread_setname_np(pthread_self(), "helper");
    run_phase(helper_work, *(long *)milliseconds, 0);
    return NULL;
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    const long early_ms = strtol(arguments[1], NULL, 10), late_ms = strtol(arguments[2], NULL, 10);
    long helper_ms = (early_ms + late_ms) / 4;
    gate = count > 3 ? arguments[3] : NULL;
    puts("\033[31mphases\033[0m has started");
    fflush(stdout);
    run_phase(early, early_ms, 1);
    run_phase(late, late_ms, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, helper, &helper_ms);
    pthread_join(thread, NULL);
    return 0;
}
