"""A live total is the kernel's, and what had no sample is given to no function."""

import os
import re
import shutil
import statistics

from live_support import TICK, LiveCase, need_perf_events, need_tick_of_4_ms
from support import PROFTUI, need, run

MEASURES = True
SAMPLERS = "perf", "timer"


def share(report, *names):
    return sum(row["total"] for row in report["rows"] if row["name"] in names) / report["total"]


class TotalsCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.brief = cls.build("brief", "-O1", "-pthread", "-D_GNU_SOURCE", source="elusive.c")

    def setUp(self):
        super().setUp()
        need_perf_events()

    def assert_whole(self, report):
        used = report["command"]["user"] + report["command"]["system"]
        self.assertAlmostEqual(report["total"], used, delta=used / 12 + 0.02)


class BriefWork(TotalsCase):
    def assert_no_function_gains(self, mode, *more, samplers=SAMPLERS):
        """Each of the two has at most its own time, and lacks only what is shown as unsampled."""
        for sampler in samplers:
            options = "--sampler", sampler, "-m", "cpu-clock", *more
            for report in self.as_both_users(*options, "--", self.brief, mode):
                self.assert_whole(report)
                own = map(float, (self.dir / "spent").read_text().split())
                (self.dir / "spent").unlink()
                unseen = share(report, "[not sampled]", "[kernel, not sampled]")
                for name, seconds in zip(("first", "second"), own):
                    true, where = seconds / report["total"], (sampler, name, report["rows"][:6])
                    self.assertLess(share(report, name), true + 0.15, where)
                    self.assertGreater(share(report, name) + unseen, true - 0.15, where)

    def test_threads_with_two_phases(self):
        self.assert_no_function_gains("phases")

    def test_brief_threads_beside_a_long_one(self):
        self.assert_no_function_gains("threads")

    def test_brief_processes_beside_a_long_one(self):
        self.assert_no_function_gains("processes")

    def test_the_timer_blames_brief_processes_for_what_they_hide(self):
        script = "for i in $(seq 1500); do (:); done"
        report = self.report("--sampler", "timer", "--", "sh", "-c", script)
        self.assertRegex(report.note("unsampled"), r"1,5\d\d short threads and processes")

    def test_work_in_step_with_the_kernels_tick(self):
        self.assert_no_function_gains("periodic")

    def test_work_in_step_that_gets_the_right_number_of_samples(self):
        self.assert_no_function_gains("frames", samplers=["timer"])

    def test_work_in_step_that_sleeps_only_between_ticks(self):
        self.assert_no_function_gains("busy", samplers=["timer"])

    def test_work_in_step_that_hardly_sleeps(self):
        self.assert_no_function_gains("tight", samplers=["timer"])

    def test_work_in_step_that_never_sleeps(self):
        self.assert_no_function_gains("clocked")

    def by_timer(self, mode, *before):
        """The report, and the true shares of `first` and `second`."""
        report = self.report(
            "--sampler", "timer", "-m", "cpu-clock", "--", *before, self.brief, mode
        )
        spent = map(float, (self.dir / "spent").read_text().split())
        return report, *(seconds / report["total"] for seconds in spent)

    def largest_gain(self, mode, *before):
        report, first, second = self.by_timer(mode, *before)
        return max(share(report, "first") - first, share(report, "second") - second)

    def test_such_work_late_in_a_run(self):
        self.assertLess(self.largest_gain("late"), 0.1)

    def test_such_work_is_noticed_within_a_quarter_of_a_second(self):
        """Either function has at most 70% of it. The median of seven runs is judged."""
        reports = [self.by_timer("fleeting")[0] for _ in range(7)]
        largest = [max(share(report, "first"), share(report, "second")) for report in reports]
        self.assertLess(statistics.median(largest), 0.85)

    def test_such_work_on_an_overloaded_machine(self):
        for _ in os.sched_getaffinity(0):
            self.start("sh", "-c", "while :; do :; done")
        self.assertLess(self.largest_gain("clocked"), 0.18)

    def test_such_work_in_a_later_thread_of_another_pid_namespace(self):
        if run("unshare", "-pf", "true", check=False).returncode:
            self.skipTest("may not make a pid namespace")
        self.assertLess(self.largest_gain("threaded", "unshare", "-pf"), 0.15)
        options = "--sampler", "timer", "-m", "wall", "--idle"
        report = self.launch(
            *options, "--", "unshare", "-pf", self.brief, "threaded", view="threads"
        )
        self.assertEqual(len(report["rows"]), 3)

    def threads_in_own_namespace(self, *command):
        """There the ids that proftui sees are as small as those of an inner namespace."""
        outer = "unshare", "-pf", "--mount-proc"
        if run(*outer, "true", check=False).returncode:
            self.skipTest("may not make a pid namespace")
        options = "--sampler", "timer", "-m", "cpu-clock", "--"
        return self.launch(*options, *command, before=outer, view="threads")["rows"]

    def test_nor_do_the_brief_threads_of_such_a_namespace_share_a_number(self):
        rows = self.threads_in_own_namespace("unshare", "-pf", self.brief, "serial")
        self.assertEqual(len(rows), 2 + 60)

    def test_nor_those_of_two_namespaces(self):
        script = 'unshare -pf "$0" serial; unshare -pf "$0" serial; exit'
        rows = self.threads_in_own_namespace("sh", "-c", script, self.brief)
        self.assertEqual(len(rows), 1 + 2 * (2 + 60))

    def assert_wait_does_not_gain(self, mode):
        need_tick_of_4_ms()
        report, _, waiting = self.by_timer(mode)
        self.assertLess(share(report, "wait_until"), waiting + 0.15)
        self.assertGreater(share(report, "wait_until", "[not sampled]"), waiting - 0.15)

    def test_a_wait_by_the_clock_does_not_gain_by_work_that_makes_no_call(self):
        self.assert_wait_does_not_gain("waiting")

    def test_nor_does_a_wait_that_does_more_than_read_the_clock(self):
        self.assert_wait_does_not_gain("checking")

    def test_other_work_before_such_a_wait_does_not_hide_it(self):
        """The median of three runs is judged."""
        need_tick_of_4_ms()
        runs = [self.by_timer("delayed") for _ in range(3)]
        gains = [share(report, "wait_until") - waiting for report, _, waiting in runs]
        self.assertLess(statistics.median(gains), 0.08)

    def test_work_after_such_a_wait_is_sampled_at_a_low_rate_too(self):
        """`first` has a second, of which a fifth passes before the loop is known to be over."""
        need_tick_of_4_ms()
        options = "--sampler", "timer", "-m", "cpu-clock", "-F", 125
        report = self.report(*options, "--", self.brief, "working")
        self.assertGreater(share(report, "[not sampled]"), 0.1)
        self.assertGreater(share(report, "first") * report["total"], 0.72)

    def test_work_that_makes_no_call_does_not_gain_by_the_wait_and_later_work_is_sampled(self):
        need_tick_of_4_ms()
        report, afterwards, waiting = self.by_timer("working")
        self.assert_whole(report)
        self.assertLess(share(report, "work_and_wait"), 1 - afterwards - waiting)
        self.assertGreater(share(report, "first"), afterwards * 0.7)

    def test_nor_does_a_distant_caller_gain_by_such_work(self):
        report = self.report("--sampler", "timer", "-m", "cpu-clock", "--", self.brief, "nested")
        self.assertLess(max(share(report, "left"), share(report, "right")), 0.65)
        self.assertGreater(share(report, "main"), 0.95)

    def unsampled_without_preempting(self, mode, processors):
        need("chrt")
        chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:processors]))
        batch = "taskset", "-c", chosen, "chrt", "--batch", "0"
        options = "--sampler", "timer", "-o", self.dir / "run.proftui"
        run(*batch, PROFTUI, *options, "--", self.brief, mode, cwd=self.dir)
        return share(self.report("-m", "cpu-clock", "run.proftui"), "[not sampled]")

    def test_a_thread_that_proftui_cannot_preempt_keeps_its_samples(self):
        self.assertLess(self.unsampled_without_preempting("yielding", 1), 0.15)

    def test_also_if_that_is_so_only_at_times(self):
        self.assertLess(self.unsampled_without_preempting("crowding", 2), 0.12)

    def test_a_brief_call_that_another_processor_cannot_see_keeps_its_samples(self):
        options = "--sampler", "timer", "-m", "cpu-clock"
        report = self.report(*options, "--", self.brief, "scattering")
        self.assertLess(share(report, "[not sampled]"), 0.1)

    def report_from_another_processor(self, mode):
        need_tick_of_4_ms()
        processors = sorted(os.sched_getaffinity(0))
        if len(processors) < 2:
            self.skipTest("needs two processors")
        ours, theirs = (("taskset", "-c", number) for number in processors[:2])
        options = "--sampler", "timer", "-o", self.dir / "run.proftui"
        run(*ours, PROFTUI, *options, "--", *theirs, self.brief, mode, cwd=self.dir)
        return self.report("-m", "cpu-clock", "run.proftui")

    def test_work_in_step_on_a_processor_that_proftui_may_not_use(self):
        report = self.report_from_another_processor("nested")
        self.assertLess(max(share(report, "left"), share(report, "right")), 0.65)

    def test_a_suspicion_that_cannot_be_confirmed_gets_a_note(self):
        report = self.report_from_another_processor("rapid")
        self.assertIn("may be wrong", report.note("live-limited"))

    def test_reading_the_clock_on_a_periodic_signal_is_not_work_in_step(self):
        report, _, _ = self.by_timer("prompted")
        self.assertLess(share(report, "[not sampled]"), 0.1)

    def test_a_loop_that_slips_through_the_tick_keeps_most_of_its_samples(self):
        need_tick_of_4_ms()
        report, _, _ = self.by_timer("slipping")
        self.assertLess(share(report, "[not sampled]"), 0.38)

    def test_so_does_a_loop_of_several_ticks(self):
        need_tick_of_4_ms()
        report, _, _ = self.by_timer("slow")
        self.assertLess(share(report, "[not sampled]"), 0.25)

    def test_a_loop_that_leaves_step_is_sampled_again(self):
        """It is in step for four of its eight seconds, and the verdict may last three more."""
        need_tick_of_4_ms()
        report, _, _ = self.by_timer("leaving")
        self.assertGreater(share(report, "[not sampled]"), 0.35)
        self.assertLess(share(report, "[not sampled]"), 0.93)

    def test_what_it_hides_stays_with_the_caller_also_when_saved(self):
        options = "--sampler", "timer", "-m", "cpu-clock", "--save", "kept"
        live = self.report(*options, "--", self.brief, "clocked")
        saved = self.report("kept/perf.data", "-m", "cpu-clock")
        self.assertAlmostEqual(share(saved, "[not sampled]"), share(live, "[not sampled]"), 3)
        for report in live, saved:
            self.assertGreater(share(report, "follow_the_clock"), 0.95)

    def test_unbroken_work_that_is_not_in_step_keeps_its_samples(self):
        report = self.report("--sampler", "timer", "-m", "cpu-clock", "--", self.brief, "unclocked")
        self.assertGreater(share(report, "first", "second"), 0.9)

    def test_long_bursts_in_step_keep_the_samples_that_can_be_trusted(self):
        report, first, second = self.by_timer("uneven")
        self.assert_whole(report)
        self.assertLess(share(report, "first"), first + 0.08)
        self.assertLess(share(report, "second"), second + 0.08)
        self.assertGreater(share(report, "second"), 0.25)

    def test_nor_do_the_samples_that_it_takes_to_notice_go_to_a_function(self):
        """A run that the machine holds up falls out of step, so the median of three is judged."""
        need_tick_of_4_ms()
        shares = []
        for folder in "abc":
            options = "--sampler", "timer", "-m", "cpu-clock", "--save", folder
            live = self.report(*options, "--", self.brief, "short")
            self.assert_whole(live)
            shares.append(share(live, "first", "second"))
            saved = self.report(f"{folder}/perf.data", "-m", "cpu-clock")
            self.assertAlmostEqual(share(saved, "first", "second"), shares[-1], places=5)
        self.assertLess(statistics.median(shares), 0.25)

    def test_samples_that_were_held_back_are_saved_in_an_order_that_perf_accepts(self):
        need("perf")
        options = "--sampler", "timer", "-m", "cpu-clock", "--save", "kept"
        live = self.report(*options, "--", self.brief, "crowd")
        listed = run("perf", "script", "-G", "-F", "sym,ip", "-i", self.dir / "kept/perf.data")
        self.assertNotIn("out of order", listed.stderr)
        self.assertEqual(listed.stdout.split().count("first"), live.row("first")["self_samples"])

    def test_also_when_threads_are_seldom_looked_at(self):
        tick_rate = round(1 / TICK)
        self.assert_no_function_gains("frames", "-F", tick_rate, samplers=["timer"])

    def test_unbroken_work_after_that_is_sampled(self):
        report = self.report("--sampler", "timer", "-m", "cpu-clock", "--", self.brief, "ending")
        self.assertGreater(report.row("second")["total"], 0.4)

    def test_work_that_drifts_slowly_against_the_tick(self):
        self.assert_no_function_gains("drifting", samplers=["timer"])

    def test_long_system_calls_do_not_look_like_work_in_step(self):
        report = self.report("--sampler", "timer", "-m", "cpu-clock", "--", self.brief, "mapping")
        self.assertLess(share(report, "[not sampled]"), 0.15)

    def test_the_end_of_a_burst_weighs_no_more_than_its_start(self):
        """A tick is as likely in either half, but by the second the clock has gained 5 to 3."""
        options = "--sampler", "timer", "-m", "cpu-clock"
        report = self.report(*options, "--", self.brief, "irregular")
        self.assert_whole(report)
        self.assertLess(share(report, "[not sampled]"), 0.15)
        early, late = (report.row(name) for name in ("first", "second"))
        weights = [row["total"] / row["total_samples"] for row in (early, late)]
        self.assertAlmostEqual(weights[1] / weights[0], 1, delta=0.25)


class Kernel(TotalsCase):
    def test_an_ordinary_user_gets_the_whole_total_and_a_way_to_see_it(self):
        command = "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=20000"
        report = self.as_nobody(*command)
        self.assert_whole(report)
        self.assertGreater(share(report, "[kernel, not sampled]"), 0.8)
        advice = re.search(r"with (--\S+ \w+)", report.note("unsampled"))[1].split()
        self.assertGreater(share(self.as_nobody(*advice, *command), "read", "__libc_read"), 0.8)
        self.assertNotIn("a longer run", str(report["notes"]))

    def test_the_cost_of_pg_is_set_apart(self):
        counted = self.build(
            "counted", "-O1", "-pg", "-pthread", "-D_GNU_SOURCE", source="elusive.c"
        )
        live = self.report("--save", "kept", "--", counted, "calls")
        self.assertEqual(live["metric"], "cpu-clock")
        for report in live, self.report("kept/perf.data"):
            self.assertGreater(share(report, "[-pg overhead]"), 0.3)
            self.assertLess(share(report, "main", "[-pg overhead]"), 1.0001)
            # A sample or two from within the exec itself have no callers.
            if "cut-stacks" in report.codes():
                self.assertRegex(report.note("cut-stacks"), r"^[01]\.\d% .* in an exec")


class Gate(TotalsCase):
    def judge(self, before, after, *options, status):
        self.shared.chmod(0o755)
        self.proftui(*options, "-o", "base.proftui", "--", *before)
        gate = "--base", "base.proftui", "--fail-above", "50"
        return self.proftui(*options, *gate, "--", *after, status=status)

    def test_time_that_has_no_sample_counts(self):
        need("setpriv")
        static = self.build(
            "static", "-O1", "-static", "-pthread", "-D_GNU_SOURCE", source="elusive.c"
        )
        base = self.plain, "first", 200
        for sampler, command in ("perf", (self.brief, "threads")), ("timer", (static, "threads")):
            self.judge(base, command, "--sampler", sampler, status=3)
        shutil.copy(self.dir / "base.proftui", self.shared)
        gate = "--base", self.shared / "base.proftui", "--fail-above", "50"
        (self.shared / "base.proftui").chmod(0o644)
        dd = "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=80000"
        self.as_nobody(*gate, "--", *dd, status=3)

    def test_a_busy_command_that_is_stopped_cannot_pass(self):
        command = self.plain, "first", 9000
        done = self.judge(command, command, "--duration", 0.5, status=4)
        self.assertIn("fixed amount of work", done.stdout)
