#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "ui/terminfo.h"

#include <cmocka.h>
#include <curses.h>
#include <term.h>

static void ncurses_takes_the_entries(void **state)
{
    (void)state;
    static const struct {
        const char *term;
        int colours;
    } cases[] = {{"xterm", 8}, {"tmux-256color", 256}, {"vt100", -1}, {"xterm-kitty", 256}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int found = 0;
        assert_int_equal(setenv("TERMINFO", builtin_terminfo(cases[i].term), 1), 0);
        assert_int_equal(setupterm(cases[i].term, STDOUT_FILENO, &found), OK);
        assert_string_equal(longname(), "built in");
        assert_int_equal(tigetnum("colors"), cases[i].colours);
        del_curterm(cur_term);
    }
    assert_null(builtin_terminfo("no-such-terminal"));
    assert_null(builtin_terminfo(NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ncurses_takes_the_entries)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
