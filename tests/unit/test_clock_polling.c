/* Finding when a thread last read the clock, from what lies on its stack. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#include "base/array.h"
#include "live/clock_polling.h"

#include <cmocka.h>

/* The clocks' offsets are measured, which an interruption can spoil by this much. */
#define SLACK (100 * MILLISECOND)

static void finds_a_reading_of_each_clock(void **state)
{
    (void)state;
    const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME,
                                CLOCK_REALTIME};
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        struct {
            uint64_t other;
            struct timespec time;
        } stack = {7};
        const uint64_t before = monotonic_now();
        clock_gettime(clocks[i], &stack.time);
        const uint64_t after = monotonic_now();
        assert_in_range(latest_clock_reading(&stack, sizeof stack, after), before - SLACK, after);
        assert_int_equal(latest_clock_reading(&stack, sizeof stack - 1, after), 0);
    }
}

static void finds_one_in_microseconds(void **state)
{
    (void)state;
    struct timeval time;
    const uint64_t before = monotonic_now();
    gettimeofday(&time, NULL);
    const uint64_t after = monotonic_now();
    assert_in_range(latest_clock_reading(&time, sizeof time, after), before - SLACK, after);
}

/* Its nanoseconds are too many to pass for microseconds. */
static struct timespec later_by(struct timespec time, long milliseconds)
{
    const long nanoseconds = (time.tv_sec * 1000 + milliseconds) * 1000000 + time.tv_nsec;
    return (struct timespec){nanoseconds / 1000000000, MAXIMUM(nanoseconds % 1000000000, 1000000)};
}

static void takes_the_latest_but_no_deadline(void **state)
{
    (void)state;
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    const uint64_t now = monotonic_now(), latest = now - 300 * MILLISECOND;
    const struct timespec stack[] = {later_by(time, -300),
                                     later_by(time, -600),
                                     later_by(time, 300),
                                     {time.tv_sec - 1, 1000000000 + time.tv_nsec}};
    assert_in_range(latest_clock_reading(stack, sizeof stack, now), latest - SLACK, latest + SLACK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_a_reading_of_each_clock),
                                       cmocka_unit_test(finds_one_in_microseconds),
                                       cmocka_unit_test(takes_the_latest_but_no_deadline)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
