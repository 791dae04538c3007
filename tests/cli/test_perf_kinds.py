"""perf.data of other machines and other options, built from the layouts in perf's source."""

import json
import shutil
import struct

from cli import perf_files as perf
from cli.perf_files import Recording
from cli.test_perf_built import EMIT, MAIN, PARSE, SCAN, Built, program
from support import PROFTUI, ROOT, Report, need, run

CASES = ROOT / "tests/cases/perf"
TWO_EVENTS = perf.PLAIN | perf.IDENTIFIER


class Kinds(Built):
    def case(self, name, *arguments, symbols="p.syms", **options):
        return self.report(CASES / f"{name}.data", "-S", CASES / symbols, *arguments, **options)

    def totals(self, report):
        return [(metric["name"], metric["total"]) for metric in report["metrics"]]

    def cut_samples(self, recording):
        rows = self.open(recording.file())["rows"]
        return sum(row["total_samples"] for row in rows if row["name"] == "[truncated]")


class TwoKindsOfCore(Kinds):
    def recording(self, *events):
        """An event is its name, its type and its config. The nth has a sample of period 10**n."""
        recording = program(fields=TWO_EVENTS)
        recording.events.clear()
        for number, (name, kind, config) in enumerate(events):
            recording.event(name, config, kind=kind)
            recording.sample(SCAN, period=10**number, event=number + 1)
        return recording

    def test_they_add_up_and_each_can_be_chosen(self):
        report = self.case("hybrid")
        self.assertEqual((report["metric"], report["samples"]), ("cycles", 303))
        parts = [self.case("hybrid", "-m", f"cpu_{kind}/cycles/P") for kind in ("atom", "core")]
        self.assertEqual([part["samples"] for part in parts], [3, 300])
        self.assertEqual(self.case("hybrid", "-m", "cycles")["total"], 3000 + 300 * 10**6)

    def test_each_event_has_its_own_sum(self):
        recording = self.recording(
            ("cpu_atom/cycles/u", 0, 10 << 32),
            ("cpu_core/cycles/u", 0, 4 << 32),
            ("cpu_atom/cycles:k/", 0, 10 << 32),
            ("cpu_core/cycles:k/", 0, 4 << 32),
            ("armv8_cortex_a53/inst_retired/", 8, 8),
            ("armv8_cortex_a72/inst_retired/", 9, 8),
            ("cpu_atom/event=0xc4/", 10, 0xC4),
            ("cpu_core/event=0xc4/", 4, 0xC4),
            ("cpu_core/topdown-retiring/", 4, 0x8000),
        )
        sums = [pair for pair in self.totals(self.open(recording.file())) if "/" not in pair[0]]
        self.assertEqual(sums, [("cycles:u", 11), ("cycles:k", 1100), ("inst_retired", 110000)])

    def test_before_their_names_have_come(self):
        recording = self.recording(
            ("cpu_atom/cycles/", 0, 10 << 32), ("cpu_core/cycles/", 0, 4 << 32)
        )
        self.assertEqual(self.totals(self.open(recording.file(finished=False)))[0], ("cycles", 11))
        self.assertEqual(
            self.totals(self.report("-", input=recording.file())),
            [("cycles", 11), ("cpu_atom/cycles/", 1), ("cpu_core/cycles/", 10)],
        )


class Waits(Kinds):
    def test_old_and_new(self):
        for name, seconds in ("offcpu-old", 3), ("offcpu-new", 6):
            report = self.case(name, "-m", "offcpu-time")
            self.assertEqual(
                (report.row("waits")["self"], report.row("main")["total"]), (seconds,) * 2
            )
            self.assertLess(report["duration"], 10)
            self.assertNotIn("no-stacks", report.codes())

    def test_they_join_the_clock_in_wall(self):
        for name, seconds in ("offcpu-old", 3), ("offcpu-new", 6):
            running, report = self.case(name)["total"], self.case(name, "-m", "wall", "--idle")
            self.assertEqual(report.row("waits")["total"], seconds)
            self.assertEqual(report["total"], running + seconds)

    def test_cycles_before_the_first_switch_are_running_time(self):
        recording = program()
        recording.events.clear()
        recording.event("cycles", kind=0, switches=1)
        for second in range(1, 5):
            recording.sample(SCAN, time=second * 10**9)
        recording.switch(4 * 10**9, out=True)
        recording.switch(5 * 10**9, out=False)
        report = self.open(recording.file(), "-m", "wall")
        self.assertEqual((report.row("scan")["self"], report["total"]), (3, 4))
        self.assertNotIn("other-metric", self.open(recording.file()).codes())

    def test_a_wait_is_of_the_thread_in_its_payload_and_has_32_frames_at_most(self):
        recording = program(fields=perf.IP | perf.TID | perf.TIME | perf.PERIOD | perf.RAW)
        recording.events.clear()
        recording.event("offcpu-time", config=10)
        payload = struct.pack("<2I", 7, 9) + recording.words(
            [5000, 33, perf.USER_MARK, *[SCAN + 1] * 32, 0]
        )
        tail = struct.pack("<I", len(payload) + 4) + payload + bytes(4)
        recording.sample(0, pid=0, mode=perf.KERNEL, tail=tail)
        self.assertEqual(self.stacks(recording.file()), {"[truncated]" + ";scan" * 32: 5000})
        report = self.open(recording.file(), view="threads")
        self.assertEqual([(row["pid"], row["tid"]) for row in report["rows"]], [(7, 9)])
        self.assertIn("32 frames", report.note("cut-stacks"))


class Periods(Kinds):
    def test_with_no_periods_a_clock_goes_by_its_rate_and_a_counter_by_samples(self):
        recording = program(fields=TWO_EVENTS - perf.PERIOD, frequency=4000)
        recording.event("cycles", kind=0, frequency=4000)
        recording.event("page-faults", config=2)
        for event in [1] * 360 + [2] * 3 + [3] * 2:
            recording.sample(SCAN, event=event)
        expected = [("cpu-clock", 0.09), ("cycles", 3), ("page-faults", 2000)]
        self.assertEqual(self.totals(self.open(recording.file())), expected)


class KernelModules(Kinds):
    def test_each_ends_where_the_next_starts(self):
        row = self.case("modules", symbols="kallsyms")["rows"][0]
        self.assertEqual(
            (row["name"], row["module"], row["self_samples"]), ("new_fn", "[new]", 100)
        )
        start = 0xFFFFFFFFC0000000
        modules = [
            ("[a]", start, 0x9000),
            ("[b]", start + 0x2000, 0x5000),
            ("[c]", start + 0x4000, 0x1000),
        ]
        for order in modules, modules[::-1], modules[1:] + modules[:1]:
            recording = Recording()
            for name, address, size in order:
                recording.map(name, address, size, pid=-1)
            for offset in 0x1FFF, 0x2000, 0x3FFF, 0x4000, 0x6000:
                recording.sample(start + offset, mode=perf.KERNEL, chain=[])
            self.assertEqual(
                self.modules(recording.file()), {"[a]": 1, "[b]": 2, "[c]": 1, "[unknown]": 1}
            )


class Depth(Kinds):
    def chains(self, *depths, **options):
        recording = program(**options)
        for depth in depths:
            recording.sample(*[SCAN + 1] * depth)
        return recording

    def test_a_raised_limit(self):
        self.assertNotIn("[truncated]", self.case("depth127").names())
        self.assertEqual(self.case("depth1024").row("[truncated]")["total_samples"], 4)

    def test_a_deeper_chain_shows_that_the_limit_was_raised(self):
        self.assertEqual(self.cut_samples(self.chains(131, 127, 128, 301, 256, 512, 512, 127)), 2)

    def test_a_limit_that_the_file_gives(self):
        self.assertEqual(self.cut_samples(self.chains(127, 256, 333, depth=333)), 1)
        report = self.open(self.chains(19, 20, depth=20).file())
        self.assertRegex(report.note("cut-stacks"), "50.0%.*larger depth")

    def test_branch_records_that_are_full(self):
        recording = program(fields=perf.PLAIN | perf.BRANCHES, branch_type=1 << 11)
        for calls in 31, 16, 32, 32:
            recording.sample(SCAN + 7, tail=recording.words([calls, *[SCAN, SCAN, 0] * calls]))
        self.assertEqual(self.cut_samples(recording), 2)
        self.assertRegex(self.open(recording.file()).note("cut-stacks"), "processor.*dwarf")


class Deferred(Kinds):
    def test_the_users_part_comes_later(self):
        report = self.case("deferred", view="tree")
        self.assertEqual(self.paths(report), {"main;hot": 100 * 1000})
        self.assertNotIn("cut-stacks", report.codes())

    def test_several_samples_share_it_and_one_may_never_get_it(self):
        recording = program()
        recording.fork(8, 7, time=1)
        for time, pid, cookie in (10, 7, 1), (11, 8, 2), (12, 7, 1), (30, 7, 3), (40, 7, 4):
            chain = [perf.KERNEL_MARK, 2**63, perf.DEFERRED_MARK, cookie]
            recording.sample(2**63, pid=pid, time=time, mode=perf.KERNEL, chain=chain)
        for time, pid, cookie, leaf in (20, 7, 1, SCAN), (21, 8, 2, EMIT):
            recording.add_timed(
                22, recording.words([cookie, 2, leaf, MAIN + 1]), pid, time, perf.USER
            )
        self.assertEqual(
            self.stacks(recording.file()),
            {
                "main;scan;[unknown]": 2000,
                "main;emit;[unknown]": 1000,
                "[truncated];[unknown]": 2000,
            },
        )
        self.assertRegex(self.open(recording.file()).note("cut-stacks"), "40.0%.*defer")


class PowerPC(Kinds):
    def test_the_link_register_is_a_caller_only_until_it_is_saved(self):
        recording = program()
        recording.texts = {perf.MACHINE: "ppc64le"}
        recording.sample(SCAN + 8, PARSE + 8, MAIN + 8, period=1)
        recording.sample(SCAN + 8, PARSE + 8, PARSE + 8, MAIN + 8, period=10)
        recording.sample(SCAN + 40, SCAN + 20, PARSE + 8, MAIN + 8, period=100)
        recording.sample(SCAN + 40, SCAN + 20, SCAN + 32, MAIN + 8, period=1000)
        self.assertEqual(
            self.stacks(recording.file()), {"main;parse;scan": 111, "main;scan;scan": 1000}
        )
        recording.texts = {perf.MACHINE: "x86_64"}
        self.assertEqual(len(self.stacks(recording.file())), 4)


class Files(Kinds):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("gcc", "nm")
        cls.library = cls.shared / "library"
        flags = "-shared", "-nostdlib", "-Wl,-z,noseparate-code", "-x", "c", "-"
        run("gcc", *flags, "-o", cls.library, input="void method(void) {}\n")
        lines = [line.split() for line in run("nm", cls.library).stdout.splitlines()]
        cls.offset = next(int(words[0], 16) for words in lines if words[-1] == "method")

    def named_under_limit(self, stem, count, limit):
        recording = Recording()
        for number in range(1, count + 1):
            path = shutil.copy(self.library, self.dir / f"{stem}-7-{number}.so")
            recording.map(str(path), number << 16, 0x1000)
            recording.sample((number << 16) + self.offset)
        script = f'ulimit {limit}; exec "$0" --format json --top 0 "$1"'
        done = run("sh", "-c", script, PROFTUI, self.write("perf.data", recording.file()))
        rows = Report(json.loads(done.stdout))["rows"]
        return sum(row["self_samples"] for row in rows if row["name"] == "method")

    def test_more_libraries_than_open_files(self):
        self.assertEqual(self.named_under_limit("jitted", 2600, "-n 1024"), 2600)

    def test_a_deleted_program_is_found_below_the_symfs_but_not_at_its_path(self):
        recording = Recording()
        recording.map(f"{self.library} (deleted)", 0x10000, 0x1000)
        recording.sample(0x10000 + self.offset)
        path = self.write("perf.data", recording.file())
        self.assertIn("--symfs", self.report(path).note("no-symbols"))
        self.assertNotIn("--symfs", self.report(path, "--symfs", "root").note("no-symbols"))
        self.write(f"root{self.library}", self.library.read_bytes())
        report = self.report(path, "--symfs", "root")
        self.assertEqual(report.names(), ["method"])
        self.assertNotIn("no-symbols", report.codes())

    def test_a_program_that_moves_its_code_to_anonymous_memory_keeps_its_names(self):
        recording = program()
        recording.map("/anon_hugepage (deleted)", MAIN, 0x1000, time=50)
        recording.sample(SCAN, MAIN + 1)
        self.assertEqual(self.stacks(recording.file()), {"main;scan": 1000})
