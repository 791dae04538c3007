"""Runs other projects' tests plain, then under each sampler and the heap recorder, and fails if an
outcome or an output differs. Each case counts once for each of the three."""

import argparse
import concurrent.futures
import difflib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import cpython
import servers
import stressors
from runner import MODES, Case, Failure, Missing, Outcome, Runner, Unavailable

MAY_SAMPLE = Path(__file__).resolve().parent.parent / "programs/live/may_sample.c"
# Some tests depend on timing. A result that a plain run gives too is no difference. A watched run
# is never repeated, since that would hide a rare fault.
MOST_PLAIN_RUNS = 3
MOST_LINES = 40

Verdict = tuple[str, str]  # "passed", "failed" or "skipped", and why


def run_once(case: Case, tools: Path, mode: str | None) -> Outcome:
    # The same path each time, since outputs may hold it.
    folder = tools / str(os.getpid())
    runner = Runner(case, folder, tools / "proftui", mode)
    try:
        if mode == "perf" and runner.plain(tools / "may_sample")[0]:
            raise Unavailable("perf_event_open is refused")
        return case.run(runner)
    finally:
        runner.end_descendants()
        shutil.rmtree(folder)


def differences(plain: list[Outcome], watched: Outcome) -> list[str]:
    lines = []
    for name in sorted({*plain[0], *watched}):
        if all(outcome.get(name) != watched.get(name) for outcome in plain):
            old, new = (side.get(name, "(none)").splitlines() for side in (plain[0], watched))
            changes = list(difflib.unified_diff(old, new, n=0))[2:]
            lines += [f"{name}:", *(f"  {line[:200]}" for line in changes if line[0] != "@")]
    return lines


def judge_mode(case: Case, tools: Path, mode: str, plain: list[Outcome]) -> Verdict:
    try:
        watched = run_once(case, tools, mode)
        while differences(plain, watched) and len(plain) < MOST_PLAIN_RUNS:
            plain.append(run_once(case, tools, None))
    except Unavailable as reason:
        return "skipped", str(reason)
    except Failure as reason:
        return "failed", str(reason)
    lines = differences(plain, watched)
    return ("failed", "\n".join(lines)) if lines else ("passed", "")


def judge(tools: Path, case: Case) -> tuple[dict[str, Verdict], float]:
    start = time.monotonic()
    try:
        plain = [run_once(case, tools, None)]
        verdicts = {mode: judge_mode(case, tools, mode, plain) for mode in MODES}
    except (Unavailable, Failure) as reason:
        is_strict = isinstance(reason, Missing) and os.environ.get("STRICT_SKIPS")
        word = "failed" if is_strict or isinstance(reason, Failure) else "skipped"
        verdicts = dict.fromkeys(MODES, (word, f"without proftui: {reason}"))
    return verdicts, time.monotonic() - start


def show(case: Case, verdicts: dict[str, Verdict], seconds: float) -> None:
    words = {word for word, _ in verdicts.values()}
    mark = "FAIL" if "failed" in words else "ok  " if "passed" in words else "skip"
    print(f"{mark} {case.name} ({seconds:.1f} s)")
    for verdict in dict.fromkeys(verdicts.values()):
        if verdict[0] != "passed":
            modes = ", ".join(mode for mode in verdicts if verdicts[mode] == verdict)
            print(f"  {verdict[0]} under {modes}:")
            for line in verdict[1].splitlines()[:MOST_LINES]:
                print(f"    {line}")
    sys.stdout.flush()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proftui", type=Path, required=True)
    parser.add_argument("--downloads", type=Path, required=True, help="where CPython is kept")
    parser.add_argument("--quick", action="store_true", help="only a part, from Debian's packages")
    parser.add_argument("word", nargs="?", default="", help="only cases whose name holds it")
    options = parser.parse_args()
    # A shell's background job ignores these, and so would every program that a case starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    cases = [
        *cpython.cases(options.quick, options.downloads.resolve()),
        *servers.cases(),
        *stressors.cases(options.quick),
    ]
    cases = [case for case in cases if options.word in case.name]
    if not cases:
        parser.error(f"no case has {options.word!r} in its name")

    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="conformance-") as name:
        # Some cases run as nobody, who may not reach the build.
        tools = Path(name)
        shutil.copy(options.proftui, tools / "proftui")
        subprocess.run(["gcc", MAY_SAMPLE, "-o", tools / "may_sample"], check=True)
        for path in tools, *tools.iterdir():
            path.chmod(0o755)
        with concurrent.futures.ProcessPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            for case, (verdicts, seconds) in zip(cases, pool.map(partial(judge, tools), cases)):
                show(case, verdicts, seconds)
                totals.update(word for word, _ in verdicts.values())
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return 1 if totals["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
