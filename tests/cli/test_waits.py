"""The metric wall of a live program, against the times that the program takes itself."""

import collections
import os
import re
import shutil
import signal
import subprocess
import time

from live_support import NOBODY, LiveCase, can_be_nobody, metrics_of, need_perf_events
from support import PROFTUI, need, run

MEASURES = True
KINDS = "sleep", "lock", "pipe", "network", "poll", "child"
# From glibc 2.41 on, these lie between a function and its system call.
CANCELLING = r"(\w+syscall_cancel\w*;|libc.so.6\+0x\w+;)*"


def waits_by_place(folded):
    """Seconds by place and kind, without the time spent ready to run."""
    seconds = collections.Counter()
    for line in folded.splitlines():
        found = re.search(r";(in_\w+);.*\[waiting: (?!cpu)(\w+)\] (\d+)$", line)
        if found:
            seconds[found[1], found[2]] += int(found[3]) / 1e9
    return seconds


def printed(text):
    return {name: float(value) for name, value in re.findall(r"^(\w+) ([\d.]+)$", text, re.M)}


class WaitsCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.shared.chmod(0o755)
        cls.waiter = cls.build("waiter", "-w", "-O1", "-pthread", source="waiter.c")
        cls.static = cls.build("static", "-w", "-O1", "-pthread", "-static", source="waiter.c")
        cls.forbid = cls.build("forbid", source="forbid.c")
        cls.viewer = shutil.copy(PROFTUI, cls.shared)

    def setUp(self):
        super().setUp()
        self.dir.chmod(0o777)

    def assert_places(self, folded, expected, share=0.1):
        """`expected` gives each place's kind and seconds."""
        seconds = waits_by_place(folded)
        for place, (kind, own) in expected.items():
            self.assertAlmostEqual(
                seconds[place, kind], own, delta=own * share, msg=(place, seconds)
            )

    def assert_kinds(self, folded, output):
        own = printed(output)
        self.assert_places(folded, {f"in_{kind}": (kind, own[f"in_{kind}"]) for kind in KINDS})

    def folded(self, *arguments, before=()):
        command = self.viewer, "--export", "folded", "-m", "wall", "--idle", *arguments
        return run(*before, *command, cwd=self.dir)


class Figures(WaitsCase):
    def check_places(self, *before, program=None):
        done = self.folded("--", program or self.waiter, "kinds", before=before)
        self.assert_kinds(done.stdout, done.stderr)
        self.assertNotRegex(done.stdout, r"\[truncated\].*;in_")

    def test_each_place_has_its_time_and_kind(self):
        self.check_places()

    def test_so_it_has_for_an_ordinary_user(self):
        if not can_be_nobody():
            self.skipTest("needs root")
        self.check_places(*NOBODY)

    def test_and_with_the_timer_sampler(self):
        self.check_places(self.forbid, "perf_event_open")

    def test_and_where_no_sampler_works(self):
        self.check_places(self.forbid, "perf_event_open", program=self.static)

    def test_fsync_waits_for_the_disk(self):
        done = self.folded("--", self.waiter, "disk")
        own = printed(done.stderr)["in_disk"]
        if own < 0.2:
            self.skipTest("this disk makes no one wait")
        self.assert_places(done.stdout, {"in_disk": ("disk", own)})

    def test_short_waits_keep_their_share_beside_long_ones(self):
        done = self.folded("--", self.waiter, "mixed", 2)
        own = printed(done.stderr)
        # Some hundreds of looks share the time out. `make bench` has the tighter limit.
        self.assert_places(done.stdout, {place: ("sleep", own[place]) for place in own}, 0.3)
        self.assertAlmostEqual(
            sum(waits_by_place(done.stdout).values()), sum(own.values()), delta=0.2
        )

    def test_running_and_waiting_add_up_to_a_life_with_time_in_the_kernel(self):
        ways = [(), (self.forbid, "perf_event_open"), *[NOBODY] * bool(can_be_nobody())]
        for before in ways:
            report = self.launch(
                "--", self.waiter, "life", before=before, viewer=self.viewer, view="threads"
            )
            (row,), command = report["rows"], report["command"]
            self.assertAlmostEqual(row["running"], command["user"] + command["system"], delta=0.05)
            self.assertAlmostEqual(
                row["running"] + row["ready"] + row["waiting"],
                command["wall"],
                delta=command["wall"] / 10,
            )

    def test_a_program_that_a_second_thread_runs_by_exec_is_followed(self):
        report = self.report("-m", "wall", "--idle", "--", self.waiter, "hand_over")
        self.assertAlmostEqual(report.row("[waiting: sleep]")["self"], 1.2, delta=0.3)

    def test_being_ready_to_run_is_told_from_waiting(self):
        need("taskset")
        script = f"{self.waiter} pool 0 0.15 & exec {self.waiter} pool 0 0.15"
        processor = re.search(r"\d+$", run("sh", "-c", "taskset -cp $$").stdout.strip())[0]
        report = self.report("-m", "wall", "--", "taskset", "-c", processor, "sh", "-c", script)
        self.assertGreater(report.row("[waiting: cpu]")["self"], 0.15)
        self.assertGreater(report.row("work")["total"], 0.4)
        self.assertNotIn("other-metric", report.codes())

    def test_a_long_queue_stays_with_the_function_that_was_preempted(self):
        need("taskset")
        script = f"for i in $(seq 100); do {self.build('acts')} first 25 & done; wait"
        processor = min(os.sched_getaffinity(0))
        command = "--", "taskset", "-c", processor, "sh", "-c", script
        rows = self.report("-m", "wall", "--min", 0, *command, view="tree")["rows"]
        queued = [row for row in rows if row["name"] == "[waiting: cpu]"]
        self.assertGreater(sum(row["total"] for row in queued), 50)
        under_none = sum(row["total"] for row in queued if row["depth"] == 0)
        self.assertLess(under_none, sum(row["total"] for row in queued) * 0.015)

    def longest_wait_with_a_stop(self, script):
        """proftui is stopped a moment after `touch stop`, until a moment after `touch slept`."""
        command = PROFTUI, "-o", "run.proftui", "--", self.build("acts"), *script.split()
        watcher = self.start(*command, stderr=subprocess.DEVNULL)
        for file, number in ("stop", signal.SIGSTOP), ("slept", signal.SIGCONT):
            self.await_file(file)
            time.sleep(0.05)
            watcher.send_signal(number)
            (self.dir / file).unlink()
        watcher.wait()
        report = self.report("run.proftui", "-m", "wall", view="tree")
        self.assertNotIn("trace", str(report["notes"]))
        waits = [row for row in report["rows"] if row["name"].startswith("[waiting")]
        return max(waits, key=lambda row: row["total"])

    def test_a_wait_that_no_look_saw_is_given_to_no_function(self):
        """When proftui goes on, it finds the program running, or in another wait."""
        for afterwards in "second", "sleep":
            script = f"first 300 touch stop first 400 sleep 900 touch slept {afterwards} 500"
            longest = self.longest_wait_with_a_stop(script)
            self.assertEqual((longest["name"], longest["depth"]), ("[waiting: other]", 0))
            self.assertGreater(longest["total"], 0.8)

    def test_unless_the_thread_is_in_the_same_wait_before_and_after(self):
        longest = self.longest_wait_with_a_stop(
            "first 100 touch stop" + " sleep 300" * 4 + " touch slept sleep 400"
        )
        self.assertEqual(longest["name"], "[waiting: sleep]")
        self.assertGreater(longest["total"], 1.4)

    def test_watching_interrupts_no_call_and_shortens_no_write(self):
        for before in (), (self.forbid, "perf_event_open"):
            done = self.folded("--", self.waiter, "harm", before=before)
            self.assertEqual(printed(done.stderr), {"interruptions": 0, "short_writes": 0})
            self.assertRegex(done.stdout, rf"epoll_wait;{CANCELLING}\[waiting: poll\]")
            self.assertRegex(done.stdout, rf"write;{CANCELLING}\[waiting: pipe\]")

    def test_a_saved_run_has_the_same_waits_and_perf_opens_it(self):
        live = self.folded("--save", "kept", "--", self.waiter, "life").stdout
        self.assertEqual(waits_by_place(self.folded("kept/perf.data").stdout), waits_by_place(live))
        self.assertGreater(waits_by_place(live)["in_sleep", "sleep"], 0.25)
        need("perf")
        done = run("perf", "report", "--stdio", "-i", "kept/perf.data", cwd=self.dir)
        self.assertNotRegex(done.stderr, "(?i)unknown|fail|order")
        self.assertIn("work", done.stdout)
        # From version 7 on, perf warns if the file does not say this.
        header = run("perf", "report", "--header-only", "-i", "kept/perf.data", cwd=self.dir)
        self.assertIn(f"nrcpus online : {os.cpu_count()}", header.stdout)


class LongRuns(WaitsCase):
    def test_threads_that_ended_long_ago_share_a_row_and_keep_their_time(self):
        need_perf_events()
        run_options = "-F", 20000, "--call-graph", "fp", "--save", "kept"
        shown = "-n", 0, "-m", "wall", "--idle"
        live = self.report(*shown, *run_options, "--", self.waiter, "throng", 7000, view="threads")
        saved = self.report(*shown, "kept/perf.data", view="threads")
        self.assertRegex(" ".join(live.names()), r"waiter \([\d,]+ ended\)")
        self.assertLess(len(live["rows"]), min(2020, len(saved["rows"]) - 500))
        self.assertEqual(sum(row["threads"] for row in live["rows"]), len(saved["rows"]))
        self.assertEqual(live["total"], saved["total"])
        self.assertAlmostEqual(sum(row["total"] for row in live["rows"]), live["total"])


class Notes(WaitsCase):
    def test_waiting_comes_before_the_libraries_and_the_metric_stays(self):
        profiled = self.build("profiled", "-w", "-pg", "-pthread", source="waiter.c")
        for program in self.waiter, profiled:
            report = self.report("--", program, "convoy")
            self.assertEqual(report["metric"], "cpu-clock")
            self.assertEqual(report.codes()[0], "other-metric")
            self.assertRegex(report.note("other-metric"), r"waiting, mostly for locks.* -m wall")

    def test_idle_threads_are_left_out_until_asked_for(self):
        report = self.report("-m", "wall", "--save", "kept", "--", self.waiter, "pool", 20, 0.5)
        self.assertNotIn("stay_idle", report.names())
        self.assertRegex(report.note("idle-hidden"), "^20 idle threads.*--idle")
        shown = self.report("-m", "wall", "--idle", "kept/perf.data")
        self.assertGreater(shown.row("stay_idle")["total"], 20 * 0.45)
        self.assertNotIn("other-metric", self.report("kept/perf.data").codes())

    def test_a_sleep_between_a_scripts_steps_is_not_idle(self):
        report = self.report("-m", "wall", "--", "sh", "-c", f"sleep 0.3; {self.waiter} pool 0 0.1")
        self.assertGreater(report.row("[waiting: sleep]")["self"], 0.25)

    def test_a_hung_process_shows_where_within_a_second(self):
        target = self.start(self.waiter, "hang")
        self.await_file("hanging")
        for before in (), (self.forbid, "perf_event_open"):
            report = self.launch("-p", target.pid, "--duration", 0.5, before=before)
            self.assertEqual((report["metric"], report.names()[0]), ("wall", "[waiting: lock]"))
            for name in "hang_here", "main", "_start":
                self.assertEqual(report.row(name)["total"], report.row("[waiting: lock]")["self"])
        self.assertIsNone(target.poll())

    def test_without_the_right_to_trace_the_time_is_still_counted(self):
        report = self.as_nobody("-m", "wall", "--", self.waiter, "hide")
        self.assertRegex(report.note("live-limited"), "has no stack.*right to trace.*root")
        waiting = sum(row["self"] for row in report["rows"] if "[waiting" in row["name"])
        self.assertGreater(waiting, 0.27)

    def test_a_program_that_ends_at_once_has_nothing_to_show(self):
        done = run(
            *(self.forbid, "perf_event_open", PROFTUI, "-r", "flat", "--", self.static, "none"),
            check=False,
        )
        self.assertIn("Nothing was measured", done.stderr)


class Ranks(WaitsCase):
    def test_a_rank_that_spins_is_told_from_one_that_works(self):
        need("mpicc.mpich", "mpiexec.mpich")
        program = self.build("uneven", source="uneven.c", compiler="mpicc.mpich")
        report = self.report("--", "mpiexec.mpich", "-n", 2, program, view="threads")
        early, late = ([row for row in report["rows"] if row["rank"] == n][0] for n in (0, 1))
        self.assertAlmostEqual(early["running"] - early["mpi"], 0.1, delta=0.04)
        self.assertAlmostEqual(late["running"] - late["mpi"], 0.6, delta=0.08)
        self.assertGreater(early["mpi"], late["mpi"] + 0.1)
        self.assertGreater(late["waiting"], 0.29)
        # 0.6 against a mean of 0.35, though both ranks ran about as long.
        self.assertAlmostEqual(report["spread"]["imbalance"], 0.6 / 0.35 - 1, delta=0.15)


class Files(WaitsCase):
    def record(self, *options):
        need("perf")
        need_perf_events()
        command = "perf", "record", "-q", "-N", "-o", "perf.data", *options, self.waiter, "kinds"
        done = run(*command, cwd=self.dir, check=False)
        if done.returncode:
            self.skipTest("perf may not record this")
        return done.stdout

    def test_switches_with_stacks_give_each_place_from_the_file_and_its_text(self):
        own = self.record("--call-graph", "dwarf", "-e", "sched:sched_switch", "--switch-events")
        script = run(
            "perf", "script", "-i", "perf.data", "--no-inline", "--show-switch-events", cwd=self.dir
        )
        for name in "perf.data", self.write("perf.txt", script.stdout):
            seconds = waits_by_place(self.folded(name).stdout)
            # A switch does not tell how long the woken thread was queued.
            for kind in KINDS:
                self.assertGreater(seconds[f"in_{kind}", kind], 0.95 * printed(own)[f"in_{kind}"])
                self.assertLess(seconds[f"in_{kind}", kind], self.report(name)["duration"])

    def test_switches_alone_give_the_time_and_the_remedy(self):
        own = sum(printed(self.record("-e", "cpu-clock", "--switch-events")).values())
        report = self.report("-m", "wall", "--idle", "perf.data")
        self.assertGreater(report.row("[waiting: other]")["self"], own)
        self.assertIn("-e sched:sched_switch", report.note("no-stacks"))
        self.assertEqual(metrics_of(report)[-1], "wall")
