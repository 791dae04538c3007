"""Fresh recordings, against what perf itself reads from them."""

import collections
import functools
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from support import PROGRAMS, Case, need, run

SOURCES = PROGRAMS / "perf"
FRAME_POINTERS = "-O1", "-g", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"
# The names that perf gets wrong, and the rows that only one of us has.
UNCOMPARED = re.compile(
    r"@plt$|^_init$|^__restore_rt$|^\[unknown\]$|^\[truncated\]$|\+0x[0-9a-f]+$"
)
# The dynamic linker's _start ends in a call, which perf gives to the label after it.
LAST_CALL = re.compile(r"^ld-.* (_start|_dl_start_user)$")
# While the dynamic linker looks up the allocator, its frame pointer leads to that function's first
# byte. No call returns there, but perf counts it as a caller.
NO_RETURN_ADDRESS = re.compile(r"(/ld-.*\)\n\s+[0-9a-f]+ )\S*(alloc|free)\S*\+0x0\b")
ROOTS = "_start", "_dl_start_user", "clone3", "__clone", "thread_start"


@functools.cache
def can_record():
    with tempfile.TemporaryDirectory() as folder:
        command = "perf", "record", "-N", "-e", "cpu-clock", "-o", f"{folder}/data", "true"
        return run(*command, check=False).returncode == 0


@functools.cache
def aliases(module):
    """One name for all that share an address in the C library: perf's is not the programmer's."""
    if not re.match(r"libc\.|libm\.|ld-", module):
        return {}
    path = run("gcc", f"-print-file-name={module}").stdout.strip()
    digits = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", path).stdout)
    debug = f"/usr/lib/debug/.build-id/{digits[1]}/{digits[2]}.debug"
    listing = run("nm", "-D", path).stdout + run("nm", debug, check=False).stdout
    first, chosen = {}, {}
    for address, name in re.findall(r"^(\w+) [TtWi] ([^@\n]+)", listing, re.M):
        chosen.setdefault(name, first.setdefault(address, chosen.get(name, name)))
    return chosen


def add_up(rows):
    """Two functions can share a readable name, as a class's destructors do."""
    sums = {}
    for module, name, own, inclusive in rows:
        name = aliases(module).get(name, name).removeprefix("__vdso_")
        before = sums.get((module, name), (0, 0))
        sums[module, name] = before[0] + own, before[1] + inclusive
    return sums


class Recorded(Case):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("perf", "gcc", "c++filt")
        if not can_record():
            raise unittest.SkipTest("perf may not record here")

    def setUp(self):
        super().setUp()
        self.home = {"HOME": str(self.dir)}

    def build(self, source, *flags, name=None, compiler="gcc"):
        binary = self.dir / (name or Path(source).stem)
        run(compiler, SOURCES / source, *(flags or FRAME_POINTERS), "-o", binary)
        return binary

    def recorder(self, *options, event="cpu-clock:u", output="perf.data"):
        return ["perf", "record", "-q", "--no-bpf-event", "-e", event, "-o", output, *options]

    def record(self, *options, **choices):
        return run(*self.recorder(*options, **choices), cwd=self.dir, env=self.home)

    def open(self, *arguments, **options):
        return self.report("perf.data", *arguments, env=self.home, **options)

    def perfs_counts(self, event, *filters):
        """Self and inclusive samples by (module, function), and the stacks."""
        script = "script -i perf.data --no-inline --no-demangle -F event,ip,sym,symoff,dso".split()
        text = run("perf", *script, *filters, cwd=self.dir, env=self.home).stdout
        text = re.sub(r"\+0x[0-9a-f]+ \(", " (", NO_RETURN_ADDRESS.sub(r"\1[unknown]", text))
        text = re.sub(
            r"(\.(constprop|isra|part|cold|localalias)(\.\d+)?|@@?[A-Z][\w.]+)+ \(", " (", text
        )
        stacks = []
        for line in text.splitlines():
            if start := re.match(r" *(\S+): ", line):
                stacks.append([] if start[1] == event else None)
            frame = re.search(r"(?:^|:)\s+[0-9a-f]+ (.*) \(([^()]*)\)$", line)
            if frame and stacks[-1] is not None:
                module = re.sub(r"/tmp/perf-(\d+)\.map", r"[JIT] tid \1", frame[2])
                stacks[-1].append((os.path.basename(module), frame[1]))
        stacks = [stack for stack in stacks if stack is not None]
        own = collections.Counter(stack[0] for stack in stacks if stack)
        inclusive = collections.Counter(place for stack in stacks for place in set(stack))
        names = run("c++filt", "-i", input="\n".join(name for _, name in inclusive)).stdout
        rows = [
            (place[0], name, own[place], inclusive[place])
            for place, name in zip(inclusive, names.splitlines())
        ]
        return add_up(rows), stacks

    def assert_as_perf(
        self, *functions, event="cpu-clock:u", self_only=False, pid=None, dwarf=False
    ):
        expected, stacks = self.perfs_counts(event, *(["--pid", pid] if pid else []))
        report = self.open("-m", event, *(["-t", pid] if pid else []))
        found = add_up(
            (row["module"] or "", row["name"], row["self_samples"], row["total_samples"] or 0)
            for row in report["rows"]
        )
        self.assertEqual(report["samples"], len(stacks))
        # Now and then perf gives up on a stack. A function may have each of those in its total.
        given_up = sum(not stack or stack[-1][1] not in ROOTS for stack in stacks) if dwarf else 0
        self.assertLess(given_up, len(stacks) / 20)
        differences = {}
        for place in {*found, *expected}:
            ours, perfs = found.get(place, (0, 0)), expected.get(place, (0, 0))
            agree = ours[0] == perfs[0] and (self_only or 0 <= ours[1] - perfs[1] <= given_up)
            if not (agree or UNCOMPARED.search(place[1]) or LAST_CALL.search(" ".join(place))):
                differences[place] = ours, perfs
        self.assertEqual(differences, {})
        for function in functions:
            self.assertIn(function, report.names())
        return report


class AgainstPerf(Recorded):
    FAMILY = "in_thread in_child after_exec in_handler descend in_library in_plugin".split()

    def family(self, *flags):
        library = self.build("library.c", *flags, "-shared", "-fPIC", name="liblinked.so")
        plugin = self.build(
            "library.c", *flags, "-shared", "-fPIC", "-DENTRY=in_plugin", name="p.so"
        )
        return self.build("family.c", *flags, library, "-pthread", "-ldl"), plugin

    def test_threads_fork_exec_library_and_plugin(self):
        self.record("-g", *self.family(*FRAME_POINTERS))
        self.assert_as_perf(*self.FAMILY)
        threads = self.open(view="threads")["rows"]
        self.assertCountEqual(
            [row["name"] for row in threads], "family family first second".split()
        )

    def test_the_same_by_dwarf(self):
        self.record("-F", "500", "--call-graph", "dwarf", *self.family("-O2", "-fno-ipa-icf"))
        self.assert_as_perf(*self.FAMILY, self_only=True)
        # perf often fails to unwind a child process, so compare callers in the parent.
        (thread,) = self.open("-t", "first", view="threads")["rows"]
        self.assert_as_perf("in_thread", pid=thread["pid"], dwarf=True)
        for name in "in_child", "in_handler":
            focused = self.open("--focus", f"^{name}$")
            self.assertEqual(focused.row("_start")["total_samples"], focused["samples"])

    def test_linked_by_lld_or_at_a_fixed_address(self):
        need("ld.lld")
        for flag in "-fuse-ld=lld", "-no-pie":
            self.record("-g", self.build("shares.c", *FRAME_POINTERS, flag))
            self.assert_as_perf("heavy", "light", "one_round")

    def test_optimised_cpp_by_dwarf(self):
        need("g++")
        binary = self.build("containers.cpp", "-O2", "-g", compiler="g++")
        self.record("-F", "1500", "--call-graph", "dwarf", binary)
        self.assert_as_perf("measure(geo::Shape const&)", "main", dwarf=True)

    def test_the_compiler_by_dwarf(self):
        need("g++")
        run("g++", "-E", SOURCES / "containers.cpp", "-o", self.dir / "source.ii")
        # Not through the driver: perf would mistake that one's libc for the compiler's.
        compiler = run("g++", "-print-prog-name=cc1plus").stdout.strip()
        compile = compiler, "-quiet", "-fpreprocessed", "-O2", "source.ii", "-o", "source.s"
        self.record("-F", "400", "--call-graph", "dwarf,32768", *compile)
        self.assertGreater(len(self.assert_as_perf("main", dwarf=True)["rows"]), 200)

    def test_a_jit_map(self):
        printed = self.record("-g", self.build("compiled.c")).stdout
        self.addCleanup(os.unlink, printed.strip())
        self.assert_as_perf("Script:spin (int)")

    def test_the_kernel(self):
        if os.geteuid():
            self.skipTest("needs root")
        copy = "dd", "if=/dev/zero", "of=/dev/null", "bs=64", "count=500000"
        self.record("-g", *copy, event="cpu-clock")
        report = self.assert_as_perf(event="cpu-clock", self_only=True)
        named = [row for row in report["rows"] if row["module"] == "[kernel.kallsyms]"]
        self.assertGreater(len(named), 5)

    def test_other_layouts(self):
        binary = self.build("shares.c")
        self.record(binary, "3")
        self.assertIn("no-stacks", self.assert_as_perf("heavy", self_only=True).codes())
        for options in ["-g", "-z"], ["-g", "--per-thread"], ["-g", "--threads", "-z"]:
            with self.subTest(options):
                self.record(*options, binary, "3")
                self.assert_as_perf("heavy", "light")

    def test_a_pipe(self):
        command = self.recorder("-g", self.build("shares.c"), output="-")
        content = subprocess.run(command, capture_output=True, check=True).stdout
        self.write("perf.data", content)
        self.assertEqual(
            self.report("-", input=content)["rows"], self.assert_as_perf("heavy")["rows"]
        )

    def test_several_events_and_a_group_read(self):
        binary = self.build("shares.c")
        for events in "cpu-clock:u,task-clock:u", "{cpu-clock:u,task-clock:u}:S":
            self.record("-g", binary, event=events)
            self.assert_as_perf("heavy", event="cpu-clock:u")
            self.assert_as_perf("heavy", event="task-clock:u")


class Binaries(Recorded):
    def test_a_rebuilt_binary_gives_no_names_unless_the_cache_has_the_old(self):
        self.record("-g", self.build("shares.c"))
        before = self.open()["rows"]
        self.build("shares.c", "-O0")
        self.assertEqual(self.open()["rows"], before)
        piped = {"input": (self.dir / "perf.data").read_bytes(), "env": self.home}
        self.assertEqual(self.report("-", **piped)["rows"], before)
        shutil.rmtree(self.dir / ".debug")
        for report in self.open(), self.report("-", **piped):
            self.assertEqual(
                {r["name"] for r in report["rows"] if r["module"] == "shares"}, {"[unknown]"}
            )
            self.assertIn("shares is not the recorded build", report.note("stale-binary"))

    def test_a_newer_binary_with_no_id_to_check_is_noted(self):
        binary = self.build("shares.c")
        self.record("-B", "--no-buildid-mmap", binary, "1")
        self.assertNotIn("stale-binary", self.open().codes())
        os.utime(binary, (time.time() + 60,) * 2)
        self.assertIn("newer than the recording", self.open().note("stale-binary"))

    def test_a_moved_binary_is_given_by_exe_or_symfs(self):
        binary = self.build("shares.c")
        self.record("-N", binary)
        self.assertEqual(self.open(view="info")["info"]["executable"], str(binary))
        expected = self.open().row("heavy")
        moved = self.dir / "root" / binary.relative_to("/")
        moved.parent.mkdir(parents=True)
        shutil.copy(binary, self.dir / "renamed")
        binary.rename(moved)
        self.assertIn("shares (", self.open().note("no-symbols"))
        self.assertEqual(self.open("--symfs", "root").row("heavy"), expected)
        self.assertEqual(self.open("-e", "renamed").row("heavy"), expected)
        self.assertEqual(self.report("renamed", env=self.home).row("heavy"), expected)

    def test_another_executable_is_refused_unless_forced(self):
        self.record("-N", self.build("shares.c"))
        expected = self.open().row("heavy")["self_samples"]
        other = self.build("shares.c", *FRAME_POINTERS, "-Wl,--build-id=0x01020304", name="other")
        self.assertIn("--force", self.refusal("perf.data", "-e", other))
        forced = self.open("-e", other, "--force")
        self.assertEqual(forced.row("heavy")["self_samples"], expected)
        self.assertIn("may be wrong", forced.note("stale-binary"))

    def test_inlined_functions_are_frames_on_request(self):
        self.record("-g", self.build("shares.c"))
        self.assertNotIn("burn", self.open().names())
        report = self.open("--inline")
        self.assertGreater(report.row("burn")["self_samples"], report["samples"] * 0.8)

    def test_a_function_that_gcc_split_is_not_recursive(self):
        program = self.build("split.c", "-O2", "-g")
        self.assertIn("halved.part.0", run("nm", program).stdout)
        self.record("-F", "500", "--call-graph", "dwarf", program)
        self.proftui("perf.data", "-o", "kept.proftui", "--export", "snapshot", env=self.home)
        for file in "perf.data", "kept.proftui":
            rows = self.report(file, "--inline", view="tree", env=self.home)["rows"]
            names = [row["name"] for row in rows]
            counts = [names.count(name) for name in ("rejoined", "halved", "descend")]
            self.assertEqual(counts, [1, 1, 4])
            self.assertEqual([row["name"] for row in rows if row["recursive"]], ["descend"] * 3)

    def test_in_cxx_a_static_one_is_joined_and_namesakes_are_not(self):
        program = self.build("split.cpp", "-O2", "-g", compiler="g++")
        self.assertIn("halvedv.part.0", run("nm", program).stdout)
        self.record("-F", "500", "--call-graph", "dwarf", program)
        names = self.open("--inline", view="tree").names()
        for name in "halved()", "Outer::run()", "Inner::run()", "Box<Leaf>::~Box()":
            self.assertEqual(names.count(name), 1, (name, names))

    def test_the_lines_of_a_function_that_gcc_split_add_up_to_it(self):
        program = self.build("split.c", "-O2", "-g")
        self.assertIn("counting.part.0", run("nm", program).stdout)
        self.record("-F", "500", "--call-graph", "dwarf", program)
        script = run(*"perf script -i perf.data -G -F ip,sym".split(), cwd=self.dir).stdout
        lines = self.report(
            "perf.data", "--inline", "-f", "counting", view="source", env=self.home
        )["rows"]
        spent = [line["self_samples"] for line in lines if line["self_samples"]]
        self.assertEqual(len(spent), 2)
        self.assertEqual(sum(spent), script.count("counting.part.0"))


class Unfinished(Recorded):
    def test_a_killed_perf(self):
        command = self.recorder("-g", "--no-buffering", self.build("shares.c"), "500")
        path, deadline = self.dir / "perf.data", time.monotonic() + 60
        with subprocess.Popen(command, cwd=self.dir, start_new_session=True) as perf:
            while time.monotonic() < deadline and (
                not path.exists() or path.stat().st_size < 60000
            ):
                time.sleep(0.02)
            os.killpg(perf.pid, signal.SIGKILL)
        report = self.open()
        self.assertIn("killed", report.note("truncated"))
        self.assertEqual(report["metric"], "cpu-clock:u")
        self.assertGreater(report.row("heavy")["self_samples"], report.row("light")["self_samples"])

    def test_perf_stat_record_says_what_it_is(self):
        run("perf", "stat", "record", "-e", "task-clock", "-o", "perf.data", "true", cwd=self.dir)
        self.assertIn("perf stat record", self.refusal("perf.data"))
