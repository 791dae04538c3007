"""Recording five million small allocations, against the plain run and heaptrack."""

from typing import Iterator

from measure import FLAT_REPORT, ROOT, Benchmark, Row, Settings, measure, measure_in_turn
from workloads import need, run

ROUNDS = 1330
MOST_SLOWDOWN = 1.3
LEAST_SPEEDUP = 2
MOST_GROWTH = 1.25


def allocations(settings: Settings) -> Iterator[Row]:
    """Each figure is of the whole command, so it includes proftui's own work and its report."""
    need("heaptrack")
    folder = settings.folder / "allocs"
    folder.mkdir(parents=True, exist_ok=True)
    run(folder, "g++ -O2 -g -o containers", ROOT / "tests/programs/heap/containers.cpp")
    program = ["./containers", str(ROUNDS * settings.scale)]
    record = [*FLAT_REPORT, "-m", "alloc-bytes"]

    commands = [[*record, "--", *program], program]
    sampled, plain = measure_in_turn(commands, folder, 3 * settings.runs)
    ratio = sampled.cpu / plain.cpu
    target = f"at most {MOST_SLOWDOWN}x the plain run's CPU time"
    yield Row("allocs sampled", f"{ratio:.2f}x", target, ratio <= MOST_SLOWDOWN, sampled, plain)

    record += ["--alloc-interval", "1", "--"]
    commands = [[*record, *program], ["heaptrack", "-o", "peer", *program]]
    exact, peer = measure_in_turn(commands, folder, settings.runs)
    ratio = peer.wall / exact.wall
    target = f"at least {LEAST_SPEEDUP}x as fast as heaptrack"
    yield Row("allocs exact", f"{ratio:.1f}x", target, ratio >= LEAST_SPEEDUP, exact, peer)

    longer = measure([*record, "./containers", str(4 * ROUNDS * settings.scale)], folder)
    ratio = longer.megabytes / exact.megabytes
    target = f"at most {MOST_GROWTH}x the memory for 4x the events"
    yield Row("allocs memory", f"{ratio:.2f}x", target, ratio <= MOST_GROWTH, longer)


BENCHMARKS: dict[str, Benchmark] = {"allocs": allocations}
