"""Runs the benchmarks and prints one table. Fails if a required target is missed.

A benchmark is an entry of BENCHMARKS in any bench_*.py of this folder: a name, and a function from
Settings to Rows.
"""

import argparse
import importlib
import sys
from pathlib import Path

from measure import Benchmark, Failure, Row, Settings, Unavailable, Usage

LINE = "{:<20}{:>24}{:>24}  {:>10}  {}"


def find_benchmarks() -> dict[str, Benchmark]:
    found: dict[str, Benchmark] = {}
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        found.update(importlib.import_module(path.stem).BENCHMARKS)
    return found


def describe(usage: Usage | None) -> str:
    return f"{usage.wall:8.3f}{usage.cpu:8.3f}{usage.megabytes:6.0f}" if usage else ""


def show(row: Row) -> None:
    target = row.target + ("" if row.met else "  MISSED")
    print(LINE.format(row.name, describe(row.ours), describe(row.peer), row.figure, target))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="where workloads are kept")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the workloads' size")
    parser.add_argument("--runs", type=int, default=3, help="runs of which to take the median")
    parser.add_argument("words", nargs="*", help="run only benchmarks whose name holds one")
    options = parser.parse_args()
    if min(options.scale, options.runs) < 1:
        parser.error("the scale and the number of runs must be at least 1")
    settings = Settings(options.folder.resolve(), options.scale, options.runs)
    benchmarks = find_benchmarks()
    chosen = [name for name in benchmarks if any(word in name for word in options.words or [""])]
    if not chosen:
        parser.error(f"no such benchmark; there are {', '.join(benchmarks)}")

    columns = f"{'wall s':>8}{'CPU s':>8}{'MB':>6}"
    print(LINE.format("", "proftui".center(22, "-"), "peer".center(22, "-"), "", ""))
    print(LINE.format(f"scale {settings.scale}", columns, columns, "result", "target"))
    all_met = True
    for name in chosen:
        sys.stdout.flush()
        try:
            for row in benchmarks[name](settings):
                show(row)
                all_met &= row.met
        except Unavailable as reason:
            print(f"{name:<20}  skipped: {reason}")
        except Failure as reason:
            print(f"{name:<20}  FAILED: {str(reason).strip()}")
            all_met = False
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
