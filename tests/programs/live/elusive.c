/* Work that a sampler can miss. It writes the CPU seconds of `first` and `second` to "spent".
 *
 *   phases     Many threads are briefly in `first`, meet, and are far more briefly in `second`
 *   threads    Brief threads are in `first`, and then one long one in `second`
 *   processes  The same with processes
 *   periodic   Every 4 ms, as the kernel usually ticks, it is in `first` and then in `second`
 *   drifting   A little less often, so the ticks miss it for a while, and then find its last call
 *   frames     Likewise every 20 ms, for 4 ms, so it gets just as many samples as it should
 *   short      Forty frames, every 8 ms
 *   uneven     Frames of 9 to 17 ms every 40 ms, whose first 1.5 ms are in `first`
 *   busy       Every 4 ms, it sleeps for only a seventh of that
 *   tight      Likewise for a fortieth
 *   clocked    It never sleeps, and by the clock spends 0.3 of each millisecond in `first`
 *   late       That, after more than two seconds in `second`
 *   fleeting   That, for a quarter of a second
 *   threaded   That, for a second in another thread, which then sleeps
 *   waiting    Every 4 ms it does work that makes no call, and the tick finds it in `wait_until`,
 *              which counts as `second`
 *   checking   Likewise, but the wait spends most of its time outside the clock
 *   delayed    As `waiting`, for half as long, after 0.45 s of calls of `first`
 *   working    As `waiting`, but the tick finds it at the work, and brief calls of `first` follow
 *   slipping   As `waiting` every 3.97 ms, so the ticks pass through it twice
 *   slow       As `waiting` every 10 ms, which is two and a half ticks
 *   leaving    As `waiting` for four seconds, and then every 16.7 ms for four more
 *   rapid      It passes from `first` to `work_until` and back twenty times a tick
 *   nested     Half of each millisecond is in `left` and half in `right`, which both go to the two
 *              through forty calls
 *   yielding   It gives up its processor after random spells in `work_until`
 *   scattering It calls `scatter`, whose store misses the cache, and `count` in turn
 *   crowding   Two threads are busy and then one, by turns
 *   unclocked  It never sleeps, and passes from one to the other at random
 *   prompted   That, and it reads the clock after a signal that comes every millisecond
 *   serial     Sixty threads are in `first` for 8 ms, one after another
 *   ending     Some frames in `first`, and then half a second in `second`
 *   irregular  The work of frames after sleeps of random lengths
 *   mapping    After such sleeps, 2 ms in `first` and then a system call of several ticks
 *   crowd      Twenty threads do a little of that, one after another
 *   calls      It makes many calls of a tiny function */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { CROWD = 100, ROUNDS = 12 };

static _Atomic long *spent;
static _Thread_local volatile long sink;
static pthread_barrier_t meeting;

static long cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline __attribute__((always_inline)) long spin(long microseconds)
{
    const long start = cpu_time();
    do
        for (int i = 0; i < 20000; i++)
            sink += i;
    while (cpu_time() < start + microseconds * 1000);
    return cpu_time() - start;
}

static APART void first(long microseconds)
{
    spent[0] += spin(microseconds);
}

static APART void second(long microseconds)
{
    spent[1] += spin(microseconds);
}

static APART void tiny(void)
{
    sink++;
}

static void *run_briefly(void *meets)
{
    first(400);
    if (meets) {
        pthread_barrier_wait(&meeting);
        second(40);
    }
    return NULL;
}

static void run_threads(void *meets)
{
    pthread_t threads[CROWD];
    pthread_barrier_init(&meeting, NULL, CROWD);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CROWD; i++)
            pthread_create(&threads[i], NULL, run_briefly, meets);
        for (int i = 0; i < CROWD; i++)
            pthread_join(threads[i], NULL);
    }
}

static void *run_irregularly(void *rounds)
{
    for (int i = 0; i < *(const int *)rounds; i++) {
        usleep((useconds_t)(random() % 4000));
        first(2000);
        second(2000);
    }
    return NULL;
}

static void map_irregularly(void)
{
    size_t size = 8 << 20;
    for (int i = 0; i < 120; i++) {
        usleep((useconds_t)(4000 + random() % 4000));
        first(2000);
        const long start = cpu_time();
        void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        const long took = cpu_time() - start;
        munmap(pages, size);
        size += took < 16000000 && size < 200 << 20 ? size / 4 : 0;
    }
}

static void run_periodically(int rounds, long period, long in_first, long in_second, long spread)
{
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &due);
    for (int i = 0; i < rounds; i++) {
        due.tv_sec += (due.tv_nsec + period * 1000) / 1000000000;
        due.tv_nsec = (due.tv_nsec + period * 1000) % 1000000000;
        const long early = 300000;
        struct timespec waking = {due.tv_sec - (due.tv_nsec < early),
                                  (due.tv_nsec + 1000000000 - early) % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &waking, NULL);
        first(in_first);
        second(in_second + random() % (spread + 1));
    }
}

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static APART void follow_the_clock(long duration)
{
    for (long due = now(), end = due + duration; due < end; due += 1000) {
        while (now() < due + 300)
            first(0);
        while (now() < due + 1000)
            second(0);
    }
}

static long next_tick(void)
{
    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &before);
    do
        clock_gettime(CLOCK_MONOTONIC_COARSE, &after);
    while (after.tv_nsec == before.tv_nsec);
    return now();
}

/* Returns how long it has waited. */
static APART long wait_until(long end, int checks)
{
    const long start = now(), used = cpu_time();
    while (now() < end)
        for (int i = 0; i < checks; i++)
            sink += i;
    spent[1] += cpu_time() - used;
    return end - start;
}

/* The work takes about half of each period, and starts `offset` after a tick. */
static APART void work_and_wait(long offset, long period, int rounds, int checks)
{
    long due = next_tick() + offset, steps = 100000;
    for (int round = 0; round < rounds; round++) {
        for (long i = 0; i < steps; i++)
            sink += i;
        steps += wait_until(due += period, checks) > period / 2 ? steps / 8 : -steps / 8;
    }
}

/* Reading its CPU clock would let another thread in. */
static APART void work_until(long end)
{
    while (now() < end)
        sink++;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static APART void descend(int depth, long start)
{
    if (depth)
        descend(depth - 1, start);
    while (!depth && now() < start + 250)
        first(0);
    while (!depth && now() < start + 500)
        second(0);
    sink++;
}

static APART void left(long due)
{
    descend(40, due);
}

static APART void right(long due)
{
    descend(40, due + 500);
}

static APART void scatter(char *table)
{
    static unsigned long key = 1;
    key = key * 6364136223846793005UL + 1442695040888963407UL;
    table[key >> 36] = 1;
}

static APART void count(void)
{
    for (int i = 0; i < 40; i++)
        sink = i;
}

static void scatter_and_count(void)
{
    char *table = mmap(NULL, 1 << 28, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    for (const long end = now() + 2000000; now() < end;) {
        for (int i = 0; i < 10000; i++) {
            scatter(table);
            count();
        }
    }
}

static void *keep_busy(void *end)
{
    work_until(*(const long *)end);
    return NULL;
}

static APART void with_company(long end)
{
    pthread_t thread;
    pthread_create(&thread, NULL, keep_busy, &end);
    work_until(end);
    pthread_join(thread, NULL);
}

static void *follow_and_sleep(void *unused)
{
    follow_the_clock(1000000);
    usleep(333000);
    return unused;
}

static volatile sig_atomic_t is_prompted;

static void prompt(int number)
{
    is_prompted = number;
}

static void read_clock_when_prompted(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = prompt}, NULL);
    ualarm(1000, 1000);
    while (cpu_time() < 1000000000) {
        (random() % 2 ? first : second)(0);
        sink += is_prompted ? now() : 0;
        is_prompted = 0;
    }
    ualarm(0, 0);
}

static void *run_for_two_ticks(void *unused)
{
    first(8000);
    return unused;
}

static void run_in_thread(void *(*routine)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, routine, NULL);
    pthread_join(thread, NULL);
}

/* Returns false for any other mode. */
static int run_without_sleep(const char *mode)
{
    if (strcmp(mode, "clocked") == 0) {
        follow_the_clock(2000000);
    } else if (strcmp(mode, "fleeting") == 0) {
        follow_the_clock(250000);
    } else if (strcmp(mode, "threaded") == 0) {
        run_in_thread(follow_and_sleep);
    } else if (strcmp(mode, "prompted") == 0) {
        read_clock_when_prompted();
    } else if (strcmp(mode, "serial") == 0) {
        for (int i = 0; i < 60; i++)
            run_in_thread(run_for_two_ticks);
    } else if (strcmp(mode, "waiting") == 0) {
        work_and_wait(1000, 4000, 300, 0);
    } else if (strcmp(mode, "checking") == 0) {
        work_and_wait(1000, 4000, 300, 60);
    } else if (strcmp(mode, "delayed") == 0) {
        first(450000);
        work_and_wait(1000, 4000, 150, 0);
    } else if (strcmp(mode, "working") == 0) {
        work_and_wait(3000, 4000, 300, 0);
        while (spent[0] < 1000000000) {
            first(random() % 1000);
            usleep((useconds_t)(random() % 100));
        }
    } else if (strcmp(mode, "slipping") == 0) {
        work_and_wait(0, 3970, 300, 0);
    } else if (strcmp(mode, "slow") == 0) {
        work_and_wait(1000, 10000, 200, 0);
    } else if (strcmp(mode, "leaving") == 0) {
        work_and_wait(1000, 4000, 1000, 0);
        work_and_wait(0, 16667, 240, 0);
    } else if (strcmp(mode, "rapid") == 0) {
        for (long due = next_tick() - 50, end = due + 1500000; due < end; due += 200) {
            while (now() < due + 100)
                first(0);
            work_until(due + 200);
        }
    } else if (strcmp(mode, "late") == 0) {
        second(2200000);
        follow_the_clock(2000000);
    } else if (strcmp(mode, "nested") == 0) {
        for (long due = now(), end = due + 2000000; due < end; due += 1000) {
            left(due);
            right(due);
        }
    } else if (strcmp(mode, "yielding") == 0) {
        for (int i = 0; i < 3000; i++) {
            work_until(now() + random() % 1000);
            sched_yield();
        }
    } else if (strcmp(mode, "scattering") == 0) {
        scatter_and_count();
    } else if (strcmp(mode, "crowding") == 0) {
        for (int i = 0; i < 20; i++) {
            with_company(now() + 50000 + random() % 100000);
            work_until(now() + 30000 + random() % 60000);
        }
    } else if (strcmp(mode, "unclocked") == 0) {
        while (cpu_time() < 1500000000) {
            first(random() % 2000);
            second(random() % 2000);
        }
    } else {
        return 0;
    }
    return 1;
}

int main(int word_count, char **words)
{
    const char *mode = word_count > 1 ? words[1] : "";
    spent =
        mmap(NULL, 2 * sizeof *spent, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (strcmp(mode, "phases") == 0) {
        run_threads(&meeting);
    } else if (strcmp(mode, "periodic") == 0) {
        run_periodically(400, 4000, 450, 400, 0);
    } else if (strcmp(mode, "drifting") == 0) {
        run_periodically(600, 4030, 450, 400, 0);
    } else if (strcmp(mode, "frames") == 0) {
        run_periodically(120, 20000, 2000, 2000, 0);
    } else if (strcmp(mode, "short") == 0) {
        run_periodically(40, 8000, 2000, 2000, 0);
    } else if (strcmp(mode, "uneven") == 0) {
        run_periodically(60, 40000, 1500, 7500, 8000);
    } else if (strcmp(mode, "busy") == 0) {
        run_periodically(400, 4000, 1700, 1700, 0);
    } else if (strcmp(mode, "tight") == 0) {
        run_periodically(500, 4000, 1930, 1930, 0);
    } else if (strcmp(mode, "ending") == 0) {
        run_periodically(60, 20000, 4000, 0, 0);
        second(500000);
    } else if (strcmp(mode, "irregular") == 0) {
        run_irregularly(&(int){400});
    } else if (strcmp(mode, "mapping") == 0) {
        map_irregularly();
    } else if (strcmp(mode, "crowd") == 0) {
        pthread_t thread;
        int rounds = 10;
        for (int i = 0; i < 20; i++) {
            pthread_create(&thread, NULL, run_irregularly, &rounds);
            pthread_join(thread, NULL);
        }
    } else if (strcmp(mode, "calls") == 0) {
        for (long i = 0; i < 50000000; i++)
            tiny();
    } else if (!run_without_sleep(mode)) {
        if (strcmp(mode, "threads") == 0)
            run_threads(NULL);
        for (int i = 0; strcmp(mode, "processes") == 0 && i < 600; i++) {
            if (!fork())
                _exit(run_briefly(NULL) != NULL);
            wait(NULL);
        }
        second(500000);
    }
    FILE *file = fopen("spent", "w");
    return !file || fprintf(file, "%f %f\n", (double)spent[0] / 1e9, (double)spent[1] / 1e9) < 0 ||
           fclose(file);
}
