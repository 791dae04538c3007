/* Threads work in brief bursts, and then sleep for 22 seconds before they end.
 * Meanwhile the first works briefly every 4 ms, halfway between the kernel's usual ticks. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 30, BURSTS = 80 };

static long cpu_microseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void work(long microseconds)
{
    for (const long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

static void work_between_ticks(void)
{
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &due);
    for (long time = due.tv_sec * 1000000000 + due.tv_nsec + 2000000, i = 0; i < 5500; i++) {
        time += 4000000;
        due = (struct timespec){time / 1000000000, time % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        work(100);
    }
}

static void *work_and_rest(void *unused)
{
    for (int burst = 0; burst < BURSTS; burst++) {
        usleep((useconds_t)(random() % 60000));
        work(400);
    }
    sleep(22);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work_and_rest, NULL);
    work_between_ticks();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
