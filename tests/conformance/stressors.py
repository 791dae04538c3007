"""stress-ng, checking its own results. None of these uses the network, a device, much memory or a
process that it did not start, and none runs as root."""

import re
import shutil
from functools import partial

from runner import Case, Missing, Outcome, Runner, Unavailable, text_of

# Each may have options of its own, after colons.
SIGNALS = """bad-altstack sigabrt sigchld sigfd sigfpe signal signest sigpending sigpipe sigq sigrt
    sigsegv sigsuspend sigtrap usersyscall"""
TIMERS = """alarm itimer nanosleep:threads=4 sleep:max=16 timer:freq=10000 timerfd:freq=10000
    vdso"""
THREADS = """context dekker eventfd exit-group fifo futex longjmp membarrier mutex pipe poll
    pthread:max=16 sem switch yield"""
MEMORY = """hsearch malloc:max=1024:pthreads=2 memcpy mincore mmap:bytes=8m mmapaddr mmapfixed
    mprotect mremap:bytes=8m munmap qsort skiplist stackmmap str tree:size=10000 tsearch
    vm:bytes=16m vm-rw:bytes=8m vm-segv"""
# Not zombie, whose own check now and then fails without proftui.
PROCESSES = """daemon dynlib exec:max=4 fork personality prctl ptrace rlimit session spawn
    vfork wait"""
FULL = f"{SIGNALS} {TIMERS} {THREADS} {MEMORY} {PROCESSES}".split()
# Each group runs at once.
QUICK = {
    "signals": ["sigsegv", "signest", "itimer", "context"],
    "threads-and-exec": ["pthread:max=16", "malloc:max=1024:pthreads=2", "spawn"],
}


def options_of(stressor: str) -> list[str]:
    name, *settings = stressor.split(":")
    return [f"--{name}=1", *(f"--{name}-{setting}" for setting in settings)]


def run(stressors: list[str], runner: Runner) -> Outcome:
    if not shutil.which("stress-ng"):
        raise Missing("needs stress-ng")
    options = [option for stressor in stressors for option in options_of(stressor)]
    common = "--verify", "--timeout=1", "--no-rand-seed", "--no-oom-adjust"
    status, output = runner.watched("stress-ng", *common, *options)
    text = text_of(output)
    if not runner.mode and (status or re.search("skipp|not implemented", text)):
        raise Unavailable(f"stress-ng gave {status}:\n{text}")
    # Its processes write in any order, and their figures vary.
    lines = re.sub(r"0x[0-9a-f]+|\d[\d.]*", "N", text).splitlines()
    return {"status": str(status), "output": "\n".join(sorted(set(lines)))}


def cases(is_quick: bool) -> list[Case]:
    groups = QUICK if is_quick else {**{each.split(":")[0]: [each] for each in FULL}, **QUICK}
    return [
        Case(f"stress-ng/{name}", partial(run, stressors), drops_root=True, seconds=60)
        for name, stressors in groups.items()
    ]
