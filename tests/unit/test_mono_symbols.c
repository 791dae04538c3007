/* The names of C# methods, and their debug data when it is damaged. */
#include <setjmp.h>
#include <stdarg.h>

#include "base/system.h"
#include "base/table.h"
#include "tests/fuzz/mono_harness.h"

#include <cmocka.h>

static void names_read_as_they_were_written(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"A.Shop/<Load>c__async0:MoveNext ()", "A.Shop:Load (async)"},
        {"Shop/Cart/<Items>c__Iterator1:MoveNext ()", "Shop/Cart:Items (iterator)"},
        {"Shop/<Items>c__Iterator1:System.Collections.Generic.IEnumerator<A.B>.get_Current ()",
         "Shop:Items.get_Current ()"},
        {"Shop`1/<Items>d__3<T_REF>:MoveNext ()", "Shop`1:Items<T_REF> (async or iterator)"},
        {"Shop/<I<int>.Items>d__3:MoveNext ()", "Shop:I<int>.Items (async or iterator)"},
        {"Shop:<Main>m__1A (int)", "Shop:Main.lambda1A (int)"},
        {"Shop/<Main>c__AnonStorey2:<>m__0 (int)", "Shop:Main.lambda0_2 (int)"},
        {"Shop/<Main>c__AnonStorey2/<Main>c__async1:MoveNext ()", "Shop:Main (async)"},
        {"Shop/<>c:<Main>b__0_1 (A/B)", "Shop:Main.lambda0_1 (A/B)"},
        {"Shop/<>c__DisplayClass0_0:<.ctor>b__0 ()", "Shop:.ctor.lambda0 ()"},
        {"Shop/<>c/<<Main>b__0_0>d:MoveNext ()", "Shop:Main.lambda0_0 (async or iterator)"},
        {"Shop:<Main>g__Add|0_0<int> (int)", "Shop:Main.Add<int> (int)"},
        {"Shop:Main ()", NULL},
        {"Shop/<>c:.ctor ()", NULL},
        {"Builder:Start<Shop/<Load>c__async0> (Shop/<Load>c__async0&)", NULL},
        {"(wrapper unbox) Shop/<Load>c__async0:MoveNext ()", NULL},
        {"JS:<anonymous> /a/<b>.js:1", NULL},
        {"Shop/<<<:<", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *written = mono_name_as_written(names[i][0]);
        assert_string_equal(written ? written : "as it is", names[i][1] ? names[i][1] : "as it is");
        free(written);
    }
}

static void damaged_debug_data_is_read_within_its_bounds(void **state)
{
    (void)state;
    enum { CHANGES = 1500, STATEMENTS = 25 };
    static const char *const names[] = {"Shares.exe.mdb", "Portable.pdb", "Embedded.exe"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = format_string("tests/programs/live/compiled/%s", names[i]);
        struct text file = {0};
        assert_true(read_regular(path, LARGEST_DEBUG_DATA, &file));
        const size_t whole = read_as_debug_data(file.data, file.length);
        assert_true(whole >= STATEMENTS);
        for (uint64_t round = 1; round <= CHANGES; round++) {
            const size_t place = 1 + hash_number(round) % (file.length - 1);
            uint8_t *copy = copy_bytes(file.data, place);
            assert_true(read_as_debug_data(copy, place) <= whole);
            free(copy);
            copy = copy_bytes(file.data, file.length);
            copy[place] = (uint8_t)hash_pair(round, 1);
            read_as_debug_data(copy, file.length);
            free(copy);
        }
        text_free(&file);
        free(path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_read_as_they_were_written),
        cmocka_unit_test(damaged_debug_data_is_read_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
