/* agent.h - the library that proftui preloads into a command, to record it from inside.
 *
 * There is one library for each job: the files here, and those of one folder below.
 *
 * It is a guest in any process. It does not allocate, lock, print, change errno or keep a
 * descriptor. It is linked against no version of libc, so it may call only what every libc has. */
#ifndef PROFTUI_AGENT_H
#define PROFTUI_AGENT_H

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "agent/shared/kernel.h"
#include "agent/shared/protocol.h"

/* Marks a function that takes the place of libc's. */
#define HOOK __attribute__((visibility("default")))

/* The functions that hooks pass their calls on to. */
// clang-format off
#define HOOKED_FUNCTIONS(X)                                                                \
    X(pthread_create) X(thrd_create) X(pthread_cancel) X(sigaction) X(syscall) X(dlclose) \
    X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(_exit) \
    X(popen) X(system) X(pthread_setname_np) \
    X(mlockall) X(mprotect) X(signal) X(__sysv_signal) X(__longjmp_chk)
// clang-format on
#define HOOKED_NUMBER(name) HOOKED_##name,
enum hooked { HOOKED_FUNCTIONS(HOOKED_NUMBER) HOOKED_COUNT };

enum { SMALLEST_PAGE = 4096 };

typedef void any_function(void);
/* Each is NULL until it has been looked up. */
extern any_function *_Atomic next_functions[HOOKED_COUNT];
any_function *next_function(enum hooked which);
/* NEXT(execve)(path, arguments, environment) */
#define NEXT(name) ((__typeof__(name) *)next_function(HOOKED_##name))

struct agent {
    const char *setting; /* the value of AGENT_VARIABLE; NULL if there was none */
    uint64_t interval;   /* between samples */
    long pid;            /* of the process that is recorded, or 0 */
    bool has_left;       /* for good, after a seccomp filter: it may make no more system calls */
    bool is_counter_forbidden; /* reading the processor's clock would raise SIGSEGV */
    bool are_mappings_locked;  /* new ones, by mlockall */
};

/* What the library records. Each has one. */
struct agent_job {
    /* The channel is open. */
    void (*start)(void);
    /* In the child of a fork, whether it has a channel or not. */
    void (*start_in_child)(void);
    /* The process is about to end or exec. */
    void (*flush)(void);
    /* For good: the process may make no more system calls for us. */
    void (*stop)(void);
    /* Stands in for dlclose. */
    int (*unload)(void *library);
    /* May be NULL. True if it has stood in for this call of `syscall`, with this `result`. */
    bool (*takes_call)(long number, const long arguments[], long *result);
};

/* NULL in musl. */
__attribute__((weak)) const char *gnu_get_libc_version(void);

extern struct agent agent;
extern const struct agent_job agent_job;

/* Another library's constructor can call a hook before ours has run. Later calls do nothing. */
void agent_start(void);
/* False once a seccomp filter could kill the process for a system call of ours. It makes none
 * itself. Just after the process has prepared for a filter, it waits for proftui to look. */
bool agent_may_call(void);
/* The same for a signal handler. It does not wait, and is false when in doubt. */
bool agent_may_call_at_once(void);
/* False unless agent_may_call, and in the child of a vfork or a bare clone, whose memory is still
 * its parent's. */
bool agent_is_recording(void);
/* The process is about to end or exec: sends what proftui could not find out afterwards. */
void agent_flush(void);

static inline uint64_t read_clock(long clock)
{
    struct timespec time = {0};
    KERNEL(SYS_clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* A system call's result, as libc would return it. */
static inline long libc_result(long result)
{
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

/* rt_sigprocmask reads the mask before it checks the operation. So an invalid operation gives
 * EFAULT for a bad address, gives EINVAL for a good one, and changes nothing. */
static inline bool is_readable(uintptr_t address)
{
    return KERNEL(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* Zeroed pages, or the file's; NULL on failure. */
void *map_memory(size_t size, long fd);

#endif
