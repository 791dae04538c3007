"""The viewer never destroys what it has open, and does slow work only once."""

import os

from live_support import need_perf_events
from planted import build_phases
from support import need
from terminal import ScreenCase

STACKS = "main;parse;read 30\nmain;draw 10\n"


class Safety(ScreenCase):
    def test_writing_refuses_the_open_profile_and_its_base(self):
        self.write("now.folded", STACKS)
        self.write("old.folded", STACKS)
        os.link(self.dir / "now.folded", self.dir / "link.txt")
        screen = self.open("now.folded", "--base", "old.folded")
        screen.expect("parse")
        for name in "now.folded", "./old.folded", "link.txt":
            screen.press("x", "W", name, "Enter").expect("Replace it")
            screen.press("y").expect(f"Nothing was written: {name}: this is one of the inputs")
            self.assertEqual((self.dir / name).read_text(), STACKS)

    def test_a_query_that_needs_more_analyses_than_are_kept(self):
        """Both metrics, a filter, a search and a hidden frame, which the sanitizers watch."""
        program = build_phases(self.dir, "-pg")
        need_perf_events()
        screen = self.open("-m", "cpu-clock", "--hide", "libc", "--", program, 100, 100)
        screen.expect("finished")
        for view in "2346742":
            screen.press(view, "/", "late", "Enter", "r")
        screen.press("4", "/", "early", "Enter").expect(r"^▌.*early", "/early: 1 match")

    def test_objdump_runs_once_on_a_live_target(self):
        need("objdump")
        need_perf_events()
        program = build_phases(self.dir)
        wrapper = self.write(
            "bin/objdump", f'#!/bin/sh\necho >> {self.dir}/runs\nexec /usr/bin/objdump "$@"\n'
        )
        wrapper.chmod(0o755)
        path = {"PATH": f"{wrapper.parent}:{os.environ['PATH']}"}
        screen = self.open("--", program, 0, 0, self.dir / "gate", env=path)
        screen.expect_selected("early")
        screen.press("6", "a").expect("Instruction")
        totals = set()
        screen.until(lambda: totals.add(screen.lines()[0]) or len(totals) > 8, "the total grow")
        self.assertEqual((self.dir / "runs").read_text(), "\n")
        (self.dir / "gate").touch()
