"""Samples against the kernel's own count of CPU time, and the kernel's other events."""

import json
import os
import re
import shutil
import signal
import subprocess

from live_support import LiveCase, is_running, need_perf_events, wait_until
from support import PROFTUI, Report

MEASURES = True


def missing_share(report):
    return float(re.match(r".*? \(([\d.]+)%\)", report.note("unsampled"))[1]) / 100


class Books(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need_perf_events()
        cls.brief = cls.build("brief", "-pthread", source="brief.c")

    def test_an_ordinary_run_balances(self):
        report = self.watch("first 500 spent cpu", program=self.plain, view="info")
        self.assertNotIn("unsampled", report.codes())
        spent = float((self.dir / "cpu").read_text())
        self.assertGreater(report["info"]["run"]["sampled_time"], spent * 0.95)

    def test_so_does_one_that_began_before_we_attached(self):
        target = self.start(self.plain, *"first 300 touch ready second 9000".split())
        self.await_file("ready")
        self.assertNotIn("unsampled", self.report("-p", target.pid, "--duration", 0.5).codes())

    def test_short_threads_are_named_and_the_remedy_finds_them(self):
        # Copies of the stack at the advised rate would be more than a sanitized build can take.
        command = "--call-graph", "fp", "--", self.brief, "threads", 600
        report = self.report(*command)
        self.assertGreater(missing_share(report), 0.5)
        advice = re.search(r"601 short threads.* -F (\d+)", report.note("unsampled"))
        report = self.report("-F", advice[1], *command)
        self.assertGreater(report.row("short_lived")["total"], 600 * 0.0005 * 0.75)

    def test_the_kernels_time_is_named_for_an_ordinary_user(self):
        # dd alone can end without one sample in its own code, and then there is no report.
        script = f"{self.plain} first 20; dd if=/dev/zero of=/dev/null bs=1M count=24000"
        report = self.as_nobody("--", "sh", "-c", script)
        self.assertGreater(missing_share(report), 0.8)
        self.assertIn("in the kernel", report.note("unsampled"))

    def test_a_set_user_id_child_is_named(self):
        if os.geteuid() or os.statvfs(self.dir).f_flag & os.ST_NOSUID:
            self.skipTest("needs root, and a folder that allows set-user-ID programs")
        program = shutil.copy(self.plain, self.dir / "other")
        os.chown(program, 65534, 65534)
        program.chmod(0o4755)
        report = self.report("--", "sh", "-c", f"{self.plain} first 200; ./other first 600")
        self.assertAlmostEqual(missing_share(report), 0.75, delta=0.1)
        self.assertIn("other changed its privileges", report.note("unsampled"))

    def test_what_was_dropped_while_we_were_stopped_is_named(self):
        script = "touch ready await go first 1000".split()
        options = "-r", "flat", "--format", "json", "-F", 4000
        watcher = self.start(PROFTUI, *options, "--", self.plain, *script, stdout=subprocess.PIPE)
        self.await_file("ready")
        command = self.command_of(watcher)
        watcher.send_signal(signal.SIGSTOP)
        self.write("go", "")
        wait_until(lambda: not is_running(command), "the command has ended")
        watcher.send_signal(signal.SIGCONT)
        report = Report(json.loads(watcher.stdout.read()))
        self.assertAlmostEqual(report["total"], 1, delta=0.05)
        self.assertAlmostEqual(missing_share(report), 1 - report.row("first")["total"], delta=0.05)
        self.assertIn("dropped while proftui was stopped", report.note("unsampled"))

    def test_the_time_of_a_pg_daemon_is_its_own(self):
        report = self.watch("first 50 daemon second 500", "-m", "time", "--duration", 60)
        note = report.note("unsampled")
        self.assertRegex(note, r"^0\.[45]\d s more CPU time was spent, mostly in forks of acts")


class Events(LiveCase):
    def test_page_faults(self):
        need_perf_events()
        brief = self.build("brief", "-pthread", source="brief.c")
        for report in self.as_both_users("-m", "page-faults", "--", brief, "faults", 150000):
            self.assertEqual(report["metric"], "page-faults")
            self.assertAlmostEqual(report.row("fault_often")["total"], 150000, delta=10000)
            self.assertAlmostEqual(report.row("fault_seldom")["total"], 50000, delta=10000)
            self.assertNotIn("unsampled", report.codes())

    def assert_refused(self, metric, reason, start=None, **options):
        arguments = "-m", metric, "--", self.plain, "touch", "ran"
        self.assertRegex((start or self.launch)(*arguments, status=1, **options), reason)
        self.assertFalse((self.dir / "ran").exists())

    def test_an_unknown_metric_is_refused_before_the_run(self):
        self.assert_refused("nosuch", "'nosuch' cannot be measured.* cpu-clock, page-faults")

    def test_so_is_an_event_that_is_not_allowed(self):
        forbid = self.build("forbid", source="forbid.c"), "perf_event_open"
        self.assert_refused("page-faults", "page-faults cannot be sampled", before=forbid)
        self.assert_refused("context-switches", "in the kernel", start=self.as_nobody)

    def test_a_counter_of_the_processor_works_or_is_refused_before_the_run(self):
        need_perf_events()
        if any(
            name.startswith(("cpu", "arm")) for name in os.listdir("/sys/bus/event_source/devices")
        ):
            report = self.watch("first 200", "-m", "instructions", program=self.plain)
            self.assertEqual(report.names()[0], "first")
        else:
            self.assert_refused("instructions", "does not offer that counter")
