/* habits NAME [ARGUMENT...]: does one thing that a sampler inside it could disturb, uses CPU time
 * in `work` meanwhile, and prints what it saw. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

BURNER(work)
BURNER(in_thread)
BURNER(in_child)

enum { WHILE = 100000 };

static char **words;
static volatile sig_atomic_t caught;

static void count_signal(int number)
{
    caught += number > 0;
}

static pthread_t start(void *(*routine)(void *), long argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, (void *)argument) != 0)
        abort();
    return thread;
}

static void *run_thread(void *microseconds)
{
    in_thread((long)microseconds);
    return NULL;
}

static int run_c11_thread(void *microseconds)
{
    in_thread((long)microseconds);
    return 7;
}

static int status_of(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static void plain(void)
{
    work(words[2] ? atol(words[2]) : WHILE);
}

static void family(void)
{
    const pid_t child = fork();
    if (child == 0) {
        in_child(400000);
        _exit(0);
    }
    const pthread_t thread = start(run_thread, 300000);
    work(200000);
    pthread_join(thread, NULL);
    status_of(child);
}

static void short_threads(void)
{
    for (int i = 0; i < 1000; i++)
        pthread_join(start(run_thread, 500), NULL);
}

static void c11_thread(void)
{
    thrd_t thread;
    int result = 0;
    if (thrd_create(&thread, run_c11_thread, (void *)WHILE) == thrd_success)
        thrd_join(thread, &result);
    work(WHILE);
    printf("result %d\n", result);
}

static void *drain(void *fd)
{
    static char buffer[4096];
    while (read((int)(long)fd, buffer, sizeof buffer) > 0)
        continue;
    return NULL;
}

static void waits(void)
{
    static char large[1 << 20];
    int ends[2], interrupted = 0, short_writes = 0;
    const int poller = epoll_create1(0);
    if (pipe(ends) != 0)
        abort();
    const pthread_t reader = start(drain, ends[0]);
    for (int i = 0; i < 300; i++) {
        /* On a busy machine, ticks can keep missing work that is shorter than one. */
        work(i % 20 ? 400 : 12000);
        interrupted += epoll_wait(poller, &(struct epoll_event){0}, 1, 1) < 0;
        short_writes += write(ends[1], large, sizeof large) != sizeof large;
    }
    close(ends[1]);
    pthread_join(reader, NULL);
    printf("%d interrupted, %d short\n", interrupted, short_writes);
}

static void blocks_all(void)
{
    sigset_t all;
    struct signalfd_siginfo info;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    const int fd = signalfd(-1, &all, SFD_NONBLOCK);
    pthread_join(start(run_thread, WHILE), NULL);
    work(WHILE);
    const int waited = sigtimedwait(&all, NULL, &(struct timespec){0});
    raise(SIGUSR1);
    printf("%d, %u\n", waited, read(fd, &info, sizeof info) > 0 ? info.ssi_signo : 0);
}

static void handles_all(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, count_signal);
    work(WHILE);
    raise(SIGRTMAX);
    printf("%d caught\n", caught);
}

static void resets_all(void)
{
    const long default_action[4] = {0};
    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_DFL);
        syscall(SYS_rt_sigaction, number, default_action, NULL, 8);
    }
    work(WHILE);
    puts("alive");
}

static void own_timers(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    signal(SIGPROF, count_signal);
    signal(SIGRTMIN, count_signal);
    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000000}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    work(WHILE);
    for (int i = 0; i < 100 && caught < 2; i++)
        work(WHILE / 10);
    printf("%d caught\n", caught);
}

static void say_cleaned(void *text)
{
    puts(text);
}

static void *sleep_for_ever(void *unused)
{
    pthread_cleanup_push(say_cleaned, "cleaned");
    pause();
    pthread_cleanup_pop(0);
    return unused;
}

static void cancels(void)
{
    for (int i = 0; i < 2; i++) {
        void *result = NULL;
        const pthread_t thread = start(sleep_for_ever, 0);
        usleep(20000);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        puts(result == PTHREAD_CANCELED ? "cancelled" : "ended");
    }
    work(WHILE);
}

/* Between two pages that cannot be touched. */
static char *guarded(size_t size)
{
    const size_t page = (size_t)getpagesize(), room = (size + page - 1) / page * page;
    char *block = mmap(NULL, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(block + page, room, PROT_READ | PROT_WRITE);
    return block + page;
}

#ifdef __GLIBC__
static void run_coroutine(void)
{
    work(WHILE);
}

static void tiny_stack(void)
{
    static ucontext_t coroutine, back;
    work(1); /* The dynamic linker needs more stack than this. */
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = guarded(768), .ss_size = 768};
    coroutine.uc_link = &back;
    makecontext(&coroutine, run_coroutine, 0);
    swapcontext(&back, &coroutine);
    puts("back");
}
#else
#define tiny_stack plain
#endif

static stack_t alternate;

static void check_stack(int number)
{
    const char *here = __builtin_frame_address(0), *bottom = alternate.ss_sp;
    in_child(WHILE / 4);
    caught += number > 0 && here > bottom && here < bottom + alternate.ss_size;
}

static void alternate_stack(void)
{
    stack_t before, after;
    struct sigaction action = {.sa_handler = check_stack, .sa_flags = SA_ONSTACK};
    work(1);
    alternate = (stack_t){.ss_sp = guarded(16384), .ss_size = 16384};
    sigaltstack(&alternate, &before);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    work(WHILE / 2);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    sigaltstack(NULL, &after);
    work(WHILE / 2);
    printf("%d on it; flags %d, %d\n", caught, before.ss_flags, after.ss_flags);
}

__attribute__((noinline)) static void large_frame(void)
{
    volatile char frame[300000];
    frame[0] = 0;
    work(WHILE + frame[0]);
    frame[1] = 0;
}

static void descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    work(WHILE);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        printf("%s ", entry->d_name);
    if (folder)
        closedir(folder);
}

static void loads(void)
{
    void *library = dlopen(words[2], RTLD_NOW);
    void (*in_plugin)(long) = (void (*)(long))dlsym(library, "in_plugin");
    in_plugin(atol(words[3]));
    dlclose(library);
}

static void parent(void)
{
    work(WHILE);
    printf("%d\n", getppid());
}

/* Runs the rest of its arguments, with no environment and only three descriptors. */
static void runs(void)
{
    const char *way = words[2];
    char *const *command = words + 3, *const none[] = {NULL};
    pid_t child = 0;
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    clearenv();
    if (strcmp(way, "posix_spawn") == 0)
        posix_spawn(&child, *command, NULL, NULL, command, none);
    else if (strcmp(way, "posix_spawnp") == 0)
        posix_spawnp(&child, *command, NULL, NULL, command, none);
    else if (strcmp(way, "vfork") == 0 && (child = vfork()) == 0) // NOLINT: that is the test
        _exit(execve(*command, command, none));
    else if (strcmp(way, "fork") == 0 && (child = fork()) == 0)
        _exit(execv(*command, command));
    else if (strcmp(way, "execvp") == 0)
        execvp(*command, command);
    else if (strcmp(way, "execl") == 0)
        execl(*command, command[0], command[1], NULL);
    else if (strcmp(way, "execlp") == 0)
        execlp(*command, command[0], command[1], NULL);
    else if (strcmp(way, "execle") == 0)
        execle(*command, command[0], command[1], NULL, none);
    else if (strcmp(way, "fexecve") == 0)
        fexecve(open(*command, O_RDONLY | O_CLOEXEC), command, none);
    printf("status %d\n", status_of(child));
}

static void works_then_runs(void)
{
    in_child(2L * WHILE);
    execv(words[2], words + 2);
}

/* Makes some calls fatal that it never uses, and then runs the rest of its arguments. */
static void confines(void)
{
    /* Classic BPF, without the kernel's headers: musl's compiler does not see them. */
    enum { LOAD = 0x20, IF_EQUAL = 0x15, RETURN = 6, ALLOW = 0x7fff0000, KILL = 0 };
    const struct {
        unsigned short code;
        unsigned char if_true, if_false;
        unsigned operand;
    } steps[] = {{LOAD, 0, 0, 0},
                 {IF_EQUAL, 2, 0, SYS_process_vm_readv},
                 {IF_EQUAL, 1, 0, SYS_memfd_create},
                 {RETURN, 0, 0, ALLOW},
                 {RETURN, 0, 0, KILL}};
    const struct {
        unsigned short length;
        const void *steps;
    } filter = {sizeof steps / sizeof *steps, steps};
    work(WHILE);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (strcmp(words[2], "prctl") == 0 ? prctl(PR_SET_SECCOMP, 2, &filter)
                                       : syscall(SYS_seccomp, 1, 0, &filter))
        abort();
    in_child(WHILE / 4);
    execv(words[3], words + 3);
}

/* Stops proftui, whose pid it is given, and sends more than there is room for. */
static void outruns(void)
{
    const pid_t watcher = atoi(words[2]);
    kill(watcher, SIGSTOP);
    for (int i = 0; i < 20; i++)
        large_frame();
    kill(watcher, SIGCONT);
    puts("done");
}

int main(int argc, char **argv)
{
#define HABIT(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*show)(void);
    } habits[] = {
        HABIT(plain),       HABIT(family),          HABIT(short_threads), HABIT(c11_thread),
        HABIT(waits),       HABIT(blocks_all),      HABIT(handles_all),   HABIT(resets_all),
        HABIT(own_timers),  HABIT(cancels),         HABIT(tiny_stack),    HABIT(alternate_stack),
        HABIT(large_frame), HABIT(descriptors),     HABIT(loads),         HABIT(parent),
        HABIT(runs),        HABIT(works_then_runs), HABIT(confines),      HABIT(outruns)};
    words = argv;
    for (size_t i = 0; argc > 1 && i < sizeof habits / sizeof *habits; i++)
        if (strcmp(argv[1], habits[i].name) == 0) {
            habits[i].show();
            return 0;
        }
    return 2;
}
