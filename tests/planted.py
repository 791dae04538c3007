"""Profiles whose answers are planted, for the tests of views."""

from gmon_support import Gmon
from support import DATA, PROGRAMS, run

EDITOR = DATA / "samples/folded-editor.txt"
PHASES = PROGRAMS / "views/phases.c"


def line_of(marker):
    """The number of the line of phases.c that has this comment."""
    lines = PHASES.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if f"/* {marker} */" in line)


def build_phases(folder, *flags, name="phases"):
    options = "-g", "-O0", "-D_GNU_SOURCE", "-pthread"
    run("gcc", *options, *flags, PHASES, "-o", folder / name)
    return folder / name


def script(samples):
    """`perf script` text from (thread name, tid, seconds, "outer;inner"), at 10 ms a sample."""
    blocks = []
    for name, tid, seconds, stack in sorted(samples, key=lambda sample: sample[2]):
        frames = "".join(f"\t    1000 {frame} (/bin/app)\n" for frame in stack.split(";")[::-1])
        blocks.append(f"{name} 100/{tid} {50 + seconds:.6f}: 10000000 cpu-clock:\n{frames}\n")
    return "".join(blocks)


def two_phases():
    """`solve` for two seconds, then `print` for one. A worker packs all along, a third as often."""
    main = [("app", 100, n / 100, "main;solve" if n < 200 else "main;print") for n in range(300)]
    return script(main + [("worker", 101, n * 3 / 100, "work;pack") for n in range(100)])


class Arcs:
    """A gmon.out of made-up functions, with the nm text that names them."""

    def __init__(self, *names):
        self.names = {name: place for place, name in enumerate(names)}

    def start(self, name):
        return 0x1000 + 0x40 * self.names[name]

    def symbols(self):
        return "".join(f"{self.start(name):016x} {0x40:016x} T {name}\n" for name in self.names)

    def gmon(self, samples, calls):
        """`samples` by name, at 10 ms each; `calls` by "caller callee"."""
        bins = [0] * (0x10 * len(self.names))
        for name, count in samples.items():
            bins[(self.start(name) - 0x1000) // 4 + 8] = count
        arcs = [
            (self.start(pair.split()[0]) + 0x20, self.start(pair.split()[1]) + 8, count)
            for pair, count in calls.items()
        ]
        return Gmon(0x1000, 0x1000 + 0x40 * len(self.names), bins, arcs).gnu()
