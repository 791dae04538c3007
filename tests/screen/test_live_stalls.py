"""Recording goes on, and the keys answer, while a query is stuck."""

import os
import re

from live_support import SOURCES, is_running, need_perf_events
from support import SANITIZED, run
from terminal import ScreenCase

STALLING = "#!/bin/sh\necho $$ > stalled.new\nmv stalled.new stalled\nexec sleep 600\n"

# A sanitized recorder copies far more slowly.
RATE = 500 if SANITIZED else 2000


class StalledQuery(ScreenCase):
    def setUp(self):
        super().setUp()
        need_perf_events()
        run("gcc", "-g", SOURCES / "acts.c", "-o", self.dir / "acts")
        self.write("tools/objdump", STALLING).chmod(0o755)

    def test_no_sample_is_lost_and_quitting_does_not_wait(self):
        """The samples of `second` would fill the largest ring several times."""
        script = "first 200 await stalled second 2500 spent cpu await never".split()
        options = "-m", "cpu-clock", "--call-graph", "dwarf", "-F", RATE, "--save", "kept"
        path = f"{self.dir}/tools:{os.environ['PATH']}"
        screen = self.open(*options, "--", "./acts", *script, env={"PATH": path})
        screen.expect_selected("first")
        screen.press("6").expect(re.escape("SPIN_FOR"))
        screen.press("a")
        screen.until((self.dir / "cpu").exists, "the program use its time")
        objdump = int((self.dir / "stalled").read_text())
        self.assertTrue(is_running(objdump))
        screen.press("q").expect("Stop it and quit")
        self.assertEqual(screen.press("y").status(), 0)
        self.assertFalse(is_running(objdump))

        report, spent = self.report("kept/perf.data"), float((self.dir / "cpu").read_text())
        self.assertNotIn("lost-samples", report.codes())
        self.assertGreater(spent, 2.7)
        self.assertGreater(report.row("main")["total"], spent * 0.95)

    def test_a_process_that_comes_and_goes_meanwhile_has_its_arguments_and_rank(self):
        self.write(
            "script",
            "./acts first 200 await stalled\nPMI_RANK=731 ./acts second 900 say brief\n"
            "touch gone\n./acts await never\n",
        )
        path = f"{self.dir}/tools:{os.environ['PATH']}"
        screen = self.open(
            "-m", "cpu-clock", "--", "sh", "script", env={"PATH": path}, size=(160, 50)
        )
        screen.expect_selected("first")
        screen.press("6").expect(re.escape("SPIN_FOR"))
        screen.press("a")
        screen.until((self.dir / "gone").exists, "the process end")
        self.assertTrue(is_running(int((self.dir / "stalled").read_text())))
        screen.press("7").expect(r"\b731\b.*second 900 say brief")
