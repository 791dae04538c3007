/* Starts children in each way that libc has, and shows what a program can see of that.
 *
 *     starts ACT...
 *
 * The acts run in order. A way to start a child takes the next word as its command. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <elf.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char **first_environment;
static void *volatile kept;

static void show_environment(void)
{
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
    char *entry = NULL;
    size_t size = 0;
    FILE *file = fopen("/proc/self/environ", "r");
    while (getdelim(&entry, &size, '\0', file) > 0)
        if (*entry)
            printf("in /proc: %s\n", entry);
    free(entry);
    fclose(file);
    /* As Go finds it. */
    char **end = first_environment;
    while (*end)
        end++;
    for (const Elf64_auxv_t *item = (void *)(end + 1); item->a_type != AT_NULL; item++)
        if (item->a_type == AT_PAGESZ && item->a_un.a_val == getauxval(AT_PAGESZ))
            puts("found the auxiliary vector");
}

static void await_file(const char *name)
{
    for (int i = 0; access(name, F_OK) != 0; i++) {
        if (i == 6000)
            exit(3);
        usleep(10000);
    }
}

static void read_from(const char *command)
{
    FILE *stream = popen(command, "r");
    for (int letter; (letter = getc(stream)) != EOF;)
        putchar(letter);
    printf("status %d\n", pclose(stream));
}

static void start(const char *way, char **words)
{
    int status = 0;
    pid_t child = 0;
    if (strcmp(way, "posix_spawn") == 0) {
        posix_spawnp(&child, words[0], NULL, NULL, words, environ);
    } else if ((child = fork()) == 0) {
        /* A launcher for other hosts or containers hands on its variables past our hooks too. */
        if (strcmp(way, "syscall") == 0)
            syscall(SYS_execve, words[0], words, environ);
        execvp(words[0], words);
        _exit(127);
    }
    waitpid(child, &status, 0);
    printf("status %d\n", status);
}

static void *run_shell(void *command)
{
    printf("status %d\n", system(command));
    return NULL;
}

static void *open_pipes(void *failures)
{
    for (int i = 0; i < 20; i++)
        *(int *)failures += pclose(popen("test -z \"$LD_PRELOAD$PROFTUI_AGENT\"", "r")) != 0;
    return NULL;
}

static void open_pipes_at_once(void)
{
    pthread_t threads[4];
    int failures[4] = {0};
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, open_pipes, &failures[i]);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        printf("%d failed\n", failures[i]);
    }
}

static void show_signals(void)
{
    struct sigaction action;
    sigset_t mask;
    sigaction(SIGINT, NULL, &action);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("ignored %d, blocked %d\n", action.sa_handler == SIG_IGN, sigismember(&mask, SIGCHLD));
}

static void cancel_a_shell(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_shell, ": > waiting; exec sleep 60");
    await_file("waiting");
    unlink("waiting");
    show_signals();
    show_environment();
    fflush(stdout);
    run_shell("exit 1");
    show_signals();
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    printf("children left: %d\n", waitpid(-1, NULL, WNOHANG) != -1);
}

static void hide_library(void)
{
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", "/run", "tmpfs", 0, NULL) != 0)
        exit(4);
}

__attribute__((noinline)) static void allocate(void)
{
    kept = malloc(3000000);
}

int main(int count, char **words, char **environment)
{
    first_environment = environment;
    for (int i = 1; i < count; i++) {
        const char *act = words[i];
        if (strcmp(act, "environment") == 0) {
            show_environment();
        } else if (strcmp(act, "signals") == 0) {
            show_signals();
        } else if (strcmp(act, "allocate") == 0) {
            allocate();
        } else if (strcmp(act, "hide") == 0) {
            hide_library();
        } else if (strcmp(act, "cancel") == 0) {
            cancel_a_shell();
        } else if (strcmp(act, "pipes") == 0) {
            open_pipes_at_once();
        } else if (strcmp(act, "await") == 0) {
            await_file(words[++i]);
        } else if (strcmp(act, "system") == 0) {
            run_shell(words[++i]);
        } else if (strcmp(act, "popen") == 0) {
            read_from(words[++i]);
        } else {
            start(act, (char *[]){words[++i], NULL});
        }
        fflush(stdout);
    }
}
