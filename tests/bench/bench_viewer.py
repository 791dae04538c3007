"""The viewer on a pseudo-terminal: from a key to its paint, and the cost of watching a target."""

import importlib
import os
import re
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Iterator

from measure import PROFTUI, ROOT, Benchmark, Row, Settings, measure
from workloads import workload

# The tests' own helpers, which have no types.
sys.path.append(str(ROOT / "tests"))
Terminal: Any = importlib.import_module("terminal").Terminal
planted: Any = importlib.import_module("planted")

FIRST_ROW = r"^▌.*%"
LONG_RUN_SECONDS = 40


def start(folder: Path, *arguments: object) -> Any:
    return closing(Terminal([PROFTUI, *arguments], folder, (120, 40)))


def milliseconds_until(screen: Any, pattern: str, began: float, absent: str = "(?!)") -> float:
    """To the arrival of the bytes that completed the picture, which leaves out our own reading."""
    arrived = began
    while not re.search(pattern, text := screen.text(), re.M) or re.search(absent, text):
        if not screen.is_readable(60):
            raise TimeoutError(f"never saw {pattern}:\n{text}")
        arrived = time.perf_counter()
        screen.pump(0)
    return 1000 * (arrived - began)


def timed_row(name: str, times: list[float], limit: int) -> Row:
    median = statistics.median(times)
    target = f"{limit} ms (slowest {max(times):.0f} ms)"
    return Row(name, f"{median:.1f} ms", target, median < limit)


def first_rows(settings: Settings) -> Iterator[Row]:
    for name, file in (
        ("perf-fp", "perf.data"),
        ("perf-dwarf", "perf.data"),
        ("mlpd-calls", "output.mlpd"),
    ):
        folder, times = workload(name, settings), []
        for _ in range(settings.runs):
            began = time.perf_counter()
            with start(folder, file) as screen:
                times.append(milliseconds_until(screen, FIRST_ROW, began))
        yield timed_row(f"rows-{name}", times, 200)


def processor_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in tasks) / 1e9


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def delays(folder: Path, program: Path, runs: int) -> list[float]:
    times = []
    for _ in range(runs + 2):
        (folder / "gate").unlink(missing_ok=True)
        with start(folder, "--", program, 0, 0, "gate") as screen:
            milliseconds_until(screen, r"^▌.*early", 0)
            time.sleep(0.37)
            screen.pump(0)
            (folder / "gate").touch()
            times.append(milliseconds_until(screen, r"% .* late\b", time.perf_counter()))
    return times


def slowdown(folder: Path, runs: int, sampler: str) -> Row:
    """The target times itself, so that our start and our report are left out."""
    source = ROOT / "data/demo/raytrace.c"
    measure(["cc", "-O2", "-pg", "-fno-math-errno", str(source), "-o", "raytrace", "-lm"], folder)
    timed = ["bash", "-c", "TIMEFORMAT=%R; { time ./raytrace; } 2> seconds"]
    alone, watched = [], []
    for _ in range(runs + 2):
        measure(timed, folder)
        alone.append(float((folder / "seconds").read_text()))
        with start(folder, "--sampler", sampler, "--", *timed) as screen:
            milliseconds_until(screen, "finished", 0)
        watched.append(float((folder / "seconds").read_text()))
    percent = 100 * (statistics.median(watched) / statistics.median(alone) - 1)
    name = "live-slowdown" if sampler == "auto" else f"live-slowdown-{sampler}"
    return Row(name, f"{percent:.1f}%", "3%", percent < 3)


def long_run(folder: Path, program: Path, seconds: int, sampler: str) -> Iterator[Row]:
    (folder / "gate").unlink(missing_ok=True)
    with start(folder, "--sampler", sampler, "--", program, 0, 0, "gate") as screen:
        milliseconds_until(screen, FIRST_ROW, 0)
        pid, began, sizes = screen.process.pid, time.perf_counter(), []
        used = processor_seconds(pid)
        for quarter in 1, 2, 3, 4:
            while time.perf_counter() < began + seconds * quarter / 4:
                screen.pump(0.1)
            sizes.append(resident_megabytes(pid))
        percent = 100 * (processor_seconds(pid) - used) / (time.perf_counter() - began)
    ending = "" if sampler == "auto" else f"-{sampler}"
    yield Row(
        f"live-processor{ending}", f"{percent:.1f}%", f"5% of a core, over {seconds} s", percent < 5
    )
    growth = sizes[-1] - sizes[1]
    by_quarter = ", ".join(f"{size:.1f}" for size in sizes)
    yield Row(
        f"live-memory{ending}",
        f"{growth:+.1f} MB",
        f"1 MB in the second half ({by_quarter} MB)",
        growth < 1,
    )


def live(settings: Settings) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        profiled = planted.build_phases(folder, "-pg")
        plain = planted.build_phases(folder, name="plain")
        yield timed_row("live-delay-pg", delays(folder, profiled, settings.runs), 300)
        yield timed_row("live-delay-sampler", delays(folder, plain, settings.runs), 300)
        for sampler in "auto", "timer":
            yield slowdown(folder, settings.runs, sampler)
            yield from long_run(folder, profiled, LONG_RUN_SECONDS * settings.scale, sampler)


BENCHMARKS: dict[str, Benchmark] = {"first-rows": first_rows, "live": live}
