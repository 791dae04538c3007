#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include "base/system.h"
#include "model/samples.h"
#include "model/stacks.h"

#include <cmocka.h>

#define START (1000 * SECOND)

static int open_samples(void **state)
{
    struct samples *samples = *state = allocate(sizeof *samples);
    samples_init(samples);
    for (thread_id thread = 0; thread < 2; thread++)
        samples_series(samples, (struct series){.thread = thread, .type = NO_ID});
    return 0;
}

static int close_samples(void **state)
{
    samples_free(*state);
    free(*state);
    return 0;
}

/* Of the rows of a stack, or of all with NO_ID, whose buckets start in a range. */
static struct weight sum_rows(const struct samples *samples, stack_id stack, uint64_t from,
                              uint64_t to)
{
    struct weight sum = {0};
    ARRAY_EACH (row, samples->rows) {
        const uint64_t start = samples->epoch + (uint64_t)(int64_t)row->bucket * samples->width;
        const bool is_inside = row->bucket == NO_BUCKET || (from <= start && start < to);
        if (is_inside && (stack == NO_ID || row->stack == stack)) {
            sum.value += row->value;
            sum.count += row->count;
        }
    }
    return sum;
}

static void assert_total(const struct samples *samples, uint64_t value, uint64_t count)
{
    const struct weight rows = sum_rows(samples, NO_ID, 0, NO_TIME);
    const struct weight *totals = samples->series_totals.items;
    assert_int_equal(rows.value, value);
    assert_int_equal(rows.count, count);
    assert_int_equal(totals[0].value + totals[1].value, value);
    assert_int_equal(totals[0].count + totals[1].count, count);
}

static uint64_t bucket_count(const struct samples *samples)
{
    return (samples->last_time - samples->first_time) / samples->width;
}

static void equal_samples_share_a_row(void **state)
{
    struct samples *samples = *state;
    samples_add(samples, 0, 1, START, 5, 1);
    samples_add(samples, 0, 1, START + 10, 7, 1);
    assert_int_equal(samples->rows.count, 1);
    samples_add(samples, 1, 1, START, 1, 1);
    samples_add(samples, 0, 2, START, 1, 1);
    samples_add(samples, 0, 1, START + SECOND, 1, 1);
    samples_add(samples, 0, 1, NO_TIME, 1, 1);
    assert_int_equal(samples->rows.count, 5);
    assert_total(samples, 16, 6);
}

static void half_a_million_samples_keep_their_times(void **state)
{
    struct samples *samples = *state;
    const uint64_t width = samples->width;
    for (uint32_t i = 0; i < 500000; i++)
        samples_add(samples, i % 2, 1 + i, START + i * width, 1, 1);
    assert_int_equal(samples->width, width);
    assert_int_equal(sum_rows(samples, NO_ID, START + 7 * width, START + 10 * width).count, 3);
}

static void rows_follow_stacks_and_not_samples(void **state)
{
    struct samples *samples = *state;
    enum { PER_SECOND = 10000, SECONDS = 400 };
    for (uint64_t i = 0; i < PER_SECOND * SECONDS; i++)
        samples_add(samples, 0, (stack_id)(1 + i % 100), START + i * (SECOND / PER_SECOND), 3, 1);
    assert_in_range(samples->rows.count, 100, 100 * 3000);
    assert_in_range(bucket_count(samples), 500, 3000);
    assert_total(samples, 3 * PER_SECOND * SECONDS, PER_SECOND * SECONDS);
    assert_int_equal(sum_rows(samples, 7, START + 30 * SECOND, START + 32 * SECOND).count, 200);
}

static void rows_without_times_follow_stacks_too(void **state)
{
    struct samples *samples = *state;
    /* These stacks all want one entry of the cache of rows. */
    enum { COUNT = 3000000 };
    for (uint32_t i = 0; i < COUNT; i++)
        samples_add(samples, 0, 1 + (i % 8 << 24), NO_TIME, 1, 1);
    assert_in_range(samples->rows.count, 8, 1 << 20);
    assert_total(samples, COUNT, COUNT);
}

static void a_span_is_cut_at_the_edges(void **state)
{
    struct samples *samples = *state;
    samples_mark_time(samples, START);
    samples_add_span(samples, 0, 1, START + SECOND / 2, START + 3600 * SECOND, 1);
    assert_total(samples, 3600 * SECOND - SECOND / 2, 1);
    const struct weight early = sum_rows(samples, 1, START, START + 2 * SECOND);
    assert_int_equal(early.value, 3 * SECOND / 2);
    assert_int_equal(early.count, 1);
    assert_in_range(samples->rows.count, 1000, 40000);
    assert_int_equal(samples->last_time, START + 3600 * SECOND);
}

static void earlier_times_may_come_later(void **state)
{
    struct samples *samples = *state;
    samples_add(samples, 0, 1, START, 1, 1);
    samples_add(samples, 0, 1, START - 1, 2, 1);
    samples_add(samples, 0, 1, START - 900 * SECOND, 4, 1);
    samples_mark_time(samples, START + 9000 * SECOND);
    assert_int_equal(samples->first_time, START - 900 * SECOND);
    assert_int_equal(sum_rows(samples, 1, START - SECOND, START).value, 2);
    assert_int_equal(sum_rows(samples, 1, START, NO_TIME).value, 1);
}

static void counts_may_pass_32_bits(void **state)
{
    struct samples *samples = *state;
    samples_add(samples, 0, 1, START, 9, UINT64_C(10000000000));
    const struct sample_row row = {.value = 1, .count = UINT32_MAX, .stack = 1};
    samples_add_batch(samples, START, &row, 1);
    assert_total(samples, 10, UINT64_C(10000000000) + UINT32_MAX);
}

static void wild_times_lose_nothing(void **state)
{
    struct samples *samples = *state;
    samples_add(samples, 0, 1, 5, 1, 1);
    samples_add(samples, 0, 1, NO_TIME - 1, 2, 1);
    samples_add(samples, 0, 1, START, 4, 1);
    assert_total(samples, 7, 3);
}

static void add_trace(struct samples *samples, uint32_t stacks, uint64_t batches)
{
    struct sample_row rows[100];
    for (uint64_t batch = 0; batch < batches; batch++) {
        for (uint32_t i = 0; i < COUNT_OF(rows); i++)
            rows[i] =
                (struct sample_row){2, 1, (stack_id)(1 + (batch * 100 + i) % stacks), i % 2, 0};
        samples_add_batch(samples, START + batch * MILLISECOND, rows, COUNT_OF(rows));
    }
    assert_total(samples, batches * 200, batches * 100);
    assert_int_equal(sum_rows(samples, NO_ID, START, START + 4 * SECOND).count, 400000);
}

static void a_trace_of_few_stacks_keeps_a_fine_timeline(void **state)
{
    add_trace(*state, 500, 20000);
    assert_in_range(bucket_count(*state), 500, 3000);
}

static void a_trace_of_many_stacks_keeps_a_coarse_one(void **state)
{
    add_trace(*state, 300000, 20000);
    assert_in_range(bucket_count(*state), 8, 40);
}

static void a_bucket_never_loses_its_end(void **state)
{
    struct samples *samples = *state;
    samples_mark_time(samples, START);
    const uint64_t time = START + 12345678, end = samples_bucket_end(samples, time);
    assert_in_range(end, time + 1, time + samples->width);
    assert_int_equal((end - START) % samples->width, 0);
    samples_mark_time(samples, START + 100000 * SECOND);
    assert_int_equal(samples_bucket_end(samples, time), samples_bucket_end(samples, end - 1));
}

static void each_path_is_stored_once_after_its_parent(void **state)
{
    (void)state;
    struct stacks stacks;
    stacks_init(&stacks);
    for (int round = 0; round < 2; round++) {
        for (frame_id path = 0; path < 10000; path++) {
            stack_id stack = STACK_ROOT;
            for (frame_id digits = path, depth = 0; depth < 4; depth++, digits /= 10) {
                const stack_id child = stacks_intern(&stacks, stack, digits % 10);
                assert_true(child > stack);
                assert_int_equal(stacks.nodes.items[child].parent, stack);
                assert_int_equal(stacks.nodes.items[child].frame, digits % 10);
                stack = child;
            }
        }
        assert_int_equal(stacks.nodes.count, 11111);
    }
    stacks_free(&stacks);
}

#define WITH_SAMPLES(test) cmocka_unit_test_setup_teardown(test, open_samples, close_samples)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SAMPLES(equal_samples_share_a_row),
        WITH_SAMPLES(half_a_million_samples_keep_their_times),
        WITH_SAMPLES(rows_follow_stacks_and_not_samples),
        WITH_SAMPLES(rows_without_times_follow_stacks_too),
        WITH_SAMPLES(a_span_is_cut_at_the_edges),
        WITH_SAMPLES(earlier_times_may_come_later),
        WITH_SAMPLES(counts_may_pass_32_bits),
        WITH_SAMPLES(wild_times_lose_nothing),
        WITH_SAMPLES(a_trace_of_few_stacks_keeps_a_fine_timeline),
        WITH_SAMPLES(a_trace_of_many_stacks_keeps_a_coarse_one),
        WITH_SAMPLES(a_bucket_never_loses_its_end),
        cmocka_unit_test(each_path_is_stored_once_after_its_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
