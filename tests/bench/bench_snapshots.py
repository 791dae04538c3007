"""Snapshots: their size and how fast they open, beside the files that they were made from."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Iterator

from measure import FLAT_REPORT, PROFTUI, Benchmark, Row, Settings, measure, measure_in_turn
from workloads import run, workload

INPUTS = {
    "perf-fp": ("perf.data", "flat"),
    "perf-dwarf": ("perf.data", "flat"),
    "mlpd-calls": ("output.mlpd", "flat"),
    "mlpd-alloc": ("output.mlpd", "flat"),
    "mlpd-heap": ("output.mlpd", "heap"),
}
LARGEST_SHARE = 1 / 5
RANKS, FEWER_RANKS, RECORDED_RANKS = 1000, 250, 25
# Of the time for each rank, between the two sizes. Quadratic time would give 4.
MOST_GROWTH = 1.5


def against_input(name: str, settings: Settings) -> Iterator[Row]:
    folder, (file, view) = workload(name, settings), INPUTS[name]
    with tempfile.TemporaryDirectory() as scratch:
        snapshot = Path(scratch) / "kept.proftui"
        writing = measure([str(PROFTUI), file, "-o", str(snapshot)], folder)
        share = snapshot.stat().st_size / (folder / file).stat().st_size
        yield Row(
            f"snapshot-{name}",
            f"{share:.2%}",
            f"written in {LARGEST_SHARE:.0%} of its input's size",
            share <= LARGEST_SHARE,
            writing,
        )
        commands = [[str(PROFTUI), "--report", view, path] for path in (str(snapshot), file)]
        ours, original = measure_in_turn(commands, folder, settings.runs)
    ratio = original.wall / ours.wall
    yield Row("", f"{ratio:.1f}x", "opens 1x as fast as its input", ratio >= 1, ours, original)


def many_ranks(settings: Settings) -> Iterator[Row]:
    """A few ranks are recorded, and the rest are copies of those."""
    program = workload("small-perf", settings) / "prog"
    counts = [RANKS * settings.scale, FEWER_RANKS * settings.scale]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for rank in range(RECORDED_RANKS):
            run(
                folder,
                str(PROFTUI),
                *"-o out/ --duration 0.3 --".split(),
                program,
                PMI_RANK=f"{rank}",
            )
        recorded = sorted((folder / "out").iterdir())
        for count in counts:
            (folder / f"job{count}").mkdir()
            for rank in range(count):
                shutil.copy(recorded[rank % len(recorded)], folder / f"job{count}/{rank}.proftui")
        commands = [[*FLAT_REPORT, f"job{count}"] for count in counts]
        many, fewer = measure_in_turn(commands, folder, settings.runs)
    growth = many.cpu / counts[0] / (fewer.cpu / counts[1])
    target = f"{MOST_GROWTH}x the time for each of {counts[0]} ranks as for each of {counts[1]}"
    yield Row("snapshot-ranks", f"{growth:.2f}x", target, growth <= MOST_GROWTH, many, fewer)


BENCHMARKS: dict[str, Benchmark] = {
    **{f"snapshot-{name}": partial(against_input, name) for name in INPUTS},
    "snapshot-ranks": many_ranks,
}
