"""What being watched costs a Mono program that has many idle threads."""

import statistics
import subprocess
import tempfile
from pathlib import Path
from shutil import which
from typing import Iterator

from measure import FLAT_REPORT, ROOT, Benchmark, Command, Row, Settings, Unavailable, measure

IDLE_THREADS = 100
# bash reports the program's CPU time alone, to the millisecond.
TIMED = f"TIMEFORMAT='%U %S'; {{ time mono Pool.exe {IDLE_THREADS} 50; }} 2> seconds"


def cpu_seconds(folder: Path, watcher: Command) -> float:
    subprocess.run([*watcher, "bash", "-c", TIMED], cwd=folder, capture_output=True, check=True)
    return sum(map(float, (folder / "seconds").read_text().split()))


def mono(settings: Settings) -> Iterator[Row]:
    if not which("mono") or not which("mcs"):
        raise Unavailable("needs mono and mcs")
    watchers: dict[str, Command] = {
        "alone": (),
        "default": (*FLAT_REPORT, "--"),
        "timer": (*FLAT_REPORT, "--sampler", "timer", "--"),
        "log": (*FLAT_REPORT, "-m", "samples", "--"),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(["mcs", "-out:Pool.exe", str(ROOT / "tests/programs/live/Pool.cs")], folder)
        rounds = [
            {kind: cpu_seconds(folder, watcher) for kind, watcher in watchers.items()}
            for _ in range(3 * settings.runs)
        ]
    for kind in "default", "timer", "log":
        percent = 100 * (statistics.median(each[kind] / each["alone"] for each in rounds) - 1)
        most = 50 if kind == "log" else 3
        target = f"{most}% more CPU time, with {IDLE_THREADS} idle threads"
        yield Row(f"mono-{kind}-cost", f"{percent:+.1f}%", target, percent < most)


BENCHMARKS: dict[str, Benchmark] = {"mono": mono}
