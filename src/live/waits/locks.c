#include "live/waits/locks.h"

#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "base/system.h"

/* The kernel stops all file locking while it lists the locks. */
#define FILE_HOLDER_LIFETIME (100 * MILLISECOND)

/* Offsets in glibc's types, which are the same on every 64-bit machine. */
enum {
    MUTEX_OWNER = 8,
    RWLOCK_PHASE_FUTEX = 8,
    RWLOCK_WRITERS_FUTEX = 12,
    RWLOCK_PADDING = 16,
    RWLOCK_WRITER = 24,
    ROBUST_FUTEX_OFFSET = -32,
    FURTHEST_JOIN_STATE = 1024, /* from the tid, which is further from the descriptor's end */
};

/* What glibc expects in the futex of a lock that has waiters. */
enum { CONTENDED = 2, CONTENDED_BY_WRITER = 3, COMMAND_LOCK_PI2 = 13 };

/* And in that of a thread that is being joined. */
enum { EXITING = 1, JOINABLE = 2 };

enum { MUTEX_KIND_BITS = 0x3ff, MOST_THREADS = 1 << 22 };

static bool read_memory(pid_t tid, uint64_t address, void *to, size_t size)
{
    const struct iovec ours = {to, size}, theirs = {(void *)(uintptr_t)address, size};
    return process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

static bool inspect_rwlock(pid_t tid, uint64_t futex, struct awaited_lock *lock)
{
    const uint64_t start = futex - (futex % 8 ? RWLOCK_WRITERS_FUTEX : RWLOCK_PHASE_FUTEX);
    uint64_t padding;
    if (!read_memory(tid, start + RWLOCK_PADDING, &padding, sizeof padding) || padding)
        return false;
    *lock = (struct awaited_lock){LOCK_OF_RWLOCK, .address = start};
    return true;
}

/* From glibc 2.43 on, a join waits on the thread's state, not its tid. Both are in its descriptor,
 * where the tid comes before a list of robust mutexes. That is known by pointing to itself. */
static pid_t thread_of_join_state(pid_t tid, uint64_t futex)
{
    enum { TID, PREVIOUS, NEXT, FUTEX_OFFSET, FIELDS };
    uint64_t words[FURTHEST_JOIN_STATE / sizeof(uint64_t)];
    const uint64_t start = futex - futex % sizeof *words - sizeof words;
    if (!read_memory(tid, start, words, sizeof words))
        return 0;
    for (size_t i = 0; i + FIELDS <= COUNT_OF(words); i++) {
        const uint64_t *field = &words[i], list = start + (i + NEXT) * sizeof *words;
        if (field[PREVIOUS] == list && field[NEXT] == list &&
            (int64_t)field[FUTEX_OFFSET] == ROBUST_FUTEX_OFFSET)
            return (pid_t)(field[TID] & FUTEX_TID_MASK);
    }
    return 0;
}

enum thread_state inspect_futex(pid_t tid, const uint64_t *arguments, struct awaited_lock *lock)
{
    const uint64_t futex = arguments[0];
    const uint32_t operation = (uint32_t)arguments[1], expected = (uint32_t)arguments[2];
    const uint32_t command = operation & (uint32_t)FUTEX_CMD_MASK;
    const bool is_glibcs = operation & FUTEX_CLOCK_REALTIME;
    const pid_t joined = command == FUTEX_WAIT_BITSET && !(operation & FUTEX_PRIVATE_FLAG) &&
                                 (expected == JOINABLE || expected == EXITING)
                             ? thread_of_join_state(tid, futex)
                             : 0;
    if (joined) {
        *lock = (struct awaited_lock){LOCK_OF_THREAD_END, .holder = joined};
        return WAITING_JOIN;
    }
    if (command == FUTEX_WAIT_BITSET && is_glibcs &&
        (expected == CONTENDED || expected == CONTENDED_BY_WRITER) &&
        inspect_rwlock(tid, futex, lock))
        return WAITING_CONDITION; /* only the function's name tells it from one */
    if (command == FUTEX_LOCK_PI || command == COMMAND_LOCK_PI2 || expected == CONTENDED ||
        (expected & FUTEX_WAITERS && !(operation & FUTEX_PRIVATE_FLAG))) {
        *lock = (struct awaited_lock){LOCK_OF_MUTEX, .address = futex};
        return WAITING_LOCK;
    }
    /* The kernel clears a thread's tid at its end, and wakes whoever waits for that. */
    if (expected > CONTENDED_BY_WRITER && !(operation & FUTEX_PRIVATE_FLAG)) {
        *lock =
            (struct awaited_lock){LOCK_OF_THREAD_END, .holder = (pid_t)(expected & FUTEX_TID_MASK)};
        return WAITING_JOIN;
    }
    /* A condition variable uses two neighbouring futexes by turns. */
    *lock = (struct awaited_lock){.address = futex - futex % 8};
    return WAITING_CONDITION;
}

/* A lock is listed as "7: FLOCK ADVISORY WRITE PID ...", and its waiters after it with "7: -> ". */
static pid_t find_file_holder(pid_t waiter)
{
    FILE *locks = fopen("/proc/locks", "re");
    char line[256], pid[16];
    pid_t holder = 0, found = 0;
    while (locks && !found && fgets(line, sizeof line, locks)) {
        const char *arrow = strstr(line, "-> ");
        if (sscanf(arrow ? arrow : line, "%*s %*s %*s %*s %15s", pid) != 1)
            continue;
        if (!arrow)
            holder = (pid_t)strtol(pid, NULL, 10);
        else if (strtol(pid, NULL, 10) == waiter)
            found = holder;
    }
    if (locks)
        fclose(locks);
    return found;
}

/* Rust's mutex and malloc's arenas wait in the same way, but what follows their futex is other
 * data, which may equal a tid. A mutex that is held also has users, and a kind. */
static pid_t read_mutex_owner(pid_t tid, uint64_t address)
{
    struct {
        int32_t owner;
        uint32_t users, kind;
    } mutex;
    return read_memory(tid, address + MUTEX_OWNER, &mutex, sizeof mutex) && mutex.users &&
                   mutex.users <= MOST_THREADS && mutex.kind <= MUTEX_KIND_BITS
               ? mutex.owner
               : 0;
}

void read_holder(pid_t pid, pid_t tid, struct awaited_lock *lock)
{
    if (lock->type == LOCK_OF_MUTEX)
        lock->holder = read_mutex_owner(tid, lock->address);
    if (lock->type == LOCK_OF_RWLOCK &&
        !read_memory(tid, lock->address + RWLOCK_WRITER, &lock->holder, sizeof lock->holder))
        lock->holder = 0;
    if (lock->type == LOCK_OF_FILE && monotonic_now() > lock->holder_time + FILE_HOLDER_LIFETIME) {
        lock->holder = find_file_holder(pid);
        lock->holder_time = monotonic_now();
    }
    lock->holder = MAXIMUM(lock->holder, 0);
}
