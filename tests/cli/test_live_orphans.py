"""We end only what we are asked to end, and a run that is cut off is kept."""

import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

from live_support import LiveCase, await_idle, children_of, is_running, need_perf_events, wait_until
from support import PROFTUI, SANITIZED

# It prints, and starts a child, only once the test says so.
JOB = """echo $$ > "$1.pid"
until [ -e go ]; do sleep 0.02; done
echo still here && /bin/echo and a child && echo finished > "$1"
"""
WAIT_FOR_JOB = "until [ -s job.pid ]; do sleep 0.01; done"


class Orphans(LiveCase):
    def setUp(self):
        super().setUp()
        self.write("job.sh", JOB)
        self.addCleanup(self.write, "go", "")

    def job(self):
        wait_until(lambda: (self.dir / "job.pid").exists(), "the job has started")
        wait_until((self.dir / "job.pid").read_text, "the job has a pid")
        return int((self.dir / "job.pid").read_text())

    def run_to_log(self, *arguments):
        with (self.dir / "log").open("w") as log:
            self.assertEqual(self.start(PROFTUI, *arguments, stdout=log, stderr=log).wait(), 0)
        return (self.dir / "log").read_text()

    def assert_it_lives_on(self):
        self.assertTrue(is_running(self.job()))
        before = (self.dir / "log").read_text()
        self.write("go", "")
        wait_until(lambda: not is_running(self.job()), "the job has ended")
        self.assertEqual((self.dir / "job").read_text(), "finished\n")
        self.assertEqual((self.dir / "log").read_text(), before + "still here\nand a child\n")

    def test_a_background_job_outlives_us(self):
        script = f"sh job.sh job & {WAIT_FOR_JOB}"
        said = self.run_to_log("-r", "flat", "--", "sh", "-c", script)
        self.assertIn(f"sh was left running. Watch it with `proftui -p {self.job()}`", said)
        self.assert_it_lives_on()

    def test_a_duration_leaves_it_running_too(self):
        script = f"sh job.sh job & {WAIT_FOR_JOB}"
        said = self.run_to_log("-r", "flat", "--duration", 1.5, "--", "sh", "-c", script)
        self.assertIn("left running", said)
        self.assert_it_lives_on()

    def test_stopping_the_command_spares_a_daemon_that_it_started(self):
        script = f"setsid -f sh job.sh job; {WAIT_FOR_JOB}; exec sleep 600"
        said = self.run_to_log("-r", "flat", "--duration", 1.5, "--", "sh", "-c", script)
        self.assertIn(f"-p {self.job()}`", said)
        self.assert_it_lives_on()

    def test_killing_us_spares_what_outlived_the_command(self):
        script = f"echo $$ > root.pid; sh job.sh job & {WAIT_FOR_JOB}"
        with (self.dir / "log").open("w") as log:
            command = PROFTUI, "-r", "flat", "--duration", 600, "--", "sh", "-c", script
            watcher = self.start(*command, stdout=log, stderr=log)
        self.job()
        root = Path("/proc", (self.dir / "root.pid").read_text().strip())
        wait_until(lambda: not root.exists(), "the command has exited")
        watcher.kill()
        watcher.wait()
        self.assert_it_lives_on()

    def test_a_duration_goes_on_watching_a_daemon(self):
        script = "daemon sleep 400 first 300"
        report = self.watch(script, "--duration", 60, program=self.plain)
        self.assertAlmostEqual(report.row("first")["total"], 0.3, delta=0.1)
        self.assertNotIn("left-running", report.codes())


class Rescue(LiveCase):
    def start_run(self, *arguments, script="first 300 touch ready await go touch done"):
        return self.start_command(*arguments, "--", self.plain, *script.split())

    def start_command(self, *arguments):
        self.env = {"XDG_STATE_HOME": str(self.dir / "state")}
        command = PROFTUI, "-r", "flat", *arguments
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        watcher = self.start(*command, env={**os.environ, **self.env}, text=True, **pipes)
        self.addCleanup(self.write, "go", "")
        self.await_file("ready")
        return watcher

    def kept(self):
        return sorted(self.dir.glob("state/proftui/*.proftui"))

    def test_a_hang_up_keeps_the_run_and_only_the_newest_few_stay(self):
        for number in range(7):
            os.utime(self.write(f"state/proftui/old{number}.proftui", ""), (number + 1, number + 1))
        watcher = self.start_run(script="first 300 sleep 300 touch ready await go")
        await_idle(watcher)
        watcher.send_signal(signal.SIGHUP)
        watcher.communicate()
        *old, new = self.kept()
        self.assertEqual([path.stem for path in old], ["old3", "old4", "old5", "old6"])
        self.assertAlmostEqual(self.report(new).row("first")["total"], 0.3, delta=0.1)
        for _ in range(2):
            self.assertIn(f"proftui {new}", self.proftui(status=1, env=self.env).stderr)

    def test_a_hang_up_keeps_the_time_that_only_the_kernel_counted(self):
        """The children are static, so the timer is not in them, and too brief to be observed."""
        child = self.build("static", "-static")
        script = f"""for n in $(seq 300); do {child} first 5; done; times > times
            sleep 1.5; touch ready; until [ -e go ]; do sleep 0.1; done"""
        watcher = self.start_command("--sampler", "timer", "--", "sh", "-c", script)
        watcher.send_signal(signal.SIGHUP)
        watcher.communicate()
        (kept,) = self.kept()
        times = re.findall(r"(\d+)m([\d.]+)s", (self.dir / "times").read_text())
        used = sum(60 * int(minutes) + float(seconds) for minutes, seconds in times)
        total = self.report(kept, "-m", "cpu-clock")["total"]
        self.assertAlmostEqual(total, used, delta=0.1 * used + 0.05)

    def test_a_system_call_that_a_hang_up_interrupts_counts_once(self):
        script = f"echo $$ > pid; exec {self.plain} first 50 touch ready draw {signal.SIGHUP:d}"
        options = "--format", "json", "--sampler", "timer", "-m", "cpu-clock"
        watcher = self.start_command(*options, "--", "sh", "-c", script)
        stat = Path("/proc", (self.dir / "pid").read_text().strip(), "stat")
        wait_until(lambda: int(stat.read_text().split()[14]) >= 40, "it is well into the call")
        watcher.send_signal(signal.SIGHUP)
        report = json.loads(watcher.communicate()[0])
        used = report["command"]["user"] + report["command"]["system"]
        self.assertAlmostEqual(report["total"], used, delta=0.1)

    def exhaust_memory(self, watcher):
        """The heap has room to spare, which the command's ever new stacks then use up."""
        await_idle(watcher)
        pages = int(Path(f"/proc/{watcher.pid}/statm").read_text().split()[0])
        limit = pages * resource.getpagesize()
        resource.prlimit(watcher.pid, resource.RLIMIT_AS, (limit, limit))
        self.write("more", "")
        wait_until(self.kept, "the run is kept")

    def test_after_running_out_of_memory_the_last_orphan_still_ends_the_run(self):
        need_perf_events()
        if SANITIZED:
            self.skipTest("the sanitizers' allocator aborts under a limit")
        script = "first 300 sleep 300 touch ready await more daemon touch forked wander go"
        watcher = self.start_run("-F", 20000, "--duration", 600, script=script)
        (keeper,) = children_of(watcher.pid)
        self.exhaust_memory(watcher)
        self.await_file("forked")
        for orphan in children_of(keeper):
            os.kill(orphan, signal.SIGKILL)
        self.assertIn("out of memory", watcher.communicate(timeout=20)[1])

    def test_running_out_of_memory_keeps_the_run_and_the_command(self):
        need_perf_events()
        if SANITIZED:
            self.skipTest("the sanitizers' allocator aborts under a limit")
        script = "first 300 sleep 300 touch ready await more wander go touch done"
        watcher = self.start_run("-F", 20000, script=script)
        self.exhaust_memory(watcher)
        self.assertAlmostEqual(self.report(*self.kept()).row("first")["total"], 0.3, delta=0.1)
        self.write("go", "")
        printed, said = watcher.communicate()
        self.assertTrue((self.dir / "done").exists())
        self.assertRegex(printed, r"\bfirst\b")
        self.assertRegex(said, f"out of memory.*{re.escape(self.kept()[0].name)}")
