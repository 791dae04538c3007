/* Four threads call step 800,000 times in all. */
#include <pthread.h>

static void step(void)
{
}

static void *work(void *unused)
{
    for (int i = 0; i < 200000; i++)
        step();
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}
