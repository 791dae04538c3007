/* churn ROUNDS MILLISECONDS: each round starts twenty threads and a process, each of which
 * allocates one block, works a little and sleeps. All have names or arguments of their own. */
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 20, BLOCK = 100000, STEPS = 50000, HEAVY_ROUND = 10, HEAVY_BLOCK = 90000000 };

static useconds_t pause_length;
static long round_number;
static void *volatile sink;

__attribute__((noinline)) static void work(size_t size)
{
    void *block = malloc(size);
    sink = block;
    for (volatile long step = 0; step < STEPS; step++)
        continue;
    usleep(pause_length);
    free(block);
}

static void *serve(void *place)
{
    char name[32];
    const int is_heavy = round_number == HEAVY_ROUND && !*(int *)place;
    snprintf(name, sizeof name, "worker-%ld", round_number * THREADS + *(int *)place);
    pthread_setname_np(pthread_self(), is_heavy ? "heavy" : name);
    work(is_heavy ? HEAVY_BLOCK : BLOCK);
    return NULL;
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    const long rounds = strtol(arguments[1], NULL, 10);
    pause_length = 1000 * (useconds_t)strtol(arguments[2], NULL, 10);
    if (!rounds)
        work(BLOCK);
    for (; round_number < rounds; round_number++) {
        char label[64];
        snprintf(label, sizeof label, "--input=requests/pending/number-%ld.json", round_number);
        char *words[] = {arguments[0], "0", arguments[2], label, NULL};
        pid_t child;
        if (posix_spawn(&child, words[0], NULL, NULL, words, environ))
            return 1;
        pthread_t threads[THREADS];
        int places[THREADS];
        for (int i = 0; i < THREADS; i++) {
            places[i] = i;
            if (pthread_create(&threads[i], NULL, serve, &places[i]))
                return 1;
        }
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        waitpid(child, NULL, 0);
    }
    return 0;
}
