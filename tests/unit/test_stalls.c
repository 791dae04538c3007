#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include "model/stalls.h"
#include "model/wall.h"

#include <cmocka.h>

#define START (1000 * SECOND)

static stack_id stack_of(struct profile *profile, stack_id parent, const char *name)
{
    return stacks_intern(&profile->stacks, parent, profile_named_frame(profile, NO_MODULE, name));
}

/* A wait's ends are known only to within a look, in which a fast sampler fires many times. */
static void samples_at_the_ends_of_a_wait_do_not_make_it_many(void **state)
{
    (void)state;
    const uint64_t period = 50000, look = 4 * MILLISECOND;
    const uint64_t from = START + SECOND, to = from + 90 * MILLISECOND;
    struct profile *profile = profile_new();
    profile->samples.trace.budget = SMALL_TRACE;
    const metric_id clock = profile_metric(profile, (struct metric){.name = "cpu-clock",
                                                                    .unit = UNIT_SECONDS,
                                                                    .measure = MEASURE_CPU,
                                                                    .tally = TALLY_SAMPLES});
    const metric_id wall = profile_wall_metric(profile, clock);
    const thread_id thread = profile_add_thread(profile, 1, 1, "server", NULL);
    const series_id running = profile_series(profile, clock, thread);
    const stack_id outer = stack_of(profile, STACK_ROOT, "main"),
                   work = stack_of(profile, outer, "work");
    for (uint64_t time = START; time < START + 3 * SECOND; time += period + 100) {
        if (time > from && time < to)
            continue;
        samples_add(&profile->samples, running, work, time, period, 1);
        trace_add(profile, sample_span(running, work, time, period));
    }
    profile_add_activity(profile, wall,
                         (struct activity_record){thread, stack_of(profile, outer, "flush_log"),
                                                  WAITING_SLEEP, from - look / 2, to + look / 2,
                                                  to - from, .waits = 1});
    struct tracks tracks = tracks_of(profile, &profile->samples.trace);
    moment_list stalls = find_stalls(profile, &profile->samples.trace, &tracks);
    assert_int_equal(stalls.count, 1);
    assert_in_range(stalls.items->from, from - 2 * period, from + 2 * period);
    assert_in_range(stalls.items->to, to - 2 * period, to + 2 * period);
    ARRAY_FREE(stalls);
    tracks_free(&tracks);
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_at_the_ends_of_a_wait_do_not_make_it_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
