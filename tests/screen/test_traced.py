"""The key that times a function's calls."""

import subprocess

from live_support import SOURCES, need_breakpoints
from support import PROFTUI, run
from terminal import ScreenCase


class Tracing(ScreenCase):
    def test_the_key_starts_and_stops_and_a_call_opens_in_the_timeline(self):
        need_breakpoints()
        run("gcc", "-O1", "-g", "-pthread", SOURCES / "traced.c", "-o", "traced", cwd=self.dir)
        # Tall, or a deep kernel stack would scroll the Timeline's outermost frames away.
        screen = self.open("--", "./traced", "steady", size=(80, 60)).expect_and("● live", " brief")
        screen.press("F").send("brief")
        screen.expect_selected("brief")
        screen.press("Enter").expect_and("1 Flat", r"^▌.* brief", absent="Go to")
        screen.press("E").expect_and("now counted and timed", "Calls +Per call", r"\d [mu]s +brief")
        screen.press("E").expect_and("No more calls are timed")
        screen.press("8").expect_and(r"\d calls?: median \d[\d.]* ms", "Arg 1", r"^▌.* 5000000 ")
        screen.press("Enter").expect_and("5 Timeline", r"brief.*\n.*(_start|main)")
        screen.press("Backspace").expect("Arg 1")
        screen.press("f").expect(r"brief's calls of", r"%\s+brief", absent=r"\d +brief")

    def test_a_note_says_that_a_count_from_the_start_was_stopped(self):
        need_breakpoints()
        run("gcc", "-O1", "-pthread", SOURCES / "traced.c", "-o", "traced", cwd=self.dir)
        screen = self.open("--trace", "brief", "--", "./traced", "steady").expect_and("median")
        screen.press("E").expect("No more calls are timed")
        screen.press("9").expect("counted only until")

    def test_after_ctrl_z_the_note_blames_that_and_not_bursts(self):
        need_breakpoints()
        run("gcc", "-O1", "-pthread", SOURCES / "traced.c", "-o", "traced", cwd=self.dir)
        target = subprocess.Popen([self.dir / "traced", "steady"])
        self.addCleanup(target.wait)
        self.addCleanup(target.kill)
        script = f"set -m; {PROFTUI} --trace brief -p {target.pid}; echo suspended; read; fg"
        screen = self.open("-c", script, program="bash").expect_and("median")
        screen.press("Ctrl-Z").expect("suspended")
        screen.press("Enter").expect("q quit")
        screen.press("9").expect("not traced while proftui was stopped", absent="in bursts")
        self.assertEqual(screen.press("q").status(), 0)

    def test_in_a_file_it_says_what_to_run(self):
        screen = self.open(self.write("a.folded", "main;work 5\n")).expect_and("work")
        screen.press("E").expect("--trace NAME")
