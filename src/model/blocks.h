/* blocks.h - the live blocks of a heap, and the heap metrics that follow from them, whoever
 * recorded the allocations.
 *
 * Memory follows the live blocks and the distinct sites, not the number of events. */
#ifndef PROFTUI_BLOCKS_H
#define PROFTUI_BLOCKS_H

#include "model/profile.h"

struct heap_metrics {
    metric_id allocated, allocations, held, peak, leaked;
};

/* Adds alloc-bytes, alloc-count, heap-bytes, peak-bytes and leak-bytes. */
struct heap_metrics profile_heap_metrics(struct profile *profile);
/* Only `held` and `peak`; the rest are NO_ID, and a tracker with these is never told of leaks. A
 * source that knows no single blocks adds samples itself: each is a change, and may be negative. */
struct heap_metrics profile_heap_levels(struct profile *profile);
/* Charges what allocators and standard libraries allocate to their callers. */
void heap_metrics_fold_runtime(struct profile *profile, struct heap_metrics metrics);

struct block_tracker;
/* A thread and a stack that allocate. */
typedef uint32_t site_id;

RETURNS_MEMORY struct block_tracker *tracker_new(struct profile *profile,
                                                 struct heap_metrics metrics);
void tracker_free(struct block_tracker *tracker);

/* Ids last, so keep them rather than ask for each event. */
site_id tracker_site(struct block_tracker *tracker, thread_id thread, stack_id stack);
/* Follows profile_merge_ended_threads. Returns each site's new id, which is no higher, or NO_ID for
 * that of a thread which has ended. The caller frees it. */
RETURNS_MEMORY site_id *tracker_move_threads(struct block_tracker *tracker, const thread_id *heirs);
/* Later events happen at this time; until the first call, at none. Cheap. */
void tracker_set_time(struct block_tracker *tracker, uint64_t time);

/* A sampled block stands for more bytes than its own, and for `count` allocations. */
void tracker_allocate(struct block_tracker *tracker, site_id id, uint64_t bytes, double count);
void tracker_release(struct block_tracker *tracker, site_id id, uint64_t bytes);

/* A block that was sampled, and so stands for others too. */
struct sampled_block {
    uint64_t address;
    site_id site;
    uint64_t allocated; /* the bytes of all those */
    double count;
    uint64_t held;   /* no more than `allocated`, since some may be known to be gone */
    uint64_t others; /* the room of those that are held, without itself; only summed */
};

/* The same for a source that frees by address. `heap` tells processes apart. A block at an address
 * that is taken replaces the old one, whose release was lost. */
void tracker_allocate_at(struct block_tracker *tracker, uint32_t heap, struct sampled_block block);
/* The sum of `others` over the heap's live blocks. */
uint64_t tracker_others(const struct block_tracker *tracker, uint32_t heap);
/* False if there is no such block. */
bool tracker_release_at(struct block_tracker *tracker, uint32_t heap, uint64_t address);
/* The process has ended, and what it held has leaked; or it has called exec, and that is gone. A
 * leak stays in heap-bytes only if the heap is the last, so that a run ends on what it held. */
enum heap_ending { HEAP_EXITED, HEAP_EXITED_LAST, HEAP_REPLACED };
void tracker_end_heap(struct block_tracker *tracker, uint32_t heap, enum heap_ending ending);
/* For a source with no addresses: all that is held has leaked. */
void tracker_leak_all(struct block_tracker *tracker);

struct site_totals {
    uint64_t allocated, held, at_peak, leaked;
    double allocations;
};

struct site_totals tracker_site_totals(const struct block_tracker *tracker, site_id id);
uint64_t tracker_held(const struct block_tracker *tracker);
/* The most bytes that were held at once. */
uint64_t tracker_peak(const struct block_tracker *tracker);

/* Brings the profile up to date. Call it before the profile is shown. */
void tracker_settle(struct block_tracker *tracker);

#endif
