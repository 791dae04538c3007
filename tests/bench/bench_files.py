"""Opening a whole file: beside each peer's fastest command for self and inclusive costs."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Iterator

from measure import FLAT_REPORT, PROFTUI, Benchmark, Row, Settings, measure_in_turn
from workloads import need, workload

GPROF = "gprof -b prog"
PERF_REPORT = "perf report --stdio --children -g none --no-inline -s sym -i"
MPROF_CALLS = "mprof-report --reports=call --traces --maxframes=1"
MPROF_ALLOC = "mprof-report --reports=alloc --traces --maxframes=32"
SMALL_MILLISECONDS = 20


@dataclass(frozen=True)
class Contest:
    files: str
    peer: str
    required: float
    aim: float | None = None
    most_megabytes: int | None = None


CONTESTS = {
    "g++-dwarf": Contest("perf.data", PERF_REPORT, 15, 25),
    "mcs-calls": Contest("output.mlpd", MPROF_CALLS, 3, 4),
    "mcs-alloc": Contest("output.mlpd", MPROF_ALLOC, 4.5, 8),
    "gmon": Contest("gmon.out", GPROF, 10, 25, 40),
    "ranks": Contest("gmon.out.*", GPROF, 25, 40, 100),
    "perf-fp": Contest("perf.data", PERF_REPORT, 25, 40, 150),
    "perf-dwarf": Contest("perf.data", PERF_REPORT, 25, 40, 100),
    "mlpd-calls": Contest("output.mlpd", MPROF_CALLS, 2.5, 4, 100),
    "mlpd-alloc": Contest("output.mlpd", MPROF_ALLOC, 8, 12, 100),
    "callgrind": Contest("callgrind.out", "callgrind_annotate", 10),
}
TEXTS = {"folded": "stacks.folded", "perf-script": "perf.txt", "callgrind": "callgrind.out"}


def files_in(folder: Path, pattern: str) -> list[str]:
    return sorted(path.name for path in folder.glob(pattern))


def against_peer(name: str, settings: Settings) -> Iterator[Row]:
    contest = CONTESTS[name]
    need(contest.peer.split()[0])
    folder = workload(name, settings)
    files = files_in(folder, contest.files)
    commands = [[*FLAT_REPORT, *files], [*contest.peer.split(), *files]]
    ours, peer = measure_in_turn(commands, folder, settings.runs)
    ratio = peer.wall / ours.wall
    target, met = f"{contest.required}x", ratio >= contest.required
    if contest.aim:
        target += f" (aim {contest.aim}x)"
    if contest.most_megabytes and settings.scale == 1:
        target += f" in {contest.most_megabytes} MB"
        met &= ours.megabytes <= contest.most_megabytes
    yield Row(name, f"{ratio:.1f}x", target, met, ours, peer)


def text_speed(name: str, settings: Settings) -> Iterator[Row]:
    """It has no target, since only a ratio to a peer holds from one machine to the next."""
    path = workload(name, settings) / TEXTS[name]
    (ours,) = measure_in_turn([[*FLAT_REPORT, path.name]], path.parent, settings.runs)
    speed = path.stat().st_size / 1e6 / ours.wall
    yield Row(f"text-{name}", f"{speed:.0f} MB/s", ours=ours)


def heap_shot(settings: Settings) -> Iterator[Row]:
    need("mprof-report")
    commands = [
        [str(PROFTUI), "--report", "heap", "output.mlpd"],
        ["mprof-report", "--reports=heapshot", "output.mlpd"],
    ]
    ours, peer = measure_in_turn(commands, workload("mlpd-heap", settings), settings.runs)
    target = f"opens {5 * settings.scale} million objects (the peer finds no retained sizes)"
    yield Row("mlpd-heap", f"{peer.wall / ours.wall:.1f}x", target, True, ours, peer)


def small_profiles(settings: Settings) -> Iterator[Row]:
    for name, file in ("small-gmon", "gmon.out"), ("small-perf", "perf.data"):
        folder = workload(name, settings)
        (ours,) = measure_in_turn([[*FLAT_REPORT, file]], folder, 5 * settings.runs)
        took = ours.wall * 1000
        yield Row(
            name, f"{took:.1f} ms", f"{SMALL_MILLISECONDS} ms", took < SMALL_MILLISECONDS, ours
        )


BENCHMARKS: dict[str, Benchmark] = {
    **{name: partial(against_peer, name) for name in CONTESTS},
    **{f"text-{name}": partial(text_speed, name) for name in TEXTS},
    "mlpd-heap": heap_shot,
    "small": small_profiles,
}
