"""Keys on large profiles, judged by the slowest, and what a live view sends to the terminal."""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Iterable, Iterator

from bench_viewer import FIRST_ROW, milliseconds_until, start
from measure import Benchmark, Row, Settings
from workloads import workload

CURSOR_MS = 16
PAINT_MS = 100
SEARCH_SHARE = 0.25
KILOBYTES_PER_SECOND = 20
CHURN_SECONDS = 5
LIVE_VIEWS = {
    "flat": "1",
    "callers": "2",
    "callees": "3",
    "tree": "4",
    "flame": "5",
    "threads": "7",
}


@dataclass(frozen=True)
class Shape:
    file: str
    search: str


SHAPES = {
    "perf-fp": Shape("perf.data", "scan_node"),
    "long-names": Shape("stacks.folded", "scan_node_12"),
    "many-functions": Shape("callgrind.out", "scan_node_12"),
    "debug-data": Shape("gmon.out", "sphere"),
}


@dataclass(frozen=True)
class Paints:
    """Milliseconds from a key. The first paint may only say that the viewer is working."""

    key: str
    first: float
    last: float


def is_working(screen: Any) -> bool:
    tasks = Path(f"/proc/{screen.process.pid}/task").glob("*/stat")
    return any(path.read_text().rpartition(")")[2].split()[0] in "RD" for path in tasks)


def arrivals(screen: Any) -> Iterator[float]:
    """The times at which bytes come, until the viewer has nothing more to do."""
    while True:
        was_working = is_working(screen)
        if screen.is_readable(0.1):
            yield time.perf_counter()
            screen.pump(0)
        elif not was_working and not is_working(screen):
            return


def press(screen: Any, key: str, waits: bool = True) -> Paints:
    began = time.perf_counter()
    screen.press(key)
    times = []
    for arrived in arrivals(screen):
        times.append(1000 * (arrived - began))
        if not waits:
            screen.pump(0.002)
            break
    return Paints(key, min(times, default=0), max(times, default=0))


def press_each(screen: Any, keys: Iterable[str], waits: bool = True) -> list[Paints]:
    return [press(screen, key, waits) for key in keys]


def slowest_row(name: str, paints: list[Paints], limit: int) -> Row:
    first = max(paints, key=lambda paint: paint.first)
    last = max(paints, key=lambda paint: paint.last)
    target = f"{limit} ms (by {first.key}; the last paint, by {last.key}, {last.last:.0f} ms)"
    return Row(name, f"{first.first:.1f} ms", target, first.first < limit)


def keys(name: str, settings: Settings) -> Iterator[Row]:
    shape, folder = SHAPES[name], workload(name, settings)
    began = time.perf_counter()
    with start(folder, shape.file) as screen:
        milliseconds_until(screen, FIRST_ROW, began)
        # The cursor must move even while the file, or its debug information, is being read.
        moves = press_each(screen, "jjkk", waits=False)
        opening = 1000 * (max(arrivals(screen), default=time.perf_counter()) - began)
        moves += press_each(screen, ["j", "j", "PgDn", "PgUp", "k", "k"], waits=False)
        press(screen, "g")
        yield slowest_row(f"move-{name}", moves, CURSOR_MS)

        others = press_each(screen, "/")
        letters = press_each(screen, shape.search)
        share = sum(letter.last for letter in letters) / opening
        others += letters + press_each(screen, ["Esc", "g", *"fuiuxuss"])
        others += press_each(screen, [*"234vv5vv679", "4", "/", *shape.search, "Esc", "1"])
        yield slowest_row(f"keys-{name}", others, PAINT_MS)

        press(screen, "x", waits=False)
        undone = press(screen, "u")
        yield slowest_row(f"cancel-{name}", [undone], PAINT_MS)
    target = f"{SEARCH_SHARE:.0%} of the {opening:.0f} ms that opening took"
    # Where opening is that quick, a search is over before it could be felt.
    met = share < SEARCH_SHARE or share * opening < PAINT_MS
    yield Row(f"search-{name}", f"{share:.0%}", target, met)


def zoom(name: str, file: str, settings: Settings) -> Iterator[Row]:
    with start(workload(name, settings), file) as screen:
        milliseconds_until(screen, FIRST_ROW, 0)
        press_each(screen, "g5")
        opening = press(screen, "5")
        screen.expect("5 Timeline")
        slowest = max(paint.last for paint in press_each(screen, "+" * 14 + "<>" + "-" * 14))
    target = f"{PAINT_MS} ms (the Timeline opened in {opening.last:.0f} ms)"
    yield Row(f"zoom-{name}", f"{slowest:.1f} ms", target, slowest < PAINT_MS)


def kilobytes_per_second(screen: Any, seconds: float) -> float:
    began, sent = time.perf_counter(), 0
    while (now := time.perf_counter()) < began + seconds:
        sent += screen.pump(0.1)
    return sent / 1000 / (now - began)


def terminal_traffic(settings: Settings) -> Iterator[Row]:
    """The target has thousands of functions, whose shares of a short window never rest."""
    with start(workload("perf-fp", settings), "--", "./prog", 600) as screen:
        milliseconds_until(screen, FIRST_ROW, 0)
        screen.press("w")
        for view, key in LIVE_VIEWS.items():
            screen.press(key)
            kilobytes_per_second(screen, 1)  # the key's own paints
            rate = kilobytes_per_second(screen, CHURN_SECONDS)
            target = f"{KILOBYTES_PER_SECOND} KB/s"
            yield Row(f"traffic-{view}", f"{rate:.1f} KB/s", target, rate < KILOBYTES_PER_SECOND)


BENCHMARKS: dict[str, Benchmark] = {
    **{f"keys-{name}": partial(keys, name) for name in SHAPES},
    "zoom-perf-fp": partial(zoom, "perf-fp", "perf.data"),
    "zoom-mlpd-calls": partial(zoom, "mlpd-calls", "output.mlpd"),
    "traffic": terminal_traffic,
}
