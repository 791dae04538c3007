"""Under the timer, no function gains by work in step with the tick that no return address shows."""

import os

from live_support import LiveCase, need_tick_of_4_ms

MEASURES = True
# In microseconds after a tick. Work that starts then misses the next tick, or covers it.
BETWEEN_TICKS, OVER_A_TICK = 500, 3300


class InStep(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.in_step = cls.build("in_step", "-O1", "-pthread", "-D_GNU_SOURCE", source="in_step.c")

    def setUp(self):
        super().setUp()
        need_tick_of_4_ms()
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("needs two processors")

    def shares(self, report):
        """Those of `work`, of all other functions and of no function, and the work's true one."""
        own = {row["name"]: row["self"] / report["total"] for row in report["rows"]}
        work, unseen = own.get("work", 0), own.get("[not sampled]", 0)
        true = float((self.dir / "spent").read_text()) / report["total"]
        (self.dir / "spent").unlink()
        return work, 1 - work - unseen, unseen, true

    def by_timer(self, *arguments):
        options = "--sampler", "timer", "-m", "cpu-clock"
        return self.shares(self.report(*options, "--", self.in_step, *arguments))

    def assert_neither_gains(self, work, others, unseen, true):
        """Unchecked, one of the two has everything. Nor may all the samples be discarded."""
        self.assertLess(work, true + 0.15)
        self.assertLess(others, 1 - true + 0.15)
        self.assertLess(unseen, 0.8)

    def test_a_periodic_handler_that_the_ticks_miss(self):
        options = "--sampler", "timer", "-m", "cpu-clock", "--", self.in_step
        for report in self.as_both_users(*options, "handler", BETWEEN_TICKS):
            self.assert_neither_gains(*self.shares(report))

    def test_one_that_they_always_find(self):
        self.assert_neither_gains(*self.by_timer("handler", OVER_A_TICK))

    def test_one_that_the_tick_itself_starts(self):
        self.assert_neither_gains(*self.by_timer("profiling", 0))

    def test_work_between_spins_on_the_cycle_counter(self):
        for offset in BETWEEN_TICKS, OVER_A_TICK, 3960:
            self.assert_neither_gains(*self.by_timer("counter", offset))

    def test_work_between_spins_on_the_coarse_clock(self):
        self.assert_neither_gains(*self.by_timer("coarse", 0))

    def test_work_between_spins_on_another_thread(self):
        self.assert_neither_gains(*self.by_timer("flag", BETWEEN_TICKS))

    def test_the_last_call_before_such_a_spin_does_not_gain_by_the_one_before_it(self):
        work, _, _, true = self.by_timer("twofold", 1500)
        self.assertLess(work, true + 0.15)
        self.assertGreater(work, true / 2)

    def test_near_the_low_end_of_a_stack(self):
        self.assert_neither_gains(*self.by_timer("cramped", OVER_A_TICK))

    def test_such_a_loop_keeps_most_of_its_samples_if_it_slips_through_the_tick(self):
        _, _, unseen, _ = self.by_timer("counter", 0, 3950)
        self.assertLess(unseen, 0.3)

    def test_a_polling_loop_of_three_ticks(self):
        """Two of its three samples fall in work that takes 0.4 of it."""
        options = "--sampler", "timer", "-m", "cpu-clock", "--", self.in_step
        report = self.report(*options, "inlined", 3600, 12000)
        work = sum(row["self"] for row in report["rows"] if row["name"] == "main")
        self.assertLess(work, float((self.dir / "spent").read_text()) + 0.1 * report["total"])
        self.assertGreater(report.row("[not sampled]")["self"], 0.2 * report["total"])

    def test_one_of_six_keeps_most_of_its_samples(self):
        _, _, unseen, _ = self.by_timer("inlined", 1000, 24000)
        self.assertLess(unseen, 0.3)
