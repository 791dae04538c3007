"""What a practised hand reaches for, in small and large windows and on plainer terminals."""

import base64
import os
import re

from planted import (
    EDITOR,
    TALLY,
    Arcs,
    line_of,
    record_tally,
    shop,
    shop_with_counters,
    two_phases,
)
from support import DATA, need
from terminal import ScreenCase, on_every_terminal


class OwnCode(ScreenCase):
    @on_every_terminal
    def test_one_key_and_its_correction(self, open_):
        screen = open_(self.write("shop.txt", shop())).expect_and(r"^▌.*30\.0%.*find")
        screen.press("c").expect("my code in shop$", r"^▌.*55\.0%.*shop::tally", absent="memcpy")
        screen.press("C", "libz", "Enter").expect("with libz", r"15\.0%.* deflate")
        screen.press("C", "-geo", "Enter").expect("without geo", r"^ .*30\.0%.* main")
        screen.press("u", "u", "u").expect("memcpy", absent="my code in")

    @on_every_terminal
    def test_a_package_is_one_row_that_opens(self, open_):
        screen = open_(self.write("shop.txt", shop())).press("b", "b")
        screen.expect("Package", r"^▌.*34\.0%.* std\b", r"18\.0%.* geo\b")
        screen.press("/geo", "Enter", "Enter").expect("Flat › geo", "mesh::cut", absent="tally")

    @on_every_terminal
    def test_a_search_shows_its_sum_and_prefers_a_true_match(self, open_):
        screen = open_(self.write("shop.txt", shop())).press("/geo")
        screen.expect(r"2 matches, self 0\.18 s \(18\.0%\)")
        self.write("f", "main;std::sort<tally_order> 9\nmain;tally;add 62\nmain;tally 1\n")
        open_("f").press("/tally").expect(r"std::sort.*\n▌.*% +tally\b")


class Code(ScreenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("g++", "objdump")
        cls.profile = record_tally(cls.shared)

    def loaded(self, open_, *arguments, **options):
        """The first screen can come before the last samples."""
        screen = open_(self.profile, *arguments, **options)
        return screen.expect_and(r"cpu-clock 0\.[5-9]", "q quit", absent="loading")

    @on_every_terminal
    def test_two_keys_reach_the_hot_line_and_inlined_lines_close_and_open(self, open_):
        call, hot = line_of("the call", TALLY), line_of("the hot line", TALLY)
        screen = self.loaded(open_).press("c", "6")
        screen.expect(rf"{call}▾ +add\(key.*\n▌.*tally\.cpp:{hot} +sums\[name\]")
        screen.press("Left").expect(rf"^▌.*{call}▸ +add\(key", absent=r"sums\[name\]")
        screen.press("Right").expect(r"sums\[name\]")

    def test_source_is_quietly_coloured(self):
        screen = self.loaded(self.open, "-f", "shop::tally", size=(200, 50)).press("6")

        def ink(text, offset=0):
            row, column = screen.find(text)
            return screen.cell(row, column + offset).colours[0]

        inks = [ink("const std::"), ink('"a customer', 3), ink("// the call"), ink("key = name")]
        self.assertEqual(len(set(inks)), 4)
        self.assertIsNone(inks[-1])
        self.assertEqual(ink("for (long"), inks[0])

    @on_every_terminal
    def test_a_loop_is_an_arrow_that_enter_follows(self, open_):
        screen = self.loaded(open_, "-f", "shop::spin").press("6", "a")
        label = screen.expect(r"┌─*►(L\d+):")[1]
        screen.expect(rf"└─+ +j\w+ +{label}$")
        screen.press(f"/j.* {label}$", "Enter").expect_selected(f"{label}$")
        screen.press("Enter").expect_selected(f"►{label}:")
        screen.press("Backspace").expect_selected(f"{label}$")

    def test_enter_follows_a_call(self):
        screen = self.loaded(self.open, "-f", "main", size=(120, 40)).press("6", "a")
        screen.expect_selected(r"call +shop::tally")
        screen.press("Enter").expect("main › shop::tally", "Instruction")


class WideWindows(ScreenCase):
    @on_every_terminal
    def test_other_metrics_and_their_ratio_show_where_there_is_room(self, open_):
        screen = open_(self.write("shop.txt", shop_with_counters()))
        screen.expect_selected("geo::mesh::cut")
        self.assertEqual("IPC" in screen.text(), screen.width > 80)
        screen.resize(200, 50)
        screen.expect(r"instructions +IPC", r"^▌.* 6,000 +0\.50 +geo::mesh::cut")
        screen.press(*"sss").expect(r"IPC ▾.*\n▌.* 2\.00 +geo::area")
        screen.press("s").expect(r"instructions ▾.*\n▌.* 12,000 .*geo::area")

    def test_cost_per_call(self):
        arcs = Arcs("main", "rare", "often")
        self.write(
            "gmon.out", arcs.gmon({"rare": 20, "often": 80}, {"main rare": 2, "main often": 80})
        )
        screen = self.open("gmon.out", "-S", self.write("s", arcs.symbols()), size=(200, 50))
        screen.expect(r"Self/call +Total/call", r"^▌.* 80 +10\.0 ms +10\.0 ms +often")
        screen.click("Total/call").expect(r"Total/call ▾.*\n▌.* 2 +0\.10 s +0\.10 s +rare")


class Finding(ScreenCase):
    @on_every_terminal
    def test_a_few_letters_lead_to_a_function_in_any_view(self, open_):
        screen = open_(self.write("shop.txt", shop())).press("F", "gmc")
        screen.expect("Go to: gmc", r"^▌.*geo::mesh::cut")
        screen.press("Enter").expect(r"^▌.*geo::mesh::cut", "memcpy", absent="Go to")
        screen.press("2", "F", "ar", "Enter").expect("Callers › (geo::area|archive)")
        screen.press("4", "F", "dfl", "Enter").expect(r"archive.*\n▌.*deflate")
        screen.press("F", "zzz", "Enter").expect("No function has those letters", "▌.*deflate")

    def test_the_best_match_comes_before_a_costlier_one(self):
        self.write("f", "main;prepare_some_state 90\nmain;parse 1\n")
        self.open("f").press("F", "parse").expect(r"^▌.* parse\n.*prepare_some_state")

    @on_every_terminal
    def test_a_folder_of_unrelated_profiles_offers_a_picker(self, open_):
        for age, name in enumerate(("newest", "older")):
            path = self.write(f"runs/{name}.folded", f"main;{name}_work {age + 2}\n")
            os.utime(path, (10**9 - 600 * age,) * 2)
        screen = open_("runs").expect_and("holds 2 runs", r"^▌.*newest\.folded", "All 2 files")
        screen.press("j", "Enter").expect("samples 3$", "older_work", absent="newest_work")
        screen.press("P", "G", "Enter").expect("samples 5$", "older_work", "newest_work")

    def test_the_picker_from_one_file(self):
        self.write("a.folded", "main;a_work 1\n")
        self.write("b.folded", "main;b_work 2\n")
        self.open("a.folded").expect_and("a_work").press("P").expect("holds 2 runs")

    def test_a_key_that_is_typed_ahead_is_not_refused_for_want_of_a_status(self):
        self.write("a.folded", "".join(f"main;work{number} 1\n" for number in range(5000)))
        self.write("b.folded", "main;b_work 2\n")
        for _ in range(10):
            screen = self.open("a.folded").press("P")
            self.assertEqual(screen.expect("holds 2 runs|Only files")[0], "holds 2 runs")

    def test_the_newest_file_offers_its_whole_run(self):
        for rank in range(4):
            os.utime(self.write(f"rank{rank}.folded", "main;work 5\n"), (10**9, 10**9))
        screen = self.open().expect_and("samples 5$", "3 like it are not. P opens", "P pick run")
        screen.press("P", "Enter").expect("4 files +samples 20$")

    def test_the_picker_leaves_what_is_open_and_outlasts_a_file_that_is_not_readable(self):
        self.proftui(self.write("a.folded", "main;a_work 1\n"), "-o", "kept.proftui")
        os.utime(self.write("gmon.out", (DATA / "samples/gmon-x86-64.out").read_bytes()), (9, 9))
        screen = self.open("a.folded").expect_and("a_work").press("P")
        screen.expect_and("holds 3 runs", r"kept\.proftui").press("Esc").expect(r"^ a\.folded")
        screen.press("P", "j", "j", "Enter").expect("holds 3 runs", "gmon.out: .*executable")
        screen.press("g", "Enter").expect("a_work")

    @on_every_terminal
    def test_copying_sends_the_whole_name_as_text(self, open_):
        name = "walk<" + "std::pair<int, long>, " * 40 + "\x1b]0>"
        screen = open_(self.write("f", f"main;{name} 5\n")).expect_and("walk").press("y")
        screen.expect("Copied")
        sent = re.search(rb"\x1b\]52;c;([\w+/=]+)\x07", screen.received)[1]
        self.assertEqual(base64.b64decode(sent).decode(), name.replace("\x1b", "\ufffd"))

    def test_the_tree_opens_down_to_a_costly_function_but_not_to_a_deep_speck(self):
        deep = ";".join(f"step{n}" for n in range(12))
        self.write("f", f"main;run;work 999\nmain;run;work;{deep};speck 1\n")
        screen = self.open("f").press("4").expect_and(r"▾ run.*\n▌.*work")
        screen.press("1", "/speck", "Enter", "4").expect("Tree", "▾ run", absent="step5")

    def test_a_long_list_is_fetched_as_the_cursor_goes(self):
        self.write("f", "".join(f"main;f{n} {9000 - n}\n" for n in range(9000)))
        screen = self.open("f").expect_and(r"^▌.* f0$").press("G")
        screen.expect(r" f8999\n▌.* main$")
        screen.press("g", "F", "f7777", "Enter").expect(r" f7776\n▌.* f7777\n.* f7778")


class Settings(ScreenCase):
    GOOD = "# mine\n[options]\nown = true\n\n[keys]\n  quit = Q\nflame = Ctrl-G\nundo = q\n"

    @on_every_terminal
    def test_options_keys_help_and_hints(self, open_):
        self.write("proftui/config", self.GOOD)
        screen = open_(self.write("shop.txt", shop()))
        screen.expect("my code in shop", "Q quit", "Ctrl-G( Flame)?", absent="mistake")
        screen.press("q").expect("memcpy")
        screen.resize(screen.width, 130)
        screen.press("?").expect(r"^ +Q +Quit", r"^ +q +Undo")
        screen.press("Esc", "Q")
        self.assertEqual(screen.status(), 0)

    def test_as_users_save_it(self):
        self.write("proftui/config", "\ufeff" + self.GOOD.replace("\n", "\r\n"))
        self.open(EDITOR).expect("my code", "Q quit", absent="mistake")

    def test_colours(self):
        self.write("proftui/config", "[colors]\nselection = bold black on cyan\n")
        for term in "xterm-256color", "screen", "linux":
            screen = self.open(EDITOR, env={"TERM": term}).expect_and("Called by")
            row, column = screen.find("%  read")
            cell = screen.cell(row, column + 3)
            self.assertEqual((cell.colours, cell.bold), ((0, 6), True))

    def test_the_command_line_wins_and_reports_never_read_it(self):
        config = self.write("proftui/config", "[options]\nsort = name\nfocus = parse\n")
        self.open(EDITOR, "--sort", "total").expect("Total ▾", "focus parse")
        self.open(EDITOR, "--no-config").expect("Self ▾", absent="focus parse")
        report = self.report(EDITOR, "--config", config, env={"XDG_CONFIG_HOME": str(self.dir)})
        self.assertEqual(report["total"], 100)

    @on_every_terminal
    def test_a_mistake_names_the_file_the_line_and_the_choices(self, open_):
        lines = "[keys]", "qiut = Q", "help = Hyper-1", "[colors]", "tab = pink", "[options]"
        self.write(
            "my.ini", "\n".join(lines) + "\nsort = size\nreport = flat\nwhat\nown = true\n[x"
        )
        screen = open_(EDITOR, "--config", "my.ini")
        screen.expect("7 mistakes", r"my\.ini:2: 'qiut'", "my code", r"^▌.*read")
        screen.resize(200, 50)
        screen.press("9").expect(
            r":2: 'qiut' is not an action. Choose from: up, down",
            r":3: 'Hyper-1' is not a key.* PgUp",
            r":5: 'pink' is not a colour.*\n.* magenta",
            r":7: --sort takes self, total",
            r":8: 'report' is not an option of the viewer.* symfs",
            r":9: this is not a setting",
            r":11: this is not a setting",
        )

    def test_what_would_make_the_viewer_useless(self):
        long = "x" * 5000
        self.write(
            "proftui/config", f"[keys]\nup = q F10\n[options]\nmetric = wall\nhide = {long}\n"
        )
        screen = self.open(EDITOR, size=(200, 50)).expect_and("2 mistakes", r"^▌.*read")
        screen.press("9").expect(":2: that would leave no key", ":5: this line is too long")

    def test_a_missing_file_or_one_that_does_not_fit(self):
        self.open(EDITOR, "--config", "nowhere").expect("nowhere: No such file", r"^▌.*read")
        self.write("my.ini", "[options]\ndebuginfod = true\n")
        self.open(EDITOR, "--config", "my.ini").expect("my.ini: its options", r"^▌.*read")


class Keys(ScreenCase):
    @on_every_terminal
    def test_a_paste_runs_nothing_but_can_be_searched_for(self, open_):
        screen = open_(EDITOR).expect_and("Called by")
        self.assertIn(b"\x1b[?2004h", screen.received)
        screen.press("\x1b[200~5xq\rWf\r\x1b[201~").expect("paste was ignored", r"^▌.*read")
        screen.press("/", "\x1b[200~pai\rnt\x1b[201~").expect(r"/paint .*Enter accepts")
        self.assertEqual(os.listdir(self.dir), [])

    @on_every_terminal
    def test_an_unknown_sequence_runs_nothing(self, open_):
        screen = open_(EDITOR).expect_and("Called by")
        for sequence in (
            "[15;5q",
            "[?62;4c",
            "O5q",
            "[[E",
            "]11;rgb:1/4/5\x07",
            "P>|x 5q\x1b\\",
            "q",
        ):
            screen.press("\x1b" + sequence)
        screen.press("\x1b[?2026;2$y", "j").expect("Called by", r"^▌.*measure", absent="focus \\w")
        screen.press("\x1b[4~").expect(r"^▌.*save", "Called by")
        screen.press("\x1b[H", "\x1b[1;5C", "\x1b[B").expect(r"^▌.*measure", "Called by")

    def test_a_bare_escape_goes_back(self):
        screen = self.open(EDITOR).press("Enter").expect_and("Flat › read")
        screen.press("\x1b").expect("Called by")

    def test_exported_sizes_are_not_believed(self):
        screen = self.open(EDITOR, env={"COLUMNS": "200", "LINES": "10"})
        screen.expect(r"\A.*samples 100$", "Called by", r"\A(.*\n){23}.*q quit")

    @on_every_terminal
    def test_the_keys_of_pagers_and_htop(self, open_):
        self.write("f", "".join(f"main;f{n} {900 - n}\n" for n in range(200)))
        screen = open_("f").press("Ctrl-N", "Ctrl-N", "Ctrl-P").expect_and(r"^▌.* f1\b")
        half = int(screen.press("Ctrl-D").expect(r"^▌.* f(\d\d+)\b")[1]) - 1
        self.assertAlmostEqual(half, screen.height / 2, delta=3)
        screen.press("Ctrl-U", "Ctrl-F", "Ctrl-B", "j").expect(r"^▌.* f2\b")
        screen.press("\x1bOP").expect("Keys in Flat")
        screen.press("Esc", "\x1b[21~")
        self.assertEqual(screen.status(), 0)

    @on_every_terminal
    def test_a_key_that_cannot_apply_says_why(self, open_):
        screen = open_(EDITOR).expect_and("Called by")
        for key, reason in {
            "M": "No frames are folded",
            "Z": "no idle threads",
            "t": "no waits",
            "I": "Inlined frames need",
            "o": "no source line",
            "S": "Shots can be taken only",
            "v": "does nothing in Flat",
        }.items():
            screen.press(key).expect(reason, "Called by", absent="u undo")

    @on_every_terminal
    def test_prompts_edit_and_remember(self, open_):
        screen = open_(EDITOR).press("/", "aint x").expect_and("^ /aint x")
        screen.press("Ctrl-W", "Backspace", "Ctrl-A", "p")
        screen.expect(r"^ /paint", r"^▌.*paint")
        screen.press("Right", "Ctrl-K", "rse", "Enter").expect(r"^▌.*parse", "q quit")
        screen.press("Esc").expect(r"^▌.*parse", "measure")
        screen.press("/", "Up").expect(r"^ /parse", absent=r"measure")

    @on_every_terminal
    def test_help_opens_on_the_keys_of_this_view(self, open_):
        screen = open_(self.write("app.txt", two_phases())).press("7", "?")
        screen.expect(r"Keys in Threads.*\n +Enter +Narrow every view", r"^ +a +In Threads")
        screen.press("6", "?").expect(r"Keys in Source.*\n +Left h +.*scroll left")

    def test_the_total_shows_beside_the_shortest_title(self):
        self.open("--", "sh", "-c", "sleep 0.2").expect(r"^ sh .*(wall|cpu-clock) .*finished")
        self.open(self.write("a", two_phases())).expect(r"^ a +cpu-clock 4\.00 s")

    def test_hints_use_the_width_that_there_is(self):
        screen = self.open(self.write("app.txt", two_phases()), size=(220, 50))
        screen.expect(r"i ignore  x hide  \[ time range")

    def test_writing_offers_a_name_that_is_free(self):
        self.write("app.proftui", "taken")
        screen = self.open(self.write("app.txt", two_phases())).expect_and("solve").press("W")
        screen.expect_and("Write to: app-2.proftui").press("Enter").expect("Wrote app-2.proftui")
        self.assertEqual(self.report("app-2.proftui").row("solve")["self"], 2)

    def test_a_slight_note_leaves_the_line_free(self):
        lost = "shop 7/7 99.000000: PERF_RECORD_LOST lost 1\n"
        screen = self.open(self.write("s.txt", shop(stacks={"main;work": 2000}) + lost))
        screen.expect("Called by", "q quit", absent="^ !")
        screen.press("9").expect("lost-samples")


class Names(ScreenCase):
    def shown(self, *names):
        self.write("f", "".join(f"main;{name} {9 - n}\n" for n, name in enumerate(names)))
        return self.open("f").expect_and("Called by", "q quit")

    def test_rust_keeps_its_types(self):
        generic = "<alloc::vec::Vec<alloc::string::String, alloc::alloc::Global>>"
        self.shown(
            f"<index::BufferedWriter{generic} as std::io::Write>::write",
            f"index::builder::make::{generic}::{{closure#0}}",
            f"hashbrown::entry::<impl hashbrown::map::HashMap{generic}>::entry",
        ).expect(
            r"% +index::BufferedWriter::write$",
            r"% +index::builder::make::\{closure#0\}$",
            r"HashMap::entry$",
        )

    def test_endings_tell_namesakes_apart(self):
        long = "System.Collections.Generic.Dictionary, int, long, unsigned, short, "
        self.shown(
            f"Emit({long}IKVM.Reflection.MethodInfo)",
            f"Emit({long}IKVM.Reflection.FieldInfo)",
            f"put({long}Mesh const&)",
            f"put({long}Mesh&&)",
        ).expect(r"\{MethodInfo\}", r"\{FieldInfo\}", r"\{Mesh const&\}", r"\{Mesh&&\}")

    def test_the_footer_takes_two_lines_at_most(self):
        lines = self.shown("w" * 900).lines()
        self.assertEqual([row for row in range(12, 24) if "www" in lines[row]], [21, 22])
