#include "model/thread_merge.h"

bool profile_can_merge_threads(const struct profile *profile)
{
    ARRAY_EACH (metric, profile->metrics)
        if (metric->is_level)
            return false;
    return true;
}

void profile_merge_threads(struct profile *profile, const bool *is_merged, thread_id into)
{
    struct samples *samples = &profile->samples;
    const size_t count = samples->series.count;
    series_id *successors = allocate_zeroed(count, sizeof *successors);
    for (series_id id = 0; id < count; id++) {
        struct series series = samples->series.items[id];
        successors[id] = id;
        if (!is_merged[series.thread])
            continue;
        series.thread = into;
        successors[id] = samples_series(samples, series);
        struct weight *totals = samples->series_totals.items;
        totals[successors[id]].value += totals[id].value;
        totals[successors[id]].count += totals[id].count;
        totals[id] = (struct weight){0};
    }
    ARRAY_EACH (row, samples->rows)
        row->series = successors[row->series];
    ARRAY_EACH (interval, samples->intervals)
        interval->series = successors[interval->series];
    free(successors);
}
