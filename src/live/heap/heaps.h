/* heaps.h - the heap agent's messages into stacks and live blocks. */
#ifndef PROFTUI_HEAP_HEAPS_H
#define PROFTUI_HEAP_HEAPS_H

#include "live/heap/code.h"
#include "live/heap/turns.h"
#include "live/turnover.h"
#include "load/native/native.h"
#include "model/blocks.h"

/* A process, since it started or ran its latest program. */
struct process_heap {
    bool is_open;
    bool is_forked;
    bool has_unseen_blocks; /* it frees more than it allocates, so its exact sums mean nothing */
    bool is_named;
    int32_t named_tid; /* the latest, and when */
    uint64_t naming_time;
    struct process_code code;
    struct idmap site_of_key;
    int64_t unsampled_at_end; /* or UNKNOWN_BYTES */
    uint64_t widest_interval;
};

/* What the notes on missing names and cut stacks count a site's samples as. */
struct site_view {
    frame_id shown; /* the innermost that is not the runtime's; NO_ID if all are */
    enum gap cut;
};

/* Start with the first five set. */
struct heaps {
    const struct watched *watched;
    const struct preload *preload;
    struct native *native;
    struct heap_metrics metrics;
    struct block_tracker *tracker;

    ARRAY(struct process_heap) list; /* numbered as the tracker's */
    struct idmap heap_of_pid;
    ARRAY(struct site_view) views; /* by site */
    ARRAY(uint32_t) vacant;
    uint64_t samples, lost_records, widest_interval;
    uint64_t hidden_leaks; /* what the ended processes may have held beyond their samples */
    struct pool seen_files, seen_runtimes;
    double bytes, variance; /* of the estimate of all that was allocated */
};

void heaps_take(struct heaps *heaps, const struct turn *turn);
void heaps_forget(struct heaps *heaps, const struct departures *gone);
/* The run is over, so whatever is still held has leaked. */
void heaps_finish(struct heaps *heaps);
/* Weighs the notes on missing names and cut stacks by that metric. */
void heaps_count_stacks(struct heaps *heaps, metric_id metric);
/* The one interval that would leave the estimates as uncertain as they are. */
uint64_t heaps_mean_interval(const struct heaps *heaps);
void heaps_free(struct heaps *heaps);

#endif
