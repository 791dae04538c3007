/* Work of known size that a sampler can miss.
 *
 *   threads N   N threads, one after another, of 0.5 ms of CPU time each
 *   faults N    N page faults in `fault_often`, and a third as many in `fault_seldom`
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

static void spin_until(long nanoseconds)
{
    for (struct timespec used = {0}; !used.tv_sec && used.tv_nsec < nanoseconds;) {
        for (int i = 0; i < 5000; i++)
            sink += i;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

void *short_lived(void *unused)
{
    spin_until(500000);
    return unused;
}

static void fault(long count)
{
    const long size = sysconf(_SC_PAGESIZE);
    char *page =
        mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++) {
        *(volatile char *)page = 1;
        madvise(page, (size_t)size, MADV_DONTNEED);
    }
}

void fault_often(long count)
{
    fault(count);
}

void fault_seldom(long count)
{
    fault(count / 3);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const long count = strtol(argv[2], NULL, 10);
    for (long i = 0; strcmp(argv[1], "threads") == 0 && i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, short_lived, NULL);
        pthread_join(thread, NULL);
    }
    if (strcmp(argv[1], "faults") == 0) {
        fault_often(count);
        fault_seldom(count);
    }
    return 0;
}
