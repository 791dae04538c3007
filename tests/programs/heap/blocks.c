/* Allocates known sizes, each in a function of its own. The first argument names what to do. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(9)))

enum { MIB = 1 << 20 };

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

NAMED static void leaks(void)
{
    for (int i = 0; i < 10; i++)
        kept = malloc(1000);
}

NAMED static void churns(int count)
{
    for (int i = 0; i < count; i++)
        free(kept = malloc(100));
}

NAMED static void clears(void)
{
    kept = calloc(7, 300);
}

NAMED static void grows(void)
{
    void *block = NULL;
    for (size_t size = 1000; size <= 8000; size *= 2)
        block = realloc(block, size);
    CHECK(!realloc(block, too_much));
    errno = 0;
    CHECK(!(kept = malloc(too_much)) && errno == ENOMEM);
}

NAMED static void fails_then_frees(void)
{
    void *block = malloc(5000);
    CHECK(!realloc(block, too_much));
    free(block);
}

NAMED static void aligns(void)
{
    void *block;
    CHECK(posix_memalign(&block, 256, 512) == 0 && (uintptr_t)block % 256 == 0);
    CHECK((uintptr_t)(kept = aligned_alloc(128, 1024)) % 128 == 0);
    CHECK(posix_memalign(&block, 3, 512) == EINVAL);
}

NAMED static void aligns_the_old_way(void)
{
    CHECK((uintptr_t)(kept = memalign(64, 2048)) % 64 == 0);
    CHECK((uintptr_t)(kept = valloc(4096)) % 4096 == 0);
}

NAMED static void spikes(size_t size)
{
    free(kept = malloc(size));
}

NAMED static void *in_thread(void *blocks)
{
    for (int i = 0; i < 100; i++)
        free(((void **)blocks)[i]);
    return kept = malloc(3000);
}

NAMED static void hands_over(void)
{
    void *blocks[100];
    pthread_t thread;
    for (int i = 0; i < 100; i++)
        blocks[i] = malloc(200);
    pthread_create(&thread, NULL, in_thread, blocks);
    pthread_join(thread, NULL);
}

NAMED static void known(void)
{
    leaks();
    churns(5000);
    clears();
    grows();
    fails_then_frees();
    aligns();
    aligns_the_old_way();
    hands_over();
    spikes(MIB);
}

NAMED static void in_child(size_t size)
{
    kept = malloc(size);
}

/* A child frees what it inherits, which stays the parent's. */
NAMED static void forks(char **command)
{
    void *inherited = malloc(6000);
    if (!fork()) {
        free(inherited);
        in_child(8 * MIB);
        exit(0);
    }
    wait(NULL);
    spikes(9 * MIB);
    if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) {
        free(inherited);
        _exit(0);
    }
    wait(NULL);
    if (!fork()) {
        clears();
        execv(command[0], command);
    }
    wait(NULL);
}

static void never_reaps(void)
{
    for (int i = 0; i < 4; i++) {
        const pid_t child = fork();
        if (!child) {
            in_child(8 * MIB);
            exit(0);
        }
        waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT);
        usleep(100000);
    }
}

/* The parent allocates just before its child's end and just after, mostly within one tick. */
static void takes_over(void)
{
    for (int i = 0; i < 8; i++) {
        int line[2];
        CHECK(pipe(line) == 0);
        if (!fork()) {
            in_child(8 * MIB);
            CHECK(read(line[0], &(char){0}, 1) == 1);
            in_child(1);
            _exit(0);
        }
        usleep(50000);
        spikes(1);
        CHECK(write(line[1], "", 1) == 1);
        wait(NULL);
        spikes(9 * MIB);
    }
}

NAMED static void loads(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        CHECK(library);
        ((void (*)(void))dlsym(library, "enter"))();
        dlclose(library);
    }
}

/* The agent's only reads are those of the mappings. */
NAMED static void reopens(const char *name)
{
    for (int i = 0; i < 2000; i++) {
        void *library = dlopen(name, RTLD_NOW);
        CHECK(library);
        free(malloc(100));
        dlclose(library);
    }
    FILE *counts = fopen("/proc/self/io", "r");
    for (char line[80]; counts && fgets(line, sizeof line, counts);)
        fputs(line, stdout);
}

NAMED static void recurses(int depth)
{
    if (depth)
        recurses(depth - 1);
    else
        leaks();
    kept = NULL;
}

NAMED static void realigns(int size)
{
    _Alignas(64) volatile char aligned[64], varying[size];
    aligned[0] = varying[0] = 0;
    clears();
    varying[0] = aligned[0];
}

NAMED static void on_signal(int number)
{
    kept = malloc(number);
}

NAMED static void raises(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    kept = NULL;
}

NAMED static void in_coroutine(void)
{
    kept = malloc(777);
}

NAMED static void odd_stacks(void)
{
    static ucontext_t back, coroutine;
    recurses(1000);
    realigns(getpid() % 100 + MIB);
    raises();
    char *stack = mmap(NULL, 1 << 15, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + 4096, 8192, PROT_READ | PROT_WRITE);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack + 4096, .ss_size = 8192};
    coroutine.uc_link = &back;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&back, &coroutine);
}

NAMED static void holds_small(void)
{
    kept = malloc(40);
}

NAMED static void holds_large(void)
{
    kept = malloc(4000);
}

NAMED static void many(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    errno = EDOM;
    for (int i = 0; i < 400000; i++) {
        holds_small();
        churns(2);
        if (i % 100 == 0)
            holds_large();
    }
    CHECK(errno == EDOM && !fetestexcept(FE_ALL_EXCEPT));
}

/* Blocks go from thread to thread through these, growing on the way. */
static void *mailboxes[16];

NAMED static void *trades(void *unused)
{
    for (int i = 0; i < 20000; i++)
        free(__atomic_exchange_n(&mailboxes[i % 16], realloc(kept = malloc(24), 2000),
                                 __ATOMIC_SEQ_CST));
    return unused;
}

NAMED static void threads(void)
{
    pthread_t ids[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&ids[i], NULL, trades, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(ids[i], NULL);
}

static void announce(const char *name)
{
    FILE *file = fopen("new", "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    rename("new", name);
}

NAMED static void waits_then_churns(void)
{
    announce("ready");
    while (access("go", F_OK))
        usleep(1000);
    churns(300000);
    announce("done");
}

static void shut_down(int number)
{
    (void)number;
    free(kept);
    _exit(0);
}

NAMED static void serves(void)
{
    signal(SIGTERM, shut_down);
    kept = malloc(MIB);
    announce("ready");
    pause();
}

NAMED static void in_phases(void)
{
    leaks();
    usleep(400000);
    clears();
}

static void maps(void)
{
    memset(mmap(NULL, 64 * MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 64 * MIB);
    leaks();
    usleep(400000);
}

int main(int count, char **words)
{
#define IS(name) (count > 1 && strcmp(words[1], name) == 0)
    if (IS("known"))
        known();
    if (IS("leaks") || IS("crashes"))
        leaks();
    if (IS("crashes"))
        raise(SIGKILL);
    if (IS("forks"))
        forks(words + 2);
    if (IS("never_reaps"))
        never_reaps();
    if (IS("takes_over"))
        takes_over();
    if (IS("loads"))
        loads(words + 2);
    if (IS("reopens"))
        reopens(words[2]);
    if (IS("odd_stacks"))
        odd_stacks();
    if (IS("too_deep"))
        recurses(10000);
    if (IS("many"))
        many();
    if (IS("threads"))
        threads();
    if (IS("waits"))
        waits_then_churns();
    if (IS("serves"))
        serves();
    if (IS("phases"))
        in_phases();
    if (IS("maps"))
        maps();
    if (IS("whose_malloc")) {
        Dl_info home;
        dladdr(dlsym(RTLD_DEFAULT, "malloc"), &home);
        puts(home.dli_fname);
    }
    CHECK(!dlerror());
    puts("finished");
    return 7;
}
