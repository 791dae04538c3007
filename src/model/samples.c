#include "model/samples.h"

#include "base/system.h"

enum {
    /* Rows: 24 MB. Up to here samples keep their own times. More only if stacks call for it. */
    FULL_BUDGET = 1 << 20,
    /* A trace fills any budget at once, and small merges stay inside the cache. */
    FIRST_TRACE_BUDGET = 1 << 16,
    /* Every update of the screen reads all the rows. */
    FIRST_LIVE_BUDGET = 1 << 16,
    FIRST_RECENT_BITS = 12,
    FIRST_WIDTH = 100000,
    /* How many buckets the extent keeps: at first, after the first merge, and at the worst. */
    UNMERGED_BUCKETS = 1 << 22,
    MERGED_BUCKETS = 512,
    FEWEST_BUCKETS = 8,
    /* One span adds no more rows than this. */
    LONGEST_SPAN = 1 << 15,
    /* 2 MB. One that has to go becomes at most this many rows. */
    MOST_INTERVALS = 1 << 16,
    INTERVAL_PIECES = 4,
};

/* Widths go 1, 5, 10, 50, ... below a second, so that the times people type stay on edges. */
static uint64_t next_width(uint64_t width)
{
    uint64_t leading = width;
    while (leading % 10 == 0)
        leading /= 10;
    return width * (width < SECOND && leading == 1 ? 5 : 2);
}

static uint64_t widening_extent(uint64_t width, uint32_t least_buckets)
{
    uint64_t extent;
    return __builtin_mul_overflow(next_width(width), least_buckets, &extent) ? UINT64_MAX : extent;
}

void samples_init(struct samples *samples)
{
    *samples = (struct samples){
        .width = FIRST_WIDTH,
        .budget = FULL_BUDGET,
        .least_buckets = UNMERGED_BUCKETS,
        .widening_extent = widening_extent(FIRST_WIDTH, UNMERGED_BUCKETS),
        .recent = {allocate_zeroed(1 << FIRST_RECENT_BITS, sizeof(uint32_t)), FIRST_RECENT_BITS,
                   0x9e3779b1},
    };
}

void samples_go_live(struct samples *samples)
{
    samples->has_one_clock = true;
    samples->budget = FIRST_LIVE_BUDGET;
    samples->trace.budget = SMALL_TRACE;
}

void samples_free(struct samples *samples)
{
    ARRAY_FREE(samples->rows);
    ARRAY_FREE(samples->series);
    ARRAY_FREE(samples->series_totals);
    idtable_free(&samples->series_index);
    ARRAY_FREE(samples->intervals);
    ARRAY_FREE(samples->latest_interval);
    trace_free(&samples->trace);
    traced_free(&samples->traced);
    free(samples->recent.entries);
}

series_id samples_series(struct samples *samples, struct series series)
{
    const uint64_t hash = hash_pair((uint64_t)series.metric << 32 | series.thread,
                                    (uint64_t)series.type << 32 | series.shot << 4 | series.state);
    struct id_search search = idtable_search(&samples->series_index, hash);
    for (series_id id; (id = idtable_next(&samples->series_index, &search)) != NO_ID;) {
        const struct series *known = &samples->series.items[id];
        if (known->metric == series.metric && known->thread == series.thread &&
            known->type == series.type && known->state == series.state &&
            known->shot == series.shot)
            return id;
    }
    const series_id id = (series_id)samples->series.count;
    ARRAY_PUSH(samples->series, series);
    ARRAY_PUSH(samples->series_totals, (struct weight){0});
    idtable_add(&samples->series_index, hash, id);
    return id;
}

/* The rows and their cache, apart from struct samples so that a loop can keep them in registers. */
struct row_table {
    struct sample_row *rows;
    uint32_t first, count; /* no row before `first` is in the bucket in hand */
    struct recent_rows recent;
};

static struct row_table table_of(const struct samples *samples, int32_t bucket)
{
    return (struct row_table){samples->rows.items,
                              bucket >= samples->new_bucket ? samples->first_new_row : 0,
                              (uint32_t)samples->rows.count, samples->recent};
}

static inline uint32_t *entry_of(const struct row_table *table, const struct sample_row *row)
{
    return recent_entry(&table->recent, row->series, row->stack);
}

static inline const struct sample_row *likely_match(const struct row_table *table,
                                                    const struct sample_row *row)
{
    return &table->rows[MAXIMUM(*entry_of(table, row), table->first)];
}

/* Needs room for one more row. */
static inline void merge_or_append(struct row_table *table, const struct sample_row *row,
                                   int32_t bucket)
{
    uint32_t *recent = entry_of(table, row);
    struct sample_row *known = &table->rows[*recent];
    if (*recent - table->first < table->count - table->first && known->stack == row->stack &&
        known->series == row->series && known->bucket == bucket &&
        known->count <= UINT32_MAX - row->count) {
        known->value += row->value;
        known->count += row->count;
    } else {
        *recent = table->count;
        table->rows[table->count] = *row;
        table->rows[table->count++].bucket = bucket;
    }
}

/* The rows may be the table's own, from its end on. */
static void merge_all(struct row_table *shared, const struct sample_row *rows, size_t count,
                      int32_t bucket)
{
    enum { AHEAD = 24 };
    struct row_table table = *shared;
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * AHEAD < count) {
            __builtin_prefetch(entry_of(&table, &rows[i + 2 * AHEAD]));
            __builtin_prefetch(likely_match(&table, &rows[i + AHEAD]));
        }
        merge_or_append(&table, &rows[i], bucket);
    }
    shared->count = table.count;
}

static int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* Widens the buckets as far as leaves `extent` with `least_buckets`, and merges the rows. */
static void merge_rows(struct samples *samples, uint64_t extent, uint32_t least_buckets)
{
    const uint64_t old_width = samples->width;
    while (extent >= widening_extent(samples->width, least_buckets))
        samples->width = next_width(samples->width);
    const int64_t factor = (int64_t)(samples->width / old_width);
    samples->widening_extent = widening_extent(samples->width, samples->least_buckets);
    samples->bucket_span = 0;
    /* Rows that collided in the cache before will not this time. */
    samples->recent.salt = (uint32_t)hash_number(samples->recent.salt) | 1;

    struct row_table table = table_of(samples, NO_BUCKET);
    table.count = samples->first_new_row = 0;
    samples->new_bucket = NO_BUCKET;
    for (size_t start = 0, end; start < samples->rows.count; start = end) {
        const int32_t bucket = table.rows[start].bucket;
        const size_t limit = MINIMUM(start + 4096, samples->rows.count);
        for (end = start + 1; end < limit && table.rows[end].bucket == bucket;)
            end++;
        const int32_t merged =
            bucket == NO_BUCKET ? NO_BUCKET : (int32_t)divide_down(bucket, factor);
        if (merged > samples->new_bucket) {
            samples->new_bucket = merged;
            samples->first_new_row = table.count;
        }
        table.first = merged == samples->new_bucket ? samples->first_new_row : 0;
        merge_all(&table, &table.rows[start], end - start, merged);
    }
    samples->rows.count = samples->merged_rows = table.count;
}

/* The rows have reached their budget: gives up some resolution, or else allows more rows. */
static void review_budget(struct samples *samples)
{
    uint32_t least = MINIMUM(samples->least_buckets, MERGED_BUCKETS);
    if (samples->rows.count >= FULL_BUDGET && least == samples->least_buckets)
        least /= 4;
    /* About one stack in two has a row in any one bucket. */
    while ((uint64_t)least * samples->highest_stack > 2 * FULL_BUDGET)
        least /= 2;
    samples->least_buckets = MAXIMUM(least, FEWEST_BUCKETS);
    samples->widening_extent = widening_extent(samples->width, samples->least_buckets);

    const uint64_t extent = samples->last_time - samples->first_time;
    if (extent >= samples->widening_extent || samples->rows.count > 3 * samples->merged_rows)
        merge_rows(samples, extent, samples->least_buckets);
    const size_t count = samples->rows.count;
    samples->budget =
        MAXIMUM(samples->budget, count + (count < FULL_BUDGET / 2 ? count : count / 3));
}

static void make_room(struct samples *samples, size_t more)
{
    if (samples->rows.count + more > samples->budget)
        review_budget(samples);
    const size_t wanted = samples->rows.count + more;
    if (wanted > UINT32_MAX)
        out_of_memory();
    samples->budget = MAXIMUM(samples->budget, wanted);
    if (wanted > samples->rows.capacity) {
        ARRAY_RESERVE(samples->rows, wanted);
    }
    struct recent_rows *recent = &samples->recent;
    if ((size_t)1 << recent->bits <= samples->rows.capacity / 4) {
        while ((size_t)1 << recent->bits <= samples->rows.capacity / 2 && recent->bits < 31)
            recent->bits++;
        free(recent->entries);
        recent->entries = allocate_zeroed((size_t)1 << recent->bits, sizeof *recent->entries);
    }
}

static uint64_t bounded(uint64_t time)
{
    return MINIMUM(time, LATEST_TIME);
}

/* From the clock being fed from to the timeline. */
static inline uint64_t place(struct samples *samples, uint64_t time)
{
    if (time == NO_TIME)
        return time;
    struct clock *clock = &samples->clock;
    time = bounded(time);
    if (!clock->started) {
        const bool joins = samples->timed && !samples->has_one_clock;
        *clock = (struct clock){true, time, time,
                                joins ? (int64_t)(samples->first_time - time) : clock->shift};
    }
    clock->first = MINIMUM(clock->first, time);
    clock->last = MAXIMUM(clock->last, time);
    return clock_place(clock, time);
}

static void stretch(struct samples *samples, uint64_t time)
{
    if (!samples->timed) {
        samples->timed = true;
        samples->epoch = samples->first_time = samples->last_time = time;
    }
    samples->first_time = MINIMUM(samples->first_time, time);
    samples->last_time = MAXIMUM(samples->last_time, time);
    const uint64_t extent = samples->last_time - samples->first_time;
    if (extent >= samples->widening_extent)
        merge_rows(samples, extent, samples->least_buckets);
}

void samples_mark_time(struct samples *samples, uint64_t time)
{
    stretch(samples, place(samples, bounded(time)));
}

void samples_adopt_timeline(struct samples *samples, struct stored_timeline timeline)
{
    const bool is_first = !samples->timed;
    if (timeline.width > samples->width)
        merge_rows(samples, bounded(timeline.width), 1);
    samples_mark_time(samples, timeline.first);
    if (is_first) {
        samples->epoch += timeline.first_edge % samples->width;
        samples->budget =
            MAXIMUM(samples->budget, (size_t)MINIMUM(timeline.row_count, UINT32_MAX - 1) + 1);
    }
    samples_mark_time(samples, timeline.last);
}

void samples_delay(struct samples *samples, const int64_t *delays, uint64_t end)
{
    stretch(samples, end);
    samples->last_time = end;
    samples->new_bucket = INT32_MAX;
    samples->first_new_row = 0;
    samples->bucket_span = 0;
    const int64_t width = (int64_t)samples->width;
    ARRAY_EACH (row, samples->rows)
        if (row->bucket != NO_BUCKET)
            row->bucket += (int32_t)divide_down(
                delays[samples->series.items[row->series].thread] + width / 2, width);
    ARRAY_EACH (interval, samples->intervals) {
        const struct clock delay = {.shift =
                                        delays[samples->series.items[interval->series].thread]};
        interval->from = clock_place(&delay, interval->from);
        interval->to = clock_place(&delay, interval->to);
    }
    int64_t *by_series = reallocate(NULL, samples->series.count, sizeof *by_series);
    for (series_id id = 0; id < samples->series.count; id++)
        by_series[id] = delays[samples->series.items[id].thread];
    trace_delay(&samples->trace, by_series);
    traced_delay(&samples->traced, by_series);
    free(by_series);
}

void samples_move_threads(struct samples *samples, const thread_id *heirs)
{
    const size_t count = samples->series.count;
    series_id *moved = reallocate(NULL, count, sizeof *moved);
    for (series_id id = 0; id < count; id++) {
        struct series series = samples->series.items[id];
        series.thread = heirs[series.thread];
        moved[id] = samples_series(samples, series);
        struct weight *totals = samples->series_totals.items;
        const struct weight total = totals[id];
        totals[id] = (struct weight){0};
        totals[moved[id]].value += total.value;
        totals[moved[id]].count += total.count;
    }
    ARRAY_EACH (row, samples->rows)
        row->series = moved[row->series];
    ARRAY_EACH (interval, samples->intervals)
        interval->series = moved[interval->series];
    trace_move_series(&samples->trace, moved);
    traced_move_series(&samples->traced, moved);
    free(moved);
}

static void enter_bucket(struct samples *samples, uint64_t time)
{
    stretch(samples, time);
    const int64_t bucket = divide_down((int64_t)(time - samples->epoch), (int64_t)samples->width);
    samples->bucket = (int32_t)bucket;
    if (samples->bucket > samples->new_bucket) {
        samples->new_bucket = samples->bucket;
        samples->first_new_row = (uint32_t)samples->rows.count;
    }
    samples->bucket_start = samples->epoch + (uint64_t)bucket * samples->width;
    samples->bucket_span = samples->width;
}

/* Makes room for rows, and `samples->bucket` the one that holds `time`. */
static inline void prepare(struct samples *samples, uint64_t time, size_t more)
{
    if (samples->rows.count + more > MINIMUM(samples->rows.capacity, samples->budget))
        make_room(samples, more);
    if (time == NO_TIME)
        return;
    if (time - samples->bucket_start >= samples->bucket_span || time < samples->first_time)
        enter_bucket(samples, time);
    else if (time > samples->last_time)
        samples->last_time = time;
}

static inline void add_at(struct samples *samples, series_id series, stack_id stack, uint64_t time,
                          uint64_t value, uint64_t count)
{
    /* A row's count is 32 bits wide. Larger ones take several rows, up to a bound far above any
     * real number of events. */
    count = MINIMUM(count, (uint64_t)UINT32_MAX * 256);
    samples->series_totals.items[series].value += value;
    samples->series_totals.items[series].count += count;
    do {
        prepare(samples, time, 1);
        const uint32_t part = (uint32_t)MINIMUM(count, UINT32_MAX);
        const int32_t bucket = time == NO_TIME ? NO_BUCKET : samples->bucket;
        struct row_table table = table_of(samples, bucket);
        merge_or_append(&table, &(struct sample_row){value, part, stack, series, bucket}, bucket);
        samples->rows.count = table.count;
        count -= part;
        value = 0;
    } while (count);
}

void samples_add(struct samples *samples, series_id series, stack_id stack, uint64_t time,
                 uint64_t value, uint64_t count)
{
    add_at(samples, series, stack, place(samples, time), value, count);
}

void samples_add_batch(struct samples *samples, uint64_t time, const struct sample_row *rows,
                       size_t count)
{
    if (samples->least_buckets == UNMERGED_BUCKETS)
        samples->budget = FIRST_TRACE_BUDGET;
    prepare(samples, place(samples, time), count);
    struct row_table table = table_of(samples, samples->bucket);
    stack_id highest = samples->highest_stack;
    for (size_t i = 0; i < count;) {
        const series_id series = rows[i].series;
        struct weight total = samples->series_totals.items[series];
        for (; i < count && rows[i].series == series; i++) {
            __builtin_prefetch(entry_of(&table, &rows[i]));
            total.value += rows[i].value;
            total.count += rows[i].count;
            highest = MAXIMUM(highest, rows[i].stack);
        }
        samples->series_totals.items[series] = total;
    }
    samples->highest_stack = highest;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(likely_match(&table, &rows[i]));
    for (size_t i = 0; i < count; i++)
        merge_or_append(&table, &rows[i], samples->bucket);
    samples->rows.count = table.count;
}

void samples_add_span(struct samples *samples, series_id series, stack_id stack, uint64_t from,
                      uint64_t to, uint64_t count)
{
    to = bounded(MAXIMUM(to, from));
    from = place(samples, bounded(from));
    to = place(samples, to);
    if ((to - from) / LONGEST_SPAN > samples->width)
        merge_rows(samples, to - from, LONGEST_SPAN / 8);
    do {
        prepare(samples, from, 1);
        const uint64_t end = MINIMUM(to, samples->bucket_start + samples->bucket_span);
        add_at(samples, series, stack, from, end - from, count);
        from = end;
        count = 0;
    } while (from < to);
    samples->last_time = MAXIMUM(samples->last_time, to);
}

static int longest_first(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return COMPARE(b->to - b->from, a->to - a->from);
}

static int latest_first(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return COMPARE(b->from, a->from);
}

static void retire_short_intervals(struct samples *samples)
{
    ARRAY_SORT(samples->intervals, longest_first);
    /* Only rows that come in the order of their times find each other in a merge. */
    qsort(samples->intervals.items + MOST_INTERVALS / 2, MOST_INTERVALS / 2,
          sizeof(struct interval), latest_first);
    while (samples->intervals.count > MOST_INTERVALS / 2) {
        struct interval gone = samples->intervals.items[--samples->intervals.count];
        samples->series_totals.items[gone.series].value -= gone.value;
        const uint64_t length = gone.to - gone.from,
                       pieces = MINIMUM(length / samples->width + 1, INTERVAL_PIECES);
        for (uint64_t piece = 0; piece < pieces; piece++) {
            const uint64_t value = gone.value / (pieces - piece);
            add_at(samples, gone.series, gone.stack,
                   gone.from + length / (2 * pieces) * (2 * piece + 1), value, 0);
            gone.value -= value;
        }
    }
}

static bool is_whole(const struct interval *interval)
{
    return interval->value == interval->to - interval->from;
}

void samples_add_interval(struct samples *samples, struct interval interval)
{
    interval.to = bounded(MAXIMUM(interval.to, interval.from));
    stretch(samples, interval.from = place(samples, bounded(interval.from)));
    stretch(samples, interval.to = place(samples, interval.to));
    samples->series_totals.items[interval.series].value += interval.value;
    ARRAY_EXTEND(samples->latest_interval, samples->series.count);
    uint32_t *latest = &samples->latest_interval.items[interval.series];
    struct interval *last =
        *latest < samples->intervals.count ? &samples->intervals.items[*latest] : NULL;
    if (last && last->series == interval.series && last->stack == interval.stack &&
        last->to == interval.from && is_whole(last) && is_whole(&interval)) {
        last->to = interval.to;
        last->value += interval.value;
        return;
    }
    if (samples->intervals.count == MOST_INTERVALS)
        retire_short_intervals(samples);
    *latest = (uint32_t)samples->intervals.count;
    ARRAY_PUSH(samples->intervals, interval);
}

uint64_t samples_bucket_end(struct samples *samples, uint64_t time)
{
    enter_bucket(samples, place(samples, bounded(time)));
    return samples->bucket_start + samples->bucket_span - (uint64_t)samples->clock.shift;
}
