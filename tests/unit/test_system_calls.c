/* Which waits leave a thread idle, so that the timer knows that its next call is a new one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "live/waits/system_calls.h"

#include <cmocka.h>

static void waiting_for_input_a_timer_or_a_lock_ends_the_call(void **state)
{
    (void)state;
    assert_true(call_returns_on_waking(SYS_read, kind_of_file("pipe:[7]")));
    assert_true(call_returns_on_waking(SYS_read, kind_of_file("socket:[7]")));
    assert_true(call_returns_on_waking(SYS_read, kind_of_file("anon_inode:[timerfd]")));
    assert_true(call_returns_on_waking(SYS_clock_nanosleep, WAITING_SLEEP));
    assert_true(call_returns_on_waking(SYS_fcntl, WAITING_LOCK));
}

static void writing_and_disks_wait_and_work_by_turns(void **state)
{
    (void)state;
    assert_false(call_returns_on_waking(SYS_write, WAITING_PIPE));
    assert_false(call_returns_on_waking(SYS_sendto, WAITING_NETWORK));
    assert_false(call_returns_on_waking(SYS_read, WAITING_DISK));
    assert_false(call_returns_on_waking(SYS_fcntl, WAITING_DISK));
    assert_false(call_returns_on_waking(SYS_fsync, WAITING_DISK));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_for_input_a_timer_or_a_lock_ends_the_call),
        cmocka_unit_test(writing_and_disks_wait_and_work_by_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
