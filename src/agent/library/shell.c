/* shell.c - carrying the agent into the shell of `system` and `popen`. libc starts that past the
 * hooks of exec.c, with `environ`, which lacks our variables. Putting them in the command instead
 * would show the channel's secret to other users. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "agent/library/agent.h"
#include "agent/library/exec.h"
#include "agent/shared/environment.h"

#define SHELL "/bin/sh"

/* What pthread_cleanup_push expands to differs between glibc and musl, but both have these. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int);

/* libc locks in these functions too. It holds the owner's pid, so that a fork leaves it open. */
static _Atomic long lock;
/* `environ` is `with_agent` during a popen, and else the program's own. */
static char **own_environment, **with_agent;

char *const *environment_before_popen(char *const *environment)
{
    return with_agent && environment == with_agent ? own_environment : environment;
}

static void put_environment_back(void)
{
    if (with_agent && environ == with_agent)
        environ = own_environment;
}

static void take_lock(void)
{
    const long pid = KERNEL(SYS_getpid);
    while (atomic_exchange(&lock, pid) == pid)
        KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000});
    /* Our parent may have been in popen when it forked. */
    put_environment_back();
}

/* ---- popen ---- */

/* Another thread's getenv may still be reading the last list, so none is ever unmapped. */
static void *list_of_size(size_t size)
{
    static size_t room;
    if (size > room) {
        with_agent = map_memory(2 * size, -1);
        room = with_agent ? 2 * size : 0;
    }
    return with_agent;
}

/* Only libc can make a stream that pclose and fclose wait for. */
HOOK FILE *popen(const char *command, const char *mode)
{
    agent_start();
    if (!agent_may_call())
        return NEXT(popen)(command, mode);
    take_lock();
    if (exec_takes_agent(SHELL, environ) &&
        list_of_size(environment_room(environ, agent.setting))) {
        own_environment = environ;
        environ = environment_add_agent(environ, agent.setting, with_agent);
    }
    FILE *stream = NEXT(popen)(command, mode);
    put_environment_back();
    lock = 0;
    return stream;
}

/* ---- system: written out here, since other threads may use `environ` while it waits ---- */

struct saved_action {
    void (*handler)(int);
    uint64_t rest[3];
};

struct shell {
    pid_t pid;
    sigset_t old_mask;
};

enum { IGNORED_COUNT = 2 };
/* They are ignored while any thread waits for a shell. */
static const int ignored[IGNORED_COUNT] = {SIGINT, SIGQUIT};
static struct saved_action old_actions[IGNORED_COUNT];
static unsigned waiting_threads;

/* Adds to `defaults` the signals that the shell is not to ignore. */
static void set_signals(struct shell *shell, sigset_t *defaults)
{
    static const struct saved_action ignore = {.handler = SIG_IGN};
    static const uint64_t child = 1 << (SIGCHLD - 1);
    take_lock();
    for (size_t i = 0; i < IGNORED_COUNT; i++) {
        if (!waiting_threads)
            KERNEL(SYS_rt_sigaction, ignored[i], &ignore, &old_actions[i], sizeof child);
        if (old_actions[i].handler != SIG_IGN)
            sigaddset(defaults, ignored[i]);
    }
    waiting_threads++;
    lock = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, &child, &shell->old_mask, sizeof child);
}

static void restore_actions(void)
{
    take_lock();
    if (--waiting_threads == 0)
        for (size_t i = 0; i < IGNORED_COUNT; i++)
            KERNEL(SYS_rt_sigaction, ignored[i], &old_actions[i], NULL, sizeof(uint64_t));
    lock = 0;
}

static void cancel_shell(void *argument)
{
    const struct shell *shell = argument;
    KERNEL(SYS_kill, shell->pid, SIGKILL);
    while (KERNEL(SYS_wait4, shell->pid) == -EINTR)
        continue;
    restore_actions();
}

static int wait_for_shell(struct shell *shell)
{
    struct _pthread_cleanup_buffer cleanup;
    _pthread_cleanup_push(&cleanup, cancel_shell, shell);
    int status = -1;
    while (waitpid(shell->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    _pthread_cleanup_pop(&cleanup, false);
    return status;
}

HOOK int system(const char *command)
{
    agent_start();
    if (!command || !agent_may_call())
        return NEXT(system)(command);
    struct shell shell = {0};
    sigset_t defaults = {0};
    set_signals(&shell, &defaults);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &shell.old_mask);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const char *arguments[] = {"sh", "-c", command, NULL, NULL};
    if (*command == '-' || *command == '+') {
        arguments[2] = "--";
        arguments[3] = command;
    }
    const int failure =
        posix_spawn(&shell.pid, SHELL, NULL, &attributes, (char *const *)arguments, environ);
    const int status = failure ? W_EXITCODE(127, 0) : wait_for_shell(&shell);
    restore_actions();
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &shell.old_mask, NULL, sizeof(uint64_t));
    if (failure)
        errno = failure;
    return status;
}
