"""Attaching to several processes at once."""

import json
import os
import subprocess
from pathlib import Path

from live_support import NOBODY, LiveCase, can_be_nobody, children_of, need_perf_events, wait_until
from support import PROFTUI, Report

MEASURES = True
# Each process waits for the file `go`, so all of its work is watched.
FIRST, SECOND = "await go first 300", "await go second 100"


def is_sampling(pid):
    """Its recorders start once it has attached to every process."""
    folder = Path(f"/proc/{pid}")
    return "perf_event" in (folder / "maps").read_text() and len(os.listdir(folder / "task")) >= 3


class SeveralCase(LiveCase):
    def setUp(self):
        super().setUp()
        need_perf_events()
        self.shared.chmod(0o755)
        self.dir.chmod(0o777)

    def process(self, script, user=()):
        """The pid of one that has started."""
        process = self.start(
            *user, self.plain, "say", "up", *script.split(), stdout=subprocess.PIPE
        )
        process.stdout.readline()
        return process.pid

    def attach(self, *arguments, view="flat", user=()):
        """The report of a run that ends when its processes do."""
        viewer = self.write("proftui", PROFTUI.read_bytes()) if user else PROFTUI
        if user:
            viewer.chmod(0o755)
        command = *user, viewer, "--report", view, "--format", "json", *arguments
        watcher = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        wait_until(lambda: watcher.poll() is not None or is_sampling(watcher.pid), "it samples")
        self.write("go", "")
        output, errors = watcher.communicate(timeout=60)
        self.assertEqual(watcher.returncode, 0, errors)
        return Report(json.loads(output))

    def assert_seconds(self, report, **seconds):
        for name, expected in seconds.items():
            self.assertAlmostEqual(report.row(name)["total"], expected, delta=expected * 0.3)


class Several(SeveralCase):
    def test_a_list(self):
        report = self.attach("-p", f"{self.process(FIRST)},{self.process(SECOND)}")
        self.assert_seconds(report, first=0.3, second=0.1)

    def test_a_repeated_option_gives_each_its_row(self):
        first, second = self.process(FIRST), self.process(SECOND)
        report = self.attach("-p", first, "-p", second, view="threads")
        self.assertEqual([row["pid"] for row in report["rows"]], [first, second])

    def test_the_run_goes_on_after_the_first_has_exited(self):
        early = self.process(f"{SECOND} touch done")
        late = self.process("await done sleep 300 first 300")
        self.assert_seconds(self.attach("-p", f"{early},{late}"), first=0.3, second=0.1)

    def test_a_pid_that_is_given_twice_counts_once(self):
        first, second = self.process(FIRST), self.process(SECOND)
        report = self.attach("-p", f"{first},{second},{first}", "-p", second)
        self.assert_seconds(report, first=0.3, second=0.1)

    def test_a_child_that_is_given_before_its_parent_counts_once(self):
        parent = self.process(f"fork {FIRST} join second 100")
        wait_until(lambda: children_of(parent), "it forks")
        report = self.attach("-p", f"{children_of(parent)[0]},{parent}")
        self.assert_seconds(report, first=0.3, second=0.1)

    def test_the_total_keeps_a_child_that_ends_together_with_its_parent(self):
        """The shell reaps the parent at once, so its last total is never read."""
        script = f"{self.plain} fork {FIRST} join & echo $!; wait; touch done"
        parent = int(self.start("sh", "-c", script, stdout=subprocess.PIPE).stdout.readline())
        late = self.process("await done second 300 sleep 200")
        facts = self.attach("-p", f"{parent},{late}", view="info")["info"]["run"]
        self.assertAlmostEqual(facts["user_time"] + facts["system_time"], 0.6, delta=0.15)

    def test_a_pid_that_does_not_exist_is_named(self):
        missing = int(Path("/proc/sys/kernel/pid_max").read_text())
        running = self.process(FIRST)
        for pids in f"{running},{missing}", f"{missing},{running}":
            said = self.refusal("--report", "flat", "-p", pids)
            self.assertIn(f"process {missing}: no such process", said)


class AsNobody(SeveralCase):
    def setUp(self):
        super().setUp()
        if not can_be_nobody():
            self.skipTest("needs root, and perf_event_paranoid at 2")

    def test_its_own_processes(self):
        pids = f"{self.process(FIRST, NOBODY)},{self.process(SECOND, NOBODY)}"
        self.assert_seconds(self.attach("-p", pids, user=NOBODY), first=0.3, second=0.1)

    def test_another_users_process_does_not_hide_its_own(self):
        for order in 1, -1:
            (self.dir / "go").unlink(missing_ok=True)
            pids = [self.process(FIRST, NOBODY), self.process(SECOND)][::order]
            report = self.attach("-p", pids[0], "-p", pids[1], user=NOBODY)
            self.assert_seconds(report, first=0.3)
            self.assertNotIn("second", report.names())
            self.assertIn("1 of 2 threads are not sampled", report.note("live-limited"))
