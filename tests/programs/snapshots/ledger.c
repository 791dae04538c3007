/* Two threads spin, sleep and allocate. Each posts 40 entries, or as many as the argument says, of
 * 1,000 bytes, and frees all but its first. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static volatile long sink;
static void *volatile newest;

static inline __attribute__((always_inline)) void mix(long round)
{
    sink += round * round;
}

#ifdef MOVED
SEPARATE long ahead_of_the_rest(long round)
{
    return round * sink + 1;
}
#endif

SEPARATE const char *never_called(void)
{
    return "a secret that has no cost";
}

SEPARATE void balance(void)
{
    for (long round = 0; round < 600000; round++)
        mix(round);
}

SEPARATE void *post(void)
{
    balance();
    return newest = calloc(1, 1000);
}

SEPARATE void *clerk(void *entries)
{
    post();
    for (long i = 1; i < *(long *)entries; i++)
        free(post());
    usleep(30000);
    return NULL;
}

int main(int count, char **arguments)
{
    long entries = count > 1 ? atol(arguments[1]) : 40;
    pthread_t other;
    pthread_create(&other, NULL, clerk, &entries);
#ifdef IN_TURN
    pthread_join(other, NULL);
    clerk(&entries);
#else
    clerk(&entries);
    pthread_join(other, NULL);
#endif
    return count > 2 ? atoi(arguments[2]) : 0;
}
