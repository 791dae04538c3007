/* Which calls get the breakpoints, when a function's ends are watched where it is called. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "live/calls/probe_points.h"

#include <cmocka.h>

enum { ENTRY = 0x100, RAISE = 0x200, LONGJMP = 0x300, CALL_LENGTH = 2 };
enum { FIRST_DIRECT = 0x1000, SECOND_DIRECT = 0x2000, BY_POINTER = 0x3000 };

static void call_from(struct probe_points *points, uint64_t site, size_t calls)
{
    const struct site_guards guards = {true,
                                       .shared_call = site == BY_POINTER ? site - CALL_LENGTH : 0};
    if (needs_site_guards(points, site))
        add_site_guards(points, site, guards);
    while (calls--)
        count_call_site(points, site);
}

static struct places chosen(struct probe_points *points)
{
    struct places places = {.count = MOST_PLACES};
    choose_probe_points(points, places.addresses);
    return places;
}

static bool is_guarded(const struct places *places)
{
    return places_have(places, BY_POINTER - CALL_LENGTH) ||
           (places_have(places, RAISE) && places_have(places, LONGJMP));
}

static void guards_take_breakpoints_only_while_their_site_is_the_busier(void **state)
{
    (void)state;
    const struct traced_code code = {.entries = {{ENTRY}, 1}};
    struct probe_points points = {.located = {&code},
                                  .unwinding = {MAY_UNWIND, {{RAISE, LONGJMP}, 2}}};
    call_from(&points, FIRST_DIRECT, 1);
    call_from(&points, SECOND_DIRECT, 1);
    call_from(&points, BY_POINTER, 10);
    struct places places = chosen(&points);
    assert_true(places_have(&places, BY_POINTER) && is_guarded(&places));

    call_from(&points, FIRST_DIRECT, 100);
    call_from(&points, SECOND_DIRECT, 100);
    places = chosen(&points);
    assert_true(places_have(&places, FIRST_DIRECT) && places_have(&places, SECOND_DIRECT));
    probe_points_free(&points);
}

static void own_returns_keep_their_breakpoints(void **state)
{
    (void)state;
    enum { FIRST_RETURN = 0x110, SECOND_RETURN = 0x120, THIRD_DIRECT = 0x4000 };
    const struct traced_code code = {.entries = {{ENTRY}, 1},
                                     .exits.own_returns = {{FIRST_RETURN, SECOND_RETURN}, 2}};
    struct probe_points points = {.located = {&code},
                                  .unwinding = {MAY_UNWIND, {{RAISE, LONGJMP}, 2}}};
    call_from(&points, FIRST_DIRECT, 1);
    call_from(&points, SECOND_DIRECT, 1);
    call_from(&points, THIRD_DIRECT, 1);
    call_from(&points, BY_POINTER, 10);
    const struct places places = chosen(&points);
    assert_true(places_have(&places, FIRST_RETURN) && places_have(&places, SECOND_RETURN));
    probe_points_free(&points);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(guards_take_breakpoints_only_while_their_site_is_the_busier),
        cmocka_unit_test(own_returns_keep_their_breakpoints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
