/* processes.h - what the sink knows of each process and thread, from the events about them.
 *
 * It lets go of those that have ended, so that a run in which they come and go for hours takes no
 * more memory or time than a short one. */
#ifndef PROFTUI_SINK_PROCESSES_H
#define PROFTUI_SINK_PROCESSES_H

#include "live/events.h"
#include "live/pace.h"
#include "live/sink/burst_points.h"

struct sink;

struct live_process {
    int32_t pid, rank;
    char *command; /* its arguments or title, or NULL */
    char name[PROCESS_NAME_SIZE];
    bool has_ended;
    bool has_agent;        /* which reports all of its CPU time */
    struct idmap mappings; /* the hash of each line of its latest EVENT_MAPS */
    uint64_t maps_round;   /* in which we last read them ourselves, and found nothing new */
};

/* A frame of a thread's latest whole stack. */
struct known_frame {
    uint64_t address, sp;
    uint64_t since; /* when it was first seen there, under the same callers */
    frame_id frame;
};

struct live_thread {
    int32_t pid, tid;
    uint64_t explained_time; /* the CPU time that its samples and other events have reported */
    stack_id last_stack;     /* of its latest sample, or STACK_ROOT */
    ARRAY(struct known_frame) known_frames; /* outermost first */
    struct stack_reading_event reading;     /* the latest */
    uint64_t tick_reserve;    /* reported, but not yet explained: see tick_weights.h */
    uint64_t unreported_time; /* that and what it has used since its last sample, as observed */
    uint64_t last_idle_time;  /* when it was last seen to be idle */
    bool is_idle; /* its latest look found it in a call that returns as soon as it wakes */
    struct tick_lock tick_lock; /* these two are for the timer */
    struct burst_points burst_points;
    bool may_have_held_samples;
    bool has_python_samples, has_python_name; /* which take the place of the others */
    /* When a stack last had a traced function, and what had called it outermost. */
    uint64_t time_in_traced_call;
    frame_id traced_caller;
};

/* All zeros is an empty table. */
struct live_processes {
    ARRAY(struct live_process) list;
    ARRAY(struct live_thread) threads;
    struct idmap by_pid, by_tid;
    ARRAY(uint8_t) past_pids;                /* a bit for each */
    uint64_t thread_count;                   /* of all that there have been */
    char privileged_name[PROCESS_NAME_SIZE]; /* of a set-user-ID program that ran, or "" */
    bool has_file_out_of_reach;              /* mapped_files.c has noted one */

    uint64_t round;
    struct pace reading_maps;
    size_t threads_at_sweep; /* the threads that were alive at the last sweep */
    uint64_t sweep_time;
};

/* These add what is new. The pointers are good until the next call. */
struct live_process *find_process(struct live_processes *processes, int32_t pid);
struct live_thread *find_thread(struct live_processes *processes, int32_t pid, int32_t tid);
bool processes_have_had(const struct live_processes *processes, int32_t pid);

void processes_take(struct sink *sink, const struct live_event *event);
/* Reads /proc/PID/maps, for a stack with an unknown address: only the perf sampler reports every
 * mapping. Reads that find nothing are rate-limited, unless `is_urgent`. Returns whether any
 * mapping was new. */
bool processes_read_maps(struct sink *sink, const struct live_event *event, bool is_urgent);
/* Gives each of the profile's threads the rank and the command of its process. */
void processes_label_threads(struct sink *sink);
void processes_free(struct live_processes *processes);

/* ended_processes.c */

/* At the end of each round, which reached that time. */
void processes_forget_ended(struct sink *sink, uint64_t time);
/* After the last round: merges ended threads, so that their bound holds exactly. */
void processes_finish(struct sink *sink);

#endif
