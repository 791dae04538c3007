"""What being watched costs a real Python program, and whether py-spy sees the same shares in it."""

import collections
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator

from measure import FLAT_REPORT, PROFTUI, ROOT, Benchmark, Command, Row, Settings, Unavailable

PYTHON = "/usr/bin/python3"
PY_SPY = ROOT / "build/pythons/py-spy/bin/py-spy"
PROGRAM = str(ROOT / "tests/programs/python/library_work.py")


def need_python() -> None:
    if not Path(PYTHON).exists():
        raise Unavailable(f"needs {PYTHON}")


def seconds(watcher: Command, attaches: bool = False) -> float:
    """The wall time of its work, which includes any in which it makes way for us."""
    with subprocess.Popen(
        [*(() if attaches else watcher), PYTHON, PROGRAM, "20", "0.5"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as program:
        if attaches:
            time.sleep(0.1)
            subprocess.run([*watcher, str(program.pid)], capture_output=True, check=True)
        return float(re.findall(r"took (\S+)", program.communicate()[1])[0])


def cost(settings: Settings) -> Iterator[Row]:
    need_python()
    rounds = [
        (seconds(()), seconds((*FLAT_REPORT, "--")), seconds((*FLAT_REPORT, "-p"), attaches=True))
        for _ in range(3 * settings.runs)
    ]
    for column, kind in (1, "launched"), (2, "attached"):
        percent = 100 * (statistics.median(each[column] / each[0] for each in rounds) - 1)
        yield Row(f"python-{kind}", f"{percent:+.1f}%", "3% more time", percent < 3)


def shares(folded: str) -> dict[str, float]:
    """Of the time in `work`, for each function by its bare name, with its callees."""
    totals: dict[str, float] = collections.defaultdict(float)
    for line in folded.splitlines():
        stack, _, weight = line.rpartition(" ")
        names = [frame.split(" (")[0].rpartition(".")[2] for frame in stack.split(";")]
        for name in set(names[names.index("work") :] if "work" in names else ()):
            totals[name] += float(weight)
    return {name: total / totals["work"] for name, total in totals.items()}


def agreement(settings: Settings) -> Iterator[Row]:
    need_python()
    if not PY_SPY.exists():
        raise Unavailable("needs py-spy, from `make pythons`")
    program = [PYTHON, PROGRAM, str(300 * settings.scale), "0"]
    export = [str(PROFTUI), "--export", "folded", "-o"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        record = [str(PY_SPY), "record", "-r", "250", "-f", "raw", "-o", "peer", "--", *program]
        # It can fail to reap a program that it has recorded in full.
        subprocess.run(record, cwd=folder, capture_output=True)
        subprocess.run([*export, "launched", "--", *program], cwd=folder, capture_output=True)
        with subprocess.Popen(program, stderr=subprocess.DEVNULL) as running:
            attach = [*export, "attached", "-p", str(running.pid)]
            subprocess.run(attach, cwd=folder, capture_output=True)
        peer = shares((folder / "peer").read_text())
        for kind in "launched", "attached":
            ours = shares((folder / kind).read_text())
            gap = 100 * max(abs(ours.get(each, 0) - share) for each, share in peer.items())
            yield Row(f"py-spy-{kind}", f"{gap:.1f}", "5 points apart, in any function", gap < 5)


BENCHMARKS: dict[str, Benchmark] = {"python-cost": cost, "python-agreement": agreement}
