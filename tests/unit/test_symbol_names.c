#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "symbols/names.h"

#include <cmocka.h>

static void check(const char *raw, enum language language, const char *expected)
{
    char *name = readable_name_in(raw, language);
    assert_string_equal(name, expected);
    free(name);
}

static void names_that_tell_their_language(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"_ZN3geo3AccIiE3addEi", "geo::Acc<int>::add(int)"},
        {"_ZNK3Vec3dotERKS_", "Vec::dot(Vec const&) const"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN4demo4work17h0123456789abcdefE.llvm.1234567890", "demo::work"},
        {"_RINvCs1_4demo4walkNtB2_10CFGBuilderEB2_", "demo::walk::<demo::CFGBuilder>"},
        {"_RNvNtCs1_4demo10PDGraphFHx9DGEMMTile", "demo::PDGraphFHx::DGEMMTile"},
        {"_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$core..ops..Drop$GT$::drop::h0123456789abcdef",
         "<alloc::vec::Vec<T> as core::ops::Drop>::drop"},
        {"std::rt::lang_start::_$u7b$$u7b$closure$u7d$$u7d$", "std::rt::lang_start::{{closure}}"},
        {"core::fmt::write::h0123456789abcdef.llvm.123", "core::fmt::write"},
        {"Outer$LT:run", "Outer$LT:run"},
        {"example.com/cache.cold", "example.com/cache.cold"},
        {"main.(*Cache).cold", "main.(*Cache).cold"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"_D4test3fooFiZi", "test.foo(int)"},
        {"_RNvC0_3foo", "::foo"},
        {"_RNvCs4FGxyz12345_4demo4work", "demo::work"},
        {"_Dmain", "D main"},
        {"__solver_MOD_relax", "solver::relax"},
        {"camlSolver__step_123", "Solver.step"},
        {"camlSolver.step_123", "Solver.step"},
        {"camlSolver$add_123", "Solver.add"},
        {"camlCaml_work__$2b$2b$2b_91", "Caml_work.+++"},
        {"camlWork$$$2b$$2b_91", "Work.++"},
        {"camlStdlib__List__map_45", "Stdlib.List.map"},
        {"camlWork__fun_77", "Work.fun_77"},
        {"camlWork__entry", "Work.entry"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(cases[i][0], LANGUAGE_OTHER, cases[i][1]);
}

static void suffixes_are_dropped(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"work.constprop.0.isra.0", "work"},
        {"work.part.12.cold", "work"},
        {"work.cold.3", "work"},
        {"work.lto_priv.0", "work"},
        {"_Z3fooi.part.0", "foo(int)"},
        {"_ZL3fooi.52", "foo(int)"},
        {"foo(int) [clone .part.0] [clone .cold]", "foo(int)"},
        {"clock_gettime@@GLIBC_2.17", "clock_gettime"},
        {"memcpy@GLIBC_2.2.5", "memcpy"},
        {"_Znwm@plt", "operator new(unsigned long)@plt"},
        {"WinMain@16", "WinMain"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(cases[i][0], LANGUAGE_OTHER, cases[i][1]);
    assert_true(is_clone_name("work.lto_priv.0.cold"));
    assert_false(is_clone_name("work.lto_priv.0"));
    assert_false(is_clone_name("work.part.0.x"));
}

static void other_names_stay(void **state)
{
    (void)state;
    static const char *const names[] = {
        "",         "main",      "my__c_func", "report_",        "caml_alloc",
        "camlFoo",  "_Zbad",     "_DYNAMIC",   "main._omp_fn.0", "main.part",
        ".cold",    "@",         "a.coldness", "main.init.0",    "draw@app.js",
        "puts@plt", "[unknown]", "_R",         "foo(int)",       "Calls:Fib (int)"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check(names[i], LANGUAGE_OTHER, names[i]);
}

static void ada_and_fortran_when_told(void **state)
{
    (void)state;
    check("shapes__area", LANGUAGE_ADA, "shapes.area");
    check("shapes__area__2.part.0", LANGUAGE_ADA, "shapes.area");
    check("shapes__Oadd", LANGUAGE_ADA, "shapes.\"+\"");
    check("_ada_ada_main", LANGUAGE_ADA, "ada_main");
    check("ada_main__nested.0", LANGUAGE_ADA, "ada_main.nested");
    check("shapes___elabb", LANGUAGE_ADA, "shapes'Elab_Body");
    check("a__Q", LANGUAGE_ADA, "a__Q");
    check("aSO__aSO__aSO__aSO__aSO__aSO", LANGUAGE_ADA,
          "a'Output.a'Output.a'Output.a'Output.a'Output.a'Output");
    check("profile__workerTB.97", LANGUAGE_ADA, "profile.worker");
    check("profile__singleTKB.7", LANGUAGE_ADA, "profile.single");
    check("profile__singleTK__inner.8", LANGUAGE_ADA, "profile.single.inner");
    check("profile___finalizer.102", LANGUAGE_ADA, "profile'Finalizer");
    check("v__Oeq__B_1___finalizer__2.173", LANGUAGE_ADA, "v.\"=\"'Finalizer");
    check("profile__B_1__blocked.198", LANGUAGE_ADA, "profile.blocked");
    check("profile__lock__takeN.4", LANGUAGE_ADA, "profile.lock.take");
    check("profile__lock__wait_E848b.11", LANGUAGE_ADA, "profile.lock.wait");
    check("profile__lock__wait_B849b.12", LANGUAGE_ADA, "profile.lock.wait'Barrier");
    check("profile__lockTVDF.202", LANGUAGE_ADA, "profile.lock.Finalize");
    check("tables__entryIPXn", LANGUAGE_ADA, "tables.entry'Init");
    check("report_", LANGUAGE_FORTRAN, "report");
    check("reset.0", LANGUAGE_FORTRAN, "reset");
    check("dgemm_@plt", LANGUAGE_FORTRAN, "dgemm@plt");
}

static void long_names_are_decoded(void **state)
{
    (void)state;
    struct text raw = {0}, expected = {0};
    text_add(&raw, "_Z1f");
    text_add(&expected, "f(");
    for (int i = 0; i < 600; i++) {
        text_add(&raw, "4Type");
        text_add(&expected, i ? ", Type" : "Type");
    }
    text_add(&expected, ")");
    check(raw.data, LANGUAGE_OTHER, expected.data);
    text_free(&raw);
    text_free(&expected);
}

static void a_name_that_would_fill_memory_stays(void **state)
{
    (void)state;
    /* Each parameter is a pair of the one before it. */
    struct text raw = {0};
    text_add(&raw, "_Z1f1PIiiE");
    for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
        text_format(&raw, "S_IS%c_S%c_E", *id, *id);
    check(raw.data, LANGUAGE_OTHER, raw.data);
    check("_Z1f1PIiiES_IS0_S0_E", LANGUAGE_OTHER, "f(P<int, int>, P<P<int, int>, P<int, int> >)");

    /* Each parameter is a map from the one before it to itself. */
    text_clear(&raw);
    text_add(&raw, "_D1fFHiiHQeQg");
    for (int i = 0; i < 60; i++)
        text_add(&raw, "HQgQi");
    text_add(&raw, "Zv");
    check(raw.data, LANGUAGE_OTHER, raw.data);
    check("_D1fFHiiHQeQgZv", LANGUAGE_OTHER, "f(int[int], int[int][int[int]])");
    text_free(&raw);
}

static void a_name_that_would_take_for_ever_stays(void **state)
{
    (void)state;
    static const char raw[] = "_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE";
    check(raw, LANGUAGE_OTHER, raw);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_that_tell_their_language),
        cmocka_unit_test(suffixes_are_dropped),
        cmocka_unit_test(other_names_stay),
        cmocka_unit_test(ada_and_fortran_when_told),
        cmocka_unit_test(long_names_are_decoded),
        cmocka_unit_test(a_name_that_would_fill_memory_stays),
        cmocka_unit_test(a_name_that_would_take_for_ever_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
