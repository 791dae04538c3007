#include "query/views/spread.h"

#include "base/system.h"

struct spreader {
    uint32_t columns;
    column_adder *add;
    void *state;
};

/* `start` and `end` are in columns. */
static void spread(const struct spreader *to, double start, double end, series_id series,
                   stack_id stack, double amount)
{
    const double sliver = 1e-6;
    start = MINIMUM(MAXIMUM(start, 0), to->columns - sliver);
    end = MINIMUM(MAXIMUM(end, start + sliver), to->columns);
    for (uint32_t column = (uint32_t)start; column < end; column++)
        to->add(to->state, column, series, stack,
                amount * (MINIMUM(column + 1, end) - MAXIMUM(column, start)) / (end - start));
}

void spread_over_columns(const struct selection *selection, uint32_t columns, column_adder *add,
                         void *state)
{
    const struct spreader to = {columns, add, state};
    const struct samples *samples = &selection->profile->samples;
    const struct metric *metric = &selection->metric;
    const double per_time = columns / ((double)(samples->last_time - samples->first_time) + 1);
    const double width = (double)samples->width * per_time;
    const double epoch = (double)(samples->epoch - samples->first_time) * per_time;
    /* Counters are read now and then, and each reading is of the time since the one before. */
    const double longest_gap = metric->shape == SHAPE_ARCS ? (double)SECOND * per_time : 0;
    struct poll {
        int32_t bucket;
        double gap;
    } *latest_polls = allocate_zeroed(samples->series.count, sizeof *latest_polls);
    ARRAY_EACH (row, samples->rows) {
        if (!selection->series_passes[row->series] || row->bucket == NO_BUCKET)
            continue;
        struct poll *latest = &latest_polls[row->series];
        if (row->bucket > latest->bucket)
            *latest = (struct poll){
                row->bucket, MINIMUM((row->bucket - latest->bucket - 1) * width, longest_gap)};
        const uint64_t value = selection_weigh(selection, row).value;
        const double end = epoch + (row->bucket + 1.0) * width;
        /* A thread's running time must lie where it ran, which is before the sample. */
        const double length = MAXIMUM(
            width + latest->gap, metric->measure == MEASURE_WALL ? (double)value * per_time : 0);
        spread(&to, end - length, end, row->series, row->stack,
               metric->sum != SUM_OF_COSTS ? (double)(int64_t)value : (double)value);
    }
    free(latest_polls);
    ARRAY_EACH (interval, samples->intervals)
        if (selection->series_passes[interval->series])
            spread(&to, (double)(interval->from - samples->first_time) * per_time,
                   (double)(interval->to - samples->first_time) * per_time, interval->series,
                   interval->stack, (double)interval->value);
}
