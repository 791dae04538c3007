/* arcs.h - who called whom, for formats that have no stacks.
 *
 * An arc holds a figure for each metric: for the metric that counts calls, the calls; for any
 * other, the measured inclusive cost of those calls. Thousands of ranks repeat the same arcs, so
 * each thread's share is kept packed, at two or three bytes an arc. */
#ifndef PROFTUI_ARCS_H
#define PROFTUI_ARCS_H

#include <stdbool.h>

#include "base/array.h"
#include "model/ids.h"

struct arc {
    frame_id site; /* in the caller */
    function_id callee;
    bool is_reentry; /* the callee was running already, so its total has this cost once before */
};

/* What one thread added to one metric at one time. */
struct arc_batch {
    thread_id thread;
    uint64_t time;
    arc_id last_arc;
    ARRAY(uint8_t) packed;
};

struct arc_figures {
    ARRAY(uint64_t) totals; /* by arc; arcs past its end have none */
    ARRAY(struct arc_batch) batches;
    size_t timed_batches, timed_budget;
};

/* All zeros is an empty table. */
struct arcs {
    ARRAY(struct arc) arcs;
    struct idmap index, reentry_index;
    bool marks_reentries; /* set by a loader that tells them all, which makes cycles exact */
    ARRAY(struct arc_figures) by_metric;
};

arc_id arcs_intern(struct arcs *arcs, frame_id site, function_id callee);
/* Always adds, and arcs_intern will not find it: for a site from profile_add_frame. */
arc_id arcs_append(struct arcs *arcs, frame_id site, function_id callee);
arc_id arcs_intern_reentry(struct arcs *arcs, frame_id site, function_id callee);

struct arc_amount {
    arc_id arc;
    uint64_t amount;
};

/* Fastest with many amounts at once, in the order of their arcs. `time` may be NO_TIME. */
void arcs_add(struct arcs *arcs, metric_id metric, thread_id thread, uint64_t time,
              const struct arc_amount *amounts, size_t count);
/* Moves each thread's batches by its delay. */
void arcs_delay(struct arcs *arcs, const int64_t *delays);

/* Gives each thread's batches to the one that `heirs` has for it. */
void arcs_move_threads(struct arcs *arcs, const thread_id *heirs);

/* NULL when no arc has a figure for the metric. */
const struct arc_figures *arcs_figures(const struct arcs *arcs, metric_id metric);
/* Adds a batch to `amounts`, which has an entry for every arc. */
void arc_batch_unpack(const struct arc_batch *batch, uint64_t *amounts);

/* The same, an amount at a time. */
struct arc_reader {
    const uint8_t *at, *end;
    arc_id arc;
};

struct arc_reader arc_batch_reader(const struct arc_batch *batch);
bool arc_batch_next(struct arc_reader *reader, struct arc_amount *next);

void arcs_free(struct arcs *arcs);

#endif
