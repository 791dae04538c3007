/* Locks all its memory while a thread works, takes 1 MiB more, and prints how many KiB are locked.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

BURNER(work)
BURNER(in_thread)

static void *run_thread(void *unused)
{
    in_thread(100000);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_create(&thread, &attributes, run_thread, NULL);
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) {
        perror("mlockall");
        return 1;
    }
    char *volatile block = malloc(1 << 20);
    work(100000);
    pthread_join(thread, NULL);
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; block && status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmLck:", 6) == 0)
            printf("%ld\n", atol(line + 6));
    free(block);
    return !status || fclose(status);
}
