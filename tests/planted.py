"""Profiles whose answers are planted, for the tests of views."""

import random

from gmon_support import Gmon
from support import DATA, PROFTUI, PROGRAMS, run

EDITOR = DATA / "samples/folded-editor.txt"
PHASES = PROGRAMS / "views/phases.c"
TALLY = PROGRAMS / "views/tally.cpp"
CONVOY = PROGRAMS / "views/convoy.c"


def line_of(marker, source=PHASES):
    """The number of the line that has this comment."""
    lines = source.read_text().splitlines()
    comments = f"/* {marker} */", f"// {marker}"
    return next(n for n, line in enumerate(lines, 1) if line.endswith(comments))


def record_tally(folder):
    run("g++", "-O2", "-g", TALLY, "-o", folder / "tally")
    run(PROFTUI, "--save", folder, "-r", "flat", "--", folder / "tally")
    return folder / "perf.data"


def build_convoy(folder, *flags):
    run("gcc", "-g", "-O0", *flags, "-D_GNU_SOURCE", "-pthread", CONVOY, "-o", folder / "convoy")
    return folder / "convoy"


MODULES = {
    "memcpy": "/usr/lib/x86_64-linux-gnu/libc.so.6",
    "malloc": "/usr/lib/x86_64-linux-gnu/libc.so.6",
    "deflate": "/usr/lib/x86_64-linux-gnu/libz.so.1",
    "clear_page": "[kernel.kallsyms]",
}
SHOP = {
    "main;shop::tally;std::map<int, long>::find": 30,
    "main;shop::tally;memcpy": 20,
    "main;shop::tally": 5,
    "main;geo::mesh::cut;malloc;clear_page": 8,
    "main;geo::mesh::cut": 12,
    "main;geo::area": 6,
    "main;archive;deflate": 15,
    "main;std::sort<tally_order>": 4,
}


def shop(event="cpu-clock", period=10**7, stacks=SHOP):
    """`perf script` text of a program whose own functions drown in libraries: 100 samples."""
    blocks = []
    for stack, count in stacks.items():
        frames = "".join(
            f"\t    1000 {name} ({MODULES.get(name, '/opt/shop')})\n"
            for name in stack.split(";")[::-1]
        )
        for _ in range(count):
            blocks.append(f"shop 7/7 {50 + len(blocks) / 100:.6f}: {period} {event}:\n{frames}\n")
    return "".join(blocks)


def shop_with_counters():
    """Two instructions a cycle in geo::area, and half of one in geo::mesh::cut."""
    cycles = {"main;geo::mesh::cut": 12, "main;geo::area": 6}
    instructions = {"main;geo::mesh::cut": 6, "main;geo::area": 12}
    return shop("cycles", 1000, cycles) + shop("instructions", 1000, instructions)


def build_phases(folder, *flags, name="phases"):
    options = "-g", "-O0", "-D_GNU_SOURCE", "-pthread"
    run("gcc", *options, *flags, PHASES, "-o", folder / name)
    return folder / name


def script(samples, period=10**7):
    """`perf script` text from (thread name, tid, seconds, "outer;inner"). `period` is in ns."""
    blocks = []
    for name, tid, seconds, stack in sorted(samples, key=lambda sample: sample[2]):
        frames = "".join(f"\t    1000 {frame} (/bin/app)\n" for frame in stack.split(";")[::-1])
        blocks.append(f"{name} 100/{tid} {50 + seconds:.6f}: {period} cpu-clock:\n{frames}\n")
    return "".join(blocks)


def two_phases():
    """`solve` for two seconds, then `print` for one. A worker packs all along, a third as often."""
    main = [("app", 100, n / 100, "main;solve" if n < 200 else "main;print") for n in range(300)]
    return script(main + [("worker", 101, n * 3 / 100, "work;pack") for n in range(100)])


def server_with_stalls(samples=3000):
    """Requests in no order, with `expire` for 0.1 s at 5 s, and `rehash` for 0.2 s at 20 s."""
    dice = random.Random(1)
    steps = dice.choices(["parse", "look_up", "reply"], [1, 3, 1], k=samples)
    steps[500:510], steps[2000:2020] = ["expire"] * 10, ["rehash"] * 20
    server = [("server", 100, n / 100, f"main;serve;{step}") for n, step in enumerate(steps)]
    return script(server + [("worker", 101, n * 3 / 100, "work;pack") for n in range(1000)])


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
