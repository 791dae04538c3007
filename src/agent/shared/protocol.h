/* protocol.h - what proftui and its agent, the library that it preloads into a command, agree on.
 *
 * Each process makes a channel, a file in memory, and hands it to proftui through a socket that has
 * no place in the file system. It keeps no descriptor. So a process can change its user, close
 * everything or die at any moment, and none can read or block another's records.
 *
 * A channel has two halves. Threads append to one, without a lock, while proftui reads the other.
 * Each swap begins an epoch, at the start of its half, so only the pages that a burst needs are
 * used. */
#ifndef PROFTUI_AGENT_PROTOCOL_H
#define PROFTUI_AGENT_PROTOCOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/shared/python_frames.h"

/* "SOCKET SECRET JOB LIBRARY": two words of WORD_LENGTH, the job's letter with its interval, and a
 * path. Any user can list the socket's name, but only the command knows the secret. */
#define AGENT_VARIABLE "PROFTUI_AGENT"
/* That socket is out of reach in another network namespace. So a second one lies beside the
 * library, if that is in a folder, with this added to its path. */
#define SOCKET_SUFFIX ".socket"
#define CHANNEL_NAME "proftui-channel"

enum job_letter {
    JOB_TIMER = 't',   /* its interval is in nanoseconds of CPU time */
    JOB_HEAP = 'h',    /* in bytes; 0 leaves it to the agent */
    JOB_LOADING = 'l', /* in its place, proftui's pid */
};

enum {
    WORD_LENGTH = 24,
    JOB_PLACE = 2 * (WORD_LENGTH + 1),
    /* A process with `ulimit -v` or `-f` makes its halves smaller. Each is a power of two. */
    LARGEST_HALF = 16 << 20,
    SMALLEST_HALF = 128 << 10,
    MOST_STACK_BYTES = 2 << 20,
    THREAD_NAME_SIZE = 16,
};

/* A sample's registers are those of this mask of perf's, in its order. */
#if defined(__x86_64__)
#define REGISTER_MASK UINT64_C(0xff01ff)
enum { REGISTER_COUNT = 17 };
#else
#define REGISTER_MASK UINT64_C(0x1ffffffff)
enum { REGISTER_COUNT = 33 };
#endif

/* The upper half of a position. Its first value is one that old data is unlikely to hold. */
#define FIRST_EPOCH UINT32_C(0x9e3779b8)

struct channel {
    /* The epoch, whose lowest bit chooses the half, and below it the bytes used of that half. */
    _Atomic uint64_t position;
    _Atomic uint64_t lost_records;
    _Atomic uint64_t heartbeat; /* counts up while proftui is there, but too busy to read */
    _Atomic bool is_abandoned;  /* proftui will read no more */

    /* A process cannot ask about its seccomp filters without a system call, which one might kill
     * it for. So proftui looks, whenever it finds records or is asked to. */
    _Atomic bool is_confined;          /* it has seen more filters than the harmless ones */
    _Atomic uint32_t harmless_filters; /* inherited, or read by the agent */
    _Atomic int32_t thread_to_check;   /* proftui sets it back to 0 when it has looked */

    /* A futex. The process has loaded code, and waits until proftui sets this back to 0. It
     * does so itself if it gives up. */
    _Atomic uint32_t awaits_breakpoints;

    _Alignas(64) uint8_t halves[];
};

static inline uint64_t channel_size(uint64_t half_size)
{
    return sizeof(struct channel) + 2 * half_size;
}

/* Goes with the channel's descriptor. */
struct greeting {
    char secret[WORD_LENGTH];
    uint64_t time;
    int32_t pid;    /* as the process sees it, which differs in a namespace of its own */
    int32_t parent; /* whose mappings it shares after a fork; 0 after an exec */
};

enum agent_record_kind {
    AGENT_SAMPLE,     /* struct cpu_record, struct stack_copy, Python's frames, the stack's bytes */
    AGENT_START_UP,   /* struct cpu_record: what the process used before the agent ran */
    AGENT_REMAINDER,  /* struct cpu_record: what a thread used after its last sample */
    AGENT_MAPPINGS,   /* the lines of /proc/self/maps that hold code */
    AGENT_OBSTACLE,   /* an enum obstacle in 32 bits, and the path of the program that has it */
    AGENT_TIME,       /* 64 bits, on CLOCK_MONOTONIC: dates the heap's records that follow */
    AGENT_SITE,       /* struct site_record, Python's frames, and the return addresses */
    AGENT_ALLOCATION, /* struct allocation_record */
    AGENT_RELEASE,    /* 64 bits: an address, perhaps of no block that was sent */
    AGENT_CODE,       /* struct code_record, and a path */
    AGENT_UNSAMPLED,  /* 64 bits: as in an allocation's record, when the process ends */
    AGENT_PYTHON,     /* struct python_build */
    AGENT_PYTHON_FUNCTION, /* struct python_function, and its two strings */
};

/* Starts each record. The next one follows at a multiple of 8 bytes. */
struct agent_record {
    _Atomic uint64_t stamp; /* the record's own position, stored once the rest is written */
    uint32_t kind, size;    /* the size of what follows */
};

/* The kernel looks at a CPU timer on each tick that finds its thread running. So a sample is one
 * such tick, or at a lower rate the first in a period. Its weight is the CPU time since the
 * thread's previous record, however many periods that is. A sample takes its `time` from the tick
 * and its `clock` from the timer's latest expiry. */
struct cpu_record {
    uint64_t time;    /* on CLOCK_MONOTONIC */
    uint64_t clock;   /* the thread's CPU time, which goes on through an exec */
    uint64_t weight;  /* how much of that is new */
    uint64_t routine; /* where the thread started; 0 for the first of a process */
    int32_t tid;
    uint32_t earlier_samples;
    char name[THREAD_NAME_SIZE]; /* empty if unknown */
};

struct stack_copy {
    uint64_t pc;
    uint64_t registers[REGISTER_COUNT];
    uint64_t size; /* from the stack pointer up */
    uint64_t python_depth;
};

enum stack_ending { STACK_IS_WHOLE, STACK_IS_TOO_DEEP, STACK_IS_LOST };

/* A thread and a stack. It is sent before its first allocation, and may be sent again. */
struct site_record {
    uint64_t key; /* a hash, which the allocations give */
    int32_t tid;
    uint32_t ending;             /* an enum stack_ending */
    char name[THREAD_NAME_SIZE]; /* that the process started with */
    uint64_t python_depth;
};

#define UNKNOWN_BYTES INT64_MIN

struct allocation_record {
    uint64_t address, size, site_key;
    uint32_t miss_chance; /* out of 2^32: that a block like it is not sent */
    uint32_t padding;     /* what the allocator has added to the size */
    /* What the live blocks that were not sent take, with their padding; or UNKNOWN_BYTES. */
    int64_t unsampled;
};

/* A segment of code, as the dynamic linker knows it. It may be sent again. */
struct code_record {
    uint64_t start, end, offset;
    uint32_t may_replace;   /* code has been unloaded, so what was at this address may be gone */
    uint32_t path_is_guess; /* it was relative, and the process may have changed its folder */
};

static inline uint64_t agent_record_room(uint64_t size)
{
    return sizeof(struct agent_record) + (size + 7) / 8 * 8;
}

#endif
