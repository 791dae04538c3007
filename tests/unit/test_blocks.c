/* The tracker of live blocks, against a plain model that recounts everything. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "base/system.h"
#include "model/blocks.h"

#include <cmocka.h>

enum { SITES = 7, HEAPS = 3, ADDRESSES = 2000 };

struct fixture {
    struct profile *profile;
    struct heap_metrics metrics;
    struct block_tracker *tracker;
    stack_id stacks[SITES];
    site_id sites[SITES];
};

static int open_tracker(void **state)
{
    struct fixture *f = *state = allocate(sizeof *f);
    f->profile = profile_new();
    f->metrics = profile_heap_metrics(f->profile);
    f->tracker = tracker_new(f->profile, f->metrics);
    const thread_id thread = profile_add_thread(f->profile, 1, 1, NULL, NULL);
    for (int i = 0; i < SITES; i++) {
        const char name[] = {(char)('a' + i), 0};
        f->stacks[i] = stacks_intern(&f->profile->stacks, STACK_ROOT,
                                     profile_named_frame(f->profile, NO_MODULE, name));
        f->sites[i] = tracker_site(f->tracker, thread, f->stacks[i]);
    }
    return 0;
}

static int close_tracker(void **state)
{
    struct fixture *f = *state;
    tracker_free(f->tracker);
    profile_free(f->profile);
    free(f);
    return 0;
}

static struct weight sum_of(const struct fixture *f, metric_id metric, int site)
{
    struct weight sum = {0};
    ARRAY_EACH (row, f->profile->samples.rows) {
        if (row->stack == f->stacks[site] &&
            f->profile->samples.series.items[row->series].metric == metric) {
            sum.value += row->value;
            sum.count += row->count;
        }
    }
    return sum;
}

static uint64_t chance(uint64_t range)
{
    static uint64_t state;
    return hash_pair(++state, 1) % range;
}

struct model {
    struct {
        uint64_t bytes; /* 0 where there is no block */
        int site;
    } blocks[HEAPS][ADDRESSES];
    uint64_t allocated[SITES], held[SITES], at_peak[SITES], peak;
};

static void take_random_step(struct fixture *f, struct model *model, uint64_t percent_allocating)
{
    const uint32_t heap = (uint32_t)chance(HEAPS);
    const uint64_t place = chance(ADDRESSES), old = model->blocks[heap][place].bytes;
    model->held[model->blocks[heap][place].site] -= old;
    model->blocks[heap][place].bytes = 0;
    if (chance(100) >= percent_allocating) {
        assert_int_equal(tracker_release_at(f->tracker, heap, place * 16), old > 0);
        return;
    }
    const int site = model->blocks[heap][place].site = (int)chance(SITES);
    const uint64_t bytes = model->blocks[heap][place].bytes = 1 + chance(1000);
    tracker_allocate_at(f->tracker, heap,
                        (struct sampled_block){place * 16, f->sites[site], bytes, 1, bytes, 0});
    model->allocated[site] += bytes;
    model->held[site] += bytes;
    uint64_t total = 0;
    for (int i = 0; i < SITES; i++)
        total += model->held[i];
    if (total > model->peak)
        memcpy(model->at_peak, model->held, sizeof model->held);
    model->peak = MAXIMUM(model->peak, total);
}

static void random_events_agree_with_the_model(void **state)
{
    static struct model model;
    static const uint64_t phases[] = {60, 20, 90, 10, 50};
    struct fixture *f = *state;
    for (uint64_t step = 0; step < 100000; step++) {
        tracker_set_time(f->tracker, step * MILLISECOND / 10);
        take_random_step(f, &model, phases[step / 20000]);
        if (step % 5000 != 4999)
            continue;
        tracker_settle(f->tracker);
        assert_int_equal(tracker_peak(f->tracker), model.peak);
        for (int i = 0; i < SITES; i++) {
            assert_int_equal(sum_of(f, f->metrics.allocated, i).value, model.allocated[i]);
            assert_int_equal(sum_of(f, f->metrics.held, i).value, model.held[i]);
            assert_int_equal(sum_of(f, f->metrics.peak, i).value, model.at_peak[i]);
        }
    }
}

static void each_ending_of_a_heap(void **state)
{
    static const enum heap_ending endings[] = {HEAP_REPLACED, HEAP_EXITED, HEAP_EXITED_LAST};
    static const uint64_t leaked[] = {0, 5000, 5000}, held[] = {0, 0, 5000};
    struct fixture *f = *state;
    for (uint64_t address = 0; address < 1000; address++)
        for (uint32_t heap = 0; heap < HEAPS; heap++)
            tracker_allocate_at(f->tracker, heap,
                                (struct sampled_block){address, f->sites[heap], 5, 1, 5, 0});
    for (uint32_t heap = 0; heap < HEAPS; heap++) {
        tracker_end_heap(f->tracker, heap, endings[heap]);
        tracker_settle(f->tracker);
        assert_false(tracker_release_at(f->tracker, heap, 7));
        assert_int_equal(sum_of(f, f->metrics.leaked, (int)heap).value, leaked[heap]);
        assert_int_equal(sum_of(f, f->metrics.held, (int)heap).value, held[heap]);
        assert_int_equal(sum_of(f, f->metrics.peak, (int)heap).value, 5000);
    }
}

static void a_sample_can_hold_less_than_it_allocated(void **state)
{
    struct fixture *f = *state;
    tracker_allocate_at(f->tracker, 1, (struct sampled_block){16, f->sites[0], 1000, 10, 300, 220});
    tracker_allocate_at(f->tracker, 1, (struct sampled_block){32, f->sites[0], 1000, 10, 200, 110});
    assert_int_equal(tracker_others(f->tracker, 0), 0);
    assert_int_equal(tracker_others(f->tracker, 1), 330);
    tracker_release_at(f->tracker, 1, 16);
    assert_int_equal(tracker_others(f->tracker, 1), 110);
    tracker_end_heap(f->tracker, 1, HEAP_EXITED);
    assert_int_equal(tracker_others(f->tracker, 1), 0);
    const struct site_totals totals = tracker_site_totals(f->tracker, f->sites[0]);
    assert_int_equal(totals.allocated, 2000);
    assert_int_equal(totals.held, 0);
    assert_int_equal(totals.at_peak, 500);
    assert_int_equal(totals.leaked, 200);
}

static void fractions_of_sampled_counts_add_up(void **state)
{
    struct fixture *f = *state;
    for (uint64_t i = 0; i < 1000; i++) {
        tracker_set_time(f->tracker, i * SECOND);
        tracker_allocate(f->tracker, f->sites[0], 10, 1.25);
    }
    tracker_settle(f->tracker);
    assert_int_equal(sum_of(f, f->metrics.allocated, 0).count, 1250);
}

static void rows_follow_the_sites_and_not_the_events(void **state)
{
    struct fixture *f = *state;
    for (uint64_t i = 0; i < 1000000; i++) {
        tracker_set_time(f->tracker, i * 1000);
        tracker_allocate(f->tracker, f->sites[0], 8, 1);
        tracker_release(f->tracker, f->sites[0], 8);
    }
    tracker_settle(f->tracker);
    assert_in_range(f->profile->samples.rows.count, 1, 1100);
    assert_true(f->profile->metrics.items[f->metrics.held].always_listed);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_tracker, close_tracker)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_events_agree_with_the_model),       TEST(each_ending_of_a_heap),
        TEST(a_sample_can_hold_less_than_it_allocated), TEST(fractions_of_sampled_counts_add_up),
        TEST(rows_follow_the_sites_and_not_the_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
