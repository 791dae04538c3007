"""The viewer's memory and CPU use while hundreds of threads and processes come and go each second.

The runs go side by side, for three minutes times the scale. The first half is for filling up.
"""

import importlib
import os
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from measure import PROFTUI, ROOT, Benchmark, Failure, Row, Settings, measure

sys.path.append(str(ROOT / "tests"))
Terminal: Any = importlib.import_module("terminal").Terminal

SECONDS = 180
POINTS = 12
RUNS = {
    "soak-wall": ("-m", "wall", "-F", "4000"),
    "soak-timer": ("-m", "wall", "--sampler", "timer"),
    "soak-heap": ("-m", "heap-bytes"),
}
# Over the second half. The heap grows by large pages of 2.1 MB.
MOST_MORE_MEGABYTES = 3.0
MOST_MORE_CPU_PERCENT = 1.0


@dataclass(frozen=True)
class Reading:
    time: float
    megabytes: float
    cpu: float


def start(folder: Path, options: tuple[str, ...]) -> Any:
    """With an ordinary user's rights: new stacks of the kernel keep turning up for hours."""
    rights = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    command = [*rights, PROFTUI, *options, "--", "./churn", 10**9, 20]
    return closing(Terminal(command, folder, (120, 40)))


def read(screen: Any) -> Reading:
    if screen.process.poll() is not None or "● live" not in screen.text():
        raise Failure(f"the run has ended:\n{screen.text()}")
    folder = Path(f"/proc/{screen.process.pid}")
    kilobytes = (folder / "status").read_text().split("RssAnon:")[1].split()[0]
    nanoseconds = sum(int(path.read_text().split()[0]) for path in folder.glob("task/*/schedstat"))
    return Reading(time.monotonic(), int(kilobytes) * 1024 / 1e6, nanoseconds / 1e9)


def watch(screens: list[Any], seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.1)
        for screen in screens:
            screen.pump(0)
            screen.received = b""


def judge(name: str, curve: list[float], unit: str, limit: float) -> Row:
    late = curve[len(curve) // 2 - 1 :]
    slope = statistics.linear_regression(range(len(late)), late).slope
    growth = slope * (len(late) - 1)
    points = " ".join(f"{point:.1f}" for point in curve)
    target = f"{limit:.0f} {unit} in the second half ({points})"
    return Row(name, f"{growth:+.1f} {unit}", target, growth < limit)


def soak(settings: Settings) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, ExitStack() as viewers:
        folder = Path(name)
        source = str(ROOT / "tests/programs/live/churn.c")
        measure(["cc", "-O1", "-g", "-D_GNU_SOURCE", "-pthread", source, "-o", "churn"], folder)
        screens = [viewers.enter_context(start(folder, options)) for options in RUNS.values()]
        for screen in screens:
            screen.expect("● live")
        rounds = [[read(screen) for screen in screens]]
        for _ in range(POINTS):
            watch(screens, SECONDS * settings.scale / POINTS)
            rounds.append([read(screen) for screen in screens])
    for run, readings in zip(RUNS, zip(*rounds)):
        steps = list(zip(readings, readings[1:]))
        cpu = [100 * (b.cpu - a.cpu) / (b.time - a.time) for a, b in steps]
        yield judge(f"{run}-memory", [b.megabytes for _, b in steps], "MB", MOST_MORE_MEGABYTES)
        yield judge(f"{run}-cpu", cpu, "%", MOST_MORE_CPU_PERCENT)


BENCHMARKS: dict[str, Benchmark] = {"soak": soak}
