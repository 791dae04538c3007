#include "query/views/spread.h"

#include "base/system.h"

/* `start` and `end` are in columns. */
struct stretch {
    double start, end, amount;
};

struct spreader {
    uint32_t columns;
    bool is_zoomed; /* so what lies outside is left out, and not moved in */
    column_adder *add;
    void *state;
    /* Without `add`, the rows that pass are summed, and those of one bucket are spread together. */
    const bool *mask;
    double *sums;
    struct stretch pending;
};

static void spread_stretch(const struct spreader *to, struct stretch stretch, series_id series,
                           stack_id stack)
{
    double start = stretch.start, end = stretch.end, amount = stretch.amount;
    const double sliver = 1e-6;
    if (to->is_zoomed && (end <= 0 || start >= to->columns))
        return;
    if (to->is_zoomed && end > start)
        amount *= (MINIMUM(end, to->columns) - MAXIMUM(start, 0)) / (end - start);
    start = MINIMUM(MAXIMUM(start, 0), to->columns - sliver);
    end = MINIMUM(MAXIMUM(end, start + sliver), to->columns);
    for (uint32_t column = (uint32_t)start; column < end; column++) {
        const double part =
            amount * (MINIMUM(column + 1, end) - MAXIMUM(column, start)) / (end - start);
        if (to->add)
            to->add(to->state, column, series, stack, part);
        else
            to->sums[column] += part;
    }
}

static void spread(struct spreader *to, struct stretch stretch, series_id series, stack_id stack)
{
    if (to->add) {
        spread_stretch(to, stretch, series, stack);
    } else if (to->mask && !to->mask[stack]) {
        return;
    } else if (stretch.start == to->pending.start && stretch.end == to->pending.end) {
        to->pending.amount += stretch.amount;
    } else {
        spread_stretch(to, to->pending, series, stack);
        to->pending = stretch;
    }
}

static void spread_selection(const struct selection *selection, uint64_t from, uint64_t until,
                             struct spreader *to)
{
    const struct samples *samples = &selection->profile->samples;
    const uint32_t columns = to->columns;
    to->is_zoomed = from || until < samples->last_time - samples->first_time;
    const struct metric *metric = &selection->metric;
    const double per_time = columns / ((double)(until - MINIMUM(from, until)) + 1),
                 lead = (double)from * per_time;
    const double width = (double)samples->width * per_time;
    const double epoch = (double)(samples->epoch - samples->first_time) * per_time - lead;
    /* Counters are read now and then, and each reading is of the time since the one before. */
    const double longest_gap = metric->shape == SHAPE_ARCS ? (double)SECOND * per_time : 0;
    /* A thread's running time must lie where it ran, which is before the sample. */
    const bool reaches_back = metric->measure == MEASURE_WALL ||
                              metric->measure == MEASURE_CPU_IN_WALL ||
                              (metric->unit == UNIT_SECONDS && metric->tally == TALLY_SAMPLES &&
                               metric->shape == SHAPE_STACKS);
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
        const double length =
            MAXIMUM(width + latest->gap, reaches_back ? (double)value * per_time : 0);
        const double amount = metric->sum != SUM_OF_COSTS ? (double)(int64_t)value : (double)value;
        spread(to, (struct stretch){end - length, end, amount}, row->series, row->stack);
    }
    free(latest_polls);
    ARRAY_EACH (interval, samples->intervals)
        if (selection->series_passes[interval->series])
            spread(
                to,
                (struct stretch){(double)(interval->from - samples->first_time) * per_time - lead,
                                 (double)(interval->to - samples->first_time) * per_time - lead,
                                 (double)interval->value},
                interval->series, interval->stack);
}

void spread_over_columns(const struct selection *selection, uint64_t from, uint64_t until,
                         uint32_t columns, column_adder *add, void *state)
{
    spread_selection(selection, from, until, &(struct spreader){columns, .add = add, state});
}

void sum_over_columns(const struct selection *selection, const bool *mask, uint64_t from,
                      uint64_t until, uint32_t columns, double *sums)
{
    struct spreader to = {columns, .mask = mask, .sums = sums};
    spread_selection(selection, from, until, &to);
    spread_stretch(&to, to.pending, NO_ID, STACK_ROOT);
}
