/* events.h - what the live sources report. Sources only write events, and the sink only reads them.
 *
 * An event is a `struct live_event`, then the body that its kind names. Events hold no pointers, so
 * they are copied between threads as they are. */
#ifndef PROFTUI_EVENTS_H
#define PROFTUI_EVENTS_H

#include "agent/shared/protocol.h"
#include "live/procfs.h"
#include "load/advice.h"
#include "model/traced.h"
#include "symbols/unwind.h"

enum event_kind {
    /* Processes and threads */
    EVENT_FORK,     /* struct fork_event: a new thread, or a new process if its tid is its pid */
    EVENT_EXEC,     /* no body */
    EVENT_EXIT,     /* no body: of a thread. The agent sends it only when the whole process ends */
    EVENT_NAME,     /* the thread's name, as a string */
    EVENT_IDENTITY, /* struct identity_event */
    EVENT_PROCESS_END, /* no body: the tracker has found it gone, perhaps some time later */
    EVENT_MAPPING,     /* struct mapping_event */
    EVENT_MAPS,        /* lines of /proc/PID/maps, as a string: all of the process's code */

    /* Running */
    EVENT_SAMPLE,        /* struct sample_event */
    EVENT_UNSAMPLED,     /* struct unsampled_event */
    EVENT_LOSS,          /* struct loss_event */
    EVENT_CPU_TIME,      /* struct cpu_time: the kernel's totals for all processes, so far */
    EVENT_STACK_PAGE,    /* struct stack_page_event */
    EVENT_STACK_READING, /* struct stack_reading_event */
    EVENT_CALL_SITES,    /* struct call_site_reading, for each that the sink has asked for */

    /* Waiting */
    EVENT_WAIT_OBJECT, /* the name of what the next observation's thread waits for, as a string */
    EVENT_OBSERVATION, /* struct observation_event */
    EVENT_HOLDER,      /* struct holder_event */
    EVENT_IO,          /* struct io_counts: the thread's totals since it was first seen */

    /* Exact calls */
    EVENT_TRACING, /* the traced function's address in 64 bits, and the name it was sought by */
    EVENT_CALL,    /* struct call_event */
    EVENT_RETURN,  /* struct return_event */
    EVENT_BURST,   /* struct burst_event */
    EVENT_TRACING_QUALITY, /* struct tracing_quality_event */

    /* Python */
    EVENT_PYTHON,          /* struct python_build: the process has this interpreter */
    EVENT_PYTHON_FUNCTION, /* struct python_function, and its strings: before any frame of it */
    EVENT_PYTHON_NAME,     /* the thread's name in Python, as a string */
    /* struct sample_event, with only Python's frames. These take the place of the thread's other
     * samples, until one has no frames. */
    EVENT_PYTHON_SAMPLE,

    /* The heap */
    EVENT_ALLOCATION_SITE, /* struct allocation_site_event */
    EVENT_ALLOCATION,      /* struct allocation_record, as the agent sent it */
    EVENT_RELEASE,         /* the block's address, in 64 bits */
    EVENT_HEAP_AT_EXIT,    /* the `unsampled` of an allocation_record, as the process ends */
};

struct live_event {
    enum event_kind kind;
    uint32_t size; /* of the body */
    int32_t pid, tid;
    uint64_t time;
};

/* ---- Stacks ---- */

/* A stack as it was captured, in whichever ways the source has. It ends its event, and is followed
 * by the kernel's call chain, the user's, the registers, Python's frames, and the copy of the
 * stack. */
struct stack_capture {
    uint32_t kernel_depth, user_depth; /* each chain starts at the pc, and goes outward */
    uint32_t register_count;           /* 0, or all of this machine's, in DWARF's order */
    uint32_t copy_size;                /* in bytes, from the stack pointer up */
    uint64_t unknown_registers;        /* a bit for each */
    uint64_t link_register;            /* beside a chain of frame pointers on AArch64; or 0 */
    enum gap cut;                      /* if the source knows the chains to be cut */
    uint32_t python_depth;
    bool is_copy_short; /* the kernel stopped at a page that it could not read */
};

struct capture_parts {
    const uint64_t *kernel_chain, *user_chain, *registers;
    const void *copy;
    const struct python_frame *python;
};

static inline struct capture_parts capture_parts(const struct stack_capture *capture)
{
    const uint64_t *kernel = (const uint64_t *)(capture + 1),
                   *user = kernel + capture->kernel_depth, *registers = user + capture->user_depth;
    const struct python_frame *python = (const void *)(registers + capture->register_count);
    return (struct capture_parts){kernel, user, registers, python + capture->python_depth, python};
}

/* NULL where we cannot unwind. */
extern const struct unwind_machine *const live_machine;

/* ---- Bodies ---- */

struct fork_event {
    int32_t parent_pid, parent_tid;
};

/* What tells a process from others. It is sent when the process is found, and when it changes. */
struct identity_event {
    int32_t rank; /* MPI's, or NO_RANK */
    bool has_changed_privileges;
    char name[PROCESS_NAME_SIZE];
    char command[]; /* its arguments or title; may be empty */
};

/* Of code. The kernel's own has a pid of UNKNOWN_NUMBER. */
struct mapping_event {
    uint64_t start, end, offset;
    struct build_id id;
    char path[];
};

/* Only from the timer, whose samples fall on the kernel's ticks: see sink/tick_weights.h. */
struct tick_details {
    uint64_t routine; /* where the thread started; 0 for the first of a process */
    uint64_t clock;   /* all the CPU time of its thread */
    bool is_first;    /* of its thread */
    bool is_in_call;  /* the signal waited for a system call to return */
};

struct sample_event {
    uint64_t weight; /* nanoseconds, or events */
    struct tick_details tick;
    struct stack_capture stack;
};

/* CPU time that the source counted, but has no stack for. */
struct unsampled_event {
    uint64_t duration;
    uint64_t routine; /* as in tick_details */
    bool is_start_up; /* then the duration is all that the thread has ever used */
};

struct loss_event {
    uint64_t records; /* 0 where the source only knows that some may be lost */
    uint64_t throttles;
};

/* These two bring the stack beyond a sample's copy: see perf/stack_reader.h. */
enum { STACK_PAGE_SIZE = 4096, STACK_PAGE_SLOTS = 1 << 13 };

struct stack_page_event {
    uint64_t address;
    uint8_t bytes[STACK_PAGE_SIZE];
};

/* Both sides keep a page in this slot, so the sender knows what the sink still has. */
static inline size_t stack_page_slot(int32_t tid, uint64_t address)
{
    /* The pages of one stack never collide. */
    return (hash_number((uint32_t)tid) + address / STACK_PAGE_SIZE) % STACK_PAGE_SLOTS;
}

/* The pages that were sent are now the thread's stack from `start` to `end`, as of `read_time`. */
struct stack_reading_event {
    uint64_t start, end, read_time;
};

/* The scheduler's totals for a thread. They are exact while it sleeps, and otherwise lag. */
struct schedule {
    uint64_t running, ready;
    uint64_t timeslices;
};

enum { MOST_SITES_READ = 384 };

enum stack_zone {
    DEEP_ZONE, /* well below the stack pointer, where a signal's handler would run */
    NEAR_ZONE,
    /* Every Nth word of the near zone, to tell one variable from another. They go by address, so
     * they stay the same when the stack pointer moves. */
    FIRST_STRIPE,
    STACK_ZONES = FIRST_STRIPE + 5,
};

/* In place of an address, for waits/stack_activity.h. Its value has a bit for each zone that is
 * changing, and POLLS_CLOCK. */
enum { ACTIVITY_SITE = 0, POLLS_CLOCK = 1 << STACK_ZONES };

/* See waits/call_site_reader.h. */
struct call_site_reading {
    uint64_t address;
    uint16_t value; /* the low bits of a return address tell calls apart well enough */
    bool is_known, is_at_standstill;
};

enum observed_state {
    SEEN_RUNNING, /* or ready to run */
    SEEN_WAITING,
    SEEN_STILL_WAITING, /* it has not woken since the last look */
    SEEN_ENDED,
};

/* One look at a thread. The first is of its totals when its account begins. */
struct observation_event {
    uint32_t account; /* tells the thread from any other that has had its tid */
    enum observed_state observed;
    struct schedule schedule;

    /* For the first. */
    int32_t parent; /* the process that started it */
    bool is_new;    /* it started at this time */

    /* For SEEN_ENDED. */
    bool goes_on; /* only our watching has ended */

    /* For SEEN_WAITING. */
    uint64_t futex;         /* the address of the lock or condition variable; or 0 */
    bool is_on_futex;       /* so the functions' names may tell the kind of wait better */
    bool returns_on_waking; /* its system call does little work once it is woken */
    enum thread_state state;
    bool is_torn;  /* it was woken before its stack had been copied */
    uint64_t call; /* a hash of its pc, its stack pointer and the call's first argument */
    struct stack_capture stack;
};

/* Follows an observation of a thread that waits for a lock or to join, and one of the holder. */
struct holder_event {
    uint32_t account;        /* the waiter's */
    uint32_t holder_account; /* 0 if the holder is unknown, or is not watched */
    int32_t holder_pid;      /* of a process that is not watched; or 0 */
    bool is_same_hold;       /* as at the last look, even if the waiter has woken since */
};

struct call_event {
    uint64_t entry, return_address;
};

struct return_event {
    struct call_event call;
    uint64_t start, length;
    uint64_t resolution; /* as hit_costs_resolution gives it */
    /* 0, or when the breakpoint was set, if that was after the call began. The call may have ended
     * before then, and the hit be another function's return to the same place. */
    uint64_t watched_since;
    /* Likewise for the guards of that place (calls/probe_points.h); NO_TIME if it lacks some. */
    uint64_t guarded_since;
    uint64_t values[CALL_VALUES]; /* as the registers had them */
};

/* It is about the calls since the last one. */
struct burst_event {
    double unseen_for_each_call;
};

/* It is sent when it changes. */
struct tracing_quality_event {
    enum count_certainty certainty;
    bool has_bursts, was_paused, has_missed_calls, has_missed_ends, has_unproven_ends;
};

/* A thread and a stack, which its process's allocations then give by `key`. */
struct allocation_site_event {
    uint64_t key;
    struct stack_capture stack;
};

/* ---- Buffers of them. All zeros is an empty one. ---- */

struct event_buffer {
    ARRAY(uint64_t) words;
};

static inline const void *event_body(const struct live_event *event)
{
    return event + 1;
}

static inline const struct live_event *event_after(const struct live_event *event)
{
    return (const void *)((const uint64_t *)(event + 1) + ((size_t)event->size + 7) / 8);
}

/* Returns room for a body of `event.size` bytes, which is good until the next is added. */
static inline void *event_reserve(struct event_buffer *buffer, struct live_event event)
{
    const size_t at = buffer->words.count, end = at + (sizeof event + event.size + 7) / 8;
    ARRAY_RESERVE(buffer->words, end);
    buffer->words.count = end;
    struct live_event *added = (struct live_event *)(buffer->words.items + at);
    *added = event;
    return added + 1;
}

/* Appends all of `from`, and leaves that empty. */
void event_buffer_move(struct event_buffer *to, struct event_buffer *from);

/* These set the event's size themselves. */
void event_add(struct event_buffer *buffer, struct live_event event, const void *body, size_t size);
/* The string follows the first `size` bytes of the body, which may be none. */
void event_add_with_string(struct event_buffer *buffer, struct live_event event, const void *body,
                           size_t size, const char *string);
/* The body ends in a stack_capture, which gives the sizes of the parts. */
void event_add_with_stack(struct event_buffer *buffer, struct live_event event, const void *body,
                          size_t size, struct capture_parts parts);

#endif
