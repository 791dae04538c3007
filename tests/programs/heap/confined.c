/* Confines itself with a filter that kills for any system call but those of its own malloc, and
 * then allocates: on a new depth of its stack, in a library, in a thread, and very often. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/shared/kernel.h"

#define NAMED __attribute__((noinline))
#define ALLOW(number) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void *volatile kept;
static const char *way;

static void confine(void)
{
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  ALLOW(SYS_write),
                                  ALLOW(SYS_exit_group),
                                  ALLOW(SYS_brk),
                                  ALLOW(SYS_mprotect),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    const struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (strcmp(way, "prctl") == 0
            ? syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)
            : KERNEL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program))
        abort();
}

NAMED static void deep_down(void)
{
    volatile char frame[100000];
    frame[0] = 0;
    kept = malloc(7000 + frame[0]);
}

NAMED static void *confined(void *enter)
{
    /* A thread's first block makes it an arena. */
    free(kept = malloc(1));
    confine();
    deep_down();
    (__extension__(void (*)(void)) enter)();
    for (int i = 0; i < 1000000; i++)
        free(kept = malloc(100));
    _exit(write(1, "ok\n", 3) != 3);
}

int main(int count, char **words)
{
    pthread_t thread;
    if (count != 3)
        return 2;
    way = words[1];
    void *enter = dlsym(dlopen(words[2], RTLD_NOW), "plug_keep");
    if (strcmp(way, "thread") != 0)
        confined(enter);
    pthread_create(&thread, NULL, confined, enter);
    return pthread_join(thread, NULL);
}
