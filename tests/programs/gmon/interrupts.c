/* A library calls `costly` while the program is in `await`, which calls nothing.
 * With LIBRARY defined, this is the library. With THREAD it calls from a thread, and otherwise from
 * a signal handler, and the program then calls through the same pointer once. With TWICE, it names
 * `costly` to both the library and atexit. */
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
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
static volatile unsigned long product = 1;

#define SPIN_WHILE(condition)                           \
    for (long i = 0; i < 100000000 && (condition); i++) \
    product *= 1000003

APART static void costly(void)
{
    SPIN_WHILE(!is_done);
    is_done = 1;
}

APART static void await(void)
{
    while (!is_done)
        continue;
    /* On a busy machine, the library's thread may have had the processor until now. */
    SPIN_WHILE(is_done);
}

static void (*volatile callback)(void) = costly;

#ifdef __EXCEPTIONS
static void clean_up(const int *value)
{
    is_done = *value;
}

/* Gives the program a table of exception handlers. */
void call_and_clean_up(void)
{
    __attribute__((cleanup(clean_up))) const int value = 0;
    callback();
}
#endif

int main(void)
{
#ifdef TWICE
    void (*function)(void) = costly;
    atexit(function);
    call_soon(function);
#else
    call_soon(callback);
#endif
    await();
#ifndef THREAD
    callback();
#endif
    return 0;
}

#endif
