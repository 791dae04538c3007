"""The timer sampler with an old glibc, in Go, and under gVisor."""

import json
import os
from pathlib import Path

from cli.test_timer import TIMER
from cli.test_timer_harm import HarmCase
from support import PROFTUI, Report, run


class OldGlibc(HarmCase):
    def old_program(self, name):
        root = os.environ.get("OLD_GLIBC")
        self.assertTrue(root, "Set OLD_GLIBC: see tests/systems/rules.mk.")
        linker = next(Path(root).glob("lib*/**/ld-2.*.so"))
        start_files = next(Path(root).glob("usr/lib*/**/crt1.o")).parent
        search = f"--dynamic-linker={linker},--disable-new-dtags,-rpath={linker.parent}"
        flags = [f"--sysroot={root}", f"-B{start_files}", f"-Wl,--no-as-needed,{search}"]
        program = self.program(name, *flags, "-lrt", "-ldl")
        self.assertIn(f"{linker.parent}/libc.so.6", run(linker, "--list", program).stdout)
        return program

    def test_signals_and_the_timers_of_librt(self):
        self.assert_signals_undisturbed(self.old_program("signal_stacks"))

    def test_threads_and_children(self):
        report = self.sample(self.old_program("habits"), "family")
        for name, seconds in ("work", 0.2), ("in_thread", 0.3), ("in_child", 0.4):
            self.assert_seconds(report, name, seconds)


class Go(HarmCase):
    def test_its_handlers_keep_off_the_stacks_of_goroutines(self):
        run("go", "build", "-o", self.dir / "signals", TIMER / "signals.go")
        report = self.sample(self.dir / "signals")
        self.assertEqual(report.output, "done\n")
        self.assertGreater(report.row("main.fibonacci")["self"], report["total"] / 5)


class Gvisor(HarmCase):
    def sandboxed(self, *arguments):
        runsc = ["runsc", f"--root={self.dir}", "--network=none", "--ignore-cgroups", "do"]
        return run(
            *runsc, PROFTUI.resolve(), "-r", "flat", "--format=json", *arguments, check=False
        )

    def test_a_command_is_not_run_for_nothing(self):
        done = self.sandboxed("--", "echo", "ran")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"^proftui: echo was not run.*gVisor.*--sampler timer")

    def assert_left_alone(self, expected, *command):
        """With -m time it is run, in case it starts a -pg program."""
        refusal = r"proftui: .*gVisor.*--sampler timer"
        done = self.sandboxed("-m", "time", "--", *command)
        self.assertRegex(done.stderr, f"^{expected}\n{refusal}")

    def test_no_exec_is_killed(self):
        script = "for i in $(seq 30); do env env env env true || echo died; done; echo done"
        self.assert_left_alone("done", "sh", "-c", script)

    def test_no_wait_is_interrupted(self):
        self.assert_left_alone("0 interrupted, 0 short", self.habits, "waits")

    def test_a_program_that_was_built_with_pg_needs_no_option(self):
        program = self.build("acts_pg", "-pg")
        done = self.sandboxed("--", "env", "-C", "/tmp", program, "count", 7, "linger")
        self.assertEqual(Report(json.loads(done.stdout)).row("counted")["calls"], 7)

    def test_the_timer_can_be_asked_for(self):
        done = self.sandboxed("--sampler", "timer", "--", self.habits, "plain", 500000)
        self.assertTrue(done.stdout, done.stderr)
        self.assert_seconds(Report(json.loads(done.stdout)), "work", 0.5)
