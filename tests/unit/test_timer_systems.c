/* On which systems the timer sampler is not the default. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "live/timer/harm.h"

#include <cmocka.h>

static const char *harm_on(const char *machine, const char *release, const char *version,
                           const char *config)
{
    struct utsname system = {0};
    snprintf(system.machine, sizeof system.machine, "%s", machine);
    snprintf(system.release, sizeof system.release, "%s", release);
    snprintf(system.version, sizeof system.version, "%s", version);
    const char *harm = timer_harm_on(&system, config);
    return harm ? harm : "";
}

static void each_architecture_has_its_first_release(void **state)
{
    (void)state;
    assert_non_null(strstr(harm_on("x86_64", "5.4.0-150-generic", "#1", NULL), "EINTR"));
    assert_string_equal(harm_on("x86_64", "5.10.0-8-amd64", "#1", NULL), "");
    assert_non_null(strstr(harm_on("aarch64", "5.15.0", "#1", NULL), "EINTR"));
    assert_non_null(strstr(harm_on("aarch64", "6.0.12", "#1", NULL), "EINTR"));
    assert_string_equal(harm_on("aarch64", "6.1.0", "#1", NULL), "");
    assert_string_equal(harm_on("aarch64", "7.0", "#1", NULL), "");
}

static void the_configuration_counts_for_more(void **state)
{
    (void)state;
    const char *with = "#\nCONFIG_POSIX_CPU_TIMERS_TASK_WORK=y\n";
    const char *without = "#\nCONFIG_HAVE_POSIX_CPU_TIMERS_TASK_WORK=y\n";
    assert_string_equal(harm_on("x86_64", "4.18.0-553.el8", "#1", with), "");
    assert_non_null(strstr(harm_on("x86_64", "6.1.0", "#1", without), "EINTR"));
}

static void gvisor_may_claim_any_release(void **state)
{
    (void)state;
    const char *build = "#1 SMP Sun Jan 10 15:06:54 PST 2016";
    assert_non_null(strstr(harm_on("x86_64", "6.6.0", build, NULL), "gVisor"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_architecture_has_its_first_release),
        cmocka_unit_test(the_configuration_counts_for_more),
        cmocka_unit_test(gvisor_may_claim_any_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
