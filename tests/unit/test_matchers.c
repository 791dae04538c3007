#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include "query/labels/matchers.h"
#include "query/pattern.h"

#include <cmocka.h>

static void a_growing_search_finds_what_a_new_one_does(void **state)
{
    (void)state;
    char *far = format_string("sc%20000s sca scan_Node", "");
    const char *const names[] = {"",      "s",       "SCAN_NODE", "sc::sca::scan_Node", "ssscan",
                                 "Éscan", "éSCAN_n", "\xffscan",  "scan_(node)",        far};
    static const char *const searches[] = {"scan_Node", "scan_node", "Éscan", "éscan",
                                           "scan_(n|x)"};
    for (size_t s = 0; s < COUNT_OF(searches); s++) {
        struct matchers matchers = {0};
        for (size_t length = 1; length <= strlen(searches[s]); length++) {
            char *typed = copy_string_n(searches[s], length);
            struct matcher *matcher = matchers_find(&matchers, typed);
            struct pattern *pattern = pattern_or_literal(typed);
            for (label_id id = 0; id < COUNT_OF(names); id++)
                assert_int_equal(matcher_matches(matcher, id, &(struct label){.name = names[id]}),
                                 pattern_matches(pattern, names[id]));
            pattern_free(pattern);
            free(typed);
        }
        matchers_free(&matchers);
    }
    free(far);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_growing_search_finds_what_a_new_one_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
