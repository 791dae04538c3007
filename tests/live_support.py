"""What the tests of live targets share."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from support import PROFTUI, PROGRAMS, Case, Report, run

SOURCES = PROGRAMS / "live"


def as_user(uid):
    return "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"


CLOCK_MONOTONIC_COARSE = 6
TICK = time.clock_getres(CLOCK_MONOTONIC_COARSE)
NOBODY = as_user(65534)


@functools.cache
def has_perf_events():
    with tempfile.TemporaryDirectory() as folder:
        run("gcc", SOURCES / "may_sample.c", "-o", f"{folder}/may_sample")
        return run(f"{folder}/may_sample", check=False).returncode == 0


def need_tick_of_4_ms():
    if TICK != 0.004:
        raise unittest.SkipTest("the workload is in step with a tick of 4 ms")


def need_perf_events():
    """Asks the kernel itself, so that a fault of ours is never taken for a reason to skip."""
    if not has_perf_events():
        assert not os.environ.get("STRICT_SKIPS"), "this host refuses perf_event_open"
        raise unittest.SkipTest("needs perf_event_open")


@functools.cache
def need_breakpoints():
    need_perf_events()
    with tempfile.TemporaryDirectory() as folder:
        run("gcc", SOURCES / "holds_breakpoints.c", "-o", f"{folder}/holds")
        if os.uname().machine != "x86_64" or run(f"{folder}/holds", check=False).returncode:
            raise unittest.SkipTest("needs hardware breakpoints")


def open_files(pid):
    """What its descriptors lead to, but for those that it closes meanwhile."""
    found = []
    for name in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            found.append(os.readlink(f"/proc/{pid}/fd/{name}"))
    return found


def wait_until(condition, what):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, f"still waiting until {what}"
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def children_of(pid):
    """Of all its threads, but for those that end meanwhile."""
    found = []
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    return found


def await_idle(watcher):
    """A proftui that writes a report sleeps only when it has caught up, and then briefly."""

    def sleeps():
        status = Path(f"/proc/{watcher.pid}/status").read_text()
        return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", status)[1])

    goal = sleeps() + 6
    wait_until(lambda: sleeps() >= goal, "proftui has caught up")


def can_be_nobody():
    paranoia = Path("/proc/sys/kernel/perf_event_paranoid")
    return not os.geteuid() and shutil.which("setpriv") and paranoia.read_text() == "2\n"


def metrics_of(report):
    return [metric["name"] for metric in report["metrics"]]


class LiveCase(Case):
    """`self.acts` is acts.c built with -pg, and `self.plain` the same without."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.acts = cls.build("acts", "-pg")
        cls.plain = cls.build("plain")

    @classmethod
    def build(cls, name, *flags, source="acts.c", compiler="gcc"):
        run(compiler, "-g", *flags, SOURCES / source, "-o", cls.shared / name)
        return cls.shared / name

    def watch(self, script, *arguments, program=None, **options):
        return self.report(*arguments, "--", program or self.acts, *script.split(), **options)

    def start(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], cwd=self.dir, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def await_file(self, name):
        wait_until((self.dir / name).exists, f"{name} exists")

    def launch(self, *arguments, before=(), viewer=PROFTUI, view="flat", status=0, **options):
        """A report, or the refusal, of a proftui that the command `before` runs."""
        command = *before, viewer, "--report", view, "--format", "json", *arguments
        done = run(*command, cwd=self.dir, check=False, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else Report(json.loads(done.stdout))

    def as_nobody(self, *arguments, before=(), user=NOBODY, **options):
        need_perf_events()
        if not can_be_nobody():
            self.skipTest("needs root, and perf_event_paranoid at 2")
        self.shared.chmod(0o755)
        self.dir.chmod(0o777)
        viewer = shutil.copy(PROFTUI, self.shared)
        return self.launch(*arguments, before=(*before, *user), viewer=viewer, **options)

    def as_both_users(self, *arguments, **options):
        yield self.launch(*arguments, **options)
        if can_be_nobody():
            yield self.as_nobody(*arguments, **options)

    def command_of(self, watcher):
        (keeper,) = children_of(watcher.pid)
        return children_of(keeper)[0]

    def need_mounts(self):
        if run("unshare", "--mount", "true", check=False).returncode:
            self.skipTest("may not make a mount namespace")
