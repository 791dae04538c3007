/* A library calls `costly` while the program is in `await`, which calls nothing.
 * With LIBRARY defined, this is the library. With THREAD it calls from a thread, and otherwise from
 * a signal handler, and the program then calls through the same pointer once. With TWICE, it gives
 * `costly` to atexit too, and the number says by which way the library gets it. */
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef TWICE
#define TWICE 0
#endif

#define BY_NAME 1
#define AS_SIXTH 2
#define BY_POINTER 3
#define BY_WRAPPER 4
#define FROM_DATA 5
#define FROM_VARIABLE 6
#define BY_CHOICE 7
#define AS_SEVENTH 8

#define APART __attribute__((noinline))

void call_soon(void (*function)(void));
void call_sixth(int a, int b, int c, int d, int e, void (*function)(void));
void call_seventh(int a, int b, int c, int d, int e, int f, void (*function)(void));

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

void call_sixth(int a, int b, int c, int d, int e, void (*function)(void))
{
    if (a + b + c + d + e)
        call_soon(function);
}

void call_seventh(int a, int b, int c, int d, int e, int f, void (*function)(void))
{
    call_sixth(a, b, c, d, e + f, function);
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

#if TWICE && TWICE != FROM_DATA
static void (*volatile callback)(void);
#else
static void (*volatile callback)(void) = costly;
#endif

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

static void (*volatile starter)(void (*)(void)) = call_soon;

APART void wrapper(void (*function)(void))
{
    starter(function);
    product++;
}

static void do_nothing(void)
{
}

APART static void set_callback(void)
{
    callback = costly;
    atexit(do_nothing);
}

int main(void)
{
    void (*function)(void) = costly, (*chosen)(void) = callback;
    if (!chosen)
        chosen = function;
    (void)chosen;
    if (TWICE == FROM_VARIABLE)
        set_callback();
    if (TWICE)
        atexit(function);
    if (TWICE == BY_NAME)
        call_soon(function);
    else if (TWICE == AS_SIXTH)
        call_sixth(1, 2, 3, 4, 5, function);
    else if (TWICE == BY_POINTER)
        starter(function);
    else if (TWICE == BY_WRAPPER)
        wrapper(function);
    else if (TWICE == BY_CHOICE)
        call_soon(chosen);
    else if (TWICE == AS_SEVENTH)
        call_seventh(1, 2, 3, 4, 5, 6, function);
    else
        call_soon(callback);
    await();
#ifndef THREAD
    callback();
#endif
    return 0;
}

#endif
