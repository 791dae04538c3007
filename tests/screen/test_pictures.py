"""Threads as lanes, waiting on the first screen, and the heap's growth."""

import re

from planted import CONVOY, build_convoy, build_phases, line_of, two_phases
from support import PROFTUI, PROGRAMS, need, run
from terminal import ScreenCase, on_every_terminal


class Lanes(ScreenCase):
    @on_every_terminal
    def test_a_lane_shows_when_the_function_ran_and_the_axis_the_range(self, open_):
        screen = open_(self.write("app.txt", two_phases()), "-f", "solve").press("7")
        lane = screen.expect(r"^▌.* app +([▆▇]+)(░+)$", r"worker +░+$")
        self.assertAlmostEqual(len(lane[1]) / len(lane[2]), 2, delta=0.25)
        screen.press("T", "1.5-2.5", "Enter")
        screen.expect(r"Thread +1\.50 s ─+ 2\.50 s")

        def is_halved():
            lane = re.search(r"^▌.* app +([▆▇]+)(░+)$", screen.text(), re.M)
            return lane and abs(len(lane[1]) - len(lane[2])) <= 3

        screen.until(is_halved, "the function in half of the lane")

    def test_arguments_tell_processes_apart(self):
        program = build_phases(self.dir)
        job = f"{program} 0 0 first & {program} 0 0 second; wait"
        screen = self.open("-m", "cpu-clock", "--", "sh", "-c", job).expect_and("early").press("7")
        screen.expect(r" phases first ", r" phases second ")
        screen.press("b", "b").expect(r"^▌.* 2 +phases  ", "Name")


class Waiting(ScreenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.convoy = build_convoy(cls.shared)
        cls.profile = cls.shared / "convoy.proftui"
        run(PROFTUI, "-o", cls.profile, "--", cls.convoy)

    @on_every_terminal
    def test_the_first_screen_is_the_answer(self, open_):
        screen = open_(self.profile)
        screen.expect(
            r"wall .*running .*waiting", r"^▌.*\[waiting: lock\]", r"Waited in.*\n.*commit"
        )
        screen.press("6").expect_selected(f"{line_of('the contended line', CONVOY)} +pthread_mutex")
        screen.press("1", "t").expect("cpu-clock", r"% of the time is waiting.*see it with t\.")

    def test_cycles_lead_to_the_waiting_and_back(self):
        lines = []
        for second in range(1, 11):
            lines += [
                f"app 7 {second}.000000: PERF_RECORD_SWITCH IN",
                f"app 7 {second}.050000: 1000 cycles: 401000 crunch (/app)",
                f"app 7 {second}.100000: PERF_RECORD_SWITCH OUT",
            ]
        lines.append("app 7 11.000000: PERF_RECORD_SWITCH IN")
        screen = self.open(self.write("perf.txt", "\n".join(lines) + "\n"))
        screen.expect(r"wall 10.* s", r"^▌.*\[waiting: other\]")
        screen.press("t").expect("cycles 10", r"90% of the time is waiting.*see it with t\.")
        screen.press("t").expect(r"wall 10.* s")

    @on_every_terminal
    def test_a_convoy_shows_without_colour(self, open_):
        screen = open_(self.profile, "--ascii", env={"NO_COLOR": "1"}).expect_and("lock").press("7")
        screen.expect(r"worker +\S*lll\S*ss", "l lock  s sleep.*: mixed", absent="spare")
        screen.press("Z").expect("spare")

    def test_a_spare_thread_is_idle_however_little_the_convoy_runs(self):
        convoy = build_convoy(self.dir, "-DCHECKED_BYTES=1")
        screen = self.open("--", convoy)
        screen.expect("finished", "in 3 threads", r"\[waiting: lock\]", absent="stand_by")

    def test_live_the_header_names_the_sampler(self):
        screen = self.open("--sampler", "timer", "--", self.convoy)
        screen.expect("finished", "by timer", r"^▌.*\[waiting: lock\]")

    def test_a_program_built_with_pg_opens_on_its_true_stacks(self):
        screen = self.open("--", build_phases(self.dir, "-pg"), 300, 100)
        screen.expect("finished", r"phases.*(cpu-clock|wall) ", r"^▌.*early", absent=r"~[\d.]+%")


class Heap(ScreenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("mcs", "mono")
        run("mcs", "-out:s.exe", PROGRAMS / "mlpd/Survivors.cs", cwd=cls.shared)
        run("mono", "--profile=log:heapshot,alloc,output=s.mlpd", "s.exe", 3, cwd=cls.shared)

    def heap(self, open_):
        return (
            open_(self.shared / "s.mlpd")
            .press("8")
            .expect_and("4 heap shots", r"since shot 1\)", absent="loading")
        )

    @on_every_terminal
    def test_the_chart_and_any_shot_as_the_base(self, open_):
        screen = self.heap(open_).expect_and(r"^ B +↑", "Growth ▾")
        screen.press(*"<" * 9, ">", "B", ">").expect(r"^  +B +↑", r"shot 3 .*since shot 2")
        screen.expect(r"\+40\.6 KiB .* 3,900 +Item$")

    @on_every_terminal
    def test_from_a_type_to_its_root_and_to_where_it_was_allocated(self, open_):
        screen = self.heap(open_).press("/^Item$", "Enter", "e")
        screen.expect(r"^▌.*\[static\] Survivors", "Growth")
        screen.press("A").expect(
            "heap-bytes", "type Item", "KeepSome", "KeepOthers", absent="Garbage"
        )

    def test_a_key_takes_a_shot(self):
        screen = self.open("-m", "heap-bytes", "--", "mono", self.shared / "s.exe", 1, "never")
        shots = int(screen.expect_and("S shot").press("8").expect(r"(\d+) heap shot")[1])
        screen.press("S").expect(rf"shot {shots + 1} of {shots + 1}")
