"""Building -pg programs, reading gprof's reports, and taking gmon.out apart and together again."""

import re
import struct
from collections import namedtuple
from dataclasses import dataclass, replace

from support import PROGRAMS, run

SOURCES = PROGRAMS / "gmon"

# From the text of counts.c. Callers in libc are not counted, so `main` has none.
COUNTS = {"spin": 291, "fib": 1973, "even": 11, "odd": 10, "heavy": 7, "light": 7, "by_pointer": 7}

Entry = namedtuple("Entry", "self total calls in_cycle callers")


def profile(folder, *flags, source="counts.c", compiler="gcc", runner=(), arguments=()):
    """Builds folder/prog and runs it there. Returns the path of its gmon.out."""
    folder.mkdir(parents=True, exist_ok=True)
    run(compiler, "-g", "-pg", SOURCES / source, "-o", "prog", *flags, cwd=folder)
    run(*runner, "./prog", *arguments, cwd=folder)
    return folder / "gmon.out"


def addresses(program, nm="nm"):
    lines = [line.split() for line in run(nm, program).stdout.splitlines()]
    return {line[2]: int(line[0], 16) for line in lines if len(line) == 3}


def gprof(*arguments, tool="gprof"):
    """Each function's figures in gprof's call graph. `calls` includes the recursive ones."""
    report = run(tool, "-b", "-q", *arguments).stdout.split("Index by function name")[0]
    name = r"(.+?)( <cycle \d+>)? \[\d+\]$"
    entries = {}
    for block in report.split("-----\n"):
        callers = {}
        for line in block.splitlines():
            own = re.match(rf"\[\d+\] +[\d.]+ +([\d.]+) +([\d.]+) +(?:[\d+]+ +)?{name}", line)
            if own:
                if "as a whole" not in line:
                    self_time, total = float(own[1]), float(own[1]) + float(own[2])
                    calls = sum(callers.values())
                    entries[own[3]] = Entry(self_time, total, calls, bool(own[4]), callers)
                break
            arc = re.match(rf" +(?:[\d.]+ +[\d.]+ +)?(\d+)(?:/\d+)? +{name}", line)
            if arc:
                callers[arc[2]] = int(arc[1])
    return entries


@dataclass
class Gmon:
    """`bins` is a list of counts, or None with no histogram; `arcs` has (from, self, count)."""

    low: int
    high: int
    bins: list
    arcs: list
    word: str = "Q"
    order: str = "<"
    rate: int = 100

    @classmethod
    def read(cls, path, word="Q", order="<"):
        data, header = path.read_bytes(), struct.Struct(f"{order}21x2{word}II16x")
        low, high, count, rate = header.unpack_from(data)
        bins = list(struct.unpack_from(f"{order}{count}H", data, header.size))
        arcs = list(struct.iter_unpack(f"{order}x2{word}I", data[header.size + 2 * count :]))
        return cls(low, high, bins, arcs, word, order, rate)

    def but(self, **changes):
        return replace(self, **changes)

    def moved(self, distance):
        arcs = [(caller + distance, callee + distance, n) for caller, callee, n in self.arcs]
        return self.but(low=self.low + distance, high=self.high + distance, arcs=arcs)

    def pack(self, fields, *values):
        return struct.pack(self.order + fields.replace("W", self.word), *values)

    def packed_bins(self):
        return self.pack(f"{len(self.bins)}H", *self.bins)

    def histogram(self, unit=b"seconds"):
        head = self.pack("B2WII15sc", 0, self.low, self.high, len(self.bins), self.rate, unit, b"s")
        return head + self.packed_bins()

    def gnu(self):
        histogram = self.histogram() if self.bins else b""
        arcs = b"".join(self.pack("B2WI", 1, *arc) for arc in self.arcs)
        return b"gmon" + self.pack("I12x", 1) + histogram + arcs

    def bsd(self, old=False):
        more = b"" if old else self.pack("II12x", 0x51879, self.rate)
        size = len(self.pack("2WI", 0, 0, 0) + more) + 2 * len(self.bins)
        arcs = b"".join(self.pack("3W", *arc) for arc in self.arcs)
        return self.pack("2WI", self.low, self.high, size) + more + self.packed_bins() + arcs


def calls_of(report):
    return {row["name"]: row["calls"] for row in report["rows"] if row["calls"]}


def figures_of(report):
    return sorted((row["name"], row["self_samples"], row["calls"] or 0) for row in report["rows"])
