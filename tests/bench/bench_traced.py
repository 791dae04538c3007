"""What exact calls cost a program, and how many can be timed."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from measure import FLAT_REPORT, PROFTUI, ROOT, Benchmark, Command, Row, Settings, measure

TINY_CALLS = 2_000_000_000
PACED_CALLS = 6000
# bash reports the program's time alone, to the millisecond.
TIMED = f"TIMEFORMAT=%R; {{ time ./traced tiny {TINY_CALLS}; }} 2> seconds"


def elapsed(folder: Path, watcher: Command) -> float:
    subprocess.run([*watcher, "bash", "-c", TIMED], cwd=folder, capture_output=True, check=True)
    return float((folder / "seconds").read_text())


def traced(settings: Settings) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = str(ROOT / "tests/programs/live/traced.c")
        measure(["gcc", "-O2", "-g", "-pthread", source, "-o", "traced"], folder)
        ratios = [
            elapsed(folder, (*FLAT_REPORT, "--trace", "tiny", "--"))
            / elapsed(folder, (*FLAT_REPORT, "--"))
            for _ in range(2 * settings.runs + 1)
        ]
        report = "--report", "slowest", "--format", "json", "--trace", "tiny"
        command = str(PROFTUI), *report, "--", "./traced", "paced", str(PACED_CALLS)
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    percent = 100 * (statistics.median(ratios) - 1)
    yield Row("traced-tiny", f"{percent:+.1f}%", "5% slower than only sampled", percent < 5)
    timed = json.loads(done.stdout)["durations"]["count"]
    target = f"all {PACED_CALLS} timed, at 2,000 a second"
    yield Row("traced-paced", str(timed), target, timed == PACED_CALLS)


BENCHMARKS: dict[str, Benchmark] = {"traced": traced}
