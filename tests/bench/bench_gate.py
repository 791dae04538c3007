"""How often the gate is wrong. Each trial records a base of its own, as a CI job would."""

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Iterator

from measure import PROFTUI, Benchmark, Failure, Row, Settings, measure

TRIALS = 40
STEPS = 100_000_000
FIVE_RUNS = (str(PROFTUI), "--repeat", "5")

# Each step needs the one before, so the time is in proportion to the argument.
PROGRAM = """#include <stdlib.h>
int main(int count, char **arguments) {
    unsigned long state = count;
    for (long steps = atol(arguments[1]); steps; steps--) state = state * 6364136223846793005 + 1;
    return state == 42;
}
"""


def verdict(folder: Path, steps: int) -> str:
    gate = "--base", "base.proftui", "--fail-above", "5", "--format", "json"
    done = subprocess.run(
        [*FIVE_RUNS, *gate, "--", "./steps", str(steps)],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode not in (0, 3):
        raise Failure(done.stderr)
    return str(json.loads(done.stdout)["gate"]["verdict"])


def gate(_: Settings) -> Iterator[Row]:
    unchanged: Counter[str] = Counter()
    slower: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "steps.c").write_text(PROGRAM)
        measure(["cc", "-O2", "steps.c", "-o", "steps"], folder)
        for _trial in range(TRIALS):
            measure([*FIVE_RUNS, "-o", "base.proftui", "--", "./steps", str(STEPS)], folder)
            unchanged[verdict(folder, STEPS)] += 1
            slower[verdict(folder, STEPS * 6 // 5)] += 1
    for name, seen, target, met in (
        ("gate-unchanged", unchanged, "at most 1 fails", unchanged["fail"] <= 1),
        ("gate-20%-slower", slower, "at least 38 fail", slower["fail"] >= 38),
    ):
        yield Row(name, f"{seen['fail']} of {TRIALS}", f"{target} ({seen['noisy']} noisy)", met)


BENCHMARKS: dict[str, Benchmark] = {"gate": gate}
