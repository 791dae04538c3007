"""Built .mlpd files: every data version, the format's quirks, empty files and damage."""

import gzip
import os
import random
from collections import Counter

from mlpd_writer import SECOND, Buffer, every_event, header
from support import Case, need, run

VERSIONS = range(4, 18)
MILLISECOND = SECOND // 1000
SLEEP = "(wrapper managed-to-native) System.Threading.Thread:SleepInternal (int)"


def named(*names, version=17):
    """A buffer in which method 1 has the first name, and so on."""
    buffer = Buffer(version)
    for number, name in enumerate(names, 1):
        buffer.jit(number, name)
    return buffer


class Built(Case):
    def file(self, *buffers, options="log:calls", **more):
        start = header(buffers[0].v, options, **more)
        return self.write("built.mlpd", start + b"".join(map(bytes, buffers)))

    def stacks(self, path, *options):
        lines = self.proftui("--export", "folded", *options, path).stdout.splitlines()
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}

    def column(self, path, field, *options, view="flat"):
        rows = self.report(path, *options, view=view)["rows"]
        return {row["name"]: row[field] for row in rows if row[field]}


class Versions(Built):
    def test_every_event_of_every_version(self):
        for version, pointer_size in [(version, 8) for version in VERSIONS] + [(12, 4), (17, 4)]:
            with self.subTest(version=version, pointer_size=pointer_size):
                self.check_every_event(
                    self.write("all.mlpd", every_event(version, pointer_size)), version
                )

    def check_every_event(self, path, version):
        flat = self.report(path)
        self.assertEqual(
            [(metric["name"], metric["total"]) for metric in flat["metrics"]],
            [("time", 30.3e-6), ("samples", 2), ("calls", 4), ("alloc-bytes", 136)]
            + [("alloc-count", 4), ("throws", 2), ("lock-wait", 14e-6)],
        )
        self.assertEqual(flat.codes(), ["no-stacks"] if version < 6 else [])
        sell = flat.row("Shop:Sell (int)")
        self.assertEqual((sell["self"], sell["calls"]), (15e-6, 3))
        both = "Shop:Main ();Shop:Sell (int)"
        self.assertEqual(self.stacks(path, "-m", "alloc-bytes"), {both: 72, "Shop:Main ()": 64})
        self.assertEqual(self.stacks(path, "-m", "throws"), {both: 1, "Shop:Main ()": 1})
        leaves = self.column(path, "self", "-m", "samples")
        self.assertEqual(leaves, {"Shop:Sell (int)": 1, "[native, near memcpy]": 1})
        self.assertEqual(self.column(path, "retained", view="heap"), {"Order[]": 112, "Order": 48})
        holders = self.column(path, "count", "--holders", "Order[]", view="heap")
        self.assertEqual(holders, {"[handle]": 1})

        info = self.report(path, view="info")["info"]
        self.assertEqual(info["header"]["data_version"], version)
        self.assertEqual(info["executable"], "/opt/shop/Shop.exe")
        self.assertEqual((info["gc"]["pause_time"], info["gc"]["major_time"]), (300e-9, 100e-9))
        self.assertEqual(info["locks"], {"waits": 2, "acquired": 1, "given_up": 1})
        if version >= 5:
            expected = {"wide": "-5", "size": 4000, "load": "0.5", "mode": "fast"}
            self.assertEqual(info["counters"], expected)

    def test_the_peer_reads_the_built_files_alike(self):
        need("mprof-report")
        for version in VERSIONS:
            path = self.write("all.mlpd", every_event(version))
            theirs = run("mprof-report", "--reports=call,alloc", path).stdout
            self.assertIn("Total calls: 4\n", theirs)
            self.assertRegex(theirs, "136 bytes in 4d? objects")

    def test_other_versions_are_refused_by_number(self):
        for version in 3, 18, 200:
            path = self.write("other.mlpd", header(version))
            self.assertIn(f"data version {version},", self.refusal(path))


class Calls(Built):
    def test_an_unwind_of_precompiled_code_is_ignored(self):
        b = named("A", "B", "Precompiled")
        b.enter(1)
        b.leave(3, unwinds=True)
        b.call(2, 10)
        b.leave(1)
        self.assertEqual(self.stacks(self.file(b), "-m", "calls"), {"A": 1, "A;B": 1})

    def test_a_lost_leave_is_made_up_for(self):
        b = named("A", "B", "C")
        for method in 1, 2, 3:
            b.enter(method)
        b.leave(2)
        b.call(3, 10)
        expected = {"A": 1, "A;B": 1, "A;B;C": 1, "A;C": 1}
        self.assertEqual(self.stacks(self.file(b), "-m", "calls"), expected)

    def test_open_calls_end_at_their_threads_last_event(self):
        first, second = named("Open", "Other"), Buffer(17, thread=2)
        first.enter(1)
        first.wait(SECOND)
        first.throw()
        second.call(2, 5 * SECOND)
        self.assertEqual(self.column(self.file(first, second), "self"), {"Open": 1, "Other": 5})

    def test_a_time_range_clips_a_call(self):
        b = named("Outer", "Inner")
        b.enter(1)
        b.wait(SECOND)
        b.call(2, 2 * SECOND)
        b.wait(SECOND)
        b.leave(1)
        path = self.file(b)
        self.assertEqual(
            self.column(path, "self", "--time", "0.5-2.5"), {"Outer": 0.5, "Inner": 1.5}
        )
        self.assertEqual(self.column(path, "calls", "--time", "0.5-2.5"), {"Inner": 1})

    def test_calls_of_hours_keep_their_time(self):
        b = named("Outer", "Inner")
        b.enter(1)
        for _ in range(40):
            b.call(2, 1000 * SECOND)
            b.wait(3 * SECOND)
        b.leave(1)
        self.assertEqual(self.column(self.file(b), "self"), {"Outer": 120, "Inner": 40000})

    def test_random_calls_in_many_threads(self):
        """Long enough for whole batches, with allocations and pauses that interrupt them."""
        dice = random.Random(4)
        buffers = [named(*(f"m{number}" for number in range(1, 13)))]
        calls, times, sizes = Counter(), Counter(), Counter()
        threads = {thread: ([], SECOND) for thread in range(1, 7)}
        for _ in range(40):
            thread = dice.choice(list(threads))
            stack, now = threads[thread]
            b, allocating = Buffer(17, thread, now), dice.choice((0, 0, 0.001, 0.3))
            for _ in range(dice.choice((3, 700, 9000))):
                pause = dice.choice((1, 90, 200, 16383, 16384)) if dice.random() < 0.05 else 3
                path = ";".join(f"m{method}" for method in stack)
                b.wait(pause)
                times[path] += pause
                if stack and dice.random() < allocating:
                    b.allocate(1, 16)
                    sizes[path] += 16
                elif len(stack) > dice.randrange(9):
                    b.leave(stack.pop(), unwinds=dice.random() < 0.01)
                else:
                    stack.append(dice.randrange(3) + len(stack) + 1)
                    b.enter(stack[-1])
                    calls[";".join(f"m{method}" for method in stack)] += 1
            threads[thread] = stack, b.now
            buffers.append(b)
        path = self.file(*buffers)
        self.assertEqual(self.stacks(path, "-m", "calls"), calls)
        self.assertEqual(self.stacks(path, "-m", "alloc-bytes"), sizes)
        selves = Counter()
        for stack, nanoseconds in times.items():
            selves[stack.rpartition(";")[2]] += nanoseconds
        del selves[""]
        ours = {name: round(self * 1e9) for name, self in self.column(path, "self").items()}
        self.assertEqual(ours, selves)

    def test_calls_past_the_depth_limit_are_all_counted(self):
        b = named("Outer", "Deep")
        b.enter(1)
        for _ in range(70000):
            b.enter(2)
            b.wait(1)
        for _ in range(70000):
            b.leave(2)
        b.call(2, 5)
        report = self.report(self.file(b))
        self.assertEqual(report.row("Deep")["calls"], 70001)
        self.assertEqual(round(report.row("[truncated]")["total"] * 1e9), 70000 - 65535)
        self.assertEqual(round(report.row("Outer")["total"] * 1e9), 65535 + 5)
        self.assertIn("cut-stacks", report.codes())


class Allocations(Built):
    def test_random_backtraces_in_long_runs(self):
        dice = random.Random(5)
        far = 2**40  # methods from another of malloc's arenas take seven bytes
        methods = [1, 2, 3, 4, far + 5, far + 6]
        buffers, sizes = [Buffer(17)], Counter()
        for method in methods:
            buffers[0].jit(method, f"m{method}")
        for number in range(12):
            b = Buffer(17, 1 + number % 2, SECOND + number * MILLISECOND)
            for _ in range(dice.choice((2, 3000))):
                b.wait(dice.randrange(300))
                trace = dice.choices(methods, k=dice.randrange(1, 6))
                if dice.random() < 0.002:
                    b.throw(trace)
                    continue
                size = dice.choice((16, 1024))
                b.allocate(1, size, trace)
                sizes[";".join(f"m{method}" for method in trace)] += size
            buffers.append(b)
        self.assertEqual(self.stacks(self.file(*buffers), "-m", "alloc-bytes"), sizes)

    def test_a_full_backtrace_may_have_lost_its_root(self):
        b = named("Deep", "Shallow")
        b.allocate(1, 16, [1] * 32)
        b.allocate(1, 16, [2] * 31)
        report = self.report(self.file(b, options="log:alloc"))
        self.assertEqual(report.row("[truncated]")["total"], 16)
        self.assertIn("50.0%", report.note("cut-stacks"))

    def test_an_allocation_with_no_stack_has_a_row(self):
        b = Buffer(17)
        b.allocate(1, 16)
        report = self.report(self.file(b, options="log:alloc,maxframes=0"))
        self.assertEqual(report.names(), ["[no managed frames]"])
        self.assertIn("--by type", report.note("no-stacks"))


class Names(Built):
    def test_names_may_come_late_or_never(self):
        for version in 7, 17:
            use, names = Buffer(version), Buffer(version, thread=2, now=SECOND - 10)
            use.allocate(10, 16, [1])
            use.allocate(11, 32, [2])
            names.jit(1, "Late")
            names.define_type(10, "Order")
            path = self.file(use, names, options="log:alloc")
            self.assertEqual(self.column(path, "self"), {"Late": 16, "[unknown]": 32})
            self.assertEqual(
                self.column(path, "self", "--by", "type"), {"Order": 16, "[unknown]": 32}
            )
            self.assertIn("1 of 2 methods", self.report(path).note("no-symbols"))

    def test_a_reused_vtable_is_told_by_time(self):
        main = Buffer(17)
        main.define_type(10, "First", domain=1, class_number=20)
        main.allocate(10, 16)
        main.wait(1000)
        main.unload_domain(1)
        main.wait(1000)
        main.allocate(10, 32)  # logged just before its vtable
        main.wait(10)
        main.define_type(10, "Second", domain=1, class_number=21)
        main.allocate(10, 64)
        late = Buffer(17, thread=2, now=SECOND + 500)
        late.allocate(10, 128)
        types = self.column(self.file(main, late), "self", "--by", "type")
        self.assertEqual(types, {"First": 16 + 128, "Second": 32 + 64})

    def test_a_reused_method_id_is_another_method(self):
        b = named("Caller", "Before")
        for name in "After", "Last":
            for _ in range(9):
                b.enter(1)
                b.call(2, 5)
                b.leave(1)
                b.allocate(1, 8, [1, 2])
            b.jit(2, name)
        path = self.file(b)
        self.assertEqual(self.column(path, "calls"), {"Caller": 18, "Before": 9, "After": 9})
        self.assertEqual(self.column(path, "self", "-m", "alloc-count"), {"Before": 9, "After": 9})

    def test_threads_that_share_an_id_stay_apart(self):
        for version in 10, 17:
            buffers = [named("Work", version=version)]
            for number in 1, 2, 3:
                b = Buffer(version, thread=2, now=number * 10 * SECOND)
                if version >= 11:
                    b.metadata(0x22, 5, 2)
                b.name_thread(f"worker-{number}")
                b.call(1, number * SECOND)
                if version >= 11:
                    b.metadata(0x42, 5, 2)
                buffers.append(b)
            threads = self.column(self.file(*buffers), "total", view="threads")
            self.assertEqual(threads, {"worker-1": 1, "worker-2": 2, "worker-3": 3})

    def test_a_late_sample_goes_to_the_thread_of_its_time(self):
        buffers = [named("Work")]
        for number in 1, 2:
            b = Buffer(17, thread=2, now=number * SECOND)
            b.metadata(0x22, 5, 2)
            b.name_thread(f"worker-{number}")
            b.wait(SECOND // 2)
            b.metadata(0x42, 5, 2)
            buffers.append(b)
        sampler = Buffer(17, thread=3, now=3 * SECOND)
        for seconds in 1.1, 1.2, 2.1:
            sampler.now = int(seconds * SECOND)
            sampler.sample(0x100, [1], thread=2)
        threads = self.column(self.file(*buffers, sampler), "total", view="threads")
        self.assertEqual(threads, {"worker-1": 2, "worker-2": 1})


class Samples(Built):
    def test_the_leaf(self):
        b = named("NoRange", "(wrapper managed-to-native) C:Draw ()")
        b.jit(3, "Ranged", 0x1000, 0x100)
        b.jit(4, "Frameless", 0x2000, 0x100)
        b.sample(0x9000, [1, 3])
        b.sample(0x1010, [3])
        b.sample(0x2010, [3])
        b.sample(0x9000, [3])
        b.sample(0x9000, [2, 3])
        self.assertEqual(
            self.stacks(self.file(b, options="log:sample")),
            {"Ranged;NoRange": 1, "Ranged": 1, "Ranged;Frameless": 1, "Ranged;[native]": 2},
        )

    def test_who_is_asleep(self):
        b = named("Busy", SLEEP)
        b.sample(0x7000)  # starting up
        b.sample(0x7100)
        for _ in range(5):
            b.sample(0x100, [1])
            b.sample(0x8000, [2, 1], thread=2)
            b.sample(0x8000, thread=3)
        path = self.file(b, options="log:sample")
        self.assertEqual(self.column(path, "self"), {"Busy": 5, "[native]": 2})
        self.assertEqual(self.report(path, "--idle").row("[asleep]")["self"], 10)

    def test_samples_are_estimates_if_many_are_in_calls_that_may_have_blocked(self):
        def is_estimated(call, count):
            b = named("Busy", f"(wrapper managed-to-native) {call} (intptr)")
            for tick in range(100):
                b.sample(*((0x8000, [2, 1]) if tick < count else (0x100, [1])))
            return self.report(self.file(b, options="log:sample")).row("Busy")["estimated"]

        for call in "System.IO.MonoIO:Read", "System.Net.Sockets.Socket:Send_internal":
            self.assertTrue(is_estimated(call, 40))
            self.assertFalse(is_estimated(call, 4))
        self.assertFalse(is_estimated("System.Threading.Thread:SleepInternal", 40))

    def test_samples_point_to_wall_time_where_waiting_dominates(self):
        def recording(asleep, *options):
            b = named("Busy", SLEEP)
            for tick in range(1000):
                b.wait(MILLISECOND)
                b.sample(*((0x8000, [2, 1]) if tick % 100 < asleep else (0x100, [1])))
            return self.report(self.file(b, options="log:sample-real=1000"), *options)

        report = recording(asleep=80)
        self.assertEqual(report["metric"], "samples")
        self.assertRegex(report.note("other-metric"), "^80% of the time is waiting.* -m wall")
        self.assertNotIn("other-metric", recording(asleep=20).codes())
        self.assertNotIn("other-metric", recording(80, "--idle").codes())

    def test_a_thread_that_mono_never_sampled_is_noted(self):
        def recording(name, milliseconds, options="log:sample-real=1000", metric="samples"):
            b, other = named("Busy"), Buffer(17, thread=2)
            b.throw([1])
            other.name_thread(name)
            other.wait(milliseconds * 10**6)
            other.metadata(0x42, 5, 2)
            for _ in range(1000):
                b.wait(10**6)
                b.sample(0x100, [1])
            return self.report(self.file(b, other, options=options), "-m", metric)

        self.assertIn("1 of the threads, so 0.50 s", recording("worker", 500).note("unsampled"))
        self.assertIn("unsampled", recording("worker", 500, metric="wall").codes())
        self.assertNotIn("unsampled", recording("worker", 500, metric="throws").codes())
        # Samples arrive late, so time after the last of them is not yet missing.
        self.assertIn("so 1.00 s", recording("worker", 9000).note("unsampled"))
        for case in (
            ("worker", 5),
            ("Profiler Writer", 500),
            ("worker", 500, "log:sample-real=2"),
            ("worker", 500, "log:sample"),
        ):
            self.assertNotIn("unsampled", recording(*case).codes(), case)


class Empty(Built):
    def test_part_of_a_header(self):
        for size in 4, 7, 31, len(header(17)) - 1:
            self.assertIn("header is cut short", self.refusal(self.write("a", header(17)[:size])))

    def test_a_bare_header(self):
        for version in 4, 17:
            path = self.write("bare.mlpd", header(version, pid=0))
            message = self.refusal(path)
            self.assertIn("saved no events", message)
            self.assertEqual("never overwrites" in message, version == 4)
            info = self.report(path, view="info")
            self.assertEqual(info["info"]["header"]["started"], "2001-09-09 01:46:40 UTC")
            self.assertEqual(info.codes(), ["no-data"])

    def test_a_bare_header_whose_writer_lives(self):
        path = self.write("bare.mlpd", header(17, pid=os.getpid()))
        with open(path):
            self.assertIn("saved no events", self.refusal(path))
        with open(path, "a"):
            self.assertIn("Waiting for the first data", self.refusal(path))

    def test_missing_kinds_of_event(self):
        for options, remedy in (
            ("log:gc", "The options were `log:gc`"),
            ("log:sample", "sample-real=1000"),
            ("log:gc,heapshot=10gc", "heapshot=ondemand"),
        ):
            self.assertIn(remedy, self.refusal(self.file(named("A"), options=options)))

    def test_throws_alone_are_shown_with_a_note_unless_asked_for(self):
        b = named("A")
        b.throw([1])
        self.assertEqual(self.report(self.file(b, options="log:")).codes(), ["no-data"])
        self.assertEqual(self.report(self.file(b, options="log:exception")).codes(), [])

    def test_an_unfinished_shot_is_not_shown(self):
        b = Buffer(17)
        b.add(0x06)
        b.heap_object(1, 10, 16)
        path = self.file(b, options="log:heapshot")
        self.assertIn("no whole heap shot", self.refusal(path))

    def test_a_git_lfs_pointer(self):
        path = self.write("output.mlpd", "version https://git-lfs.github.com/spec/v1\nsize 12\n")
        self.assertIn("Git LFS", self.refusal(path))


class Damage(Built):
    def setUp(self):
        super().setUp()
        self.start = header(17) + bytes(named("A", "B", "C"))
        self.parts = []
        for method in 1, 2, 3:
            b = Buffer(17, now=method * SECOND)
            for _ in range(100):
                b.call(method, 1000)
            self.parts.append(bytes(b))

    def with_middle(self, middle):
        return self.write("damaged.mlpd", self.start + self.parts[0] + middle + self.parts[2])

    def check_loss(self, middle, calls_left):
        path = self.with_middle(middle)
        expected = {"A": 100, "B": calls_left, "C": 100}
        self.assertEqual(self.column(path, "calls"), {k: v for k, v in expected.items() if v})
        self.assertEqual(self.report(path).codes(), ["damaged"])
        return self.report(path).note("damaged")

    def test_an_unknown_event_loses_the_rest_of_its_buffer(self):
        middle = bytearray(self.parts[1])
        at = len(middle) - 30 * 7
        middle[at] = 0xFF
        self.assertIn("Skipped 210 B", self.check_loss(middle, 70))

    def test_a_bad_magic_loses_one_buffer(self):
        self.assertIn(f"{len(self.parts[1])} B", self.check_loss(b"x" + self.parts[1][1:], 0))

    def test_a_wrong_length_loses_no_other_buffer(self):
        size = len(self.parts[1]) - 48
        for length, left in (size - 70, 90), (size + 60, 100), (1 << 20, 100), (2**32 - 1, 0):
            with self.subTest(length):
                middle = self.parts[1][:4] + length.to_bytes(4, "little") + self.parts[1][8:]
                self.check_loss(middle, left)

    def test_a_repeated_stretch_is_skipped(self):
        self.check_loss(self.parts[1] + self.parts[1][-200:], 100)

    def test_the_lost_time_is_not_given_to_an_open_call(self):
        first, second = named("Open"), Buffer(17, now=9 * SECOND)
        first.enter(1)
        first.wait(SECOND)
        first.throw()
        first.data += b"\xff"
        second.throw()
        second.leave(1)
        self.assertEqual(self.column(self.file(first, second), "self"), {"Open": 1})

    def test_a_cut_file_shows_its_whole_events(self):
        whole = self.start + b"".join(self.parts)
        for missing, calls in (1, 100), (4, 100), (7, 99), (354, 50), (len(self.parts[2]) - 9, 0):
            with self.subTest(missing):
                report = self.report(self.write("cut.mlpd", whole[:-missing]))
                self.assertEqual(sum(row["calls"] for row in report["rows"]), 200 + calls)
                self.assertEqual(report.codes(), ["truncated"])

    def test_a_zipped_file_without_its_trailer(self):
        packed = gzip.compress(self.start + b"".join(self.parts))
        report = self.report(self.write("zip.mlpd", packed[:-8]))
        self.assertEqual([row["calls"] for row in report["rows"]], [100] * 3)

    def test_a_huge_count_is_only_damage(self):
        for byte, before in (0x10, b"\0\0\0"), (0x31, b""), (0x36, b""), (0x37, b""):
            b = Buffer(17)
            b.add(byte, before, b"\xff" * 8 + b"\x7f", b"\x01" * 100)
            self.check_loss(bytes(b), 0)
