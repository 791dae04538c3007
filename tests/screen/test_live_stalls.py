"""Recording goes on, and the keys answer, while a query is stuck. A real stall has its length."""

import os
import re
import signal
from pathlib import Path

from live_support import SOURCES, is_running, need_perf_events
from support import SANITIZED, run
from terminal import ScreenCase

MEASURES = True
STALLING = "#!/bin/sh\necho $$ > stalled.new\nmv stalled.new stalled\nexec sleep 600\n"

# A sanitized recorder copies far more slowly.
RATE = 500 if SANITIZED else 2000


def whole_name(name):
    """The first sample may be in the kernel, whose names contain most short words."""
    return rf"\b{name}\b"


def shown_cpu_time(screen):
    found = re.search(r"cpu-clock ([\d.]+) s", screen.text())
    return float(found[1]) if found else 0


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
        screen = self.watch_frames("./acts first 200 await stalled\nexec ./frames deep 4000", 200)
        screen.expect_selected(whole_name("first"))
        self.stall(screen)
        screen.until(lambda: self.cpu_time() > 3.1, "`light` run")
        self.end_stall()
        heavy, light = self.heavy_and_light(screen)
        self.assertAlmostEqual(heavy / (heavy + light), 0.75, delta=0.05)

    def test_nor_do_those_whose_caller_was_never_in_a_copy(self):
        """The caller changes in the middle of the stall."""
        screen = self.watch_frames("exec ./frames sudden 400000", 50)
        screen.expect_selected(whole_name("spin"))
        screen.until(lambda: shown_cpu_time(screen) > max(self.cpu_time() - 0.5, 1), "it catch up")
        self.let_run(screen, 1.5)
        self.stall(screen)
        self.let_run(screen, 2)
        spent_in_heavy = self.cpu_time()
        os.kill(self.pid(), signal.SIGUSR1)
        self.let_run(screen, 1.5)
        spent = self.cpu_time()
        os.kill(self.pid(), signal.SIGUSR1)
        self.end_stall()
        heavy, light = self.heavy_and_light(screen)
        self.assertAlmostEqual(heavy, spent_in_heavy, delta=0.25)
        self.assertAlmostEqual(light, spent - spent_in_heavy, delta=0.25)

    def test_each_undo_counts_while_an_answer_is_overdue(self):
        self.report("-m", "cpu-clock", "--save", "kept", "--", "./acts", "first", 200)
        path = f"{self.dir}/tools:{os.environ['PATH']}"
        screen = self.open("kept/perf.data", "-m", "cpu-clock", env={"PATH": path})
        screen.expect_selected(whole_name("first"))
        screen.press("c").expect_and("my code in").press("f").expect("focus")
        self.stall(screen)
        screen.expect("working")
        screen.press("uu").press("1").expect("Function", absent="my code in|working")

    def watch_frames(self, script, rate):
        run("gcc", "-g", "-O2", SOURCES / "frames.c", "-o", self.dir / "frames")
        self.write("script", f"echo $$ > pid\n{script}\n")
        path = f"{self.dir}/tools:{os.environ['PATH']}"
        options = "-m", "cpu-clock", "-F", rate, "--save", "kept"
        return self.open(*options, "--", "sh", "script", env={"PATH": path}, size=(80, 60))

    def pid(self):
        return int((self.dir / "pid").read_text())

    def cpu_time(self):
        return int(Path(f"/proc/{self.pid()}/schedstat").read_text().split()[0]) / 1e9

    def let_run(self, screen, seconds):
        end = self.cpu_time() + seconds
        screen.until(lambda: self.cpu_time() > end, "the program use its time")

    def stall(self, screen):
        screen.press("6").expect(r"SPIN_FOR|sink \+= i")
        screen.press("a").until((self.dir / "stalled").exists, "the query stall")

    def end_stall(self):
        os.kill(int((self.dir / "stalled").read_text()), signal.SIGKILL)

    def heavy_and_light(self, screen):
        screen.expect("finished, exit 0")
        self.assertEqual(screen.press("q").status(), 0)
        report = self.report("kept/perf.data")
        return report.row("heavy")["total"], report.row("light")["total"]


class RecordedStall(ScreenCase):
    def test_slow_ones_that_wait_are_shown_by_wall_time(self):
        need_perf_events()
        run("gcc", "-g", "-pthread", SOURCES / "servers.c", "-o", self.dir / "servers")
        self.proftui("-o", "run.proftui", "--", "./servers", "backend")
        screen = self.open("run.proftui", "-m", "cpu-clock").expect_and("render").press("8")
        screen.expect_and(r"^▌.*ask_backend").press("f")
        screen.expect_and("by wall time", r"^▌ +1[45]\d\.\d ms.*waiting: sleep")
