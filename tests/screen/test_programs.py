"""Real programs' profiles in the viewer: their source, their executable, and the next run."""

import os
import shutil

from gmon_support import SOURCES, profile
from planted import PHASES, build_phases, line_of
from support import DATA, PROGRAMS, need, run
from terminal import ScreenCase


class Source(ScreenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run(build_phases(cls.shared, "-pg"), 800, 400, cwd=cls.shared)

    def test_the_first_screen_says_what_was_sampled(self):
        screen = self.open(cwd=self.shared)
        screen.expect(r"gmon\.out · phases +time [\d.]+ s sampled in phases", r"^▌.* early$")
        screen.expect(r"Called by.*\n +~[\d.]+% +~[\d,]+ +run_phase", r"phases\.c:\d+$")
        screen.press("9").expect(r"unsampled", r"libc\.so\.6", r"Executable +phases")
        screen.press("1", "m").expect(r"calls ~[\d,]+$")

    def test_it_opens_at_the_hot_line_and_steps_through_the_others(self):
        screen = self.open(cwd=self.shared).press("6")
        screen.expect_selected(f"{line_of('the hot line')} +SPIN")
        screen.press("n").expect_selected("the cooler line")
        screen.press("N").expect_selected("the hot line")

    def test_a_call_is_followed_from_its_line(self):
        screen = self.open("-f", "run_phase", cwd=self.shared).press("6")
        screen.expect_selected(r"work\(\);")
        screen.press("Enter").expect("run_phase › early", "^▌.*the hot line")

    def test_instructions(self):
        need("objdump")
        self.open(cwd=self.shared).press("6", "a").expect(
            "Instruction",
            r"^▌.*% .* (mov|cltd|idiv|cmp|add|j\w+)\b",
            rf"0x[0-9a-f]+  phases\.c:{line_of('the hot line')}$",
        )

    def test_the_editor_opens_at_the_line(self):
        editor = self.write("my-editor", '#!/bin/sh\necho "$@" > "$0.log"\n')
        editor.chmod(0o755)
        screen = self.open(cwd=self.shared, env={"EDITOR": f"{editor} --wait"}).press("6")
        screen.expect_selected("the hot line")
        screen.press("o", "n").expect_selected("the cooler line")
        said = (self.dir / "my-editor.log").read_text()
        self.assertEqual(said, f"--wait +{line_of('the hot line')} {PHASES}\n")


class Reload(ScreenCase):
    def test_a_new_run_keeps_the_view_and_can_be_compared(self):
        run(build_phases(self.dir, "-pg"), 900, 200, cwd=self.dir)
        screen = self.open("gmon.out").press("/", "^[el]a", "Enter", "j")
        screen.expect(r"early\n▌.*late$")
        run(build_phases(self.dir, "-pg", "-Dearly=earlier_one"), 50, 900, cwd=self.dir)
        screen.expect(
            r"Reloaded",
            r"Function\n▌.*late$",
            "earlier_one",
            r"/\^\[el\]a: 2 matches",
            absent="early",
        )
        screen.press("Esc", "d").expect(r"time [\d.]+ s → [\d.]+ s", r"-\d\.\d+ s +gone.*early$")
        screen.expect(r"\+\d\.\d+ s .*late$")

    def test_a_half_written_file_keeps_the_old_view(self):
        gmon = profile(self.dir)
        whole = gmon.read_bytes()
        screen = self.open("gmon.out")
        screen.expect(r"1,973 +fib")
        gmon.write_bytes(whole[: len(whole) // 2])
        screen.expect("Still showing the last good run", r"1,973 +fib")
        gmon.write_bytes(whole)
        screen.expect("Reloaded", r"1,973 +fib", absent="Still showing")

    def test_a_file_that_is_replaced_or_removed(self):
        path = self.write("stacks", "main;old 5\n")
        screen = self.open("stacks")
        screen.expect("old")
        path.unlink()
        screen.press("4").expect("▾ main", "old")
        os.rename(self.write("draft", "main;new 7\n"), path)
        screen.expect("samples 7", "▾ main", "new")

    def test_new_ranks_join_an_open_folder(self):
        os.rename(profile(self.dir), self.dir / "gmon.out.11")
        screen = self.open(".")
        screen.expect(r"1,973 +fib")
        shutil.copy(self.dir / "gmon.out.11", self.dir / "gmon.out.12")
        screen.expect("2 files", r"3,946 +fib")

    def test_a_reload_is_compared_with_the_same_base(self):
        self.write("base", "main;a 10\nmain;b 20\n")
        screen = self.open(self.write("now", "main;a 10\nmain;b 20\n"), "--base", "base")
        screen.expect("no change")
        os.rename(self.write("draft", "main;a 5\nmain;c 2\n"), self.dir / "now")
        screen.expect(r"-20 +gone.* b$", r"-5 .* a$", r"\+2 +new.* c$")
        screen.press("f").expect("focus b", "samples 20 → 0")

    def test_a_function_that_arrives_late_meets_its_base(self):
        self.write("base", "main;a 10\nmain;b 20\n")
        reading, writing = os.pipe()
        screen = self.open("-", "--base", "base", stdin=reading)
        os.close(reading)
        with open(writing, "w") as pipe:
            print("main;a 1\n" * 9000, file=pipe, flush=True)
            screen.expect(r"gone.* b$")
            print("main;b 30", file=pipe)
        screen.expect(r"\+10 .* 20 +30 +b$", absent="gone|new")

    def test_reading_unchanged_files_again_keeps_the_run_before_and_the_thread(self):
        self.write("set/b", "main;old 5\n")
        self.write("set/c", "main;mine 3\n")
        screen = self.open("set").press("7", "a", "j", "Enter")
        screen.expect("only c", "samples 3")
        self.write("set/a", "main;other 9\n")
        self.write("set/c", "main;mine 4\n")
        screen.expect("3 files", "samples 4")
        screen.press("R").expect("Reloaded")
        screen.press("d").expect("samples 3 → 4")

    def test_a_file_is_live_only_while_it_has_a_writer(self):
        whole = (DATA / "samples/mlpd-lock.mlpd").read_bytes()
        screen = self.open(self.write("cut.mlpd", whole[:-20])).press("9")
        screen.expect("Format")
        self.assertNotIn("live", screen.lines()[0])
        screen.expect("truncated")
        with open(self.dir / "cut.mlpd", "ab", buffering=0) as file:
            file.write(whole[-20:-10])
            screen.expect("● live", absent="truncated")
            file.write(whole[-10:])
        screen.expect("Format", absent="● live|truncated")

    def test_waiting_for_a_file(self):
        screen = self.open("--wait", "later")
        screen.expect("Waiting for later")
        self.write("later", "main;arrived 5\n")
        screen.expect_selected("arrived")

    def test_a_tie_asks(self):
        profile(self.dir)
        twin = self.write("twin.c", (SOURCES / "counts.c").read_text().replace("fib", "fob"))
        run("gcc", "-g", "-pg", twin, "-o", "twin", cwd=self.dir)
        screen = self.open("gmon.out")
        number = screen.expect(r"(\d) +\S*twin$", "Which one")[1]
        screen.press(number).expect(r"gmon\.out · twin", r"1,973 +fob")


class CSharp(ScreenCase):
    def test_own_code_and_then_the_hot_line(self):
        need("mcs", "mono")
        run("mcs", "-debug", "-out:shares.exe", PROGRAMS / "live/Shares.cs", cwd=self.dir)
        self.proftui("-o", "run.proftui", "--", "mono", "shares.exe", 40)
        screen = self.open("run.proftui").press("c")
        screen.expect(r"Shares:Later \(async\)", absent="mono_main")
        screen.expect_selected("Shares:Plain")
        screen.press("6").expect_selected("17 .*for ")


class Heap(ScreenCase):
    def test_from_a_type_to_its_root_and_its_growth(self):
        need("mcs", "mono")
        run("mcs", "-out:leak.exe", PROGRAMS / "views/Leak.cs", cwd=self.dir)
        run("mono", "--profile=log:heapshot,output=out.mlpd", "leak.exe", cwd=self.dir)
        screen = self.open("leak.exe", size=(120, 24))
        screen.expect_selected(r"3,000 +Receipt")
        screen.press("Enter").expect("Heap › Receipt", r"^▌.*3,000 +1 +Receipt\[\]")
        screen.press("Enter").expect_selected(r"\[static\] Till")
        screen.press("Backspace", "Backspace", *"<" * 9).expect("shot 1 of", r"1,000 +Receipt")
        screen.press(">").expect("since shot 1", r"^▌.*\+2,000 .*Receipt")
        screen.press("d").expect(r"^▌.* 3,000 +Receipt", absent="since shot")
