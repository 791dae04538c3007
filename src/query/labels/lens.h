/* lens.h - a scope resolved against one profile: which samples pass, and what each frame shows. */
#ifndef PROFTUI_LENS_H
#define PROFTUI_LENS_H

#include "query/labels/catalog.h"

/* For what hidden frames, or only folded wrappers, cannot hand to a caller. */
#define HIDDEN_NAME "[hidden]"
#define RUNTIME_NAME "[runtime]"

struct frame_view {
    struct slice labels; /* those that are not hidden */
    uint32_t rule_bits;  /* bit i: rule i matches here */
    bool hides_function;
};

struct lens {
    struct catalog *catalog;
    struct scope scope;
    metric_id metric_id;
    struct metric metric;

    bool *thread_passes, *series_passes;
    int32_t first_bucket, last_bucket;
    uint64_t from, to; /* the range on the profile's clock, moved to the buckets' edges */
    uint32_t focus_bits, ignore_bits, hide_bits;
    struct frame_view *frames; /* NULL for plain arcs, which have no use for them */
    ARRAY(label_id) labels;
    ARRAY(uint32_t) label_bits; /* by label: the rules that match it anywhere */
};

void lens_init(struct lens *lens, struct catalog *catalog, metric_id metric,
               const struct scope *scope);
void lens_free(struct lens *lens);

static inline void add_weight(struct weight *sum, struct weight more)
{
    sum->value += more.value;
    sum->count += more.count;
}

static inline bool lens_passes(const struct lens *lens, const struct sample_row *row)
{
    return lens->series_passes[row->series] && row->bucket >= lens->first_bucket &&
           row->bucket <= lens->last_bucket;
}

static inline struct weight lens_weigh(const struct lens *lens, const struct sample_row *row)
{
    const uint64_t value = lens->metric.reads_counts ? row->count : row->value;
    return (struct weight){value, lens->metric.tally == TALLY_VALUES ? value : row->count};
}

bool lens_passes_batch(const struct lens *lens, const struct arc_batch *batch);
/* By stack: whether it meets the focus and ignore rules. NULL when all do. The caller frees it. */
bool *lens_stack_mask(const struct lens *lens);

#endif
