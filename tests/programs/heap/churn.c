/* Small heaps and small leaks among millions of blocks. The first argument names what to do, and
 * each further one forks first. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

static void *volatile kept;

NAMED static void *wrapper(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

NAMED static void churns(int count)
{
    for (int i = 0; i < count; i++)
        free(kept = wrapper(64 + i % 512));
}

/* Through the same wrapper, at the same depth, and with a size that the churn has too. */
NAMED static void small_leak(void)
{
    kept = wrapper(100);
}

/* Each size of its frame gives the stack another depth. */
NAMED static void churns_at_any_depth(void)
{
    volatile char varying[16 + rand() % 40000];
    varying[0] = 0;
    churns(4 + varying[0]);
    varying[0] = 1;
}

NAMED static void leaks_at_times(void)
{
    for (int i = 1; i <= 2000000; i++) {
        kept = malloc(104);
        if (i % 100000)
            free(kept);
    }
}

NAMED static void *fills_and_drains(void *unused)
{
    void *blocks[100];
    for (int round = 0; round < 20000; round++) {
        for (int i = 0; i < 100; i++)
            blocks[i] = malloc(500);
        for (int i = 0; i < 100; i++)
            free(blocks[i]);
    }
    return unused;
}

NAMED static void replaces_at_random(void)
{
    static void *blocks[100];
    for (int i = 0; i < 2000000; i++) {
        void **place = &blocks[rand() % 100];
        free(*place);
        *place = malloc(500);
    }
}

NAMED static void held_before(void **blocks, int count)
{
    for (int i = 0; i < count; i++)
        blocks[i] = malloc(5000);
}

/* Returns in a child, which has freed half of the 2 MB that it inherited. */
static void go_on_in_child(void)
{
    void *blocks[400];
    held_before(blocks, 400);
    if (fork())
        exit(wait(NULL) < 0);
    for (int i = 0; i < 400; i += 2)
        free(blocks[i]);
}

static void pass(const char *mine, const char *awaited)
{
    fclose(fopen(mine, "w"));
    while (access(awaited, F_OK))
        usleep(1000);
}

/* Blocks of this size are always sampled. */
NAMED static void fills_the_channel(void)
{
    for (int i = 0; i < 400000; i++)
        free(kept = malloc(1 << 20));
}

/* It frees its blocks while proftui is stopped and the channel is full. */
static void frees_unheard(void)
{
    void *blocks[200];
    held_before(blocks, 200);
    pass("ready", "stopped");
    fills_the_channel();
    for (int i = 0; i < 200; i++)
        free(blocks[i]);
    pass("done", "continued");
    usleep(300000);
    small_leak();
}

int main(int count, char **words)
{
#define IS(name) (count > 1 && strcmp(words[1], name) == 0)
    for (int i = 2; i < count; i++)
        go_on_in_child();
    if (IS("leak") || IS("no_leak"))
        churns(1000000);
    for (int i = 0; IS("leak") && i < 500; i++) {
        churns(4000);
        small_leak();
    }
    for (int i = 1; IS("leak_among_many") && i <= 500000; i++) {
        churns_at_any_depth();
        if (i % 1000 == 0)
            small_leak();
    }
    if (IS("same_site"))
        leaks_at_times();
    if (IS("saw"))
        fills_and_drains(NULL);
    if (IS("saw_in_thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, fills_and_drains, NULL);
        pthread_join(thread, NULL);
    }
    if (IS("random"))
        replaces_at_random();
    if (IS("unheard"))
        frees_unheard();
    return 0;
}
