#include "query/labels/latency.h"

#include "base/system.h"
#include "model/wall.h"

/* Several periods of the slowest usual sampler. */
#define LEAST_WINDOW (20 * MILLISECOND)

enum { MOST_WINDOWS = 1 << 16 };

/* The profile's time in equal parts, each a whole number of buckets. */
struct time_windows {
    const struct samples *samples;
    uint64_t start, width;
    size_t count;
    double *parallelism;
};

static size_t window_at(const struct time_windows *windows, uint64_t time)
{
    return MINIMUM((time - MINIMUM(time, windows->start)) / windows->width, windows->count - 1);
}

static size_t window_of_row(const struct time_windows *windows, const struct sample_row *row)
{
    const struct samples *samples = windows->samples;
    return window_at(windows,
                     samples->epoch + (uint64_t)row->bucket * samples->width + samples->width / 2);
}

static bool is_running(const struct selection *selection, series_id id)
{
    const struct series *series = &selection->profile->samples.series.items[id];
    return series->metric == selection->metric.source && series->state == THREAD_RUNNING;
}

/* For cycles, say: the most that one thread had in one window. */
static double amount_of_one_thread(const struct selection *selection,
                                   const struct time_windows *windows)
{
    struct idmap places = {0};
    ARRAY(uint64_t) sums = {0};
    uint64_t most = 1;
    ARRAY_EACH (row, windows->samples->rows) {
        if (!is_running(selection, row->series) || row->bucket == NO_BUCKET)
            continue;
        const uint64_t key = (uint64_t)row->series << 32 | window_of_row(windows, row);
        if (idmap_get(&places, key) == NO_ID) {
            idmap_put(&places, key, (uint32_t)sums.count);
            ARRAY_PUSH(sums, 0);
        }
        uint64_t *sum = &sums.items[idmap_get(&places, key)];
        *sum += row->value;
        most = MAXIMUM(most, *sum);
    }
    idmap_free(&places);
    ARRAY_FREE(sums);
    return (double)most;
}

static struct time_windows measure_parallelism(const struct selection *selection)
{
    const struct samples *samples = &selection->profile->samples;
    const uint64_t extent = samples->last_time - samples->first_time;
    const uint64_t width =
        (MAXIMUM(LEAST_WINDOW, extent / MOST_WINDOWS) / samples->width + 1) * samples->width;
    const uint64_t lead = (samples->epoch - samples->first_time + width - 1) / width * width;
    struct time_windows windows = {samples, samples->epoch - MINIMUM(lead, samples->epoch), width,
                                   .count = extent / width + 2};
    windows.parallelism = allocate_zeroed(windows.count, sizeof *windows.parallelism);
    const double one = selection->metric.unit == UNIT_SECONDS
                           ? (double)width
                           : amount_of_one_thread(selection, &windows);
    ARRAY_EACH (row, samples->rows)
        if (is_running(selection, row->series) && row->bucket != NO_BUCKET)
            windows.parallelism[window_of_row(&windows, row)] += (double)row->value / one;
    ARRAY_EACH (interval, samples->intervals) {
        const size_t first = window_at(&windows, interval->from),
                     last = window_at(&windows, interval->to);
        for (size_t i = first; is_running(selection, interval->series) && i <= last; i++)
            windows.parallelism[i] += (double)interval->value / one / (double)(last - first + 1);
    }
    for (size_t i = 0; i < windows.count; i++)
        windows.parallelism[i] = MAXIMUM(windows.parallelism[i], 1);
    return windows;
}

void weigh_by_latency(struct selection *selection)
{
    const struct time_windows windows = measure_parallelism(selection);
    selection->derived.count = 0;
    ARRAY_EACH (row, windows.samples->rows) {
        if (!selection_passes(selection, row))
            continue;
        ARRAY_PUSH(selection->derived, *row);
        if (row->bucket != NO_BUCKET)
            ARRAY_LAST(selection->derived).value =
                (uint64_t)((long double)row->value /
                           windows.parallelism[window_of_row(&windows, row)]);
    }
    ARRAY_EACH (interval, windows.samples->intervals) {
        struct sample_row row;
        if (!selection_clip(selection, interval, &row))
            continue;
        const size_t first = window_at(&windows, interval->from),
                     last = window_at(&windows, interval->to);
        double value = 0;
        for (size_t i = first; i <= last; i++)
            value += (double)row.value / windows.parallelism[i] / (double)(last - first + 1);
        row.value = value < (double)row.value ? (uint64_t)value : row.value;
        ARRAY_PUSH(selection->derived, row);
    }
    selection->spans[0].count = 0;
    selection->metric.name = LATENCY_METRIC;
    selection->metric.measure = MEASURE_OTHER;
    free(windows.parallelism);
}
