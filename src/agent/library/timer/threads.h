/* threads.h - what the agent keeps for each thread, from its start to its end. */
#ifndef PROFTUI_AGENT_THREADS_H
#define PROFTUI_AGENT_THREADS_H

#include <signal.h>

#include "agent/library/agent.h"

enum {
    /* The odd size lets a signal's frame tell that the stack is ours. */
    THREAD_ROOM = 7 * 64,
    /* Also for the program's handlers that no trampoline could move. Go's takes 32 KiB. */
    SIGNAL_STACK_SIZE = (64 << 10) - THREAD_ROOM,
};

/* It lies above its signal stack, and both are used again by a later thread. */
struct agent_thread {
    struct agent_thread *next, *next_free;
    any_function *routine;
    void *argument;
    _Atomic int32_t tid;             /* 0 unless it runs */
    uintptr_t stack_top, stack_size; /* the size is an estimate */
    size_t stack_margin;             /* by which it can be too large */
    uintptr_t readable_from;         /* up to the top, for certain */
    stack_t program_stack;           /* the alternate stack that the program believes it has */

    int timer; /* or -1 */
    uint32_t samples;
    size_t copy_allowance, last_whole_copy; /* in bytes of its stack */
    uint64_t next_expiry;                   /* on its CPU clock */
    _Atomic uint64_t reported_clock;
    char first_name[THREAD_NAME_SIZE];
};

/* NULL in a thread that the agent has not seen start. */
extern _Thread_local struct agent_thread *this_thread __attribute__((tls_model("initial-exec")));

/* Adopts the calling thread as the first of its process. */
void threads_start(void);
/* In the child of a fork. */
void threads_keep_only_this(void);
bool threads_include(const struct agent_thread *wanted);
void threads_send_remainders(void);
void threads_stop_timers(void);

#endif
