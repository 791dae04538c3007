"""CPython's own tests. None of those chosen reaches beyond loopback or sets the clock."""

import fcntl
import re
import shutil
import subprocess
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from runner import Case, Failure, Missing, Outcome, Runner, Unavailable, text_of

SYSTEM_PYTHON = Path("/usr/bin/python3")
# A module, with patterns for the part of it that is neither slow nor dependent on timing.
QUICK: dict[str, list[str]] = {
    "signal": ["PosixTests", "WakeupSignalTests", "RaiseSignalTest", "test_sigwait", "*sigmask*"],
    "threading": ["*fork*", "test_recursion_limit", "test_various_ops*"],
    "subprocess": ["*env*", "*signal*", "test_close_fds", "test_shell_*", "test_preexec"],
    "posix": ["TestPosixSpawn", "test_fexecve"],
    "popen": [],
    "exceptions": ["*recursion*"],
    "sys_settrace": [],
}
FULL = """
    signal threadsignals eintr faulthandler
    threading thread threading_local queue concurrent_futures.test_thread_pool
    subprocess popen os posix fork1 wait3 wait4 pty multiprocessing_fork.test_processes
    asyncio.test_subprocess
    exceptions sys call json
    sys_settrace sys_setprofile monitoring trace cprofile tracemalloc
    gc mmap resource select poll ctypes cmd_line""".split()
# The time, the load and the seed.
VARYING = re.compile(r"(?m)^(\d+:\d\d:\d\d .*|Total duration: .*|Using random seed.*)\n")


def newer_python(downloads: Path) -> Path:
    python = downloads / "cpython/bin/python3"
    downloads.mkdir(parents=True, exist_ok=True)
    with (downloads / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (downloads / "complete").exists():
            return python
        if not shutil.which("micromamba"):
            raise Unavailable("CPython 3.13 needs micromamba")
        script = Path(__file__).resolve().with_name("get-cpython")
        done = subprocess.run([script], cwd=downloads, capture_output=True, text=True)
        if done.returncode:
            raise Failure(f"get-cpython failed:\n{done.stderr}")
        (downloads / "complete").touch()
    return python


def system_python() -> Path:
    if not any(Path("/usr/lib").glob("python3.*/test/test_signal.py")):
        raise Missing("needs libpython3.*-testsuite")
    return SYSTEM_PYTHON


def results_of(path: Path) -> Outcome:
    results = {}
    for test in ElementTree.parse(path).iter("testcase"):
        kinds = {child.tag for child in test} & {"skipped", "failure", "error"}
        if "name" in test.attrib:
            results[test.attrib["name"]] = " ".join(sorted(kinds)) or "ok"
    return results


def run(downloads: Path | None, module: str, choices: list[str], runner: Runner) -> Outcome:
    python = newer_python(downloads) if downloads else system_python()
    path = runner.folder / "results.xml"
    options = f"--junit-xml={path}", f"--tempdir={runner.folder}", *choices
    status, output = runner.watched(python, "-m", "test", *options, f"test_{module}")
    results = results_of(path) if path.exists() else {}
    if "ok" not in results.values():
        raise Failure(f"no test passed, and the status is {status}:\n{text_of(output)}")
    text = VARYING.sub("", text_of(output))
    text = re.sub(r"[\d.]+ (sec|ms|min)\b|\([\d,]+ bytes\)|[\d.]+ KiB|0x[0-9a-f]+|_\d+", "N", text)
    return {**results, "status": str(status), "output": text}


def cases(is_quick: bool, downloads: Path) -> list[Case]:
    chosen = []
    for name in [] if is_quick else FULL:
        choices = ["--use=walltime"] if name == "eintr" else []
        work = partial(run, downloads, name, choices)
        chosen.append(Case(f"python3.13/{name}", work, seconds=900))
    for name, patterns in QUICK.items():
        choices = [f"--match={pattern}" for pattern in patterns]
        chosen.append(Case(f"python/{name}", partial(run, None, name, choices)))
    return chosen
