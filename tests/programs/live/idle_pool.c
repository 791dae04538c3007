/* Threads work in brief bursts, and then sleep for 22 seconds before they end. */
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

static void *work_and_rest(void *unused)
{
    for (int burst = 0; burst < BURSTS; burst++) {
        usleep((useconds_t)(random() % 60000));
        for (const long end = cpu_microseconds() + 400; cpu_microseconds() < end;)
            for (volatile int i = 0; i < 10000; i++)
                continue;
    }
    sleep(22);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work_and_rest, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
