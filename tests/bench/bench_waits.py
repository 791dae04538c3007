"""The cost and the accuracy of reading where a live program waits."""

import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator

from bench_viewer import FIRST_ROW, milliseconds_until, processor_seconds, resident_megabytes, start
from measure import PROFTUI, ROOT, Benchmark, Row, Settings, measure

SLEEPERS = 2000
STEPS = 2_000_000_000
LONG_RUN_SECONDS = 60
THREADS_VIEW = "7"


def slowdown(folder: Path, runs: int) -> Row:
    """The target times its one busy thread, once the others sleep."""
    command = ["./waiter", "count", str(SLEEPERS), str(STEPS)]
    alone, watched = [], []
    for _ in range(runs + 2):
        measure(command, folder)
        alone.append(float((folder / "seconds").read_text()))
        with start(folder, "--", *command) as screen:
            milliseconds_until(screen, "finished", 0)
        watched.append(float((folder / "seconds").read_text()))
    percent = 100 * (statistics.median(watched) / statistics.median(alone) - 1)
    return Row("waits-slowdown", f"{percent:.1f}%", f"3%, with {SLEEPERS} sleepers", percent < 3)


def long_run(folder: Path, name: str, seconds: int, *act: object) -> Iterator[Row]:
    """With the lanes on the screen."""
    with start(folder, "--", "./waiter", *act, 2 * seconds) as screen:
        milliseconds_until(screen, FIRST_ROW, 0)
        screen.press(THREADS_VIEW)
        pid, began, sizes = screen.process.pid, time.perf_counter(), []
        used = processor_seconds(pid)
        for quarter in 1, 2, 3, 4:
            while time.perf_counter() < began + seconds * quarter / 4:
                screen.pump(0.1)
            sizes.append(resident_megabytes(pid))
        percent = 100 * (processor_seconds(pid) - used) / (time.perf_counter() - began)
    target = f"10% of a core, over {seconds} s"
    yield Row(f"waits-{name}-cpu", f"{percent:.1f}%", target, percent < 10)
    growth, by_quarter = sizes[-1] - sizes[1], ", ".join(f"{size:.1f}" for size in sizes)
    target = f"3 MB in the second half ({by_quarter} MB)"
    yield Row(f"waits-{name}-memory", f"{growth:+.1f} MB", target, growth < 3)


def short_waits(folder: Path) -> Row:
    """Sleeps of 0.1 ms among sleeps of 4 ms, against the program's own clock."""
    command = [str(PROFTUI), "--export", "folded", "-m", "wall", "--", "./waiter", "mixed", "6"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    own = float(re.findall(r"in_short (\S+)", done.stderr)[0])
    ours = sum(map(int, re.findall(r";in_short;.*\[waiting: sleep\] (\d+)", done.stdout))) / 1e9
    percent = 100 * (ours / own - 1)
    return Row("waits-short-error", f"{percent:+.1f}%", "10%", abs(percent) < 10)


def waits(settings: Settings) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, source = Path(name), ROOT / "tests/programs/live/waiter.c"
        measure(["cc", "-w", "-O1", "-pthread", str(source), "-o", "waiter"], folder)
        yield short_waits(folder)
        yield slowdown(folder, settings.runs)
        seconds = LONG_RUN_SECONDS * settings.scale
        yield from long_run(folder, "pool", seconds, "pool", SLEEPERS)
        yield from long_run(folder, "churn", seconds, "churn")


BENCHMARKS: dict[str, Benchmark] = {"waits": waits}
