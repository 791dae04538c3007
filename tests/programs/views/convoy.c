/* Three threads take turns at a lock, and each sleeps while it holds it. A fourth never works. */
#include <pthread.h>
#include <unistd.h>

#ifndef CHECKED_BYTES
#define CHECKED_BYTES 2000000
#endif

enum { WORKERS = 3, ROUNDS = 6, NAP_MICROSECONDS = 60000 };

static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
static volatile long sum;

static void checksum(void)
{
    for (long i = 0; i < CHECKED_BYTES; i++)
        sum += i;
}

static void flush_journal(void)
{
    usleep(NAP_MICROSECONDS);
}

static void commit(void)
{
    pthread_mutex_lock(&journal); /* the contended line */
    flush_journal();
    pthread_mutex_unlock(&journal);
}

static void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (int round = 0; round < ROUNDS; round++) {
        checksum();
        commit();
    }
    return unused;
}

static void *stand_by(void *unused)
{
    pthread_setname_np(pthread_self(), "spare");
    pause();
    return unused;
}

int main(void)
{
    pthread_t workers[WORKERS], spare;
    pthread_create(&spare, NULL, stand_by, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, serve, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
