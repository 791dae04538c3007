"""A function is its name, module and defining file, and inputs that meet keep their own meaning."""

import itertools

from cli.perf_files import Recording
from gmon_support import addresses
from support import ROOT, Case, need, run

TEXT = ROOT / "tests/cases/text"
HELPER = """
static {inline} int helper(int n) {{ volatile int x = n; return x * {factor}; }}
int from_{name}(int n) {{ return helper(n) + 1; }}
int (*address_in_{name})(int) = {address};
"""
MAIN = """
#include <stdlib.h>
int from_a(int), from_b(int);
int main(int count, char **words)
{
    for (int i = 0; i < atoi(words[1]); i++) from_a(i);
    for (int i = 0; i < atoi(words[2]); i++) from_b(i);
}
"""


class Namesakes(Case):
    def build(self, *flags, inline="", copy_in_a=False, name="prog"):
        for unit, factor in ("a", 3), ("b", 5):
            address = "helper" if copy_in_a and unit == "a" else "0"
            text = HELPER.format(inline=inline, factor=factor, name=unit, address=address)
            self.write(f"{unit}.c", text)
        self.write("main.c", MAIN)
        run("gcc", "-g", "-no-pie", *flags, "a.c", "b.c", "main.c", "-o", name, cwd=self.dir)

    def count(self, name, a, b):
        run("./prog", a, b, cwd=self.dir)
        return (self.dir / "gmon.out").rename(self.dir / name)

    def helpers(self, *arguments):
        rows = self.report("-m", "calls", *arguments)["rows"]
        return sorted((r["base_self"], r["self"]) for r in rows if r["name"] == "helper")

    def test_a_namesake_that_did_not_run_is_the_one_that_is_gone(self):
        self.build("-pg")
        both, only_a = self.count("both", 1000, 350), self.count("only-a", 1000, 0)
        only_b = self.count("only-b", 0, 350)
        self.assertEqual(self.helpers("-b", both, only_b), [(350, 350), (1000, 0)])
        self.assertEqual(self.helpers("-b", only_b, both), [(0, 1000), (350, 350)])
        self.assertEqual(self.helpers("-b", only_a, only_b), [(0, 350), (1000, 0)])

    def test_a_namesake_that_was_deleted_is_the_one_that_is_gone(self):
        self.build("-pg")
        both = self.count("both", 1000, 350)
        (self.dir / "prog").rename(self.dir / "old")
        self.write("a.c", "int from_a(int n) { return n; }")
        run("gcc", "-g", "-no-pie", "-pg", "a.c", "b.c", "main.c", "-o", "prog", cwd=self.dir)
        now = self.count("now", 1000, 350)
        helpers = self.helpers("-b", both, "--base-exe", "old", now, "prog")
        self.assertEqual(helpers, [(350, 350), (1000, 0)])

    def inlined_address(self, function):
        """One at which addr2line says that the helper is inlined into the function."""
        start = addresses(self.dir / "prog")[function]
        for address in range(start, start + 64):
            lines = run("addr2line", "-fie", "prog", hex(address), cwd=self.dir).stdout.split()
            if lines[::2] == ["helper", function]:
                return address
        self.fail(f"the helper is not inlined into {function}")

    def test_inlined_namesakes_stay_apart_and_one_functions_copies_join(self):
        self.build("-O1", inline="inline", copy_in_a=True)
        recording = Recording()
        recording.map(str(self.dir / "prog"), 0x400000, 0x10000)
        places = [
            (self.inlined_address("from_a"), 100),
            (addresses(self.dir / "prog")["helper"], 20),
            (self.inlined_address("from_b"), 7),
        ]
        for address, samples in places:
            for _ in range(samples):
                recording.sample(address)
        report = self.report(self.write("perf.data", recording.file()), "--inline")
        helpers = [row["self_samples"] for row in report["rows"] if row["name"] == "helper"]
        self.assertEqual(helpers, [120, 7])

    def test_code_with_no_name_is_matched_by_its_module(self):
        def script(name, *modules):
            lines = [
                f"p 1 1.{n}: 10 cycles:\n\t1 [unknown] (/{module})\n\t2 main (/prog)\n\n"
                for n, module in enumerate(modules)
            ]
            return self.write(name, "".join(lines))

        report = self.report("-b", script("old", "prog", "prog", "m"), script("new", "gcc", "m"))
        unknown = {
            row["module"]: (row["base_self"], row["self"])
            for row in report["rows"]
            if row["name"] == "[unknown]"
        }
        self.assertEqual(unknown, {"prog": (20, 0), "gcc": (0, 10), "m": (10, 10)})

    def test_a_renamed_program_still_compares(self):
        old, new = (
            self.write(name, f"p 1 1.0: {cost} cycles:\n\t1 work (/{name})\n\n")
            for name, cost in (("old", 30), ("new", 20))
        )
        row = self.report("-b", old, new).row("work")
        self.assertEqual((row["base_self"], row["self"]), (30, 20))


class InputsThatMeet(Case):
    def recording(self, name, *times):
        lines = [f"{name} 1 {time:.3f}: 1 cycles:\n\t1 in_{name} (/x)\n\n" for time in times]
        return self.write(name, "".join(lines))

    def test_the_number_of_samples_is_the_same_in_any_order(self):
        for files in itertools.permutations(["two-samples.script", "many-samples.folded"]):
            report = self.report(*(TEXT / name for name in files))
            self.assertEqual((report["total"], report["samples"]), (1502, 1502), files)

    def test_counts_are_never_compared_with_times(self):
        for base, now in itertools.permutations(["without-periods.script", "with-periods.script"]):
            self.assertIn("cannot be compared", self.refusal("-b", TEXT / base, TEXT / now))

    def test_recordings_made_apart_each_start_at_zero(self):
        early, late = self.recording("early", 100, 100.5), self.recording("late", 2900, 2900.8)
        for files in itertools.permutations([early, late]):
            self.assertAlmostEqual(self.report(*files)["duration"], 0.8, places=6)
            first = self.report(*files, "--time", "0-0.1")
            self.assertEqual(
                [first.row(f"in_{name}")["self"] for name in ("early", "late")], [1, 1]
            )

    def test_recordings_that_overlap_keep_their_distance(self):
        files = [
            self.recording("a", 10, 12),
            self.recording("b", 11, 14),
            self.recording("c", 13.5, 15),
            self.recording("apart", 500, 501.2),
        ]
        for order in itertools.permutations(files):
            self.assertAlmostEqual(self.report(*order)["duration"], 5, places=6)
            self.assertEqual(self.report(*order, "--time", "0.9-1.1").names(), ["in_b"])
            self.assertEqual(self.report(*order, "--time", "3.4-3.6").names(), ["in_c"])

    def test_an_exported_range_has_the_ranges_duration(self):
        need("go")
        whole = self.recording("whole", *range(100, 111))
        self.proftui(whole, "--time", "2-5", "-o", "range.pb.gz")
        self.assertRegex(
            run("go", "tool", "pprof", "-top", self.dir / "range.pb.gz").stdout, r"Duration: 3s"
        )
