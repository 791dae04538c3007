"""perf.data files built by the test, whose figures follow from how they are built."""

import gzip
import os
import re
import struct
import subprocess

from cli import perf_files as perf
from cli.perf_files import Recording
from support import PROFTUI, PROGRAMS, SANITIZED, Case, need, run

MAIN, PARSE, SCAN, EMIT = 0x401000, 0x401100, 0x401200, 0x401300
SYMBOLS = "".join(
    f"{address:016x} {0x100:016x} T {name}\n"
    for address, name in [(MAIN, "main"), (PARSE, "parse"), (SCAN, "scan"), (EMIT, "emit")]
)
STACKS = {"main;parse;scan": 3000, "main;emit": 1000}


def program(*arguments, **options):
    recording = Recording(*arguments, **options)
    recording.name("tool")
    recording.map("/opt/example/tool", MAIN, 0x1000, offset=0x1000)
    return recording


def sampled(*arguments, tail=b"", **options):
    recording = program(*arguments, **options)
    for time in 100, 200, 300:
        recording.sample(SCAN, PARSE + 9, MAIN + 9, time=time, tail=tail)
    recording.sample(EMIT + 1, MAIN + 20, time=400, tail=tail)
    return recording


class Built(Case):
    def open(self, content, *arguments, **options):
        self.write("tool.syms", SYMBOLS)
        return self.report(
            self.write("perf.data", content), "-S", "tool.syms", *arguments, **options
        )

    def paths(self, tree):
        """The stacks of a tree report, with their own nanoseconds."""
        paths, path = {}, []
        for row in tree["rows"]:
            path = path[: row["depth"]] + [row["name"]]
            total = round(row["total"] * 1e9)
            paths[";".join(path)] = total
            if row["depth"]:
                paths[";".join(path[:-1])] -= total
        return {path: own for path, own in paths.items() if own}

    def stacks(self, content, *arguments):
        return self.paths(self.open(content, "--min", "0", *arguments, view="tree"))

    def modules(self, content):
        report = self.report(self.write("perf.data", content), "--by", "module")
        return {row["name"]: row["self_samples"] for row in report["rows"] if row["self_samples"]}


class Layouts(Built):
    def test_either_byte_order_in_either_layout(self):
        for order in "<>":
            for content in sampled(order).file(), sampled(order).piped():
                self.assertEqual(self.stacks(content), STACKS)
                report = self.open(content)
                self.assertEqual((report["format"], report["metric"]), ("perf", "cpu-clock"))
                self.assertNotIn("damaged", report.codes())

    def test_big_endian_flags_give_records_their_times(self):
        recording = Recording(">")
        recording.map("/new.so", 0x1000, 0x1000, time=200)
        recording.map("/old.so", 0x1000, 0x1000, time=50)
        recording.sample(0x1010, time=300)
        self.assertEqual(self.modules(recording.file()), {"new.so": 1})

    def test_both_kinds_of_compressed_record_cut_anywhere(self):
        for kind in 81, 83:
            for piece in 5, 61, 4000:
                recording = sampled()
                recording.compress(kind, piece)
                self.assertEqual(self.stacks(recording.file()), STACKS)

    def test_every_field_before_the_stack(self):
        fields = 2**17 - 1 - perf.READ
        branches = struct.pack("<6Q", 1, 0, EMIT, EMIT, 0, 5)
        tail = struct.pack("<I", 4) + b"raw!" + branches + bytes(32)
        recording = sampled(fields=fields, branch_type=1 << 17 | 1 << 19, tail=tail)
        self.assertEqual(self.stacks(recording.file()), STACKS)

    def test_a_newer_perf(self):
        recording = sampled(size=200, fields=perf.PLAIN | 1 << 40, tail=bytes(24))
        recording.add(120, bytes(40))
        recording.add(40, bytes(13))
        recording.sample(MAIN, time=500)
        self.assertEqual(self.stacks(recording.file()), {**STACKS, "main": 1000})
        self.assertNotIn("damaged", self.open(recording.file()).codes())

    def test_a_file_through_a_pipe_gets_its_event_names_from_the_end(self):
        recording = sampled()
        recording.events[0] = ("cpu-clock/named/", recording.events[0][1])
        for content in recording.file(), gzip.compress(recording.file()):
            report = self.report("-", input=content)
            self.assertEqual((report["metric"], report["samples"]), ("cpu-clock/named/", 4))
            self.assertNotIn("truncated", report.codes())

    def test_gzip(self):
        self.assertEqual(self.stacks(gzip.compress(sampled().file())), STACKS)

    def test_a_folder_is_read_in_time_order_across_its_files(self):
        self.write("threads/data", program().file(folder=True))
        first, second = Recording(), Recording()
        for time in range(100, 40100, 2):
            first.sample(0x7010, time=time)
        second.map("/early.so", 0x7000, 0x1000, time=50)
        second.map("/late.so", 0x7000, 0x1000, time=30101)
        for number, part in enumerate([first, Recording(), second]):
            self.write(f"threads/data.{number}", b"".join(part.records))
        report = self.report("threads", "--by", "module")
        self.assertEqual(report.row("early.so")["self_samples"], 15001)
        self.assertEqual(report.row("late.so")["self_samples"], 4999)

    def test_a_group_read_gives_each_member_its_gains(self):
        group = dict(read_format=4 | 8 | 1)
        recording = program(fields=perf.PLAIN | perf.READ | perf.ID, **group)
        recording.event("page-faults", config=2, **group)
        for time, (leaf, clock, faults) in enumerate([(SCAN, 10, 3), (EMIT, 30, 3), (EMIT, 70, 8)]):
            counters = recording.words([2, 999, clock, 1, faults, 2])
            recording.sample(leaf, time=time + 1, counters=counters)
        self.assertEqual(self.stacks(recording.file()), {"scan": 10, "emit": 60})
        faults = self.open(recording.file(), "-m", "page-faults")
        self.assertEqual([faults.row(name)["self"] for name in ("scan", "emit")], [3, 5])
        self.assertEqual(faults["samples"], 2)

    def test_two_events_of_one_name_stay_apart(self):
        recording = program(fields=perf.PLAIN | perf.IDENTIFIER)
        recording.event("cpu-clock")
        recording.sample(SCAN)
        recording.records.append(recording.records[-1][:8] + b"\2" + recording.records[-1][9:])
        names = [metric["name"] for metric in self.open(recording.file())["metrics"]]
        self.assertEqual(names, ["cpu-clock", "cpu-clock-2"])


class Mappings(Built):
    def test_a_sample_waits_a_round_for_its_mapping(self):
        recording = Recording()
        recording.sample(0x1010, time=200)
        recording.round()
        recording.map("/lib.so", 0x1000, 0x1000, time=100)
        recording.round()
        self.assertEqual(self.modules(recording.file()), {"lib.so": 1})

    def test_a_mapping_splits_what_it_overlaps_and_a_child_keeps_its_copy(self):
        recording = program()
        recording.fork(8, 7, time=10)
        recording.map("/patch.so", PARSE, 0x100, time=20)
        for address in MAIN, PARSE, SCAN:
            recording.sample(address, pid=7, period=1)
            recording.sample(address, pid=8, period=10)
        self.assertEqual(
            self.stacks(recording.file()), {"main": 11, "[unknown]": 1, "parse": 10, "scan": 11}
        )

    def test_equal_callers_differ_once_the_mappings_do(self):
        recording, stack = program(), [SCAN] + [PARSE + 9] * 7 + [MAIN + 9]
        recording.sample(*stack, time=10)
        recording.map("/patch.so", MAIN, 0x100, time=20)
        recording.sample(*stack, time=30)
        rest = ";parse" * 7 + ";scan"
        self.assertEqual(
            self.stacks(recording.file()), {"main" + rest: 1000, "[unknown]" + rest: 1000}
        )

    def test_threads_have_their_latest_names(self):
        recording = sampled()
        recording.fork(8, 7, time=10)
        recording.sample(MAIN, pid=8, time=20)
        recording.name("renamed", time=350)
        rows = self.open(recording.file(), view="threads")["rows"]
        threads = {(row["pid"], row["tid"], row["name"], row["samples"]) for row in rows}
        self.assertEqual(threads, {(7, 7, "renamed", 4), (8, 8, "tool", 1)})

    def test_the_tree_of_processes_keeps_a_parent_that_has_no_sample(self):
        recording = sampled()
        for pid, parent, time in (8, 7, 10), (9, 8, 20), (10, 7, 30), (11, 10, 40):
            recording.fork(pid, parent, time=time)
        recording.sample(MAIN, pid=9, time=50)
        tree = self.open(recording.file(), "--sort", "start", view="threads")["rows"]
        self.assertEqual([(row["pid"], row["samples"]) for row in tree], [(7, 4), (8, 0), (9, 1)])
        by_cost = self.open(recording.file(), view="threads")["rows"]
        self.assertEqual([row["pid"] for row in by_cost], [7, 9])

    def workers(self, name, periods, has_parent):
        recording = program()
        for pid, period in enumerate(periods, 8):
            if has_parent:
                recording.fork(pid, 7, time=pid)
            recording.name(name, pid=pid, time=50)
            recording.sample(MAIN, pid=pid, period=period)
        return recording.file()

    def test_such_a_parent_changes_no_comparison_and_no_spread(self):
        for name, periods in ("tool", [1000, 3000]), ("older", [1000]):
            self.write("base.data", self.workers(name, periods, has_parent=True))
            current = self.workers("tool", periods, has_parent=False)
            rows = self.open(current, "--base", "base.data", view="threads")["rows"]
            self.assertEqual([row["base_total"] for row in rows], [row["total"] for row in rows])
        current = self.workers("newer", [1000], has_parent=True)
        rows = self.open(current, "--base", "base.data", "--sort", "start", view="threads")["rows"]
        self.assertEqual([row["base_total"] for row in rows], [row["total"] for row in rows])
        file = self.workers("worker", [1000, 3000], has_parent=True)
        spreads = [self.open(file, "--sort", by, view="threads") for by in ("start", "total")]
        self.assertEqual(*(report["spread"] for report in spreads))
        refusal = self.refusal("-r", "flat", "--thread", "tool", "base.data")
        self.assertRegex(refusal, "no thread has .* any cost")

    def test_kernel_symbols_follow_the_kernel_and_its_modules_to_other_addresses(self):
        listed, loaded, module = 0xFFFFFFFF81000000, 0xFFFFFFFF9A000000, 0xFFFFFFFFC0700000
        self.write(
            "kallsyms",
            f"{listed:x} T _stext\n{listed + 0x100:x} T do_read\n{listed + 0x200:x} T _etext\n"
            "ffffffffc0010000 t probe\t[snd_hda]\nffffffffc0010080 t play\t[snd_hda]\n",
        )
        recording = Recording()
        recording.map("/lib/modules/snd-hda.ko.xz", module, 0x1000, pid=-1)
        recording.map("[kernel.kallsyms]_stext", 0, 2**64 - 1, offset=loaded, pid=-1)
        chain = [perf.KERNEL_MARK, module + 0x90, loaded + 0x110]
        recording.sample(module + 0x90, mode=perf.KERNEL, chain=chain)
        path = self.write("perf.data", recording.file())
        rows = self.report(path, "-S", "kallsyms", view="tree")["rows"]
        self.assertEqual(
            [(row["name"], row["module"]) for row in rows],
            [("do_read", "[kernel.kallsyms]"), ("play", "[snd_hda]")],
        )
        self.assertIn("kallsyms", self.report(path).note("no-symbols"))

    def test_the_running_kernel_names_only_a_kernel_of_its_own_extent(self):
        with open("/proc/kallsyms") as listing:
            at = {words[2]: int(words[0], 16) for words in map(str.split, listing)}
        if not at.get("_text"):
            self.skipTest("the kernel's addresses are hidden")
        for excess, name in (0, "schedule"), (0x1234, "[unknown]"):
            recording, size = Recording(), at["_etext"] - at["_text"] + excess
            recording.map("[kernel.kallsyms]_text", at["_text"], size, offset=at["_text"], pid=-1)
            recording.sample(at["schedule"] + 1, mode=perf.KERNEL, chain=[])
            path = self.write("perf.data", recording.file(finished=False))
            self.assertEqual(self.report(path).names(), [name])

    def test_a_module_with_no_symbols_is_one_row(self):
        recording = Recording()
        os.mkfifo(self.dir / "fifo.so")
        recording.map(str(self.dir / "fifo.so"), 0x1000, 0x1000)
        for address in range(0x1000, 0x1100):
            recording.sample(address)
        report = self.report(self.write("perf.data", recording.file()))
        rows = [(row["name"], row["module"], row["self_samples"]) for row in report["rows"]]
        self.assertEqual(rows, [("[unknown]", "fifo.so", 256)])
        self.assertRegex(report.note("no-symbols"), r"fifo\.so \(100.*--symfs")


class Stacks(Built):
    def test_a_call_that_ends_a_function_belongs_to_it(self):
        recording = program()
        recording.sample(EMIT, SCAN, MAIN + 1)
        self.assertEqual(self.stacks(recording.file()), {"main;parse;emit": 1000})

    def test_a_precise_address_outranks_the_chain(self):
        recording = program()
        recording.sample(SCAN + 1, chain=[perf.USER_MARK, SCAN + 5, MAIN + 1])
        recording.sample(EMIT + 1, chain=[perf.USER_MARK, PARSE + 5, MAIN + 1])
        recording.sample(PARSE, chain=[])
        self.assertEqual(
            self.stacks(recording.file()),
            {"main;scan": 1000, "main;parse;emit": 1000, "parse": 1000},
        )

    def test_lbr(self):
        recording = program(fields=perf.PLAIN | perf.BRANCHES, branch_type=1 << 11)
        calls = recording.words([2, PARSE, SCAN, 0, MAIN, PARSE, 0])
        recording.sample(SCAN + 7, EMIT + 1, tail=calls)
        self.assertEqual(self.stacks(recording.file()), {"main;parse;scan": 1000})

    def test_a_chain_at_the_kernels_limit_starts_at_truncated(self):
        recording = sampled()
        recording.sample(*[SCAN + 1] * 127)
        self.assertEqual(self.stacks(recording.file())["[truncated]" + ";scan" * 127], 1000)
        self.assertIn("20.0%", self.open(recording.file()).note("cut-stacks"))

    def test_without_chains_the_note_says_what_to_record(self):
        report = self.open(sampled(fields=perf.IP | perf.TID).file())
        self.assertEqual(report.row("scan")["self_samples"], 3)
        self.assertIn("perf record -g", report.note("no-stacks"))

    def snapshot(self, compiler, emulator, mask, *flags, kept=None):
        need(compiler, *emulator)
        binary = self.dir / "snapshot"
        source = PROGRAMS / "perf/snapshot.c"
        run(compiler, "-O2", "-D_GNU_SOURCE", "-static", *flags, source, "-o", binary)
        dump = subprocess.run([*emulator, binary], capture_output=True, check=True).stdout
        size = 8 * bin(mask).count("1")
        registers, stack = dump[:size], dump[size:]
        recording = Recording(fields=perf.PLAIN | perf.REGISTERS | perf.STACK, registers=mask)
        recording.map(str(binary), 0x400000, 0x200000)
        tail = recording.words([2]) + registers + recording.words([len(stack)]) + stack
        tail += recording.words([kept or len(stack)])
        recording.sample(int.from_bytes(registers[-8:], "little"), chain=[], tail=tail)
        (path,) = self.paths(self.report(self.write("perf.data", recording.file()), view="tree"))
        return path

    WHOLE = r"^_start;.*;main;outermost;with_variable_frame;innermost$"

    def test_dwarf_on_aarch64(self):
        tools = "aarch64-linux-gnu-gcc", ["qemu-aarch64"], 2**33 - 1
        self.assertRegex(self.snapshot(*tools, "-fomit-frame-pointer"), self.WHOLE)
        self.assertRegex(self.snapshot(*tools, "-mbranch-protection=pac-ret"), self.WHOLE)

    def test_the_link_register_gives_the_caller_that_an_aarch64_chain_skips(self):
        need("aarch64-linux-gnu-gcc", "nm")
        binary, source = self.dir / "shares", PROGRAMS / "perf/shares.c"
        run("aarch64-linux-gnu-gcc", "-O1", "-no-pie", source, "-o", binary)
        lines = [line.split() for line in run("nm", "--defined-only", binary).stdout.splitlines()]
        at = {name: int(address, 16) for address, _, name in lines}
        recording = Recording(fields=perf.PLAIN | perf.REGISTERS, registers=1 << 30)
        recording.map(str(binary), 0x400000, 0x10000)
        link = recording.words([2, at["one_round"] + 12])
        recording.sample(at["heavy"], at["main"] + 12, tail=link)
        recording.sample(at["light"] + 40, at["main"] + 12, tail=link)
        self.assertEqual(
            self.paths(self.report(self.write("perf.data", recording.file()), view="tree")),
            {"main;one_round;heavy": 1000, "main;light": 1000},
        )

    def test_dwarf_from_eh_frame_or_debug_frame(self):
        tools = "x86_64-linux-gnu-gcc", [], 0x1FF
        self.assertRegex(self.snapshot(*tools), self.WHOLE)
        self.assertRegex(self.snapshot(*tools, "-g", "-fno-asynchronous-unwind-tables"), self.WHOLE)
        self.assertEqual(
            self.snapshot(*tools, kept=200), "[truncated];with_variable_frame;innermost"
        )


class Compiled(Built):
    def names(self, recording):
        report = self.report(self.write("perf.data", recording.file()), "--symfs", self.dir)
        return report, {row["name"]: row["self_samples"] for row in report["rows"]}

    def anonymous(self, *samples, **options):
        recording = Recording(**options)
        recording.map("//anon", 0x5000, 0x1000, offset=0x5000)
        recording.map("/run/jit-7.dump", 0x9000, 0x1000)
        for address, time in samples:
            recording.sample(address, time=time)
        return recording

    def test_the_last_line_of_a_map_wins(self):
        lines = ["5000 100 Old", "rubbish", "5200 10 " + "x" * 300000, "0x5080 0x100 New (int)\r"]
        self.write("tmp/perf-7.map", "\n".join(lines))
        report, names = self.names(self.anonymous((0x5010, 1), (0x5090, 2), (0x5180, 3)))
        self.assertEqual(names, {"Old": 1, "New (int)": 1, "[unknown]": 1})
        self.assertEqual(report.row("Old")["module"], "[JIT] tid 7")

    def test_a_strangers_map_is_not_read(self):
        if os.geteuid():
            self.skipTest("needs root, to give a file away")
        os.chown(self.write("tmp/perf-7.map", "5000 100 Planted\n"), 4711, 4711)
        recording = self.anonymous((0x5010, 1))
        report, names = self.names(recording)
        self.assertEqual(names, {"[unknown]": 1})
        self.assertIn("perf-7.map was not read", report.note("no-symbols"))
        os.chown(self.dir / "perf.data", 4711, 4711)
        self.assertEqual(self.names(recording)[1], {"Planted": 1})

    def test_a_dump_names_code_by_its_time(self):
        def record(kind, time, *words, rest=b""):
            body = struct.pack(f"<II{len(words)}Q", 7, 7, *words) + rest
            return struct.pack("<IIQ", kind, 16 + len(body), time) + body

        dump = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 0, 0)
        dump += record(0, 10, 0x5000, 0x5000, 0x40, 1, rest=b"first\0" + bytes(300000))
        dump += record(2, 15, 0, 0)
        dump += record(1, 30, 0x5100, 0x5000, 0x5100, 0x40, 1)
        dump += record(0, 40, 0x5000, 0x5000, 0x40, 2, rest=b"second\0")
        self.write("run/jit-7.dump", dump)
        samples = (0x5010, 20), (0x5110, 35), (0x5010, 50)
        timed = self.anonymous(*samples, monotonic=1)
        self.assertEqual(self.names(timed)[1], {"first": 2, "second": 1})
        self.assertEqual(self.names(self.anonymous(*samples))[1], {"first": 1, "second": 2})


class Damage(Built):
    def test_a_cut_file_shows_each_complete_record(self):
        recording = sampled()
        for whole in recording.file(), recording.piped():
            ends = [whole.index(record) + len(record) for record in recording.records[2:]]
            for size in range(ends[0] + 1, len(whole), 13):
                report = self.open(whole[:size])
                self.assertEqual(report["samples"], sum(end <= size for end in ends))
                self.assertTrue("truncated" in report.codes() or size in ends, size)

    def test_a_killed_perf(self):
        content = sampled().file(finished=False) + b"\x09\0\0\0\2\0\x40\0"
        self.assertEqual(self.stacks(content), STACKS)
        self.assertIn("killed", self.open(content).note("truncated"))

    def test_reading_resumes_after_damage(self):
        for rubbish in bytes(40), b"[ perf record: Woken up 1 times to write data ]\n":
            recording = sampled()
            recording.records.insert(3, rubbish)
            for content in recording.file(), recording.piped():
                self.assertEqual(self.stacks(content), STACKS)
                self.assertIn(f"{len(rubbish)} B", self.open(content).note("damaged"))

    def test_a_chain_longer_than_its_record_is_skipped(self):
        recording = sampled()
        recording.add(9, recording.words([SCAN, 7, 500, 1000, 2**61 + 1, SCAN]), perf.USER)
        report = self.open(recording.file())
        self.assertEqual(report["samples"], 4)
        self.assertIn("1 record of", report.note("damaged"))

    def test_the_two_kinds_of_loss_are_not_added(self):
        recording = sampled()
        recording.add(2, recording.words([1, 3, 0, 0]))
        recording.add(13, recording.words([4, 0, 0]))
        self.assertIn("4 samples (50.0%)", self.open(recording.file()).note("lost-samples"))

    def test_files_with_nothing_to_show(self):
        whole = sampled().file()
        for content, words in [
            (whole[:50], "ends inside its header"),
            (whole[:150], "ends inside its header"),
            (whole[:16] + bytes(8) + whole[24:], "header .* is damaged"),
            (b"PERFFILE" + whole[8:], "version 1"),
            (program().file(), "no samples"),
        ]:
            self.assertRegex(self.refusal(self.write("perf.data", content)), words)
        self.assertIn("no-data", self.report("perf.data", view="info").codes())

    def test_memory_does_not_follow_a_file_with_no_rounds(self):
        if SANITIZED:
            self.skipTest("the sanitizer has its own use for memory")
        recording = program(fields=perf.PLAIN | perf.RAW)
        recording.sample(SCAN, tail=struct.pack("<I", 60004) + bytes(60004))
        record = recording.records.pop()
        limited = [
            "sh",
            "-c",
            'ulimit -d 120000; exec "$@"',
            "sh",
            PROFTUI,
            "--format",
            "json",
            "-",
        ]
        with subprocess.Popen(limited, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as viewer:
            viewer.stdin.write(recording.piped())
            for _ in range(5000):
                viewer.stdin.write(record)
            output = viewer.communicate()[0].decode()
        self.assertEqual(re.search(r'"samples": ?(\d+)', output)[1], "5000")
