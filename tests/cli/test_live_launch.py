"""Starting, stopping and attaching, and what is left afterwards."""

import json
import signal
import subprocess

from live_support import LiveCase, children_of, is_running, metrics_of, need_perf_events, wait_until
from support import PROFTUI, run


class Starting(LiveCase):
    def test_commands_that_cannot_run(self):
        self.write("data", "text")
        self.write("bare", "echo").chmod(0o755)
        self.write("orphan", "#!/no/such/interpreter\n").chmod(0o755)
        for command, reason in [
            ("no-such-command", "no such command"),
            ("./absent", "No such file"),
            ("./data", "chmod +x"),
            ("/", "directory"),
            ("bare", "write ./bare"),
            ("./bare", "#! line"),
            ("./orphan", "interpreter is missing"),
        ]:
            message = self.refusal("-r", "flat", "--", command)
            self.assertIn(f"{command}: ", message)
            self.assertIn(reason, message)

    def test_no_such_process(self):
        self.assertIn("no such process", self.refusal("-r", "flat", "-p", 2**22 + 1))

    def test_a_folder_that_cannot_be_saved_in_stops_the_launch(self):
        self.write("file", "")
        message = self.refusal("-r", "flat", "--save", "file/x", "--", self.acts, "touch", "ran")
        self.assertIn("cannot save", message)
        self.assertFalse((self.dir / "ran").exists())

    def test_arguments_meet_no_shell_and_output_goes_to_standard_error(self):
        done = self.proftui("-r", "info", "--format", "json", "--", self.acts, "say", "$HOME; *")
        self.assertIn("$HOME; *\n", done.stderr)
        self.assertIn("'$HOME; *'", json.loads(done.stdout)["info"]["command"])

    def test_it_gets_our_input_and_no_other_descriptor_or_signal_setting(self):
        script = "cat; ls /proc/$$/fd; grep -E 'SigBlk|SigIgn' /proc/self/status"
        done = self.proftui("-r", "info", "--", "sh", "-c", script, input="fed\n")
        unwatched = run("sh", "-c", script, input="fed\n").stdout
        self.assertRegex(unwatched, r"^fed\n0\n1\n2\nSigBlk:\s0+\nSigIgn:")
        self.assertTrue(done.stderr.startswith(unwatched), done.stderr)

    def test_how_it_ended(self):
        for script, outcome in [("exit 3", "status 3"), ("signal 11", "signal 11")]:
            self.assertIn(outcome, self.watch(script, view="info")["info"]["run"]["outcome"])

    def test_a_plain_program_is_sampled_and_saved(self):
        need_perf_events()
        live = self.watch("first 300 second 100", "--save", "kept", program=self.plain)
        self.assertEqual(
            (metrics_of(live), live.names()[:2]), (["cpu-clock", "wall"], ["first", "second"])
        )
        self.assertEqual([path.name for path in (self.dir / "kept").iterdir()], ["perf.data"])
        self.assertEqual(self.report("kept/perf.data")["samples"], live["samples"])


class Stopping(LiveCase):
    def test_the_duration_stops_even_a_stubborn_command(self):
        script = "stubborn count 5 await never"
        report = self.watch(script, "--duration", 1)
        self.assertEqual(report.row("counted")["calls"], 5)
        self.assertNotIn("truncated", report.codes())
        self.assertIn("1 process had not exited", report.note("command-killed"))

    def test_a_command_that_handles_sigterm_writes_its_file(self):
        self.watch("graceful count 5 await never", "--duration", 1)
        self.assertEqual(self.report("gmon.out", self.acts).row("counted")["calls"], 5)

    def test_ending_us_ends_the_command_and_its_children(self):
        for number in [signal.SIGKILL, signal.SIGINT, signal.SIGTERM]:
            with self.subTest(number):
                command = [PROFTUI, "-r", "flat", "--", self.plain, "escape", "await", "never"]
                watcher = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
                pids = [int(watcher.stderr.readline())] + children_of(watcher.pid)
                pids += children_of(pids[-1])
                self.assertEqual(len(pids), 3)
                watcher.send_signal(number)
                wait_until(lambda: not any(map(is_running, pids)), "they have all ended")
