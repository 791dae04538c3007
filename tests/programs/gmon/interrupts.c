/* A library calls `costly` while the program is in `await`, which calls nothing.
 * With LIBRARY defined, this is the library. With THREAD it calls from a thread, and otherwise from
 * a signal handler, and the program then calls through the same pointer once. */
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

#define APART __attribute__((noinline))

void call_soon(void (*function)(void));

#ifdef LIBRARY

static void (*given)(void);

static void handle(int number)
{
    (void)number;
    given();
}

static void *in_thread(void *unused)
{
    handle(0);
    return unused;
}

void call_soon(void (*function)(void))
{
    given = function;
#ifdef THREAD
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
#else
    (void)in_thread;
    signal(SIGALRM, handle);
    ualarm(20000, 0);
#endif
}

#else

static volatile int is_done;

APART static void costly(void)
{
    for (volatile long i = 0; i < 100000000 && !is_done; i++)
        continue;
    is_done = 1;
}

APART static void await(void)
{
    while (!is_done)
        continue;
}

static void (*volatile callback)(void) = costly;

int main(void)
{
    call_soon(callback);
    await();
#ifndef THREAD
    callback();
#endif
    return 0;
}

#endif
