/* protocol.h - what proftui and its agent, the library that it preloads into a command, agree on.
 *
 * Each process makes a channel, a file in memory, and hands it to proftui through a socket that has
 * no place in the file system. It keeps no descriptor. So a process can change its user, close
 * everything or die at any moment, and none can read or block another's records.
 *
 * A channel has two halves. Threads append to one, without a lock, while proftui reads the other.
 * Each turn starts at the beginning of its half, so only the pages that a burst needs are used. */
#ifndef PROFTUI_AGENT_PROTOCOL_H
#define PROFTUI_AGENT_PROTOCOL_H

#include <stdatomic.h>
#include <stdint.h>

/* "SOCKET SECRET PERIOD LIBRARY": two words of WORD_LENGTH, nanoseconds of CPU time, and a path.
 * Any user can list the socket's name, but only the command knows the secret. */
#define AGENT_VARIABLE "PROFTUI_AGENT"
#define CHANNEL_NAME "proftui-channel"

enum {
    WORD_LENGTH = 24,
    HALF_SIZE = 16 << 20,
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
#define FIRST_TURN UINT32_C(0x9e3779b8)

struct channel {
    /* The turn, whose lowest bit chooses the half, and below it the bytes used of that half. */
    _Atomic uint64_t position;
    _Atomic uint64_t lost_records;
    _Alignas(64) uint8_t halves[2][HALF_SIZE];
};

/* Goes with the channel's descriptor. */
struct greeting {
    char secret[WORD_LENGTH];
    uint64_t time;
    int32_t pid;    /* as the process sees it, which differs in a namespace of its own */
    int32_t parent; /* whose mappings it shares after a fork; 0 after an exec */
};

enum agent_record_kind {
    AGENT_SAMPLE,    /* struct cpu_record, struct stack_copy, and the stack's bytes */
    AGENT_START_UP,  /* struct cpu_record: what the process used before the agent ran */
    AGENT_REMAINDER, /* struct cpu_record: what a thread used after its last sample */
    AGENT_MAPPINGS,  /* the lines of /proc/self/maps that hold code */
    AGENT_OBSTACLE,  /* an enum obstacle in 32 bits, and the path of the program that has it */
};

/* Starts each record. The next one follows at a multiple of 8 bytes. */
struct agent_record {
    _Atomic uint64_t stamp; /* the record's own position, stored once the rest is written */
    uint32_t kind, size;    /* the size of what follows */
};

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
};

static inline uint64_t agent_record_room(uint64_t size)
{
    return sizeof(struct agent_record) + (size + 7) / 8 * 8;
}

#endif
