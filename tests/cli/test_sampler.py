"""The built-in sampler, on programs whose use of the CPU follows from their text."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from live_support import need_perf_events
from support import PROFTUI, PROGRAMS, Case, Report, need, run

MEASURES = True
SOURCES = PROGRAMS / "perf"
FRAME_POINTERS = "-O1", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"
NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
# Three threads that exist before we attach, and a child that does too.
THREADED = """
import os, subprocess, sys, threading, zlib

child = subprocess.Popen([sys.argv[1], "5000"])
block = os.urandom(1 << 20)
def pack():
    while True:
        zlib.compress(block)
for _ in range(3):
    threading.Thread(target=pack, daemon=True).start()
print(child.pid, flush=True)
sys.stdin.read()
child.kill()
"""


class Sampler(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("gcc")
        need_perf_events()
        cls.shared.chmod(0o755)
        cls.shares = cls.build("shares.c", "shares", *FRAME_POINTERS)
        cls.optimised = cls.build("shares.c", "optimised", "-O2", "-fno-optimize-sibling-calls")

    @classmethod
    def build(cls, source, name, *flags):
        run("gcc", SOURCES / source, *flags, "-o", cls.shared / name)
        return cls.shared / name

    def start(self, *command, **options):
        process = subprocess.Popen(command, **options)
        self.addCleanup(process.communicate)
        if "stdin" not in options:
            self.addCleanup(process.kill)
        return process

    def assert_shares(self, report):
        self.assertEqual(report["metric"], "cpu-clock")
        heavy, light = report.row("heavy")["total"], report.row("light")["total"]
        self.assertAlmostEqual(heavy / (heavy + light), 0.75, delta=0.12)
        self.assertGreater(report.row("main")["total"], (heavy + light) * 0.9)
        self.assertNotIn("lost-samples", report.codes())

    def assert_time(self, found, seconds):
        """A virtual machine's clock also runs while its CPU is taken away."""
        self.assertTrue(seconds * 0.7 < found < seconds * 2, (found, seconds))

    def test_a_launched_command(self):
        report = self.report("--", self.shares, "15")
        self.assert_shares(report)
        self.assert_time(report["total"], 0.6)
        self.assertAlmostEqual(report["samples"] / report["total"], 1031, delta=5)

    def test_the_frequency(self):
        report = self.report("-F", "4000", "--", self.shares)
        self.assertAlmostEqual(report["samples"] / report["total"], 4000, delta=20)

    def test_dwarf_stacks_without_frame_pointers(self):
        report = self.report("--call-graph", "dwarf", "--", self.optimised, "25")
        self.assert_shares(report)
        self.assert_time(report.row("_start")["total"], 1)

    def test_threads_children_and_libraries(self):
        shared = *FRAME_POINTERS, "-shared", "-fPIC"
        library = self.build("library.c", "liblinked.so", *shared)
        plugin = self.build("library.c", "plugin.so", *shared, "-DENTRY=in_plugin")
        family = self.build("family.c", "family", *FRAME_POINTERS, library, "-pthread", "-ldl")
        report = self.report("--", family, plugin)
        self.assert_time(report.row("in_thread")["total"], 0.16)
        for name in "in_child", "after_exec", "in_library", "in_plugin":
            self.assert_time(report.row(name)["total"], 0.08)
        self.assertEqual(report.row("in_plugin")["module"], "plugin.so")

    def test_a_jit_map(self):
        compiled = self.build("compiled.c", "compiled", *FRAME_POINTERS)
        report = self.report("--", compiled)
        row = report.row("Script:spin (int)")
        os.unlink(f"/tmp/perf-{row['module'].split()[-1]}.map")
        self.assert_time(row["self"], 0.2)

    def test_attaching_to_a_program_that_was_deleted_leaves_it_running(self):
        process = self.start(shutil.copy(self.shares, self.dir), "5000")
        (self.dir / "shares").unlink()
        report = self.report("-p", process.pid, "--duration", "1.5")
        self.assert_shares(report)
        self.assertEqual(report.row("heavy")["module"], "shares")
        self.assertIsNone(process.poll())

    def test_attaching_finds_the_threads_and_children_that_exist(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = self.start(sys.executable, "-c", THREADED, self.shares, **pipes)
        child = int(process.stdout.readline())
        workers = {int(tid) for tid in os.listdir(f"/proc/{process.pid}/task")} - {process.pid}
        rows = self.report("-p", process.pid, "--duration", "1", view="threads")["rows"]
        found = {(row["pid"], row["tid"]): row["name"] for row in rows if row["samples"]}
        self.assertEqual(found.get((child, child)), "shares")
        self.assertEqual({tid for pid, tid in found if pid == process.pid} - {process.pid}, workers)

    def test_attaching_finds_a_program_inside_its_container(self):
        need("unshare", "mount")
        if run("unshare", "--mount", "true", check=False).returncode:
            self.skipTest("may not make a mount namespace")
        script = 'mount -t tmpfs none "$1" && cp "$2" "$1/inside" && exec "$1/inside" 5000'
        process = self.start("unshare", "--mount", "sh", "-c", script, "sh", self.dir, self.shares)
        self.wait_for_exec(process, "inside")
        self.assertFalse((self.dir / "inside").exists())
        self.assert_shares(self.report("-p", process.pid, "--duration", "1.5"))

    def wait_for_exec(self, process, name):
        while Path(f"/proc/{process.pid}/comm").read_text() != name + "\n":
            self.assertIsNone(process.poll())
            time.sleep(0.01)

    def assert_saved(self, method, *target):
        live = self.report("--call-graph", method, "--save", method, *target)
        saved = self.report(f"{method}/perf.data")
        self.assertEqual(saved["rows"], live["rows"])
        self.assertNotIn("truncated", saved.codes())
        need("perf")
        script = "perf", "script", "-i", f"{method}/perf.data", "--no-inline", "-F", "ip,sym"
        words = run(*script, cwd=self.dir).stdout.split()
        for name in "heavy", "light", "one_round":
            self.assertEqual(words.count(name), live.row(name)["total_samples"])

    def test_the_saved_file_gives_us_and_perf_the_same_counts(self):
        self.assert_saved("fp", "--", self.shares)
        self.assert_saved("dwarf", "--", self.optimised)

    def test_the_same_after_attaching(self):
        self.assert_saved("dwarf", "-p", self.start(self.optimised, "5000").pid, "--duration", "1")

    def as_nobody(self, *arguments, status=0):
        need("setpriv")
        if os.geteuid() or Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
            self.skipTest("needs root, and perf_event_paranoid at 2")
        viewer = shutil.copy(PROFTUI, self.shared)
        command = *NOBODY, viewer, "--report", "flat", "--format", "json", *arguments
        done = run(*command, cwd=self.shared, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else Report(json.loads(done.stdout))

    def test_an_ordinary_user_gets_user_frames(self):
        for method, program in ("fp", self.shares), ("dwarf", self.optimised):
            report = self.as_nobody("--call-graph", method, "--", program, "15")
            self.assert_shares(report)
            self.assertNotIn("[kernel.kallsyms]", {row["module"] for row in report["rows"]})

    def test_an_ordinary_user_attaches_to_their_own_process_only(self):
        roots = self.start(self.shares, "5000")
        self.assertIn(
            "Run as its owner", self.as_nobody("-p", roots.pid, "--duration", "1", status=1)
        )
        roots.kill()
        own = self.start(*NOBODY, self.shares, "5000")
        self.wait_for_exec(own, "shares")
        self.assert_shares(self.as_nobody("-p", own.pid, "--duration", "1.5"))
