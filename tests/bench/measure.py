"""Timing commands, and what a benchmark is given and gives back."""

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Sequence

ROOT = Path(__file__).resolve().parents[2]
PROFTUI = Path(os.environ.get("PROFTUI", ROOT / "build/proftui")).resolve()
FLAT_REPORT = (str(PROFTUI), "--report", "flat")

Command = Sequence[str]


class Failure(Exception):
    """A command that a benchmark depends on went wrong."""


class Unavailable(Exception):
    """A benchmark cannot run on this machine."""


@dataclass(frozen=True)
class Settings:
    folder: Path
    scale: int
    runs: int


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    megabytes: float


@dataclass(frozen=True)
class Row:
    """One line of the table. `met` is false when a required target was missed."""

    name: str
    figure: str
    target: str = ""
    met: bool = True
    ours: Usage | None = None
    peer: Usage | None = None


Benchmark = Callable[[Settings], Iterable[Row]]


def measure(command: Command, folder: Path) -> Usage:
    # GNU time gives the memory, since a direct child's peak would start from Python's own.
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile() as messages:
        start = time.perf_counter()
        child = subprocess.Popen(
            ["time", "-f", "%M", "-o", peak.name, *command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=messages,
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        if child.returncode:
            messages.seek(0)
            raise Failure(f"{command[0]}: {messages.read()[-500:].decode(errors='replace')}")
        return Usage(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024 / 1e6)


def summarise(runs: Sequence[Usage]) -> Usage:
    return Usage(
        statistics.median(run.wall for run in runs),
        statistics.median(run.cpu for run in runs),
        max(run.megabytes for run in runs),
    )


def measure_in_turn(commands: Sequence[Command], folder: Path, runs: int) -> list[Usage]:
    """Alternates the commands, so that all meet the same load, after one run to warm the cache."""
    measure(commands[0], folder)
    rounds = [[measure(command, folder) for command in commands] for _ in range(runs)]
    return [summarise(column) for column in zip(*rounds)]
