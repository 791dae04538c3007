"""A launched command is safe with us, and so are the user's files."""

import json
import signal
import subprocess

from live_support import LiveCase, need_perf_events
from support import PROFTUI, Report, need

SLOW_TO_STOP = """trap 'sleep 0.3; echo done > "$1"; exit' TERM
touch "$1.ready"
while :; do sleep 0.05; done
"""


class Failing(LiveCase):
    def test_a_crash_or_a_status_is_said(self):
        for script, how in ("exit 3", "exited with status 3"), ("signal 11", "signal 11"):
            words = f"first 50 {script}".split()
            self.assertIn(how, self.report("--", self.plain, *words).note("command-failed"))
            self.assertIn(how, self.proftui("-r", "flat", "--", self.plain, *words).stderr)

    def test_success_and_our_own_stopping_are_no_failures(self):
        self.assertNotIn("command-failed", self.watch("first 50").codes())
        stopped = self.watch("first 50 await never", "--duration", 0.3)
        self.assertNotIn("command-failed", stopped.codes())


class Mistakes(LiveCase):
    def test_an_output_that_cannot_be_written_is_refused_before_the_run(self):
        for path, reason in ("no/such/x", "No such file"), (".", "Is a directory"):
            message = self.refusal("-r", "flat", "-o", path, "--", self.plain, "touch", "ran")
            self.assertIn(f"{path}: cannot write: {reason}", message)
            self.assertFalse((self.dir / "ran").exists())

    def test_the_output_may_go_to_the_new_folder_of_save(self):
        self.proftui("--save", "new", "-o", "new/x.txt", "--", self.acts, "first", 100)
        self.assertIn("first", (self.dir / "new/x.txt").read_text())

    def test_a_command_that_cannot_run_leaves_what_was_saved(self):
        saved = self.write("kept/perf.data", "an earlier run")
        self.write("not-a-program", "text").chmod(0o755)
        self.refusal("-r", "flat", "--save", "kept", "--", "./not-a-program")
        self.assertEqual(saved.read_text(), "an earlier run")

    def test_a_file_that_cannot_be_replaced_is_refused_before_the_run(self):
        need_perf_events()
        (self.dir / "kept/perf.data").mkdir(parents=True)
        self.refusal("-r", "flat", "--save", "kept", "--", self.plain, "touch", "ran")
        self.assertFalse((self.dir / "ran").exists())


class Signals(LiveCase):
    def test_every_process_gets_its_time_to_exit(self):
        need("setsid")
        self.write("slow", SLOW_TO_STOP)
        script = "sh slow child & setsid sh slow apart & wait"
        command = PROFTUI, "-r", "info", "-o", "/dev/null", "--", "sh", "-c", script
        watcher = self.start(*command, stderr=subprocess.DEVNULL)
        self.await_file("child.ready")
        self.await_file("apart.ready")
        watcher.send_signal(signal.SIGTERM)
        self.assertEqual(watcher.wait(), 0)
        for name in "child", "apart":
            self.assertEqual((self.dir / name).read_text(), "done\n")

    def test_a_slow_shutdown_is_waited_for(self):
        self.write("slow", SLOW_TO_STOP.replace("0.3", "4"))
        done = self.proftui("-r", "flat", "--duration", 1, "--", "sh", "slow", "flushed")
        self.assertEqual((self.dir / "flushed").read_text(), "done\n")
        self.assertIn("waiting up to 30 s", done.stderr)
        self.assertNotIn("SIGKILL", done.stderr)

    def test_under_nohup_a_hang_up_ends_neither_us_nor_the_command(self):
        script = "touch ready await go signal 1 count 7".split()
        command = "nohup", PROFTUI, "-r", "flat", "--format", "json", "--", self.acts, *script
        watcher = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.await_file("ready")
        watcher.send_signal(signal.SIGHUP)
        with self.assertRaises(subprocess.TimeoutExpired):
            watcher.wait(0.3)
        self.write("go", "")
        self.assertEqual(Report(json.loads(watcher.stdout.read())).row("counted")["calls"], 7)
