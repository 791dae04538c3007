/* Waits in known ways, and times each place itself. The first argument names the act. Each place
 * is printed as "NAME SECONDS", without the time in which the thread ran or was ready to. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PLACE __attribute__((noinline)) static

static double on_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double now(void)
{
    return on_clock(CLOCK_MONOTONIC);
}

/* A clock that goes only while this thread sleeps. */
static double time_asleep(void)
{
    static __thread int fd;
    char line[100] = "";
    unsigned long long running, ready, again;
    fd = fd ? fd : open("/proc/thread-self/schedstat", O_RDONLY);
    for (;;) {
        pread(fd, line, sizeof line - 1, 0);
        sscanf(line, "%llu %llu", &running, &ready);
        const double time = now() - on_clock(CLOCK_THREAD_CPUTIME_ID);
        pread(fd, line, sizeof line - 1, 0);
        sscanf(line, "%llu %llu", &running, &again);
        if (again == ready)
            return time - (double)ready / 1e9;
    }
}

#define TIMED(total, call)                  \
    do {                                    \
        const double began = time_asleep(); \
        call;                               \
        (total) += time_asleep() - began;   \
    } while (0)

PLACE void work(double seconds)
{
    const double end = on_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (on_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

/* ---- Each kind of wait, in a thread of its own ---- */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2], socket_ends[2];
static char byte;

PLACE void in_sleep(void)
{
    usleep(30000);
}

PLACE void in_lock(void)
{
    usleep(200);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

PLACE void in_pipe(void)
{
    read(pipe_ends[0], &byte, 1);
}

PLACE void in_network(void)
{
    read(socket_ends[0], &byte, 1);
}

PLACE void in_poll(void)
{
    poll(NULL, 0, 30);
}

PLACE void in_child(void)
{
    waitpid(-1, NULL, 0);
}

PLACE void in_disk(int fd)
{
    fsync(fd);
}

enum { ROUNDS = 20 };

static void *repeat(void *place)
{
    double total = 0;
    for (int i = 0; i < ROUNDS; i++)
        TIMED(total, ((void (*)(void))place)());
    return memcpy(malloc(sizeof total), &total, sizeof total);
}

static void kinds(void)
{
    const char *names[] = {"in_sleep", "in_lock", "in_pipe", "in_network", "in_poll", "in_child"};
    void *places[] = {in_sleep, in_lock, in_pipe, in_network, in_poll, in_child};
    pthread_t threads[6];
    pipe(pipe_ends);
    socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends);
    if (!fork()) {
        usleep(500000);
        _exit(0);
    }
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 6; i++)
        pthread_create(&threads[i], NULL, repeat, places[i]);
    for (int i = 0; i < ROUNDS; i++) {
        usleep(30000);
        write(pipe_ends[1], "x", 1);
        write(socket_ends[1], "x", 1);
    }
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < 6; i++) {
        void *total;
        pthread_join(threads[i], &total);
        printf("%s %f\n", names[i], *(double *)total);
    }
}

static void disk(void)
{
    static char block[1 << 16];
    const int fd = open("written", O_WRONLY | O_CREAT, 0666);
    double total = 0;
    unlink("written");
    for (const double end = now() + 2; total < 0.5 && now() < end;) {
        pwrite(fd, block, sizeof block, 0);
        TIMED(total, in_disk(fd));
    }
    printf("in_disk %f\n", total);
}

/* ---- Waits far shorter than the time between looks, among longer ones ---- */

PLACE void in_short(void)
{
    usleep(100);
}

PLACE void in_long(void)
{
    usleep(4000);
}

static void mixed(double seconds)
{
    double short_total = 0, long_total = 0;
    prctl(PR_SET_TIMERSLACK, 1);
    while (short_total + long_total < seconds) {
        TIMED(long_total, in_long());
        for (int i = 0; i < 30; i++) {
            work(0.00003);
            TIMED(short_total, in_short());
        }
    }
    printf("in_short %f\nin_long %f\n", short_total, long_total);
}

/* ---- Others ---- */

static void life(void)
{
    const double began = now();
    const int zero = open("/dev/zero", O_RDONLY);
    static char block[1 << 20];
    for (int i = 0; i < 10; i++) {
        work(0.015);
        for (const double end = on_clock(CLOCK_THREAD_CPUTIME_ID) + 0.015;
             on_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
            read(zero, block, sizeof block);
        in_sleep();
    }
    printf("life %f\nrunning %f\n", now() - began, on_clock(CLOCK_THREAD_CPUTIME_ID));
}

static void *drain(void *unused)
{
    static char block[1 << 14];
    while (read(pipe_ends[0], block, sizeof block) > 0)
        usleep(20);
    return unused;
}

/* Whatever stops a thread breaks these two calls. */
static void harm(void)
{
    static char block[1 << 18];
    int interruptions = 0, short_writes = 0;
    const int events = epoll_create1(0);
    pthread_t reader;
    pipe(pipe_ends);
    pthread_create(&reader, NULL, drain, NULL);
    for (const double end = now() + 0.5; now() < end;) {
        interruptions += epoll_wait(events, &(struct epoll_event){0}, 1, 2) < 0 && errno == EINTR;
        short_writes += write(pipe_ends[1], block, sizeof block) != sizeof block;
    }
    printf("interruptions %d\nshort_writes %d\n", interruptions, short_writes);
}

PLACE void *stay_idle(void *unused)
{
    pause();
    return unused;
}

static void pool(int count, double seconds)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    for (int i = 0; i < count; i++)
        pthread_create(&thread, &small, stay_idle, NULL);
    work(seconds);
}

/* A fixed amount of work, for the benchmark. */
static void count_among(int sleepers, long steps)
{
    pool(sleepers, 0);
    const double began = now();
    for (volatile long i = 0; i < steps; i++)
        continue;
    FILE *file = fopen("seconds", "w");
    fprintf(file, "%f\n", now() - began);
    fclose(file);
}

/* The frame's size varies, so its callers can be found only through the frame pointer. */
PLACE void hang_here(int size)
{
    volatile char room[size];
    room[0] = 0;
    close(creat("hanging", 0666));
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&lock);
}

static void *nap(void *unused)
{
    in_sleep();
    return unused;
}

static void *work_briefly(void *unused)
{
    work(0.00005);
    return unused;
}

static void throng(int count)
{
    for (pthread_t thread; count--; pthread_join(thread, NULL))
        pthread_create(&thread, NULL, work_briefly, NULL);
}

static void *take_turns(void *unused)
{
    for (int i = 0; i < 4; i++) {
        pthread_mutex_lock(&lock);
        work(0.003);
        in_sleep();
        pthread_mutex_unlock(&lock);
        usleep(1000);
    }
    return unused;
}

static void convoy(void)
{
    pthread_t threads[3];
    work(0.05);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, take_turns, NULL);
    take_turns(NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static void churn(double seconds)
{
    for (const double end = now() + seconds; now() < end;) {
        pthread_t threads[16];
        if (!fork())
            _exit(nap(NULL) != NULL);
        for (int i = 0; i < 16; i++)
            pthread_create(&threads[i], NULL, nap, NULL);
        for (int i = 0; i < 16; i++)
            pthread_join(threads[i], NULL);
        wait(NULL);
    }
}

static void *exec_sleep(void *unused)
{
    usleep(200000);
    execlp("sleep", "sleep", "1", NULL);
    return unused;
}

/* The first thread has had more turns than the one that takes its number. */
static void hand_over(void)
{
    pthread_t thread;
    for (int i = 0; i < 100; i++)
        usleep(100);
    pthread_create(&thread, NULL, exec_sleep, NULL);
    pthread_join(thread, NULL);
}

int main(int count, char **words)
{
    const char *act = words[1];
    if (!strcmp(act, "kinds"))
        kinds();
    else if (!strcmp(act, "disk"))
        disk();
    else if (!strcmp(act, "mixed"))
        mixed(atof(words[2]));
    else if (!strcmp(act, "life"))
        life();
    else if (!strcmp(act, "harm"))
        harm();
    else if (!strcmp(act, "pool"))
        pool(atoi(words[2]), atof(words[3]));
    else if (!strcmp(act, "convoy"))
        convoy();
    else if (!strcmp(act, "count"))
        count_among(atoi(words[2]), atol(words[3]));
    else if (!strcmp(act, "throng"))
        throng(atoi(words[2]));
    else if (!strcmp(act, "churn"))
        churn(atof(words[2]));
    else if (!strcmp(act, "hand_over"))
        hand_over();
    else if (!strcmp(act, "hang"))
        hang_here(count * 1000);
    else if (!strcmp(act, "hide"))
        prctl(PR_SET_DUMPABLE, 0), usleep(300000);
    return 0;
}
