/* sample_batch.h - call chains into stacks and samples, at the speed of the cache rather than of
 * memory.
 *
 * A sample shares all but its last few callers with some earlier one, yet to walk down the tree to
 * them misses the cache at every level. So every fourth prefix of the raw return addresses is
 * remembered by a 64-bit hash, and a walk starts from the longest that is known. The levels that
 * remain are walked for many samples in step, so that their misses overlap. */
#ifndef PROFTUI_PERF_SAMPLE_BATCH_H
#define PROFTUI_PERF_SAMPLE_BATCH_H

#include "load/native/native.h"
#include "load/perf/history.h"

enum { BATCH_SIZE = 64 };

struct batch_step {
    frame_id frame;
    uint64_t prefix; /* the hash under which to remember the stack that it leads to, or 0 */
};

struct batch_walk {
    const struct space *space;
    struct cursor callers;
    size_t first_prefix, prefix_count;
    size_t first_inner, inner_count;
    size_t depth; /* how many of the callers `stack` started with */
    size_t next_step, end_step;
    stack_id stack;
    frame_id leaf;
    enum gap cut;
    uint64_t samples;
};

struct batch_tally {
    size_t walk;
    series_id series;
    uint64_t time, value;
};

/* Start with only `native` set. */
struct sample_batch {
    struct native *native;
    struct history *history; /* is told of each sample, unless NULL */
    struct batch_walk walks[BATCH_SIZE];
    size_t count;
    ARRAY(uint64_t) prefixes;
    ARRAY(frame_id) inner_frames;
    ARRAY(struct batch_step) steps;
    ARRAY(struct batch_tally) tallies;

    struct idmap_slot *known; /* a lossy cache, from a prefix to its stack */
    size_t known_mask;
};

/* Takes the stack in hand, with these return addresses outside it. Their record and the space must
 * stay as they are until the next flush. */
void batch_add_stack(struct sample_batch *batch, struct cursor callers, const struct space *user);
/* A sample of the stack that was added last. */
void batch_add_sample(struct sample_batch *batch, series_id series, uint64_t time, uint64_t value);
/* Counts that stack once more for the notes on cut stacks and missing names. */
static inline void batch_count_stack(struct sample_batch *batch)
{
    batch->walks[batch->count - 1].samples++;
}

/* Puts the samples in the profile. */
void batch_flush(struct sample_batch *batch);
void batch_free(struct sample_batch *batch);

#endif
