/* selection.h - which of a metric's samples a scope keeps, by thread, type, state and time. */
#ifndef PROFTUI_SELECTION_H
#define PROFTUI_SELECTION_H

#include "model/profile.h"
#include "query/request.h"

struct row_span {
    const struct sample_row *items;
    size_t count;
};

struct selection {
    const struct profile *profile;
    struct metric metric;
    bool *thread_passes, *series_passes;
    int32_t first_bucket, last_bucket;
    uint64_t from, to;   /* the range on the timeline, moved to the buckets' edges */
    uint32_t shot;       /* of a metric that goes by shots */
    size_t idle_threads; /* that were left out, and the time that they waited */
    uint64_t idle_time;
    uint64_t housekeeping_time; /* that was left out of other threads */
    unsigned runtimes;          /* under wall: see struct housekeeping */

    /* Rows that the profile does not store: the parts of waits that lie in the range, or what a
     * level comes to at its end. */
    ARRAY(struct sample_row) derived;
    struct row_span spans[2];
};

/* `current` is the profile that the user chose threads from, which for a base is another. It is
 * good until the profile changes. */
void selection_init(struct selection *selection, const struct profile *profile,
                    const struct profile *current, metric_id id, const struct scope *scope);
void selection_free(struct selection *selection);

static inline bool selection_passes(const struct selection *selection, const struct sample_row *row)
{
    return selection->series_passes[row->series] && row->bucket >= selection->first_bucket &&
           row->bucket <= selection->last_bucket;
}

/* The body must not break. */
#define EACH_SELECTED_ROW(row, selection)                                                         \
    for (const struct row_span *span = (selection)->spans; span < (selection)->spans + 2; span++) \
        ARRAY_EACH (row, *span)                                                                   \
            if (selection_passes(selection, row))

static inline struct weight selection_weigh(const struct selection *selection,
                                            const struct sample_row *row)
{
    const uint64_t value = selection->metric.reads_counts ? row->count : row->value;
    return (struct weight){value, selection->metric.tally == TALLY_VALUES ? value : row->count};
}

static inline void add_weight(struct weight *sum, struct weight more)
{
    sum->value += more.value;
    sum->count += more.count;
}

/* The part of an interval that passes. False if none does. */
bool selection_clip(const struct selection *selection, const struct interval *interval,
                    struct sample_row *row);
bool selection_passes_batch(const struct selection *selection, const struct arc_batch *batch);
/* When the shot with that number, from 1, was taken, on the timeline. */
uint64_t shot_time(const struct profile *profile, size_t number);

#endif
