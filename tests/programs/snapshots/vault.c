/* Spins beneath a frame whose caller no unwinder can find, then sleeps and reads a pipe. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static volatile long sink;
static int ends[2];

SEPARATE static void spin(void)
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (long round = 0; round < 100000; round++)
            sink += round;
}

SEPARATE static void deep(void)
{
    __asm__ volatile(".cfi_adjust_cfa_offset 1000000000");
    spin();
    __asm__ volatile(".cfi_adjust_cfa_offset -1000000000");
}

SEPARATE static void *listen_for_end(void *byte)
{
    sink += read(ends[0], byte, 1);
    return NULL;
}

int main(void)
{
    char byte;
    pthread_t listener;
    if (pipe(ends) != 0 || pthread_create(&listener, NULL, listen_for_end, &byte) != 0)
        return 1;
    deep();
    spin();
    usleep(200000);
    return write(ends[1], "", 1) != 1 || pthread_join(listener, NULL) != 0;
}
