"""Walking a profile: each view, drilling in and back, searching, sorting and filtering."""

import json

from planted import EDITOR, two_phases
from terminal import ScreenCase


class Flat(ScreenCase):
    def test_the_first_screen_already_names_the_callers(self):
        screen = self.open(EDITOR)
        screen.expect_selected(r"35 +35\.0%.* read$")
        screen.expect(r"folded-editor.txt +samples 100", r"Called by.*\n +35\.0% +parse")
        screen.press("j", "j", "j").expect(r"^▌.*parse$", r"45\.0% +load +35\.0% +read")

    def test_a_wide_window_puts_them_at_the_side(self):
        screen = self.open(EDITOR, size=(160, 50))
        screen.expect(r"Function +─ Called by", r"read +35\.0% +parse$")

    def test_drilling_in_and_back(self):
        screen = self.open(EDITOR).press("j", "Enter")
        screen.expect("Flat › measure", "Who calls it", r"▸ layout")
        screen.press("j", "Enter").expect("Flat › measure › layout", r"▸ draw")
        screen.press("Backspace").expect(r"^▌.*▸ layout", absent="› layout")
        screen.press("Backspace").expect(r"^▌.*measure$", "Called by")

    def test_search_narrows_as_it_is_typed(self):
        screen = self.open(EDITOR).press("/", "p")
        screen.expect(r"^▌.*paint$", r"parse$", absent=r"measure")
        screen.press("ar").expect(r"^▌.* 10\.0%.*parse$", absent="paint")
        screen.press("Enter").expect("/par", "q quit")
        screen.press("Esc").expect(r"^▌.*parse$", "measure")

    def test_a_half_typed_pattern_is_no_error(self):
        self.write("f", "main;add(int) 5\nmain;add(long) 3\n")
        self.open("f").press("/add(l").expect(r"^▌.*add\(long\)", absent=r"add\(int\)")

    def test_sorting(self):
        screen = self.open(EDITOR).press("s")
        screen.expect(r"Total ▾.*\n▌.*main$")
        screen.press("s").expect(r"Function ▾\n▌.*draw\n.*layout$")

    def test_the_mouse(self):
        screen = self.open(EDITOR)
        screen.click("paint").expect_selected("paint$")
        screen.click("paint").expect("Flat › paint", absent="Called by")
        screen.click("1 Flat").expect("Called by")
        screen.wheel_down().expect_selected("layout$")
        screen.click("Total").expect("Total ▾")

    def test_help_has_every_key(self):
        screen = self.open(EDITOR, size=(140, 110)).press("?")
        screen.expect("A recursive call", "closes this")
        shown = " ".join(screen.text().split())
        for key in json.loads(self.proftui("--describe").stdout)["keys"]:
            means_by_view = key["action"] in ("left", "right", "open")
            self.assertIn(f"{key['keys']} {'Show wh' if means_by_view else key['help']}", shown)
        screen.press("q").expect("Called by")

    def test_views_that_the_input_cannot_fill_say_why(self):
        screen = self.open(EDITOR)
        screen.press("6").expect("no source lines for read")
        screen.press("T").expect("holds no times")

    def test_without_times_info_takes_the_place_of_slowest(self):
        screen = self.open(EDITOR).expect_and("7 Threads +8 Info")
        for key in "89":
            screen.press(key).expect_and("Format")
            screen.press("1").expect_and("Self", absent="Format")


class Trees(ScreenCase):
    def test_the_selection_comes_along(self):
        screen = self.open(EDITOR).press("j", "4")
        screen.expect(r"▾ main\n.*▾ draw\n.*▾ layout\n▌.*measure")
        screen.press("k", "3").expect("Callees › layout", "What it calls")
        screen.press("1").expect_selected("layout$")

    def test_opening_and_closing(self):
        screen = self.open("-f", "read", EDITOR)
        screen.press("j", "Right").expect(r"30 +30\.0%.*▸ load\n +5 +5\.0%.*▸ parse ↻")
        screen.press("Right", "Left").expect_selected("▾ parse")
        screen.press("Left").expect(r"^▌.*▸ parse", absent="load")

    def test_the_costliest_path(self):
        screen = self.open(EDITOR).press("s", "3")
        screen.expect("Callees › main", absent="layout")
        screen.press("e").expect(r"▾ draw\n.*▾ layout\n▌.* measure")

    def test_search_opens_the_way_to_a_match(self):
        screen = self.open(EDITOR).press("s", "3", "/", "write")
        screen.expect(r"▾ save\n▌.*write")
        screen.press("Esc").expect(r"▾ save\n▌.*write", "q quit")

    def test_a_deep_tree_keeps_its_names_in_sight(self):
        self.write("deep", ";".join(f"level_{n}" for n in range(300)) + " 1\n")
        self.open("deep").press("4").expect_selected("level_299$")


class Flame(ScreenCase):
    def test_widths_follow_costs(self):
        screen = self.open(EDITOR, size=(100, 24)).press("5")
        screen.expect("▏paint")
        self.assertEqual([screen.find(name)[1] - 1 for name in ("draw", "load")], [0, 49])
        self.assertEqual(screen.find("paint")[1] - 1, 29)

    def test_moving_and_zooming(self):
        screen = self.open(EDITOR).press("5", "g", "j", "l")
        screen.expect("▌load")
        screen.press("Enter").expect(r"^▌load +45\.0%", "Flame › load", absent="draw")
        screen.press("Backspace").expect("▌load", "draw")
        screen.click("paint").expect("▌paint")
        screen.click("paint").expect(r"^▌paint", absent="load")

    def test_a_deep_sliver_does_not_scroll_the_overview_away(self):
        deep = ";".join(f"f{n}" for n in range(40))
        self.write("f", "".join(f"main;part{n};{deep};leaf 1\n" for n in range(50)))
        screen = self.open("f").press("5")
        screen.expect("^▏main", "^ leaf ")
        screen.press("k").expect("^ f39 ", "▌", absent="▏main")

    def test_inverted(self):
        self.open(EDITOR).press("5", "v").expect(r"^▌read.*▏measure.*\n▏parse.*▏layout")

    def test_a_name_keeps_its_colour_and_a_match_stands_out(self):
        screen = self.open(EDITOR).press("5")
        before = screen.cell(*screen.find("▏layout")).colours
        screen.press("v").expect("Inverted", "▏measure.*\n.*layout")
        self.assertEqual(screen.cell(*screen.find("layout")).colours, before)
        screen.press("/", "layout|read", "Enter").expect(r"/layout\|read: 2 matches.*\n.*q quit")
        screen.until(lambda: screen.cell(*screen.find("layout")).colours != before, "a highlight")


class Filters(ScreenCase):
    def test_they_stack_show_and_undo(self):
        screen = self.open(EDITOR).press("/draw", "Enter", "f").expect_and("samples 49")
        screen.press("Esc").expect(r"focus draw +49\.0% of all", "█.* paint$", absent="parse")
        screen.press("g", "x").expect("focus draw · hide measure", r"29 +59\.2%.*layout")
        screen.press("g", "i").expect("ignore layout", "samples 20")
        screen.press("u", "u").expect("samples 49", r"%  measure$", absent="hide")
        screen.press("u").expect("samples 100", absent="focus draw")

    def test_folding_recursion(self):
        screen = self.open("-f", "read", EDITOR).press("e")
        screen.expect("parse ↻")
        screen.press("r").expect("recursion folded", r"35 +35\.0%.*load", absent="↻")

    def test_a_thread_narrows_every_view(self):
        screen = self.open(self.write("app.txt", two_phases()), size=(180, 24)).press("g", "7")
        screen.expect("Threads › solve", r"2\.00 s +100\.0%.* 3\.00 s +100 +app", "pid 100$")
        screen.press("a").expect(r"min 1\.00 s, mean 2\.00 s, max 3\.00 s", absent="imbalance")
        screen.press("j", "Enter").expect("only worker 101", "pack", absent=r"%  solve")
        screen.press("5").expect("work.*\n.pack", absent="main")
        screen.press("Backspace", "f").expect("focus")
        screen.press("Backspace").expect("max 3.00 s", absent="only|focus ")

    def test_the_timeline_shows_when_the_selection_ran(self):
        screen = self.open(self.write("app.txt", two_phases()))
        screen.expect(r"^ [▅▆▇█]{45}\S? {22,}2\.99 s$")
        screen.press("/print").expect(r"^ {46}.[▅▆▇█]{22} +2\.99 s$")

    def test_a_typed_range(self):
        screen = self.open(self.write("app.txt", two_phases())).press("T", "1.5-2.5", "Enter")
        screen.expect(r"1\.50-2\.50 s", r"0\.50 s.*solve", r"0\.50 s.*print")
        screen.press("T", "soon", "Enter").expect("'soon' is no range")

    def test_a_range_by_keys(self):
        screen = self.open(self.write("app.txt", two_phases()))
        screen.expect("solve")
        screen.press("[", *["Down"] * 6, "Enter").expect(r"from 2\.11 s", absent="%  solve")
        screen.press("]", "Left", "Esc").expect(r"from 2\.11 s", "q quit")
        screen.press("u").expect("%  solve", absent="from 2")


class Writing(ScreenCase):
    def test_the_view_and_an_export(self):
        screen = self.open("--focus", "load", EDITOR).press("W", "out.json", "Enter")
        screen.expect("Wrote out.json")
        self.assertEqual(json.loads((self.dir / "out.json").read_text())["total"], 45)
        screen.press("W", "out.folded", "Enter").expect("Wrote out.folded")
        self.assertEqual(self.report("out.folded")["total"], 45)

    def test_a_zoomed_flame_exports_what_is_on_view(self):
        screen = self.open(EDITOR).press("5", "g", "j", "Enter", "W", "out.folded", "Enter")
        screen.expect("Wrote")
        lines = (self.dir / "out.folded").read_text().splitlines()
        self.assertEqual(lines, [line for line in lines if line.startswith("main;draw;")])
        self.assertEqual(self.report("out.folded")["total"], 49)

    def test_it_asks_before_replacing_and_reports_a_failure(self):
        kept = self.write("kept.txt", "mine")
        screen = self.open(EDITOR).press("W", "kept.txt", "Enter")
        screen.expect("Replace it")
        screen.press("n", "W", "no/such.txt", "Enter").expect("no/such.txt: cannot write")
        self.assertEqual(kept.read_text(), "mine")
