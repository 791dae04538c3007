"""Runs the unit programs and the Python tests, and ends with one line of totals.

An argument picks the files whose path holds it. With STRICT_SKIPS set, a test that is skipped for
a missing package, or for a host that refuses perf, fails. A file with the line `MEASURES = True`
compares times with known ones, so nothing else runs beside it, and the process group in
BACKGROUND_GROUP is stopped meanwhile.
"""

import concurrent.futures
import contextlib
import io
import os
import re
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
sys.path.insert(0, str(TESTS))

import support  # noqa: E402


def run_unit(path):
    program = support.PROFTUI.parent / "unit" / path.stem
    done = subprocess.run([program], capture_output=True, cwd=support.ROOT, timeout=600)
    output = (done.stdout + done.stderr).decode(errors="replace")
    passed = len(re.findall(r"^\[       OK \]", output, re.M))
    skipped = len(set(re.findall(r"^\[  SKIPPED \] (\w+)$", output, re.M)))
    failed = len(set(re.findall(r"^\[  FAILED  \] (\w+)$", output, re.M)))
    failed = failed or int(done.returncode != 0 or passed + skipped == 0)
    return passed, failed, skipped, output if failed else ""


def run_python(path):
    name = ".".join(path.relative_to(TESTS).with_suffix("").parts)
    suite = unittest.defaultTestLoader.loadTestsFromName(name)
    log = io.StringIO()
    result = unittest.TextTestRunner(stream=log).run(suite)
    bad = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    skips = "".join(f"  skipped {test.id()}: {why}\n" for test, why in result.skipped)
    ran_and_skipped = sum(
        isinstance(test, unittest.TestCase) and not hasattr(test, "test_case")
        for test, _ in result.skipped
    )
    passed = max(result.testsRun - len(bad) - ran_and_skipped, 0)
    return passed, len(bad), len(result.skipped), (log.getvalue() if bad else "") + skips


def run_file(path):
    start = time.monotonic()
    result = run_unit(path) if path.suffix == ".c" else run_python(path)
    return (*result, time.monotonic() - start)


def signal_background(number):
    if "BACKGROUND_GROUP" in os.environ:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(int(os.environ["BACKGROUND_GROUP"]), number)


def main():
    # A shell's background job ignores these, and so would every program that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    word = sys.argv[1] if len(sys.argv) > 1 else ""
    files = sorted([*TESTS.glob("unit/test_*.c"), *TESTS.glob("*/test_*.py")])
    files = [path for path in files if word in str(path.relative_to(TESTS))]
    # These build the whole project twice over, so they run only when asked for.
    files = [path for path in files if word or path.parent.name != "packages"]
    totals = [0, 0, 0]
    measuring = [path for path in files if "\nMEASURES = True\n" in path.read_text()]
    others = [path for path in files if path not in measuring]
    for group, workers in (others, min(os.cpu_count() or 1, 4)), (measuring, 1):
        if group is measuring:
            signal_background(signal.SIGSTOP)
        with concurrent.futures.ProcessPoolExecutor(workers) as pool:
            for path, (*counts, log, seconds) in zip(group, pool.map(run_file, group)):
                totals = [total + count for total, count in zip(totals, counts)]
                verdict = "FAIL" if counts[1] else "ok  "
                print(f"{verdict} {path.relative_to(TESTS)} ({counts[0]}, {seconds:.1f} s)")
                print(log, end="", flush=True)
    signal_background(signal.SIGCONT)
    print("{} passed, {} failed, {} skipped".format(*totals))
    return 1 if totals[1] or not files else 0


if __name__ == "__main__":
    sys.exit(main())
