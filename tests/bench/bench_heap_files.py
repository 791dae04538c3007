"""Opening heaptrack's file of five million allocations, beside heaptrack_print."""

from typing import Iterator

from measure import FLAT_REPORT, Benchmark, Row, Settings, measure_in_turn
from workloads import need, workload

REQUIRED = 3
# A tenth of the events has the same live blocks and stacks, so only buffers may be larger.
MOST_EXTRA_MEGABYTES = 4


def heaptrack_file(settings: Settings) -> Iterator[Row]:
    need("heaptrack_print")
    folder = workload("heaptrack", settings)
    large, small = (next(folder.glob(f"{name}.*")).name for name in ("large", "small"))
    commands = [[*FLAT_REPORT, large], ["heaptrack_print", large], [*FLAT_REPORT, small]]
    ours, peer, tenth = measure_in_turn(commands, folder, settings.runs)
    ratio, extra = peer.wall / ours.wall, ours.megabytes - tenth.megabytes
    yield Row("heaptrack-file", f"{ratio:.1f}x", f"{REQUIRED}x", ratio >= REQUIRED, ours, peer)
    target = f"+{MOST_EXTRA_MEGABYTES} MB for ten times the events"
    yield Row("heaptrack-memory", f"{extra:+.1f} MB", target, extra <= MOST_EXTRA_MEGABYTES)


BENCHMARKS: dict[str, Benchmark] = {"heaptrack-file": heaptrack_file}
