"""What arcs prove about totals, against call trees whose stacks are known."""

import platform
import random
import re
import unittest
from collections import Counter

import support
from gmon_support import profile
from planted import Arcs
from support import Case, need

SAMPLE = 0.01
ARC_SIZE = 21


class Run:
    """The calls of a made-up run. Each has a stack, and samples of its own."""

    def __init__(self, seed, functions=12, callbacks=False):
        dice = random.Random(seed)
        self.names = ["main"] + [f"f{n}" for n in range(1, functions)]
        self.uncounted = set(dice.sample(self.names[1:], 2 if callbacks else 0))
        backwards = dice.choice([0, 0.1, 0.3])
        callees = {
            name: [
                dice.choice(self.names[1:] if dice.random() < backwards else later)
                for _ in range(dice.randint(2 if name == "main" else 1, 3))
            ]
            for n, name in enumerate(self.names)
            if (later := self.names[n + 1 : n + 2 + functions // 2])
        }
        self.calls = []
        pending = [("main",)]
        while pending and len(self.calls) < 12 * functions:
            stack = pending.pop(dice.randrange(len(pending)))
            self.calls.append((stack, dice.choice([0, 1, 1, 2, 30])))
            pending += [stack + (f,) for f in callees.get(stack[-1], []) if dice.random() < 0.9]

    def gmon(self):
        samples, calls = Counter(), Counter()
        for stack, cost in self.calls:
            samples[stack[-1]] += cost
            if len(stack) > 1 and stack[-1] not in self.uncounted:
                calls[" ".join(stack[-2:])] += 1
        return Arcs(*self.names).gmon(samples, calls)

    def callgrind(self):
        lines = ["events: Ir"]
        for stack, cost in self.calls:
            lines += [f"fn={stack[-1]}", f"1 {cost}"]
        inclusive, calls = Counter(), Counter()
        for stack, cost in self.calls:
            calls[stack[-2:]] += 1
            for arc in zip(stack, stack[1:]):
                inclusive[arc] += cost
        for arc in calls:
            if len(arc) == 2:
                lines += [f"fn={arc[0]}", f"cfn={arc[1]}", f"calls={calls[arc]} 1"]
                lines += [f"1 {inclusive[arc]}"]
        return "\n".join(lines) + "\n"

    def total(self, path, passes=lambda stack: True):
        """Of the samples in which each function's outermost call came from the one before."""
        return sum(
            cost
            for stack, cost in self.calls
            if passes(stack)
            and all(name in stack for name in path)
            and all(stack[stack.index(b) - 1] == a for a, b in zip(path, path[1:]))
        )


def paths(report):
    path = []
    for row in report["rows"]:
        path[row.get("depth", 0) :] = [row["name"]]
        yield tuple(path), row


class Planted(Case):
    def plant(self, samples, calls, name="gmon.out"):
        program = Arcs(*sorted({*samples, *" ".join(calls).split()}))
        symbols = self.write("nm", program.symbols())
        return self.write(name, program.gmon(samples, calls)), "-S", symbols

    def shares(self, *arguments):
        """Each row's total in a text report, by its first row."""
        shares = {}
        for line in self.proftui(*arguments).stdout.splitlines():
            if found := re.findall(r"\S+%", line):
                shares.setdefault(line.split()[-1], found[1 if "flat" in arguments else 0])
        return shares


class RandomRuns(Case):
    def files(self, run):
        symbols = self.write("nm", Arcs(*run.names).symbols())
        yield (self.write("gmon.out", run.gmon()), "-S", symbols), SAMPLE
        if not run.uncounted:
            yield (self.write("callgrind.out", run.callgrind()),), 1

    def check(self, row, truth, unit, what):
        if row["total"] is not None:
            low, high = (round(row[key] / unit) for key in ("total_low", "total_high"))
            self.assertTrue(low <= truth <= high, f"{what}: {truth} is not in {low}-{high}")

    def test_the_true_total_lies_within_the_bounds(self):
        for seed in range(40):
            run = Run(seed, functions=600 if seed == 1 else 12, callbacks=seed % 3 == 0)
            for file, unit in self.files(run):
                for path, row in paths(self.report(*file, "--top", 0)):
                    self.check(row, run.total(path), unit, (seed, file, path))

    def test_so_does_that_of_each_row_of_a_tree(self):
        for seed in range(12):
            run = Run(seed)
            for file, unit in self.files(run):
                subject = "-f", f"^{run.calls[len(run.calls) // 3][0][-1]}$"
                for view, more in ("tree", ()), ("callees", subject), ("callers", subject):
                    for path, row in paths(self.report(*file, *more, "--min", 0, view=view)):
                        path = path[::-1] if view == "callers" else path
                        # A measured arc has the calls of every level of a recursion.
                        is_measured = unit == 1 and len(path) > 1
                        if not is_measured or all(len(set(s)) == len(s) for s, _ in run.calls):
                            self.check(row, run.total(path), unit, (seed, file, view, path))

    def test_and_the_total_under_a_filter(self):
        for seed in range(8):
            run = Run(seed)
            name = run.calls[2][0][-1]
            rules = {
                "--focus": lambda stack, name=name: name in stack,
                "--ignore": lambda stack, name=name: name not in stack,
                "--hide": lambda stack: True,
            }
            for file, unit in self.files(run):
                for rule, passes in rules.items():
                    for path, row in paths(self.report(*file, rule, f"^{name}$")):
                        self.check(row, run.total(path, passes), unit, (seed, file, rule, path))


class Ranges(Planted):
    SAMPLES = {"lex": 200, "copy": 600, "main": 200}

    def program(self, by_parse, by_print, name="gmon.out"):
        calls = {"main parse": 1, "main print": 1, "parse lex": 1}
        return self.plant(
            self.SAMPLES, {**calls, "parse copy": by_parse, "print copy": by_print}, name
        )

    def test_the_bounds_are_what_is_dominated_and_what_is_reached(self):
        report = self.report(*self.program(1, 3))
        self.assertEqual(
            {r["name"]: (r["total_low"], r["total"], r["total_high"]) for r in report["rows"]},
            {
                "main": (10, 10, 10),
                "parse": (2, 3.5, 8),
                "print": (0, 4.5, 6),
                "copy": (6, 6, 6),
                "lex": (2, 2, 2),
            },
        )

    def test_a_few_calls_give_a_range_in_every_view(self):
        file = self.program(1, 3)
        flat = self.shares(*file, "-r", "flat")
        self.assertEqual((flat["parse"], flat["main"]), ("20-80%", "~100.0%"))
        tree = self.shares(*file, "-r", "tree")
        self.assertEqual((tree["parse"], tree["copy"], tree["lex"]), ("20-80%", "0-60%", "~20.0%"))
        self.assertEqual(self.shares(*file, "-r", "callers", "-f", "copy")["print"], "0-60%")
        self.assertEqual(self.shares(*file, "-r", "callees", "-f", "parse")["copy"], "0-60%")
        self.assertRegex(self.proftui(*file, "-r", "flat").stdout, r"(?s)2.00-8.00 s.*A few calls")

    def test_many_calls_give_a_figure(self):
        file = self.program(100_000, 300_000)
        self.assertEqual(self.shares(*file, "-r", "flat")["parse"], "~35.0%")
        self.assertNotIn("range", self.proftui(*file, "-r", "tree").stdout)

    def test_many_calls_that_set_off_a_few_costly_ones_give_a_range(self):
        calls = {"main fill": 1, "main close": 1, "fill put": 9000, "close put": 1000}
        file = self.plant({"compress": 100}, {**calls, "put compress": 4})
        self.assertEqual(self.shares(*file, "-r", "flat")["fill"], "0-100%")

    def test_a_small_estimate_does_not_hide_a_row_that_may_be_large(self):
        self.assertEqual(self.shares(*self.program(10**6, 1), "-r", "tree")["print"], "0-60%")

    def test_a_callback_may_be_under_any_function(self):
        file = self.plant({"compare": 90, "order": 10}, {"main order": 1})
        shares = self.shares(*file, "-r", "flat")
        self.assertEqual((shares["order"], shares["compare"]), ("10-100%", "90.0%"))

    def test_a_file_that_is_cut_proves_only_self_costs(self):
        path, *symbols = self.program(1, 3)
        path.write_bytes(path.read_bytes()[:-5])
        row = self.report(path, *symbols).row("main")
        self.assertEqual((row["total_low"], row["total_high"]), (2, 10))

    def test_a_comparison_claims_no_change_between_ranges(self):
        base, *_ = self.program(3, 1, "base.out")
        text = self.proftui(*self.program(1, 3), "--base", base, "-r", "tree").stdout
        self.assertRegex(text, r"\? +2.00-8.00 s +2.00-8.00 s +1 +parse")


@unittest.skipUnless(platform.machine() == "x86_64", "reads x86-64 code")
class Callbacks(Planted):
    def test_only_code_that_calls_a_library_is_in_doubt(self):
        for flags in (), ("-no-pie", "-fno-pie"), ("-static",):
            path = profile(self.dir, *flags, source="callback.c")
            shares = self.shares(path, "-r", "flat", "--top", 0)
            self.assertRegex(shares["order"], r"^\d-\d+%", flags)
            self.assertNotIn("-", shares["spin"], flags)

    def test_a_direct_caller_is_not_given_the_calls_of_a_library(self):
        path = profile(self.dir, source="callback.c", arguments=["check"])
        self.proftui(path, "-o", "kept.proftui")
        for file in path, "kept.proftui":
            report = self.report(file)
            self.assertEqual(report.row("check")["total_low"], 0)
            marked = [row["name"] for row in report["rows"] if row["calls_is_lower_bound"]]
            self.assertEqual(marked, ["compare"])
            self.assertRegex(self.proftui(file).stdout, r" 1\+ +compare\n")
            self.assertGreaterEqual(
                report.row("order")["total_high"], report.row("compare")["self"]
            )
            self.assertRegex(self.shares(file, "-r", "flat")["check"], r"^0-\d+%")


@unittest.skipUnless(platform.machine() == "x86_64", "reads x86-64 code")
class Pointers(Planted):
    """`check` truly costs nothing, and is the only recorded way to `spin`, which costs all."""

    def profile(self, way, *flags, **options):
        return profile(self.dir, "-O2", f"-DWAY={way}", *flags, source="pointers.c", **options)

    def assert_true_bounds(self, *file, is_under_order=True):
        report = self.report(*file)
        spin = report.row("spin")["self"]
        self.assertGreater(spin, 0)
        self.assertLess(report.row("check")["total_low"], spin / 2)
        if is_under_order:
            self.assertGreaterEqual(report.row("order")["total_high"], spin)

    def test_a_comparison_from_a_table_or_a_variable(self):
        for way in "TABLE", "VARIABLE", "USED_TABLE", "TAIL_CALL":
            for flags in (), ("-no-pie", "-fno-pie"):
                with self.subTest(way=way, flags=flags):
                    path = self.profile(way, *flags)
                    self.assert_true_bounds(path)
                    self.assertRegex(self.shares(path, "-r", "flat")["check"], r"^0-\d+%")

    def test_a_signal_handler_an_exit_function_and_a_constructor(self):
        for way in "HANDLER", "EXIT", "CONSTRUCTOR":
            with self.subTest(way):
                path = self.profile(way)
                self.proftui(path, "-o", "kept.proftui")
                for file in path, "kept.proftui":
                    self.assert_true_bounds(file, is_under_order=way == "HANDLER")

    def test_other_machines(self):
        for machine, emulator in ("aarch64", "aarch64"), ("i686", "i386"):
            compiler = f"{machine}-linux-gnu-gcc"
            need(compiler, f"qemu-{emulator}")
            runner = f"qemu-{emulator}", "-L", f"/usr/{machine}-linux-gnu"
            with self.subTest(machine):
                self.assert_true_bounds(self.profile("VARIABLE", compiler=compiler, runner=runner))

    def test_a_signal_handler_in_a_static_program_that_cannot_be_searched(self):
        need("powerpc-linux-gnu-gcc", "qemu-ppc")
        options = {"compiler": "powerpc-linux-gnu-gcc", "runner": ("qemu-ppc",)}
        self.assert_true_bounds(self.profile("HANDLER", "-static", **options))

    def interrupted(self, *flags):
        source, library = support.ROOT / "tests/programs/gmon/interrupts.c", self.dir / "calling.so"
        threads = [flag for flag in flags if flag == "-DTHREAD"]
        support.run("gcc", "-shared", "-fPIC", "-DLIBRARY", *threads, source, "-o", library)
        # The kernel may signal one thread for all ticks. The file then has no trace of the other.
        for _ in range(3):
            path = profile(self.dir, "-O2", *flags, library, source="interrupts.c")
            if any(row["name"] == "costly" for row in self.report(path)["rows"]):
                break
        self.proftui(path, "-o", "kept.proftui")
        return self.report(path), self.report("kept.proftui")

    def test_a_signal_handler_of_another_library_may_run_under_any_function(self):
        for report in self.interrupted():
            self.assertGreater(report.row("costly")["self"], 0)
            own = report.row("costly")["self"] + report.row("await")["self"]
            self.assertGreater(report.row("await")["total_high"], own - SAMPLE / 2)

    def test_a_thread_of_another_library_may_have_cost_any_arc(self):
        ways = [[f"-DTWICE={way}"] for way in range(9)]
        ways.append(["-DTWICE=8", "-no-pie", "-fno-pie"])
        for flags in *ways, ["-DTWICE", "-fexceptions"], ["-DTWICE", "-O0"]:
            for report in self.interrupted("-DTHREAD", *flags):
                self.assertGreater(report.row("await")["self"], 0, flags)
                self.assertEqual(report.row("main")["total_low"], report.row("main")["self"], flags)

    def test_what_the_runtime_calls_is_not_laid_to_another_library(self):
        for exceptions in "-fno-exceptions", "-fexceptions":
            flags = "-O2", exceptions, "-Wl,--no-as-needed", "-lz"
            report = self.report(profile(self.dir, *flags, source="sorts_and_exits.c"))
            spin = report.row("spin")["self"]
            self.assertGreater(spin, 0)
            self.assertGreater(report.row("work")["total_low"], spin - SAMPLE / 2, exceptions)

    def test_names_without_code(self):
        path = self.profile("TABLE")
        symbols = self.write("nm", support.run("nm", self.dir / "prog").stdout)
        (self.dir / "prog").unlink()
        self.assert_true_bounds(path, "-S", symbols)

    def test_calls_to_libc_without_stubs(self):
        self.assert_true_bounds(self.profile("USED_TABLE", "-fno-plt"))

    def test_a_table_that_another_library_is_given(self):
        source = self.write("other.c", "void call_first(void (**table)(void)) { table[0](); }")
        support.run("gcc", "-shared", "-fPIC", source, "-o", self.dir / "other.so")
        self.assert_true_bounds(self.profile("LIBRARY", self.dir / "other.so"))

    def test_pointers_that_no_library_is_given_leave_the_bounds_tight(self):
        for way in "NONE", "ANOTHER":
            report = self.report(self.profile(way))
            spin = report.row("spin")["self"]
            self.assertGreater(spin, 0)
            self.assertGreaterEqual(report.row("main")["total_low"], spin, way)

    def test_a_file_that_is_cut_between_two_arcs(self):
        """Without -O, the last arcs are those of `main`, and the one before is `order`'s."""
        path = self.profile("NONE", "-O0")
        path.write_bytes(path.read_bytes()[: -3 * ARC_SIZE])
        self.assert_true_bounds(path, is_under_order=False)


@unittest.skipUnless(platform.machine() == "x86_64", "reads x86-64 code")
class Handovers(Planted):
    """Code that names a cheap callback, and gives libc a costly one."""

    def report_of(self, way, *flags, **options):
        flags = "-O2", f"-DWAY={way}", *flags
        report = self.report(profile(self.dir, *flags, source="handovers.c", **options))
        self.assertGreater(report.row("spin")["self"], 0)
        return report, report.row("spin")["self"]

    def assert_true_bounds(self, way, *flags, **options):
        with self.subTest(way=way, flags=flags, **options):
            report, spin = self.report_of(way, *flags, **options)
            self.assertLess(report.row("check")["total_low"], spin / 2)
            self.assertGreaterEqual(report.row("order")["total_high"], spin)

    def assert_tight_bounds(self, *flags, **options):
        with self.subTest(flags=flags, **options):
            report, spin = self.report_of("PROVEN", *flags, **options)
            self.assertGreaterEqual(report.row("check")["total_low"], spin)
            self.assertLess(report.row("order")["total_high"], spin / 2)

    def test_a_name_that_is_not_what_the_call_passes(self):
        for way in "NAMED_OR_VARIABLE", "NAMED_OR_BRANCH", "NAMED_ELSEWHERE", "SECOND_CALLBACK":
            self.assert_true_bounds(way)

    def test_a_case_that_enters_after_the_name(self):
        self.assert_true_bounds("NAMED_OR_CASE")
        self.assert_true_bounds("NAMED_OR_CASE", "-no-pie", "-fno-pie")

    def test_a_signal_handler_from_a_variable(self):
        self.assert_true_bounds("IGNORED_OR_VARIABLE")
        self.assert_true_bounds("ACTION_REPLACED")

    def test_a_callback_that_leads_to_another(self):
        self.assert_true_bounds("BRIEF_CALLBACK")
        self.assert_true_bounds("JUMP_BY_POINTER")

    def test_a_pointer_to_qsort(self):
        self.assert_true_bounds("POINTER_TO_LIBRARY")

    def test_calls_made_while_counting_is_off(self):
        self.assert_true_bounds("COUNTING_OFF")
        self.assert_true_bounds("COUNTING_OFF", "-static")

    def test_callbacks_that_are_proven_leave_the_bounds_tight(self):
        for flags in (), ("-O0",), ("-no-pie", "-fno-pie"):
            self.assert_tight_bounds(*flags)

    def test_aarch64(self):
        need("aarch64-linux-gnu-gcc", "qemu-aarch64")
        runner = "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"
        options = {"compiler": "aarch64-linux-gnu-gcc", "runner": runner}
        self.assert_true_bounds("NAMED_OR_VARIABLE", **options)
        self.assert_true_bounds("ACTION_REPLACED", "-static", **options)
        self.assert_tight_bounds(**options)
