"""Runs a case's commands, plain or under proftui, and cleans up after them."""

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MODES = {
    "perf": ["--sampler", "perf"],
    "timer": ["--sampler", "timer"],
    "heap": ["--metric", "alloc-bytes"],
}
NOBODY = 65534
PR_SET_CHILD_SUBREAPER = 36

# What a run showed, by name: each test's result, an exit status, an output.
Outcome = dict[str, str]


class Unavailable(Exception):
    """The case cannot run on this machine."""


class Missing(Unavailable):
    """It could, if a package were installed."""


class Failure(Exception):
    """The run gave nothing to compare."""


@dataclass(frozen=True)
class Case:
    name: str
    run: Callable[["Runner"], Outcome]
    drops_root: bool = False
    seconds: int = 120  # for each command


def children() -> list[int]:
    lists = Path("/proc/self/task").glob("*/children")
    return [int(pid) for path in lists for pid in path.read_text().split()]


def reap() -> dict[int, int]:
    """The exit status of each child that has ended."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    return ended


class Runner:
    """For one case in one mode. The process adopts its orphans, so it must run nothing else."""

    def __init__(self, case: Case, folder: Path, proftui: Path, mode: str | None):
        self.case, self.folder, self.proftui, self.mode = case, folder, proftui, mode
        self.user = NOBODY if case.drops_root and os.geteuid() == 0 else None
        self.environment = {
            "PATH": "/usr/bin:/bin:/usr/sbin",
            "LANG": "C.UTF-8",
            "HOME": str(folder),
            "TMPDIR": str(folder),
        }
        self.commands = 0
        folder.mkdir()
        folder.chmod(0o755)
        if self.user:
            os.chown(folder, self.user, self.user)
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def wait_until(self, condition: Callable[[dict[int, int]], bool], what: str) -> dict[int, int]:
        deadline = time.monotonic() + self.case.seconds
        while not condition(ended := reap()):
            if time.monotonic() > deadline:
                raise Failure(f"after {self.case.seconds} s, still waiting for {what}")
            time.sleep(0.01)
        return ended

    def plain(self, *command: str | Path) -> tuple[int, Path]:
        """The exit status, and the file of the output, to which a daemon may still add."""
        self.commands += 1
        output = self.folder / f"output-{self.commands}"
        with output.open("ab") as file:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                user=self.user,
                group=self.user,
                extra_groups=[] if self.user else None,
                start_new_session=True,
            )
        ended = self.wait_until(lambda ended: process.pid in ended, str(command[0]))
        process.returncode = ended[process.pid]
        return process.returncode, output

    def watched(self, *command: str | Path) -> tuple[int, Path]:
        """The same in this mode. A run that proftui did not record would prove nothing."""
        if not self.mode:
            return self.plain(*command)
        path = self.folder / "report.json"
        options = *MODES[self.mode], "--report", "flat", "--format", "json", "-o", str(path)
        _, output = self.plain(self.proftui, *options, "--", *command)
        report = json.loads(path.read_text() or "{}") if path.exists() else {}
        if not report.get("rows"):
            raise Failure(f"proftui recorded nothing:\n{output.read_text(errors='replace')}")
        end = report["command"]
        return -end["signal"] if end.get("signal") else end["status"], output

    def await_library_removal(self) -> None:
        def is_gone(_: object) -> bool:
            names = (Path(f"/proc/{pid}/comm").read_text() for pid in children())
            return "proftui-library\n" not in names

        self.wait_until(is_gone, "proftui's library to go")

    def end_descendants(self) -> None:
        """Each round's orphans become our children. proftui's own helpers tidy up and exit."""

        def are_gone(_: object) -> bool:
            for pid in children():
                if not Path(f"/proc/{pid}/comm").read_text().startswith("proftui-"):
                    os.kill(pid, signal.SIGKILL)
            return not children()

        self.wait_until(are_gone, "the last processes")


def text_of(output: Path) -> str:
    """Without proftui's own messages, which share the stream."""
    return re.sub(r"proftui: .*\n", "", output.read_text(errors="replace"))
