#include "model/samples.h"

#include "base/system.h"

enum {
    FIRST_BUDGET = 1 << 20,
    FIRST_RECENT_COUNT = 1 << 12,
    FIRST_WIDTH = 100000,
    /* How many buckets a profile may span: at first, at the first merge, and at the least. */
    UNMERGED_BUCKETS = 1 << 24,
    MERGED_BUCKETS = 1024,
    FEWEST_BUCKETS = 16,
    /* One span adds no more rows than this. */
    LONGEST_SPAN = 1 << 15,
};

void samples_init(struct samples *samples)
{
    *samples = (struct samples){
        .width = FIRST_WIDTH,
        .budget = FIRST_BUDGET,
        .most_buckets = MERGED_BUCKETS,
        .recent_rows = allocate_zeroed(FIRST_RECENT_COUNT, sizeof *samples->recent_rows),
        .recent_mask = FIRST_RECENT_COUNT - 1,
        .recent_salt = 0x9e3779b1,
    };
}

void samples_free(struct samples *samples)
{
    ARRAY_FREE(samples->rows);
    ARRAY_FREE(samples->series);
    ARRAY_FREE(samples->series_totals);
    idtable_free(&samples->series_index);
    free(samples->recent_rows);
}

series_id samples_series(struct samples *samples, struct series series)
{
    const uint64_t hash = hash_pair((uint64_t)series.metric << 32 | series.thread,
                                    (uint64_t)series.type << 1 | series.idle);
    struct id_search search = idtable_search(&samples->series_index, hash);
    for (series_id id; (id = idtable_next(&samples->series_index, &search)) != NO_ID;) {
        const struct series *known = &samples->series.items[id];
        if (known->metric == series.metric && known->thread == series.thread &&
            known->type == series.type && known->idle == series.idle)
            return id;
    }
    const series_id id = (series_id)samples->series.count;
    ARRAY_PUSH(samples->series, series);
    ARRAY_PUSH(samples->series_totals, (struct weight){0});
    idtable_add(&samples->series_index, hash, id);
    return id;
}

/* Needs room for one more row. Neighbouring stacks get neighbouring cache entries. */
static inline void merge_or_append(struct samples *samples, struct sample_row row)
{
    uint32_t *recent = samples_recent_row(samples, row.series, row.stack);
    struct sample_row *known = &samples->rows.items[*recent];
    if (*recent < samples->rows.count && known->stack == row.stack && known->series == row.series &&
        known->bucket == row.bucket && known->count <= UINT32_MAX - row.count) {
        known->value += row.value;
        known->count += row.count;
    } else {
        *recent = (uint32_t)samples->rows.count;
        samples->rows.items[samples->rows.count++] = row;
    }
}

static int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* Widths go 1, 5, 10, 50, ... below a second, so that the times people type stay on edges. */
static uint64_t next_width(uint64_t width)
{
    uint64_t leading = width;
    while (leading % 10 == 0)
        leading /= 10;
    return width * (width < SECOND && leading == 1 ? 5 : 2);
}

/* Widens the buckets until `extent` needs at most `most_buckets`, and merges the rows. */
static void merge_rows(struct samples *samples, uint64_t extent, uint32_t most_buckets)
{
    const uint64_t old_width = samples->width;
    while (extent / samples->width > most_buckets)
        samples->width = next_width(samples->width);
    const int64_t factor = (int64_t)(samples->width / old_width);
    samples->bucket_span = 0;
    /* Rows that collided in the cache before will not this time. */
    samples->recent_salt = (uint32_t)hash_number(samples->recent_salt) | 1;

    const size_t count = samples->rows.count;
    samples->rows.count = 0;
    int32_t old_bucket = NO_BUCKET, new_bucket = NO_BUCKET;
    for (size_t i = 0; i < count; i++) {
        struct sample_row row = samples->rows.items[i];
        if (row.bucket != old_bucket) {
            old_bucket = row.bucket;
            new_bucket =
                old_bucket == NO_BUCKET ? NO_BUCKET : (int32_t)divide_down(old_bucket, factor);
        }
        row.bucket = new_bucket;
        merge_or_append(samples, row);
    }
}

static void make_room(struct samples *samples)
{
    if (samples->rows.count >= samples->budget) {
        merge_rows(samples, samples->last_time - samples->first_time, samples->most_buckets);
        if (samples->rows.count > samples->budget / 2)
            samples->most_buckets = MAXIMUM(samples->most_buckets / 8, FEWEST_BUCKETS);
        samples->budget = MAXIMUM(samples->budget, samples->rows.count + samples->rows.count / 3);
    }
    const size_t wanted = MINIMUM(MAXIMUM(samples->rows.count * 2, 1024), samples->budget);
    if (wanted > samples->rows.capacity) {
        samples->rows.items = reallocate(samples->rows.items, wanted, sizeof *samples->rows.items);
        samples->rows.capacity = wanted;
    }
    if (samples->recent_mask < samples->rows.capacity / 2) {
        while (samples->recent_mask < samples->rows.capacity / 2)
            samples->recent_mask = samples->recent_mask * 2 + 1;
        free(samples->recent_rows);
        samples->recent_rows =
            allocate_zeroed((size_t)samples->recent_mask + 1, sizeof *samples->recent_rows);
    }
}

/* Keeps differences of times, even of damaged ones, inside 64 signed bits. */
static uint64_t bounded(uint64_t time)
{
    return MINIMUM(time, UINT64_C(1) << 62);
}

void samples_mark_time(struct samples *samples, uint64_t time)
{
    time = bounded(time);
    if (!samples->timed) {
        samples->timed = true;
        samples->origin = samples->first_time = samples->last_time = time;
    }
    samples->first_time = MINIMUM(samples->first_time, time);
    samples->last_time = MAXIMUM(samples->last_time, time);
    const uint64_t extent = samples->last_time - samples->first_time;
    if (extent / UNMERGED_BUCKETS > samples->width)
        merge_rows(samples, extent, UNMERGED_BUCKETS / 4);
}

static void enter_bucket(struct samples *samples, uint64_t time)
{
    samples_mark_time(samples, time);
    const int64_t bucket =
        divide_down((int64_t)(bounded(time) - samples->origin), (int64_t)samples->width);
    samples->bucket = (int32_t)bucket;
    samples->bucket_start = samples->origin + (uint64_t)bucket * samples->width;
    samples->bucket_span = samples->width;
}

/* Makes room for a row, and `samples->bucket` the one that holds `time`. */
static inline void prepare(struct samples *samples, uint64_t time)
{
    if (samples->rows.count == samples->rows.capacity)
        make_room(samples);
    if (time == NO_TIME)
        return;
    if (time - samples->bucket_start >= samples->bucket_span || time < samples->first_time)
        enter_bucket(samples, time);
    else if (time > samples->last_time)
        samples->last_time = time;
}

void samples_add(struct samples *samples, series_id series, stack_id stack, uint64_t time,
                 uint64_t value, uint64_t count)
{
    /* A row's count is 32 bits wide. Larger ones take several rows, up to a bound far above any
     * real number of events. */
    count = MINIMUM(count, (uint64_t)UINT32_MAX * 256);
    samples->series_totals.items[series].value += value;
    samples->series_totals.items[series].count += count;
    do {
        prepare(samples, time);
        const uint32_t part = (uint32_t)MINIMUM(count, UINT32_MAX);
        const int32_t bucket = time == NO_TIME ? NO_BUCKET : samples->bucket;
        merge_or_append(samples, (struct sample_row){value, part, stack, series, bucket});
        count -= part;
        value = 0;
    } while (count);
}

void samples_add_span(struct samples *samples, series_id series, stack_id stack, uint64_t from,
                      uint64_t to, uint64_t count)
{
    from = bounded(from);
    to = MAXIMUM(bounded(to), from);
    if ((to - from) / LONGEST_SPAN > samples->width)
        merge_rows(samples, to - from, LONGEST_SPAN / 4);
    do {
        prepare(samples, from);
        const uint64_t end = MINIMUM(to, samples->bucket_start + samples->bucket_span);
        samples_add(samples, series, stack, from, end - from, count);
        from = end;
        count = 0;
    } while (from < to);
    samples->last_time = MAXIMUM(samples->last_time, to);
}

uint64_t samples_bucket_end(struct samples *samples, uint64_t time)
{
    enter_bucket(samples, time);
    return samples->bucket_start + samples->bucket_span;
}
