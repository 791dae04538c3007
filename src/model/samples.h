/* samples.h - what was measured, by stack, series and time.
 *
 * Samples that agree in stack, series and time bucket share a row. Past a budget of rows the
 * buckets widen, so memory follows the distinct stacks and not the file. Totals stay exact. */
#ifndef PROFTUI_SAMPLES_H
#define PROFTUI_SAMPLES_H

#include <stdbool.h>

#include "base/array.h"
#include "model/trace.h"
#include "model/traced.h"

enum thread_state {
    THREAD_RUNNING,
    THREAD_ASLEEP,     /* a sampler of CPU time saw it so: left out unless asked for */
    WAITING_CPU,       /* ready to run */
    WAITING_LOCK,      /* that another thread holds */
    WAITING_CONDITION, /* semaphores and barriers too */
    WAITING_JOIN,
    WAITING_SLEEP,
    WAITING_DISK,
    WAITING_PIPE,
    WAITING_NETWORK,
    WAITING_POLL,
    WAITING_CHILD,
    WAITING_OTHER,
    THREAD_STATE_COUNT
};

/* Everything that a sample belongs to, other than its stack and time. */
struct series {
    metric_id metric;
    thread_id thread;
    type_id type; /* what was allocated, or waited for; or NO_ID */
    enum thread_state state;
    uint32_t shot; /* the heap shot that holds it, from 1; or 0 */
};

/* What a value and its number of events add up to. */
struct weight {
    uint64_t value, count;
};

#define NO_BUCKET INT32_MIN
/* This keeps differences of times, even of damaged ones, inside 64 signed bits. */
#define LATEST_TIME (UINT64_C(1) << 61)

struct sample_row {
    uint64_t value;
    uint32_t count;
    stack_id stack;
    series_id series;
    int32_t bucket; /* covers `width` from epoch + bucket * width; or NO_BUCKET */
};

/* A value that is spread evenly over a time, which may be far longer than a bucket. */
struct interval {
    uint64_t from, to, value;
    series_id series;
    stack_id stack;
};

/* A lossy cache from stack and series to the newest row. Merging mends what it misses. */
struct recent_rows {
    uint32_t *entries;
    uint32_t bits, salt;
};

/* An origin's own times, and what places them on the profile's timeline. */
struct clock {
    bool started;
    uint64_t first, last;
    int64_t shift;
};

static inline uint64_t clock_place(const struct clock *clock, uint64_t time)
{
    return (uint64_t)MAXIMUM((int64_t)time + clock->shift, 0);
}

struct samples {
    ARRAY(struct sample_row) rows;
    ARRAY(struct series) series;
    ARRAY(struct weight) series_totals;
    struct idtable series_index;
    ARRAY(struct interval) intervals; /* on the timeline */
    ARRAY(uint32_t) latest_interval;  /* by series: a guess, which may be stale */
    struct trace trace;
    traced_functions traced;

    struct clock clock; /* of the origin being fed from: times that are passed in are on it */
    bool has_one_clock; /* as a live run does, so an origin is shifted only with its run */

    /* The timeline. */
    bool timed;
    uint64_t epoch, width;
    uint64_t first_time, last_time;
    uint64_t bucket_start, bucket_span; /* the bucket of the latest sample */
    int32_t bucket;
    int32_t new_bucket; /* no row before `first_new_row` is in this bucket or a later one */
    uint32_t first_new_row;

    size_t budget;          /* of rows, until the next review */
    size_t merged_rows;     /* how many the last merge left */
    uint32_t least_buckets; /* widen as soon as the extent would still have this many */
    uint64_t widening_extent;
    stack_id highest_stack;
    struct recent_rows recent;
};

void samples_init(struct samples *samples);
/* For a live run, which has no end to count on and is asked again all the time: its clock is the
 * only one, and its buckets widen early. */
void samples_go_live(struct samples *samples);
void samples_free(struct samples *samples);

/* Adds it if new. Ids last, so keep them rather than ask for each sample. */
series_id samples_series(struct samples *samples, struct series series);

/* Adds `count` events worth `value` in all. `time` may be NO_TIME, and need not be in order. */
void samples_add(struct samples *samples, series_id series, stack_id stack, uint64_t time,
                 uint64_t value, uint64_t count);
/* Adds the time from `from` to `to` as the value, cut at the buckets' edges so that a time range
 * clips it. The `count` events happen at `from`. */
void samples_add_span(struct samples *samples, series_id series, stack_id stack, uint64_t from,
                      uint64_t to, uint64_t count);
/* For long waits: one that goes on from the last of its series only makes that longer. Past a
 * budget the shortest become rows. */
void samples_add_interval(struct samples *samples, struct interval interval);
/* Adds rows, whose `bucket` does not matter, at one time. Much faster than one by one, because
 * their cache misses overlap. It is meant for traces, whose times need not stay apart as long as
 * those of samples do. */
void samples_add_batch(struct samples *samples, uint64_t time, const struct sample_row *rows,
                       size_t count);
/* Where the bucket that holds `time` ends. Buckets only ever widen, so a caller may sum what
 * happens until then, and add it at `time`. */
uint64_t samples_bucket_end(struct samples *samples, uint64_t time);
/* Stretches the profile's extent to a time at which nothing was measured. */
void samples_mark_time(struct samples *samples, uint64_t time);

/* The times of a profile that was stored. */
struct stored_timeline {
    uint64_t first, last, width;
    uint64_t first_edge; /* how long after `first` a bucket ends */
    uint64_t row_count;
};

/* Call it before that profile's rows are added. If they are the first, they keep their buckets. */
void samples_adopt_timeline(struct samples *samples, struct stored_timeline timeline);

/* Moves each thread's rows by its delay, to the nearest bucket. The timeline then ends at `end`. */
void samples_delay(struct samples *samples, const int64_t *delays, uint64_t end);

/* Gives all that was measured in each thread to the one that `heirs` has for it. */
void samples_move_threads(struct samples *samples, const thread_id *heirs);

/* Neighbouring stacks get neighbouring entries, and any two that collide depend on the salt. */
static inline uint32_t *recent_entry(const struct recent_rows *recent, series_id series,
                                     stack_id stack)
{
    const uint32_t lap = stack >> recent->bits, mask = (1U << recent->bits) - 1;
    return &recent->entries[(stack + (series - lap * 1021) * recent->salt) & mask];
}

/* For prefetching: the cache entry that adding such a sample will read. */
static inline uint32_t *samples_recent_row(const struct samples *samples, series_id series,
                                           stack_id stack)
{
    return recent_entry(&samples->recent, series, stack);
}

#endif
