"""Large profiles, recorded by the real profilers and kept from one run to the next.

A workload's folder must not move, since perf.data names its program by its whole path.
"""

import importlib
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random
from typing import Callable

import programs
from measure import ROOT, Failure, Settings, Unavailable

sys.path.append(str(ROOT / "tests"))
private_network = importlib.import_module("support").private_network

# Empty while a workload is being made; then it holds the scale.
MARKER = ".complete"
TEXT_BYTES = 150_000_000
DEBUG_BYTES = 95_000_000
MCS = "/usr/lib/mono/4.5/mcs.exe"


def need(*tools: str) -> None:
    for tool in ("time", *tools):
        if not shutil.which(tool):
            raise Unavailable(f"needs {tool}")


def run(folder: Path, command: str, *more: object, **environment: str) -> None:
    words = [*command.split(), *map(str, more)]
    need(words[0] if "/" not in words[0] else str(folder / words[0]))
    done = subprocess.run(
        words, cwd=folder, env={**os.environ, **environment}, capture_output=True, text=True
    )
    if done.returncode:
        raise Failure(f"{command}: {done.stderr[-500:]}")


def build_every_arc(out: Path, dice: Random, count: int, flags: str) -> None:
    files = programs.every_arc_program(dice, count)
    for name, text in files.items():
        (out / name).write_text(text)
    run(out, f"gcc -O0 -g {flags} -o prog", *(name for name in files if name.endswith(".c")))


def make_gmon(out: Path, dice: Random, settings: Settings) -> None:
    if settings.scale > 10:
        raise Unavailable("glibc records too few arcs for a scale above 10")
    build_every_arc(out, dice, 20_000 * settings.scale, "-pg")
    run(out, "./prog", 300 // settings.scale)


def make_ranks(out: Path, dice: Random, settings: Settings) -> None:
    build_every_arc(out, dice, 2000, "-pg")
    for rank in range(256 * settings.scale):
        slowness = 4 if rank % 64 == 17 else 1
        run(out, "./prog", dice.randint(50, 90) * slowness, GMON_OUT_PREFIX="gmon.out")


PERF_RECORD = "perf record -q --no-buildid-cache -m 1024 -e cpu-clock:u -o perf.data"


def record_server(out: Path, samples: int, wanted_rate: int, stacks: str) -> None:
    # The kernel throttles sampling that comes near its limit.
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    rate = min(wanted_rate, limit // 2)
    run(out, f"{PERF_RECORD} -F {rate} --call-graph {stacks} -- ./prog", 1.08 * samples / rate)


def make_perf_fp(out: Path, dice: Random, settings: Settings) -> None:
    (out / "prog.c").write_text(programs.c_server(dice, 200_000 * settings.scale))
    run(out, "gcc -O0 -g -fno-omit-frame-pointer -o prog prog.c -pthread -lm")
    # At 50,000 a second some kernels lose half of the samples, and the workload with them.
    record_server(out, 500_000 * settings.scale, 20_000, "fp")


def make_perf_dwarf(out: Path, dice: Random, settings: Settings) -> None:
    (out / "prog.cc").write_text(programs.cpp_server(dice, 20_000 * settings.scale))
    run(out, "g++ -O2 -g -fomit-frame-pointer -o prog prog.cc -pthread")
    record_server(out, 20_000 * settings.scale, 4000, "dwarf")


def record_mono(out: Path, source: str, options: str, argument: int, **environment: str) -> None:
    (out / "prog.cs").write_text(source)
    run(out, "mcs -optimize+ -warn:0 -out:prog.exe prog.cs")
    command = *private_network(), "mono", f"--profile=log:{options},output=output.mlpd", "prog.exe"
    run(out, " ".join(command), argument, **environment)


def make_mlpd_calls(out: Path, dice: Random, settings: Settings) -> None:
    source = programs.csharp_server(dice, 26, str, 200_000 * settings.scale)
    record_mono(out, source, "calls", 235_000 * settings.scale)


def make_mlpd_alloc(out: Path, dice: Random, settings: Settings) -> None:
    def allocate() -> str:
        item, size = dice.randrange(200), programs.loop_count(dice, 16)
        return f"Program.Keep = new Item{item}(); Program.Keep = new byte[{size}];"

    source = programs.csharp_server(dice, 16, allocate, 200_000 * settings.scale)
    record_mono(out, source, "alloc", 500_000 * settings.scale)


def make_mlpd_heap(out: Path, dice: Random, settings: Settings) -> None:
    # With a nursery this large nothing is collected early, and the only shot is the one at exit.
    collector = "nursery-size=512m"
    objects = 5_000_000 * settings.scale
    record_mono(out, programs.CSHARP_HOARDER, "heapshot", objects, MONO_GC_PARAMS=collector)


def make_gcc_dwarf(out: Path, dice: Random, settings: Settings) -> None:
    (out / "unit.cc").write_text(programs.CPP_REGEX_USER)
    (out / "compile").write_text("#!/bin/sh\n" + "g++ -O2 -c unit.cc\n" * settings.scale)
    (out / "compile").chmod(0o755)
    run(out, f"{PERF_RECORD} -F 2000 --call-graph dwarf,16384 -- ./compile")


def record_mcs(out: Path, classes: int, mono: str, options: str) -> None:
    need("mcs")
    (out / "unit.cs").write_text(programs.csharp_queries(classes))
    profiled = f"{mono} --profile=log:{options},output=output.mlpd {MCS} -warn:0 -t:library unit.cs"
    run(out, " ".join((*private_network(), profiled)))


def make_mcs_calls(out: Path, dice: Random, settings: Settings) -> None:
    record_mcs(out, 10 * settings.scale, "mono -O=-aot", "calls,calldepth=10000")


def make_mcs_alloc(out: Path, dice: Random, settings: Settings) -> None:
    record_mcs(out, 700 * settings.scale, "mono", "alloc,maxframes=32")


def make_callgrind(out: Path, dice: Random, settings: Settings) -> None:
    build_every_arc(out, dice, 20_000 * settings.scale, "")
    options = "--dump-instr=yes --cache-sim=yes --branch-sim=yes --callgrind-out-file=callgrind.out"
    run(out, f"valgrind --tool=callgrind {options} ./prog 3")


def make_perf_script(out: Path, dice: Random, settings: Settings) -> None:
    need("perf")
    command = ["perf", "script", "--no-inline", "-i", workload("perf-fp", settings) / "perf.data"]
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as perf, open(out / "perf.txt", "wb") as text:
        for line in perf.stdout or ():
            text.write(line)
            if line == b"\n" and text.tell() > TEXT_BYTES * settings.scale:
                perf.terminate()
                break


def make_folded(out: Path, dice: Random, settings: Settings) -> None:
    callees = programs.call_graph(dice, 5000, layers=37, fanout=3)
    names = programs.function_names(dice, len(callees))
    counts: dict[str, int] = {}
    size = 0
    while size < TEXT_BYTES // 3 * settings.scale:
        path = [0]
        while callees[path[-1]] and dice.random() > 0.03:
            path += dice.choices(callees[path[-1]], (12, 3, 1))
        stack = ";".join(names[function] for function in path)
        size += 0 if stack in counts else len(stack)
        counts[stack] = counts.get(stack, 0) + 1
    with open(out / "stacks.folded", "w") as text:
        text.writelines(f"{stack} {counts[stack]}\n" for stack in sorted(counts))


def make_long_names(out: Path, dice: Random, settings: Settings) -> None:
    """Each name is the leaf of one stack, below three of a few thousand common callers."""
    names = programs.template_names(dice, 500_000 * settings.scale)
    callers = programs.function_names(dice, 3000)
    with open(out / "stacks.folded", "w") as text:
        for name in names:
            path = ";".join(callers[int(n * dice.random() ** 2)] for n in (10, 300, 3000))
            text.write(f"main;{path};{name} {programs.loop_count(dice, 1)}\n")


def make_many_functions(out: Path, dice: Random, settings: Settings) -> None:
    """Callgrind's format is written here, since a program this large takes minutes to build."""
    callees = programs.call_graph(dice, 200_000 * settings.scale, layers=30, fanout=5)
    names = programs.function_names(dice, len(callees))
    callers = Counter(callee for below in callees for callee in below)
    shares: dict[int, int] = {}
    with open(out / "callgrind.out", "w") as text:
        text.write("# callgrind format\nevents: Ir\n")
        for function in reversed(range(len(callees))):
            cost = programs.loop_count(dice, 1000)
            text.write(f"fl=part{function // 50}.c\nfn=({function + 1}) {names[function]}\n")
            text.write(f"1 {cost}\n")
            for callee in callees[function]:
                text.write(f"cfi=part{callee // 50}.c\ncfn=({callee + 1})\ncalls=1 1\n")
                text.write(f"2 {shares[callee]}\n")
                cost += shares[callee]
            shares[function] = cost // max(callers[function], 1)


def build_demo(out: Path, flags: str, *more: str) -> None:
    source = ROOT / "data/demo/raytrace.c"
    run(out, f"gcc -O2 -g -fno-math-errno {flags} -o prog", source, *more, "-lm")


def make_debug_data(out: Path, dice: Random, settings: Settings) -> None:
    """The demo with many units that describe the C++ library, compressed as debug packages are."""
    (out / "types.cc").write_text("#include <bits/stdc++.h>\n")
    run(out, "g++ -g -fno-eliminate-unused-debug-types -c types.cc")
    sections = subprocess.check_output(["size", "-A", "types.o"], cwd=out, text=True).split()
    copies = DEBUG_BYTES * settings.scale // int(sections[sections.index(".debug_info") + 1])
    build_demo(out, "-pg -gz", *["types.o"] * copies, "-lstdc++")
    run(out, "./prog")


def make_small_gmon(out: Path, dice: Random, settings: Settings) -> None:
    build_demo(out, "-pg")
    run(out, "./prog")


def make_small_perf(out: Path, dice: Random, settings: Settings) -> None:
    build_demo(out, "-fno-omit-frame-pointer")
    run(out, f"{PERF_RECORD} -F 999 -g -- ./prog")


def make_heaptrack(out: Path, dice: Random, settings: Settings) -> None:
    run(out, "g++ -O2 -g -o prog", ROOT / "tests/programs/heap_files/containers.cpp")
    run(out, "heaptrack -o large ./prog", 5_000_000 * settings.scale)
    run(out, "heaptrack -o small ./prog", 500_000 * settings.scale)


MAKERS: dict[str, Callable[[Path, Random, Settings], None]] = {
    "g++-dwarf": make_gcc_dwarf,
    "mcs-calls": make_mcs_calls,
    "mcs-alloc": make_mcs_alloc,
    "gmon": make_gmon,
    "ranks": make_ranks,
    "perf-fp": make_perf_fp,
    "perf-dwarf": make_perf_dwarf,
    "mlpd-calls": make_mlpd_calls,
    "mlpd-alloc": make_mlpd_alloc,
    "mlpd-heap": make_mlpd_heap,
    "heaptrack": make_heaptrack,
    "callgrind": make_callgrind,
    "perf-script": make_perf_script,
    "folded": make_folded,
    "long-names": make_long_names,
    "many-functions": make_many_functions,
    "debug-data": make_debug_data,
    "small-gmon": make_small_gmon,
    "small-perf": make_small_perf,
}


def workload(name: str, settings: Settings) -> Path:
    """The workload's folder, which is filled first if need be."""
    need()
    out, complete = settings.folder / name, f"scale {settings.scale}\n"
    state = (out / MARKER).read_text() if (out / MARKER).exists() else None
    if state == complete:
        return out
    if state:
        raise Failure(f"{out} was made at {state.strip()}. Choose another BENCH_DIR.")
    if state is None and out.exists():
        raise Failure(f"{out} is not a workload. Choose another BENCH_DIR.")
    print(f"(making {name})", file=sys.stderr, flush=True)
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    (out / MARKER).touch()
    MAKERS[name](out, Random(f"1 {name}"), settings)
    (out / MARKER).write_text(complete)
    return out
