/* heap_accounting.h - from sampled allocations and releases to the heap's metrics. */
#ifndef PROFTUI_SINK_HEAP_ACCOUNTING_H
#define PROFTUI_SINK_HEAP_ACCOUNTING_H

#include "live/events.h"
#include "live/sink/managed_heaps.h"
#include "model/blocks.h"

struct sink;

/* A process, since it started or ran its latest program. */
struct process_heap {
    bool is_open;
    bool has_unseen_blocks; /* it frees more than it allocates, so its exact sums mean nothing */
    struct idmap site_of_key;
    int64_t unsampled_at_end; /* or UNKNOWN_BYTES */
    uint64_t widest_interval;
};

/* Where the notes on missing names and cut stacks count an allocation site. */
struct site_leaf {
    frame_id shown; /* the innermost that is not the runtime's; NO_ID if all are */
    enum gap cut;
};

struct heap_accounting {
    struct sink *sink;
    struct heap_metrics metrics;
    struct block_tracker *tracker;
    uint64_t time;
    uint64_t cutoff; /* later events are left out; or 0 */
    bool is_finished, has_running_processes;

    ARRAY(struct process_heap) list; /* numbered as the tracker's */
    struct idmap heap_of_pid;
    ARRAY(uint32_t) vacant;
    ARRAY(struct site_leaf) leaves; /* by site */
    struct managed_heaps managed;

    uint64_t samples, lost_records, widest_interval;
    uint64_t hidden_leaks;  /* what the ended processes may have held beyond their samples */
    double bytes, variance; /* of the estimate of all that was allocated */
};

RETURNS_MEMORY struct heap_accounting *heap_accounting_new(struct sink *sink);
/* The heap's own events, and forks, execs, exits and losses. */
void heap_take(struct heap_accounting *heaps, const struct live_event *event);
void heap_end_round(struct heap_accounting *heaps, uint64_t time);
void heap_note_stop(struct heap_accounting *heaps, uint64_t time);
void heap_forget_process(struct heap_accounting *heaps, int32_t pid);
/* Follows profile_merge_ended_threads. */
void heap_move_threads(struct heap_accounting *heaps, const thread_id *new_ids);
/* The run is over. What an ended process still held has leaked. */
void heap_finish(struct heap_accounting *heaps);
/* Accepts NULL. */
void heap_accounting_free(struct heap_accounting *heaps);

/* heap_notes.c: brings the profile, its notes and its facts up to date. */
void heap_describe(struct heap_accounting *heaps);

#endif
