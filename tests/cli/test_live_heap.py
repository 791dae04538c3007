"""The live native heap: programs with known sizes, and heaptrack's account of the same."""

import json
import math
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

from live_support import NOBODY, LiveCase, is_running, metrics_of, wait_until
from support import PROFTUI, PROGRAMS, ROOT, Report, need, run

HEAP = PROGRAMS / "heap"
METRICS = ["alloc-bytes", "alloc-count", "heap-bytes", "peak-bytes", "leak-bytes"]
EXACT = "--alloc-interval", "1"
MIB = 1 << 20
# Of `blocks known`, in the order of METRICS.
KNOWN = {
    "leaks": [10000, 10, 10000, 10000, 10000],
    "churns": [500000, 5000, 0, 0, 0],
    "clears": [2100, 1, 2100, 2100, 2100],
    "grows": [15000, 4, 8000, 8000, 8000],
    "fails_then_frees": [5000, 1, 0, 0, 0],
    "aligns": [1536, 2, 1536, 1536, 1536],
    "aligns_the_old_way": [6144, 2, 6144, 6144, 6144],
    "in_thread": [3000, 1, 3000, 3000, 3000],
    "spikes": [MIB, 1, 0, MIB, 0],
}


def figures(report, name):
    return [report.row(name)["columns"][metric]["self"] for metric in METRICS]


class HeapCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        super(LiveCase, cls).setUpClass()
        cls.shared.chmod(0o755)
        cls.blocks = cls.blocks_with("blocks")

    @classmethod
    def blocks_with(cls, name, *flags):
        options = "-O1", "-fno-builtin", "-w", "-pthread"
        run("gcc", *options, HEAP / "blocks.c", *flags, "-lm", "-o", cls.shared / name)
        return cls.shared / name

    def record(self, *command, options=EXACT, metric="alloc-bytes", view="flat", **more):
        """The report, with what the command and proftui printed as `output`."""
        columns = ["--columns", ",".join(METRICS)] if view == "flat" else []
        words = "-m", metric, "-r", view, "--format", "json", *columns, *options, "--", *command
        done = self.proftui(*words, **more)
        report = Report(json.loads(done.stdout))
        report.output = done.stderr
        return report

    def assert_known(self, report, expected=KNOWN):
        self.assertEqual({name: figures(report, name) for name in expected}, expected)
        self.assertEqual(report["command"]["status"], 7, report.output)
        self.assertNotIn("[truncated]", report.names())


class Figures(HeapCase):
    def test_exact_mode_has_the_known_sizes(self):
        report = self.record(self.blocks, "known")
        self.assertEqual(metrics_of(report), METRICS)
        self.assert_known(report)
        self.assertEqual(report.codes(), ["command-failed"])
        self.assertTrue(report.output.startswith("finished\n"))
        self.assertFalse(any(row["estimated"] for row in report["rows"]))
        self.assertFalse({"malloc", "calloc", "sample_block"} & set(report.names()))
        # pthread_create takes a little too. Another thread freed the 20,000 bytes.
        allocated, _, held, *_ = figures(report, "hands_over")
        self.assertEqual(allocated - held, 20000)

    def test_heaptrack_agrees(self):
        need("heaptrack", "heaptrack_print")
        run("heaptrack", "-o", "peer", self.blocks, "known", cwd=self.dir, check=False)
        report = self.record(self.blocks, "known")
        # heaptrack 1.4 does not see memalign.
        names = set(KNOWN) - {"aligns_the_old_way"}
        for kind, place in ("allocations", 1), ("peak", 3), ("leaked", 4):
            options = "--flamegraph-cost-type", kind, "-F", "folded"
            run("heaptrack_print", *self.dir.glob("peer.*"), *options, cwd=self.dir)
            theirs = Counter()
            for name, cost in re.findall(r"(\w+); (\d+)\n", (self.dir / "folded").read_text()):
                theirs[name] += int(cost)
            ours = {name: figures(report, name)[place] for name in names}
            self.assertEqual(ours, {name: theirs[name] for name in names}, kind)

    def test_samples_are_within_their_stated_error(self):
        for options in (), ("--alloc-interval", "4096"):
            report = self.record(self.blocks, "many", options=options)
            self.assertEqual(report["command"]["status"], 7, report.output)
            self.assertTrue(all(row["estimated"] for row in report["rows"]))
            # Info states two deviations. Six leave a sound run no chance to fail.
            stated = self.record(self.blocks, "many", options=options, view="info")["info"]["heap"]
            interval = stated.get("widest_interval", stated["mean_interval"])
            self.assertLess(stated["recorded_allocations"], 200000)
            for name, size, count, held in (
                ("holds_small", 40, 400000, 1),
                ("holds_large", 4000, 4000, 1),
                ("churns", 100, 800000, 0),
            ):
                error = min(6 * math.sqrt(interval / (size * count)), 0.5)
                found = figures(report, name)
                self.assertAlmostEqual(found[0] / (size * count), 1, delta=error, msg=name)
                self.assertAlmostEqual(found[1] / count, 1, delta=error, msg=name)
                self.assertEqual(found[4], found[0] * held, name)

    def test_the_gate_knows_the_error_of_a_sampled_count_on_either_side(self):
        for name, interval in ("sampled", 4096), ("exact", 1):
            options = "-m", "alloc-count", "--alloc-interval", interval, "-o", f"{name}.proftui"
            self.proftui(*options, "--", "sh", "-c", '"$0" many; true', self.blocks)
        # The variance of a count is the sum, over its blocks, of the interval over their size.
        deviation = math.sqrt(4096 * (400000 / 40 + 800000 / 100)) / 1204000
        for old, new in ("sampled", "exact"), ("exact", "sampled"):
            gate = "-b", f"{old}.proftui", f"{new}.proftui", "--fail-above", 50
            noise = self.report(*gate)["gate"]["noise"]
            self.assertAlmostEqual(noise / 100 / deviation, 3 * math.sqrt(2), delta=0.5)

    def test_a_small_heap_is_seen_whole_by_default(self):
        self.assert_known(self.record(self.blocks, "known", options=()))

    def test_threads_that_trade_blocks_leave_only_the_last(self):
        expected = [80000 * 2024, 160000, 32000]
        allocated, count, held, *_ = figures(self.record(self.blocks, "threads"), "trades")
        self.assertEqual([allocated, count, held], expected)
        report = self.record(self.blocks, "threads", options=["--alloc-interval", "64"])
        self.assertEqual(figures(report, "trades")[2], 32000)

    def test_children_have_heaps_of_their_own(self):
        expected = {
            "forks": [6000, 1, 6000, 6000, 6000],
            "in_child": [8 * MIB, 1, 0, 0, 8 * MIB],
            "spikes": [9 * MIB, 1, 0, 9 * MIB, 0],
            "clears": [2100, 1, 0, 0, 0],
            "leaks": [10000, 10, 0, 0, 10000],
        }
        self.assert_known(self.record(self.blocks, "forks", self.blocks, "leaks"), expected)

    def test_a_child_holds_nothing_while_it_waits_to_be_reaped(self):
        report = self.record(self.blocks, "never_reaps")
        self.assertEqual(figures(report, "in_child"), [32 * MIB, 4, 0, 8 * MIB, 32 * MIB])

    def test_nor_at_the_peak_that_its_parent_reaches_a_moment_later(self):
        report = self.record(self.blocks, "takes_over")
        peaks = [figures(report, name)[3] for name in ("spikes", "in_child")]
        self.assertEqual(peaks, [9 * MIB, 0])

    def test_a_killed_program_keeps_its_figures(self):
        report = self.record(self.blocks, "crashes")
        self.assertEqual(report["command"]["signal"], signal.SIGKILL)
        self.assertEqual(figures(report, "leaks"), KNOWN["leaks"])

    def test_a_time_range_has_what_was_held_or_what_grew(self):
        def rows(*options):
            report = self.report("-m", "heap-bytes", *EXACT, *options, "--", self.blocks, "phases")
            return {row["name"]: row for row in report["rows"]}

        self.assertNotIn("clears", rows("--time", "0-0.39"))
        self.assertEqual(rows("--time", "0.39-")["leaks"]["self"], 10000)
        grown = rows("--time", "0.39-", "--growth")
        self.assertEqual([grown["leaks"]["base_self"], grown["leaks"]["self"]], [10000, 10000])
        self.assertEqual([grown["clears"]["base_self"], grown["clears"]["self"]], [0, 2100])

    def test_a_server_that_we_stop_is_shown_as_it_ran(self):
        for metric, size in ("heap-bytes", MIB), ("leak-bytes", 0):
            report = self.report("-m", metric, "--duration", "0.7", "--", self.blocks, "serves")
            self.assertEqual(sum(r["self"] for r in report["rows"] if r["name"] == "serves"), size)

    def test_memory_outside_the_heap_is_noted(self):
        report = self.record(self.blocks, "maps", view="info")
        self.assertRegex(report.note("unsampled"), r"6\d\.\d MiB was resident.* mmap")
        self.assertGreater(report["info"]["heap"]["peak_resident"], 64 * MIB)


class Stacks(HeapCase):
    def plugin(self, name, size, *flags):
        need("g++")
        defines = f"-DNAME={name}", f"-DSIZE={size}"
        run("g++", "-O1", *defines, HEAP / "plugin.cpp", *flags, "-o", self.dir / name)
        return self.dir / name

    def test_recursion_alignment_signals_and_coroutines(self):
        report = self.record(self.blocks, "odd_stacks")
        self.assertEqual(report.row("odd_stacks")["total"], 10000 + 2100 + signal.SIGUSR1)
        self.assertEqual(report.row("raises")["total"], signal.SIGUSR1)
        self.assertEqual(report.row("in_coroutine")["self"], 777)

    def test_a_stack_that_is_too_deep_says_so(self):
        report = self.record(self.blocks, "too_deep")
        self.assertEqual(report.row("leaks")["self"], 10000)
        self.assertIn("deeper than", report.note("cut-stacks"))

    def test_an_estimated_total_has_one_mark(self):
        done = self.proftui("-m", "alloc-bytes", "-r", "flat", "--", self.blocks, "known")
        self.assertRegex(done.stdout, r"alloc-bytes ~\d")

    def with_bare_library(self, program, library):
        start = "#include <stdlib.h>\n"
        compiler = "gcc", "-w", "-fno-builtin"
        bare = self.dir / "libbare.so"
        run(*compiler, "-s", "-shared", "-fPIC", self.write("bare.c", start + library), "-o", bare)
        run(*compiler, self.write("app.c", start + program), bare, "-o", self.dir / "app")
        return "./app"

    def test_code_with_no_names_is_weighed_by_the_chosen_metric(self):
        library = "static void large() { malloc(81000); } void enter() { large(); }"
        program = "void enter(); int main() { for (int n = 9; n--;) malloc(1000); enter(); }"
        app = self.with_bare_library(program, library)
        for metric, share in ("alloc-bytes", "90.0% of the bytes"), ("alloc-count", "10.0% of the"):
            note = self.record(app, metric=metric).note("no-symbols")
            self.assertRegex(note, f"^{share}.*libbare")

    def test_and_a_sampled_count_is_not_rounded_first(self):
        """Each sample of the small blocks stands for 1.5 of them."""
        loop = "for (int n = 20000; n--;) free(malloc({}));"
        library = f"static void small() {{ {loop.format(1100)} }} void enter() {{ small(); }}"
        program = f"void enter(); int main() {{ {loop.format(50000)} enter(); }}"
        note = self.record(
            self.with_bare_library(program, library),
            metric="alloc-count",
            options=("--alloc-interval", 1000),
        ).note("no-symbols")
        self.assertAlmostEqual(float(note.split("%")[0]), 50, delta=2)

    def test_cxx_libraries_that_a_c_program_loads_at_one_address(self):
        one = self.plugin("one", 1000, "-shared", "-fPIC")
        two = self.plugin("two", 2000, "-shared", "-fPIC")
        expected = {"one": [2600, 8, 2000], "two": [2300, 4, 2000]}
        report = self.record(self.blocks, "loads", one, two, one)
        self.assertEqual({name: figures(report, name)[:3] for name in expected}, expected)
        self.assertEqual(report["command"]["status"], 7, report.output)
        self.assertGreaterEqual(report.row("loads")["total"], 4900)

    def test_other_allocators_linked_or_preloaded(self):
        for library in "libjemalloc.so.2", "libtcmalloc_minimal.so.4":
            path = run("gcc", f"-print-file-name={library}").stdout.strip()
            need(path)
            report = self.record(self.plugin("linked", 1000, "-Wl,--no-as-needed", path))
            self.assertEqual(figures(report, "linked")[:3], [1300, 4, 1000], library)
            script = f'LD_PRELOAD={path}:$LD_PRELOAD exec "$0" known'
            self.assert_known(self.record("sh", "-c", script, self.blocks))
            self.assertNotIn("no-symbols", report.codes())

    def test_musl_whose_functions_call_each_other(self):
        need("musl-gcc")
        source = self.write(
            "musl.c", "#include <stdlib.h>\nint main() { realloc(calloc(7, 300), 9000); }"
        )
        run("musl-gcc", "-w", "-fno-builtin", source, "-o", self.dir / "musl")
        self.assertEqual(figures(self.record("./musl"), "main"), [11100, 2, 9000, 9000, 9000])

    def test_the_walk_agrees_with_libgcc_on_both_machines(self):
        library = ROOT / "src/agent/library/heap"
        sources = HEAP / "walks.c", *(
            library / f"{n}.c" for n in ("walk", "frame_rule", "stack_bounds")
        )
        for compiler, runner in (
            (["gcc"], []),
            (["clang", "-fno-omit-frame-pointer"], []),
            (["aarch64-linux-gnu-gcc"], ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]),
        ):
            with self.subTest(compiler[0]):
                need(compiler[0], *runner[:1])
                # dwarf.h has only numbers, which are the same for any machine.
                shutil.copy("/usr/include/dwarf.h", self.dir)
                options = "-O2", "-D_GNU_SOURCE", "-pthread", "-I", ROOT / "src", "-I."
                run(*compiler, *options, *sources, "-o", "walks", cwd=self.dir)
                self.assertEqual(run(*runner, self.dir / "walks").stdout, "same\n" * 4)

    def test_other_languages(self):
        for compiler, source, name in (
            (["rustc", "-O"], "hoard.rs", "hoard::hoard"),
            (["gfortran"], "hoard.f90", "hoard_"),
            (["gnatmake"], "hoard.adb", "hoard"),
        ):
            with self.subTest(source):
                need(compiler[0])
                run(*compiler, "-g", HEAP / source, "-o", "hoard", cwd=self.dir)
                report = self.record("./hoard", metric="leak-bytes")
                first = next(row for row in report["rows"] if row["name"] != "[runtime]")
                self.assertEqual(
                    (first["name"].rstrip("_"), first["self"]), (name.rstrip("_"), 10000)
                )
                self.assertNotIn("cut-stacks", report.codes())


class Manners(HeapCase):
    def test_malloc_is_left_alone_without_a_heap_metric(self):
        done = self.proftui("--sampler", "timer", "-r", "info", "--", self.blocks, "whose_malloc")
        self.assertRegex(done.stderr, r"/libc\.so")
        self.assertNotRegex(self.record(self.blocks, "whose_malloc").output, r"/libc\.so")

    def test_closing_libraries_does_not_have_the_mappings_read_each_time(self):
        need("/proc/self/io")

        def reads(output):
            return int(re.search(r"syscr: (\d+)", output)[1])

        # The first stays loaded. The second does not, so sampling has to slow down.
        for library, options, most in ("libc.so.6", EXACT, 100), ("libresolv.so.2", (), 2000):
            command = self.blocks, "reopens", library
            alone = reads(run(*command, check=False).stdout)
            self.assertLess(reads(self.record(*command, options=options).output) - alone, most)

    def test_an_ordinary_user(self):
        if os.geteuid():
            self.skipTest("needs root, to change users")
        need("setpriv")
        self.dir.chmod(0o777)
        viewer = shutil.copy(PROFTUI, self.shared)
        words = "-m", "leak-bytes", *EXACT, "--", self.blocks, "leaks"
        report = self.launch(*words, before=NOBODY, viewer=viewer)
        self.assertEqual(report.row("leaks")["self"], 10000)

    def test_what_cannot_be_seen_is_refused_before_it_runs(self):
        static = self.build("static", "-static")
        for words, message in (
            (["--", static], "linked statically"),
            (["-p", os.getpid()], "already running"),
            (["--save", "kept", "--", self.blocks, "waits"], r"-o FILE\.proftui"),
        ):
            self.assertRegex(self.refusal("-m", "heap-bytes", *words), message)
        self.assertIn("-m alloc-bytes", self.refusal(*EXACT, "--", self.blocks, "waits"))
        self.assertFalse((self.dir / "ready").exists())

    def test_go_is_pointed_to_its_own_profiles(self):
        need("go")
        message = self.proftui("-m", "heap-bytes", "--", "gofmt", status=(0, 1)).stderr
        self.assertIn("runtime/pprof", message)

    def test_a_malloc_of_its_own_is_named(self):
        program = self.build("own", source=HEAP / "own_malloc.c")
        done = self.proftui("-m", "heap-bytes", "--", program, status=(0, 1))
        self.assertIn("a malloc of its own", done.stderr)

    def interrupted(self, number):
        """proftui gets the signal before the command fills its channel."""
        words = "-m", "alloc-count", *EXACT, "-r", "flat", "--format", "json"
        watcher = self.start(
            PROFTUI,
            *words,
            "--",
            self.blocks,
            "waits",
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.await_file("ready")
        command = int((self.dir / "ready").read_text())
        watcher.send_signal(number)
        self.write("go", "")
        return watcher, command

    def test_it_waits_while_proftui_is_slow(self):
        watcher, command = self.interrupted(signal.SIGSTOP)

        def is_full():
            status = Path(f"/proc/{command}/status").read_text()
            return int(re.search(r"RssShmem:\s*(\d+)", status)[1]) > 13000

        wait_until(is_full, "its channel is full")
        watcher.send_signal(signal.SIGCONT)
        report = Report(json.load(watcher.stdout))
        self.assertEqual(report.row("churns")["self"], 300000)

    def test_it_goes_on_when_proftui_does_not(self):
        watcher, command = self.interrupted(signal.SIGSTOP)
        self.await_file("done")
        wait_until(lambda: not is_running(command), "it has ended")
        watcher.send_signal(signal.SIGCONT)
        report = Report(json.load(watcher.stdout))
        self.assertEqual(report["command"]["status"], 7)
        self.assertIn("dropped", report.note("lost-samples"))
        self.assertLess(report.row("churns")["self"], 300000)

    def test_it_runs_when_there_is_no_proftui_or_no_room(self):
        agent = PROFTUI.parent / "generated/heap-agent.so"
        setting = f"{'a' * 24} {'b' * 24} h0 {agent}"
        env = {"LD_PRELOAD": str(agent), "PROFTUI_AGENT": setting}
        done = run(self.blocks, "known", env=env, check=False)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (7, "finished\n", ""))
        report = self.record("sh", "-c", f"ulimit -f 100; exec {self.blocks} known")
        self.assertEqual(report["command"]["status"], 7)
        listing = run("readelf", "-W", "--dyn-syms", "-V", agent).stdout
        self.assertIn("No version information", listing)
        # Each of these is in musl, and in glibc 2.17.
        old = """__errno_location dlsym getauxval pthread_self dl_iterate_phdr clock_gettime environ
            getenv program_invocation_name bcmp memchr memcpy memmove memset stpcpy strchr strcmp
            strcpy strcspn strlen strncmp strspn strstr __getauxval _pthread_cleanup_push
            _pthread_cleanup_pop waitpid sigaddset posix_spawnattr_init posix_spawnattr_setflags
            posix_spawnattr_setsigmask posix_spawnattr_setsigdefault"""
        self.assertLessEqual(
            set(re.findall(r"GLOBAL +DEFAULT +UND (\S+)", listing)), set(old.split())
        )
