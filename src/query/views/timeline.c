/* The cost over time of the subject, or of everything. Without stacks, its own cost only. */
#include "base/system.h"
#include "query/views/view.h"

static void add_up(struct query *query, const struct scope *scope, uint64_t *columns)
{
    const struct samples *samples = &query->catalog->profile->samples;
    const uint32_t count = query->answer->timeline.columns;
    struct lens lens;
    lens_init(&lens, query->catalog, query->metric, scope);
    bool *mask = lens_stack_mask(&lens);
    /* In columns. A bucket may be narrower than one, or cover several. */
    const double per_time = count / ((double)query->answer->duration + 1);
    const double width = (double)samples->width * per_time;
    const double origin = (double)(samples->epoch - samples->first_time) * per_time;
    double *sums = allocate_zeroed(count, sizeof *sums);
    /* Counters are read now and then, and each reading is of the time since the one before. */
    const double longest_gap = lens.metric.shape == SHAPE_ARCS ? (double)SECOND * per_time : 0;
    struct poll {
        int32_t bucket;
        double gap;
    } *latest_polls = allocate_zeroed(samples->series.count, sizeof *latest_polls);
    ARRAY_EACH (row, samples->rows) {
        if (!lens_passes(&lens, row) || row->bucket == NO_BUCKET)
            continue;
        struct poll *latest = &latest_polls[row->series];
        if (row->bucket > latest->bucket)
            *latest = (struct poll){
                row->bucket, MINIMUM((row->bucket - latest->bucket - 1) * width, longest_gap)};
        if (mask && !mask[row->stack])
            continue;
        const double start =
            MINIMUM(MAXIMUM(origin + row->bucket * width - latest->gap, 0), count - 1e-6);
        const double end =
            MINIMUM(MAXIMUM(origin + (row->bucket + 1.0) * width, start + 1e-6), count);
        const double density = (double)lens_weigh(&lens, row).value / (end - start);
        for (uint32_t column = (uint32_t)start; column < end; column++)
            sums[column] += density * (MINIMUM(column + 1, end) - MAXIMUM(column, start));
    }
    for (uint32_t column = 0; column < count; column++)
        columns[column] = rounded(sums[column]);
    free(latest_polls);
    free(sums);
    free(mask);
    lens_free(&lens);
}

void add_timeline(struct query *query)
{
    struct answer *answer = query->answer;
    const uint32_t columns =
        MINIMUM(query->request->detail.timeline_columns, MOST_TIMELINE_COLUMNS);
    if (!columns || answer->duration == UNKNOWN)
        return;
    answer->timeline =
        (struct timeline){arena_take(&answer->strings, columns * sizeof(uint64_t)), columns};
    struct scope scope = query->scope;
    scope.from = scope.to = scope.window = 0;
    if (!query->sides[CURRENT]->has_stacks)
        scope.rule_count = 0;
    scope = scope_of_subject(query, scope);
    add_up(query, &scope, answer->timeline.costs);
}
