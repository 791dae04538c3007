"""The viewer leads to what a profile can show, and takes settings as people write them."""

from planted import EDITOR, Arcs
from support import DATA, PROGRAMS, run
from terminal import ScreenCase

MASSIF = DATA / "samples/massif-sizes.out"


class Ranges(ScreenCase):
    def test_the_hottest_path_stops_where_ranges_begin(self):
        program = Arcs("main", "start", "work", "stop", "shared")
        calls = {"main start": 1, "start work": 1, "start stop": 1, "work shared": 1}
        path = self.write("gmon.out", program.gmon({"shared": 900}, {**calls, "stop shared": 3}))
        screen = self.open(path, "-S", self.write("nm", program.symbols()), size=(80, 24))
        screen.expect_and(r"0-100% .* work").press("4").expect_and("main").press("g", "e")
        screen.expect(r"^▌.*start", r"0-9.00 s +0-100% .* work", r"0-9.00 s +0-100% .* stop")
        screen.expect("do not show which way", "A few calls")


class Recursion(ScreenCase):
    def test_source_opens_on_the_line_that_does_the_work(self):
        run("gcc", "-g", PROGRAMS / "live/recursive.c", "-o", self.dir / "recursive")
        self.proftui("-o", "run.proftui", "--", "./recursive")
        screen = self.open("run.proftui", "-f", "descend").expect_and("descend")
        screen.press("6").expect(r"^▌.*burn\(\);")


class Settings(ScreenCase):
    def with_settings(self, text, profile=MASSIF):
        self.write("proftui/config", text)
        return self.open(profile, size=(200, 50))

    def test_comments_quotes_and_capitals(self):
        for metric in "heap-bytes  # at the end", '"heap-bytes"', "'heap-bytes' # why":
            text = f"[options]\nmetric = {metric}\nown = True\nsort = name # a\n"
            screen = self.with_settings(text + "[keys]\nquit = Q # b\n")
            screen.expect("heap-bytes", "my code", "Function ▾", "Q quit", absent="mistake")

    def test_a_misspelt_metric_is_a_mistake_and_an_absent_one_is_not(self):
        screen = self.with_settings("[options]\nmetric = aloc-cuont\n")
        screen.expect("config:2: 'aloc-cuont' .* Did you mean alloc-count")
        self.with_settings("[options]\nmetric = Ir\n").expect("spike", absent="config:")

    def test_lines_that_end_in_cr_alone_are_a_mistake(self):
        for first in "", "# mine\r", "#" * 5000 + "\r":
            screen = self.with_settings(first + "[keys]\rquit = Q\r")
            screen.expect("config:1: lines end in CR alone")
        screen = self.with_settings("#" * 5000 + "\r\n[keys]\r\nquit = Q\r\n")
        screen.expect("Q quit", absent="config:")

    def test_a_pattern_and_a_key_keep_their_sign(self):
        screen = self.with_settings("[options]\nfocus = #1|parse\n[keys]\nquit = #\n", EDITOR)
        screen.expect(r"focus #1\|parse", "# quit", absent="config:")
        screen = self.with_settings("[options]\nfocus = parse|a # b\n", EDITOR)
        screen.expect(r"focus parse\|a # b", "config:2: the quotes or the #")
