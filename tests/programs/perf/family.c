/* Threads, a fork, an exec, a signal handler, a shared library and a plug-in (the argument). */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

void in_library(void);

NO_INLINE static void in_thread(void)
{
    burn(80);
}

NO_INLINE static void in_child(void)
{
    burn(80);
}

NO_INLINE static void after_exec(void)
{
    burn(80);
}

NO_INLINE static void in_handler(int number)
{
    (void)number;
    burn(40);
}

NO_INLINE static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        descend(depth - 1);
    burn(10);
}

static void *start_thread(void *name)
{
    prctl(PR_SET_NAME, name);
    in_thread();
    return NULL;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        after_exec();
        return 0;
    }
    if (fork() == 0) {
        in_child();
        execl(arguments[0], arguments[0], (char *)NULL);
        return 1;
    }
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, start_thread, "first");
    pthread_create(&threads[1], NULL, start_thread, "second");
    in_library();
    void (*in_plugin)(void);
    void *address = dlsym(dlopen(arguments[1], RTLD_NOW), "in_plugin");
    memcpy(&in_plugin, &address, sizeof address);
    in_plugin();
    descend(5);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    wait(NULL);
    return 0;
}
