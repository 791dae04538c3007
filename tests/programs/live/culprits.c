/* Waits whose objects and holders are known. The first argument chooses which:
 *
 *   mutex, rwlock  Holders keep one lock in three ways, and it prints each way's part of the wait,
 *                  and then for how much of that the holder can have had no processor
 *   brief          A lock is held for 50 microseconds at a time
 *   objects        One thread waits for each kind of object in turn, and prints for how long
 *   io             Threads make known numbers of reads and writes
 *   deadlock       Two threads take two locks in opposite orders; `timed` gives up after a second
 *   many           It waits for hundreds of locks and FIFOs
 *   misleading     Locks whose holder is unknown, beside a thread that could be taken for it
 *   paths          It waits in open, for a FIFO
 *   pool           A pool wakes now and then for no work, while the first thread works
 *
 * With a second argument it starts only once that file exists. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { MOST_SPANS = 20000, WAYS = 3, STEP = 200000 };

static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER, accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct {
    char other[64];
    pthread_mutex_t lock;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};
static sem_t tickets;
static bool uses_rwlock, gives_up;
static _Atomic bool is_done;
static volatile long sink;

static inline __attribute__((always_inline)) long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static long cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static struct timespec in_milliseconds(long count)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    const long nanoseconds = time.tv_nsec + count * 1000000;
    return (struct timespec){time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static inline __attribute__((always_inline)) void spin(long microseconds)
{
    for (const long end = now() + microseconds; now() < end;)
        for (int i = 0; i < 3000; i++)
            sink += i;
}

static pthread_t start(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, argument))
        abort();
    return thread;
}

/* ---- Holders ---- */

struct spans {
    long from[MOST_SPANS], to[MOST_SPANS];
    int count;
};

static struct spans holds[WAYS], waits;
static long starved[WAYS];

static void add_span(struct spans *spans, long from)
{
    if (spans->count < MOST_SPANS) {
        spans->from[spans->count] = from;
        spans->to[spans->count++] = now();
    }
}

static long take(void)
{
    if (uses_rwlock)
        pthread_rwlock_wrlock(&catalog);
    else
        pthread_mutex_lock(&journal);
    return now();
}

static void give_back(void)
{
    if (uses_rwlock)
        pthread_rwlock_unlock(&catalog);
    else
        pthread_mutex_unlock(&journal);
}

/* A hold in which the thread was kept from running can have had no sample. */
static void end_hold(int way, long from, long own_time)
{
    add_span(&holds[way], from);
    const long length = now() - from;
    give_back();
    starved[way] += length > own_time + own_time / 4 ? length : 0;
}

static inline __attribute__((always_inline)) void work_with_lock(int way, long microseconds)
{
    const long from = take(), cpu_before = cpu_time();
    spin(microseconds);
    end_hold(way, from, cpu_time() - cpu_before);
}

static APART void append(void)
{
    work_with_lock(0, 3000);
}

static APART void flush_log(void)
{
    work_with_lock(1, 11000);
}

static APART void sync_disk(void)
{
    const long from = take();
    usleep(5000);
    end_hold(2, from, 5000);
}

static APART void prepare(unsigned *seed)
{
    spin(3000 + rand_r(seed) % 6000);
}

static void *audit(void *unused)
{
    pthread_setname_np(pthread_self(), "audit");
    for (unsigned seed = 1; !is_done;) {
        append();
        prepare(&seed);
        flush_log();
        prepare(&seed);
        sync_disk();
        prepare(&seed);
    }
    return unused;
}

static APART void look_up(void)
{
    const long from = now();
    if (uses_rwlock)
        pthread_rwlock_rdlock(&catalog);
    else
        pthread_mutex_lock(&journal);
    add_span(&waits, from);
    give_back();
}

static void contend(void)
{
    const pthread_t holder = start(audit, NULL);
    for (const long end = now() + 3000000; now() < end; usleep(300))
        look_up();
    is_done = true;
    pthread_join(holder, NULL);
    for (int way = 0; way < WAYS; way++) {
        long sum = 0;
        for (int h = 0; h < holds[way].count; h++)
            for (int w = 0; w < waits.count; w++) {
                const long from =
                    waits.from[w] > holds[way].from[h] ? waits.from[w] : holds[way].from[h];
                const long to = waits.to[w] < holds[way].to[h] ? waits.to[w] : holds[way].to[h];
                sum += to > from ? to - from : 0;
            }
        printf("%ld ", sum);
    }
    printf("%ld %ld %ld\n", starved[0], starved[1], starved[2]);
}

static APART void work_unlocked(void)
{
    spin(100);
}

static void *hold_often(void *unused)
{
    while (!is_done) {
        take();
        spin(50);
        give_back();
        work_unlocked();
    }
    return unused;
}

static void contend_often(void)
{
    const pthread_t holder = start(hold_often, NULL);
    for (const long end = now() + 1500000; now() < end; spin(5)) {
        take();
        give_back();
    }
    is_done = true;
    pthread_join(holder, NULL);
}

/* ---- Objects ---- */

/* Microseconds since `from`, less the time for which this thread has run or been queued. */
static long asleep_since(long from)
{
    char line[128] = "", *rest = line;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (!file || !fgets(line, sizeof line, file) || fclose(file))
        abort();
    const long running = strtol(rest, &rest, 10), queued = strtol(rest, &rest, 10);
    return now() - (running + queued) / 1000 - from;
}

#define TIMED(call)                           \
    do {                                      \
        const long before = asleep_since(0);  \
        call;                                 \
        printf("%ld ", asleep_since(before)); \
    } while (0)

static void *hold_briefly(void *lock)
{
    pthread_setname_np(pthread_self(), "keeper");
    pthread_mutex_lock(lock);
    sem_post(&tickets);
    usleep(STEP);
    pthread_mutex_unlock(lock);
    usleep(STEP);
    return NULL;
}

static APART void await_lock(pthread_mutex_t *lock)
{
    const pthread_t keeper = start(hold_briefly, lock);
    sem_wait(&tickets);
    TIMED(pthread_mutex_lock(lock));
    pthread_mutex_unlock(lock);
    TIMED(pthread_join(keeper, NULL));
}

/* From a `sleep` that has the other end until it exits. */
static APART void read_from_child(int ours, int theirs)
{
    const pid_t child = fork();
    if (!child)
        _exit(execlp("sleep", "sleep", "0.3", NULL));
    close(theirs);
    char byte;
    TIMED(sink += read(ours, &byte, 1));
    waitpid(child, NULL, 0);
    close(ours);
}

static void await_socket(struct sockaddr *address, socklen_t size)
{
    const int listener = socket(address->sa_family, SOCK_STREAM, 0);
    if (bind(listener, address, size) || listen(listener, 1) ||
        getsockname(listener, address, &size))
        abort();
    for (int side = 0; side < 2; side++) {
        const int client = socket(address->sa_family, SOCK_STREAM, 0);
        const int server = connect(client, address, size) ? -1 : accept(listener, NULL, NULL);
        read_from_child(side ? server : client, side ? client : server);
    }
}

static APART void hold_file(int ready)
{
    const int fd = open("ledger", O_CREAT | O_RDWR, 0666);
    flock(fd, LOCK_EX);
    close(ready);
    usleep(2 * STEP);
    _exit(0);
}

static void await_objects(void)
{
    await_lock(&accounts);
    await_lock(&pool.lock);
    pthread_mutex_t *unnamed = calloc(1, sizeof *unnamed);
    await_lock(unnamed);
    const struct timespec deadline = in_milliseconds(STEP / 1000);
    pthread_mutex_lock(&journal);
    TIMED(
        pthread_cond_timedwait(&has_work, &journal, &deadline)); // NOLINT: it is meant to time out
    int ends[2];
    if (pipe(ends))
        abort();
    read_from_child(ends[0], ends[1]);
    struct sockaddr_in loopback = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    await_socket((struct sockaddr *)&loopback, sizeof loopback);
    await_socket((struct sockaddr *)&(struct sockaddr_un){AF_UNIX, "service"},
                 sizeof(struct sockaddr_un));
    if (pipe(ends))
        abort();
    if (!fork())
        hold_file(ends[1]);
    close(ends[1]);
    sink += read(ends[0], ends, 1);
    TIMED(flock(open("ledger", O_RDWR), LOCK_EX));
    printf("%p %d\n", (void *)unnamed, ntohs(loopback.sin_port));
    free(unnamed);
}

static void *hold_each(void *locks)
{
    for (int i = 0; i < 150; i++) {
        char name[32];
        snprintf(name, sizeof name, "queue-%d", i);
        pthread_mutex_lock((pthread_mutex_t *)locks + i);
        const int fd = open(name, O_WRONLY);
        usleep(4000);
        close(fd);
        usleep(4000);
        pthread_mutex_unlock((pthread_mutex_t *)locks + i);
    }
    return NULL;
}

static void await_many(void)
{
    pthread_mutex_t *locks = calloc(150, sizeof *locks);
    char name[32];
    for (int i = 0; i < 150; i++) {
        snprintf(name, sizeof name, "queue-%d", i);
        mkfifo(name, 0666);
    }
    const pthread_t holder = start(hold_each, locks);
    for (int i = 0; i < 150; i++) {
        snprintf(name, sizeof name, "queue-%d", i);
        const int fd = open(name, O_RDONLY);
        sink += read(fd, name, 1);
        close(fd);
        pthread_mutex_lock(locks + i);
    }
    pthread_join(holder, NULL);
    free(locks);
}

/* ---- The rest ---- */

static void *copy_bytes(void *name)
{
    static char buffer[1000];
    pthread_setname_np(pthread_self(), name);
    const int fd = open("/dev/zero", O_RDWR);
    for (int i = 0; i < 700; i++)
        sink += strcmp(name, "reader") == 0 ? read(fd, buffer, 1000) : write(fd, buffer, 30);
    usleep(STEP);
    return NULL;
}

static APART void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    usleep(STEP / 4);
    const struct timespec deadline = in_milliseconds(1000);
    if (!(gives_up ? pthread_mutex_timedlock(second, &deadline)
                   : pthread_mutex_lock(second))) /* second */
        pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
    usleep(STEP);
}

static void *transfer(void *unused)
{
    pthread_setname_np(pthread_self(), "transfer");
    lock_both(&accounts, &journal);
    return unused;
}

static void *await_work(void *unused)
{
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&own);
    while (!is_done) {
        const struct timespec deadline = in_milliseconds(150);
        pthread_cond_timedwait(&has_work, &own, &deadline);
    }
    pthread_mutex_unlock(&own);
    return unused;
}

/* Like Rust's Mutex<u64>, with a value that happens to be a tid. */
static void *await_foreign_lock(void *unused)
{
    static struct {
        long futex, value, rest;
    } foreign = {.futex = 2};
    foreign.value = getpid();
    syscall(SYS_futex, &foreign, FUTEX_WAIT_PRIVATE, 2, &(struct timespec){0, STEP * 1000L});
    return unused;
}

static void *hold_ledger(void *unused)
{
    const int fd = open("ledger", O_CREAT | O_RDWR, 0666);
    flock(fd, LOCK_EX);
    if (!fork()) {
        close(fd);
        _exit(flock(open("ledger", O_RDWR), LOCK_EX));
    }
    usleep(2 * STEP);
    close(fd);
    wait(NULL);
    return unused;
}

static APART void stand_by(void)
{
    const pthread_t waiter = start(await_foreign_lock, NULL), holder = start(hold_ledger, NULL);
    spin(2L * STEP);
    pthread_join(waiter, NULL);
    pthread_join(holder, NULL);
}

static void await_paths(void)
{
    mkdir("spool", 0777);
    mkfifo("spool/in", 0666);
    mkfifo("spool/out", 0666);
    const bool is_child = !fork();
    usleep(is_child ? STEP : 0);
    close(open("./spool/in", is_child ? O_WRONLY : O_RDONLY));
    usleep(is_child ? STEP : 0);
    close(openat(open("spool", O_RDONLY), "out", is_child ? O_WRONLY : O_RDONLY));
    wait(NULL);
}

int main(int count, char **words)
{
    static char reader[] = "reader", writer[] = "writer";
    const char *mode = count > 1 ? words[1] : "";
    while (count > 2 && access(words[2], F_OK))
        usleep(10000);
    sem_init(&tickets, 0, 0);
    uses_rwlock = strcmp(mode, "rwlock") == 0;
    gives_up = strcmp(mode, "timed") == 0;
    if (uses_rwlock || strcmp(mode, "mutex") == 0) {
        contend();
    } else if (strcmp(mode, "brief") == 0) {
        contend_often();
    } else if (strcmp(mode, "objects") == 0) {
        await_objects();
    } else if (strcmp(mode, "many") == 0) {
        await_many();
    } else if (strcmp(mode, "misleading") == 0) {
        stand_by();
    } else if (strcmp(mode, "paths") == 0) {
        await_paths();
    } else if (strcmp(mode, "io") == 0) {
        const pthread_t first = start(copy_bytes, reader), second = start(copy_bytes, writer);
        pthread_join(first, NULL);
        pthread_join(second, NULL);
    } else if (strcmp(mode, "pool") == 0) {
        for (int i = 0; i < 8; i++)
            start(await_work, NULL);
        for (int i = 0; i < 20; i++)
            usleep(50000);
    } else {
        const pthread_t other = start(transfer, NULL);
        lock_both(&journal, &accounts);
        pthread_join(other, NULL);
    }
    return 0;
}
