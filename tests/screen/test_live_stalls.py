"""Recording goes on, and the keys answer, while a query is stuck."""

import os
import re
import signal
from pathlib import Path

from live_support import SOURCES, is_running, need_perf_events
from support import SANITIZED, run
from terminal import ScreenCase

STALLING = "#!/bin/sh\necho $$ > stalled.new\nmv stalled.new stalled\nexec sleep 600\n"

# A sanitized recorder copies far more slowly.
RATE = 500 if SANITIZED else 2000


def whole_name(name):
    """The first sample may be in the kernel, whose names contain most short words."""
    return rf"\b{name}\b"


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
        screen.expect_selected(whole_name("first"))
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
        screen.expect_selected(whole_name("first"))
        screen.press("6").expect(re.escape("SPIN_FOR"))
        screen.press("a")
        screen.until((self.dir / "gone").exists, "the process end")
        self.assertTrue(is_running(int((self.dir / "stalled").read_text())))
        screen.press("7").expect(r"\b731\b.*second 900 say brief")

    def test_deep_samples_that_waited_do_not_get_a_later_caller(self):
        script = "./acts first 200 await stalled\nexec ./frames deep 4000"
        heavy, light = self.stall_into_light(script, "first")
        self.assertAlmostEqual(heavy / (heavy + light), 0.75, delta=0.05)

    def test_nor_do_those_whose_caller_was_never_in_a_copy(self):
        """Nothing tells when the caller changed, so `heavy` keeps the samples of the stall."""
        heavy, light = self.stall_into_light("exec ./frames sudden 4000", "spin")
        self.assertGreater(heavy, 3 * 0.95)
        self.assertGreater(light, 0)

    def stall_into_light(self, script, first):
        run("gcc", "-g", "-O2", SOURCES / "frames.c", "-o", self.dir / "frames")
        self.write("script", f"echo $$ > pid\n{script}\n")
        path = f"{self.dir}/tools:{os.environ['PATH']}"
        options = "-m", "cpu-clock", "-F", 200, "--save", "kept"
        screen = self.open(*options, "--", "sh", "script", env={"PATH": path})
        screen.expect_selected(whole_name(first))
        screen.press("6").expect(r"SPIN_FOR|sink \+= i")
        screen.press("a").until((self.dir / "stalled").exists, "the query stall")
        pid = int((self.dir / "pid").read_text())
        schedstat = Path(f"/proc/{pid}/schedstat")
        screen.until(lambda: int(schedstat.read_text().split()[0]) > 3.1e9, "`light` run")
        os.kill(int((self.dir / "stalled").read_text()), signal.SIGKILL)
        screen.expect("finished, exit 0")
        self.assertEqual(screen.press("q").status(), 0)

        report = self.report("kept/perf.data")
        return report.row("heavy")["total"], report.row("light")["total"]
