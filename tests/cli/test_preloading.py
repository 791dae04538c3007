"""How the agent gets into programs never shows. What they print unwatched is the expected value."""

import os
import re
import shlex
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from live_support import NOBODY, LiveCase, children_of, is_running, wait_until
from support import PROFTUI, PROGRAMS, need, run

PRELOADING = PROGRAMS / "preloading"
TIMER, HEAP = ["--sampler", "timer"], ["-m", "alloc-bytes"]
WAYS = "execvp", "posix_spawn", "system", "popen", "syscall"


def each_way(command):
    return [word for way in WAYS for word in (way, command)]


def holder_of(watcher):
    def holders():
        pids = children_of(watcher.pid)
        return [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "proftui-library\n"]

    wait_until(holders, "the library has a holder")
    return holders()[0]


class PreloadingCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.shared.chmod(0o755)
        cls.starts = cls.starts_with("starts")

    @classmethod
    def starts_with(cls, name, *flags, compiler="gcc"):
        return cls.build(
            name, "-pthread", *flags, source=PRELOADING / "starts.c", compiler=compiler
        )

    def assert_unchanged(self, *command, jobs=(TIMER, HEAP)):
        kept = [f"{name}={os.environ[name]}" for name in ("PATH", "ASAN_OPTIONS", "LSAN_OPTIONS")]
        plain = run("env", "-i", *kept, *command, cwd=self.dir)
        for job in jobs:
            watched = PROFTUI, "-r", "flat", *job, "--", *command
            done = run("env", "-i", *kept, *watched, cwd=self.dir, check=False)
            output = re.sub(r"(?m)^(proftui:|note \(|note: --report info).*\n", "", done.stderr)
            self.assertEqual(output, plain.stdout + plain.stderr)
        return plain.stdout


class Environment(PreloadingCase):
    def test_a_program_and_its_children_see_their_own(self):
        output = self.assert_unchanged(self.starts, "environment", *each_way("/usr/bin/env"))
        self.assertIn("found the auxiliary vector", output)

    def test_the_users_own_values_come_back_in_their_places(self):
        for settings in (
            [],
            ["LD_PRELOAD=", "A=1", "ASAN_OPTIONS=", "B=2"],
            ["ASAN_OPTIONS=verify_asan_link_order=0:color=never", "LD_PRELOAD=libm.so.6 ", "A=1"],
        ):
            with self.subTest(settings):
                acts = "environment", *each_way("/usr/bin/env")
                self.assert_unchanged("env", "-i", *settings, self.starts, *acts)

    def test_static_musl_and_sanitized_programs(self):
        need("musl-gcc")
        for program in (
            self.starts_with("static", "-static"),
            self.starts_with("musl", compiler="musl-gcc"),
            self.starts_with("sanitized", "-fsanitize=address"),
        ):
            with self.subTest(program.name):
                acts = "environment", *each_way("/usr/bin/env")
                self.assert_unchanged(program, *acts, jobs=[TIMER])
                self.assert_unchanged("env", "-i", program, *acts)

    def test_ldd_lists_no_library_of_ours(self):
        self.assertIn("libc.so", self.assert_unchanged("sh", "-c", "ldd /bin/sh | cut -d'(' -f1"))

    def test_a_program_that_mounts_over_the_library(self):
        self.need_mounts()
        self.assert_unchanged(self.starts, "hide", *each_way("/bin/echo"))

    def test_a_launcher_that_forwards_its_variables_to_another_host(self):
        self.need_mounts()
        host = self.starts_with("host", "-static")
        script = f'exec env -i {host} hide system "$(export -p); /bin/echo 42"'
        self.assertEqual(self.assert_unchanged("sh", "-c", script), "42\nstatus 0\n")


class Children(PreloadingCase):
    def test_the_children_of_system_and_popen_are_followed(self):
        child = f"{self.starts} allocate"
        report = self.report(*HEAP, "--", self.starts, "system", child, "popen", child)
        self.assertEqual(report.row("allocate")["self"], 6000000)

    def test_a_child_that_is_started_past_the_hooks_is_named(self):
        child = self.write("child", f"#!/bin/sh\nexec {self.plain} await heard\n")
        child.chmod(0o755)
        command = PROFTUI, "-r", "flat", "-o", "report", *HEAP, "--", self.starts, "syscall", child
        watcher = self.start(*command, stderr=subprocess.PIPE, text=True)
        self.assertRegex(watcher.stderr.readline(), "cannot be seen.*started it without")
        self.write("heard", "")

    def test_system_keeps_its_statuses_and_signals(self):
        commands = "exit 3", "kill $$", "kill -INT $PPID; kill -INT $$", "echo $0 $#", ""
        acts = [word for command in commands for word in ("system", command)]
        output = self.assert_unchanged(self.starts, *acts, "signals")
        self.assertRegex(output, "^status 768\nstatus 15\nstatus 2\nsh 0\n")
        self.assert_unchanged("env", "--ignore-signal=INT", self.starts, *acts, "signals")

    def test_system_beside_other_threads_and_cancelled(self):
        output = self.assert_unchanged(self.starts, "cancel", "signals")
        self.assertRegex(output, "ignored 1, blocked 0\nchildren left: 0\nignored 0, blocked 0\n$")

    def test_popen_in_several_threads(self):
        self.assertIn("0 failed\n" * 4, self.assert_unchanged(self.starts, "pipes", "environment"))


class AfterProftui(PreloadingCase):
    def outlive(self, scripts, job, user=()):
        """Starts each script in the background, and makes the file `gone` once the library is."""
        self.dir.chmod(0o777)
        jobs = [f"({script}; : > {i}.done) > {i}.out 2>&1 &" for i, script in enumerate(scripts)]
        script = " ".join([*jobs, f"{self.starts} await seen"])
        program = shutil.copy(PROFTUI, self.dir)
        command = *user, program, "-r", "flat", "-o", "report", *job, "--", "sh", "-c", script
        watcher = self.start(*command, stderr=self.enterContext(open(self.dir / "errors", "w")))
        holder = holder_of(watcher)
        self.await_file(f"{len(scripts) - 1}.out")
        self.write("seen", "")
        self.assertEqual(watcher.wait(), 0, (self.dir / "errors").read_text())
        wait_until(lambda: not is_running(holder), "the library is gone")
        self.write("gone", "")
        for i, script in enumerate(scripts):
            self.await_file(f"{i}.done")
            plain = run("sh", "-c", f"exec 2>&1; {script}", cwd=self.dir).stdout
            self.assertEqual((self.dir / f"{i}.out").read_text(), plain, script)

    def scripts(self):
        python = """import os, subprocess, time
while not os.path.exists("gone"): time.sleep(0.01)
subprocess.run("/bin/echo"); os.system("/bin/echo")"""
        return [
            shlex.join([str(self.starts), "await", "gone", *each_way("/bin/echo")]),
            shlex.join(["/usr/bin/python3", "-c", python]),
            "until [ -e gone ]; do sleep 0.02; done; /bin/echo hello",
        ]

    def test_later_children_of_c_python_and_a_shell(self):
        need("/usr/bin/python3")
        self.outlive(self.scripts(), TIMER)

    @unittest.skipUnless(os.geteuid() == 0, "needs root, to change users")
    def test_the_same_for_an_ordinary_users_heap(self):
        need("setpriv", "/usr/bin/python3")
        self.outlive(self.scripts(), HEAP, user=NOBODY)

    def test_a_child_that_is_being_linked_as_proftui_ends(self):
        # The dynamic linker reads this before our library, and so waits until it is closed.
        os.mkfifo(self.dir / "slow.so")
        script = "(LD_PRELOAD=./slow.so /bin/echo linked; : > done) > out 2>&1 &"
        command = "sh", "-c", f"{script} {self.starts} await seen"
        options = "-r", "flat", "-o", "report", *TIMER
        watcher = self.start(PROFTUI, *options, "--", *command, stderr=subprocess.DEVNULL)
        holder = holder_of(watcher)
        with open(self.dir / "slow.so", "w"):
            self.write("seen", "")
            watcher.wait()
            time.sleep(0.1)
        self.await_file("done")
        self.assertRegex((self.dir / "out").read_text(), r"\A.*slow.so.*\nlinked\n\Z")
        wait_until(lambda: not is_running(holder), "the library is gone")

    def test_later_children_of_go(self):
        need("go")
        for mode in "internal", "external":
            flags = f"-ldflags=-linkmode={mode}"
            run("go", "build", flags, "-o", self.dir / mode, PRELOADING / "starts.go")
        self.outlive(["./internal gone", "./external gone"], TIMER)


@unittest.skipUnless(os.geteuid() == 0, "only root's library is in a folder")
class Folder(PreloadingCase):
    FIND = "grep -o -m1 '/.*/proftui-agent.so' /proc/$$/maps > new; mv new path"

    def library(self):
        self.await_file("path")
        return Path((self.dir / "path").read_text().strip())

    def test_it_is_gone_when_proftui_ends(self):
        self.report(*TIMER, "--", "sh", "-c", self.FIND)
        self.assertFalse(self.library().parent.exists())

    def test_it_goes_if_proftui_is_killed_and_no_other_file_stands_in(self):
        script = f"{self.FIND}; exec {self.starts} await replaced system /bin/echo"
        command = "sh", "-c", 'setsid -f sh -c "$0" > out 2>&1; exec sleep 60', script
        watcher = self.start(PROFTUI, "-r", "flat", *TIMER, "--", *command)
        library = self.library()
        self.assertTrue(library.exists())
        watcher.kill()
        wait_until(lambda: not library.parent.exists(), "it is removed")
        library.parent.mkdir()
        self.addCleanup(shutil.rmtree, library.parent)
        library.write_text("no library")
        library.chmod(0o555)
        self.write("replaced", "")
        wait_until(lambda: "status" in (self.dir / "out").read_text(), "its child has run")
        self.assertEqual((self.dir / "out").read_text(), "\nstatus 0\n")
