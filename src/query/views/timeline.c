/* The cost over time of the subject, or of everything. Without stacks, its own cost only. */
#include "query/views/spread.h"
#include "query/views/view.h"

struct timeline_sums {
    const bool *mask; /* by stack; or NULL */
    double *by_column;
};

/* Each shot is a change from the one before. */
static void add_shots(const struct selection *selection, const struct timeline_sums *sums,
                      uint32_t columns)
{
    const struct profile *profile = selection->profile;
    const struct samples *samples = &profile->samples;
    double *held = allocate_zeroed(profile->heap.shots.count + 1, sizeof *held);
    ARRAY_EACH (row, samples->rows) {
        const struct series *series = &samples->series.items[row->series];
        if (metric_reads(profile, &selection->metric, series) &&
            series->shot <= profile->heap.shots.count && selection->thread_passes[series->thread] &&
            (!sums->mask || sums->mask[row->stack]))
            held[series->shot] += (double)row->value;
    }
    const double per_time = columns / ((double)(samples->last_time - samples->first_time) + 1);
    for (size_t shot = 1; shot <= profile->heap.shots.count; shot++) {
        const double column =
            ((double)shot_time(profile, shot) - (double)samples->first_time) * per_time;
        sums->by_column[MINIMUM(rounded(column - 0.5), columns - 1)] += held[shot] - held[shot - 1];
    }
    free(held);
}

void add_timeline(struct query *query)
{
    struct answer *answer = query->answer;
    const uint32_t columns =
        MINIMUM(query->request->detail.timeline_columns, MOST_TIMELINE_COLUMNS);
    if (!columns || answer->duration == UNKNOWN)
        return;
    struct scope scope = query->scope;
    if (!query->sides[CURRENT]->has_stacks)
        scope.rule_count = 0;
    scope = scope_of_subject(query, scope);
    const struct profile *profile = query->catalog->profile;
    const struct metric *metric = &profile->metrics.items[query->metric];
    struct lens lens;
    lens_init(&lens, query->catalog,
              metric->sum == LEVEL_AT_ONE_MOMENT ? metric->over_time : query->metric, &scope);
    bool *mask = lens_stack_mask(&lens);
    struct timeline_sums sums = {mask, allocate_zeroed(columns, sizeof *sums.by_column)};
    uint64_t from = 0, to = answer->duration;
    if (query->request->detail.is_zoomed && metric->sum == SUM_OF_COSTS)
        scope_range(&scope, answer->duration, &from, &to);
    if (metric->sum == LEVEL_BY_SHOT)
        add_shots(&lens.selection, &sums, columns);
    else
        sum_over_columns(&lens.selection, mask, from, to, columns, sums.by_column);

    answer->timeline =
        (struct timeline){arena_take(&answer->strings, columns * sizeof(uint64_t)), columns};
    for (uint32_t column = 0; column < columns; column++) {
        sums.by_column[column] +=
            metric->sum != SUM_OF_COSTS && column ? sums.by_column[column - 1] : 0;
        answer->timeline.costs[column] = rounded(sums.by_column[column]);
    }
    free(sums.by_column);
    free(mask);
    lens_free(&lens);
}
