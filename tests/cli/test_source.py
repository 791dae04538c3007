"""Costs by line and by instruction, on a program whose hot lines are known."""

import os
import re
import shutil
from collections import Counter

from cli.test_perf_recorded import can_record
from planted import PHASES, build_phases, line_of
from support import Case, need, run


def by_line(report):
    return {row["line"]: row for row in report["rows"]}


class FromArcs(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run(build_phases(cls.shared, "-pg"), 1000, 500, cwd=cls.shared)
        cls.file = cls.shared / "gmon.out"

    def test_the_hot_line_and_the_whole_function(self):
        report = self.report(self.file, "-f", "early", view="source")
        hottest = max(report["rows"], key=lambda row: row["self"])
        self.assertEqual((hottest["file"], hottest["line"]), (str(PHASES), line_of("the hot line")))
        texts = [row["text"] for row in report["rows"]]
        self.assertEqual((texts[0], texts[-1]), ("KEEP void early(void)", "}"))
        own = self.report(self.file).row("early")["self_samples"]
        self.assertEqual(sum(row["self_samples"] for row in report["rows"]), own)
        self.assertEqual(
            self.report(self.file, "-f", "early", "-n", 1, view="source")["rows"], [hottest]
        )

    def test_a_function_with_no_cost_of_its_own(self):
        row = by_line(self.report(self.file, "-f", "run_phase", view="source"))[
            line_of("the calling line")
        ]
        flat = self.report(self.file)
        called = sum(flat.row(name)["self"] for name in ("early", "late", "helper_work"))
        self.assertAlmostEqual(row["total"] - row["self"], called)
        self.assertTrue(row["estimated"])

    def test_inlined_code_is_its_own_lines_and_in_the_total_of_its_call(self):
        lines = by_line(self.report(self.file, "-f", "late", view="source"))
        inner, outer = lines[line_of("the inlined line")], lines[line_of("the inlining line")]
        self.assertGreater(inner["self"], self.report(self.file).row("late")["self"] * 0.8)
        self.assertEqual(outer["self"], 0)
        self.assertGreaterEqual(outer["total"], inner["self"])

    def test_flat_by_line_file_and_module(self):
        total = self.report(self.file)["total"]
        names = {
            "line": f"phases.c:{line_of('the hot line')}",
            "file": "phases.c",
            "module": "phases",
        }
        for kind, name in names.items():
            report = self.report(self.file, "--by", kind)
            self.assertEqual(report.names()[0], name)
            self.assertAlmostEqual(sum(row["self"] for row in report["rows"]), total)

    def test_instructions_hold_all_of_the_cost(self):
        need("objdump")
        rows = self.report(self.file, "-f", "early", "--disassemble", view="source")["rows"]
        instructions = [row for row in rows if row["address"]]
        listing = run(
            "objdump", "--disassemble=early", "--no-show-raw-insn", self.shared / "phases"
        )
        addresses = [int(at, 16) for at in re.findall(r"^ +([0-9a-f]+):", listing.stdout, re.M)]
        self.assertEqual([row["address"] for row in instructions], addresses)
        own = self.report(self.file).row("early")["self_samples"]
        self.assertEqual(sum(row["self_samples"] for row in instructions), own)

    def test_a_source_that_is_newer_moved_or_gone(self):
        source = self.write("tree/src/phases.c", PHASES.read_bytes().replace(b"\n", b"\r\n"))
        run("gcc", "-g", "-pg", "-D_GNU_SOURCE", source, "-o", "prog", cwd=self.dir)
        run("./prog", 200, 0, cwd=self.dir)

        def look(*arguments):
            report = self.report("gmon.out", "-f", "early", *arguments, view="source")
            return by_line(report)[line_of("the hot line")]["text"], report.codes()

        hot_text = PHASES.read_text().splitlines()[line_of("the hot line") - 1]
        self.assertNotIn("stale-binary", look()[1])
        os.utime(source, (0, source.stat().st_mtime + 100))
        self.assertIn("stale-binary", look()[1])
        shutil.move(self.dir / "tree", self.dir / "moved")
        self.assertIn("no-source", look()[1])
        self.assertIsNone(look()[0])
        for folder in "moved", ".":
            self.assertEqual(look("--source-dir", folder)[0], hot_text)
        os.makedirs(source.parent)
        os.mkfifo(source)
        self.assertIn("no-source", look()[1])


class FromStacks(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("perf")
        cls.file = cls.shared / "perf.data"
        if can_record():
            record = "perf record -N -g -e cpu-clock:u -F 1000 -o".split()
            run(*record, cls.file, build_phases(cls.shared), 400, 200)

    def setUp(self):
        super().setUp()
        if not self.file.exists():
            self.skipTest("perf may not record here")

    def test_line_costs_are_perfs(self):
        options = "--stdio --no-children -g none -n -s srcline --dsos phases -i".split()
        text = run("perf", "report", *options, self.file).stdout
        theirs = Counter()
        for count, line in re.findall(r"% +(\d+) +(phases\.c:\d+)", text):
            theirs[line] += int(count)
        rows = self.report(self.file, "--by", "line", "--filter", "^phases")["rows"]
        self.assertGreater(len(theirs), 3)
        self.assertEqual({row["name"]: row["self_samples"] for row in rows if row["self"]}, theirs)
        for row in self.report(self.file, "-f", "early", view="source")["rows"]:
            self.assertEqual(row["self_samples"], theirs[f"phases.c:{row['line']}"])

    def test_code_without_frame_pointers_gets_a_note(self):
        self.assertNotIn("cut-stacks", self.report(self.file).codes())
        program = build_phases(self.dir, "-O2", "-fomit-frame-pointer")
        run(
            *"perf record -N -g -e cpu-clock:u -F 1000 -o bare".split(),
            program,
            300,
            0,
            cwd=self.dir,
        )
        self.assertIn("-fno-omit-frame-pointer", self.report("bare").note("cut-stacks"))

    def test_a_calling_line_holds_its_callees(self):
        row = by_line(self.report(self.file, "-f", "main", view="source"))
        phases = [row for row in row.values() if "run_phase(" in row["text"]]
        self.assertAlmostEqual(phases[0]["total"], 0.4, delta=0.1)
        self.assertAlmostEqual(phases[1]["total"], 0.2, delta=0.1)
        self.assertFalse(phases[0]["estimated"])

    def test_inlined_functions_as_frames(self):
        self.assertNotIn("mixed_in", self.report(self.file).names())
        plain, inlined = self.report(self.file), self.report(self.file, "--inline")
        self.assertEqual(inlined.row("late")["total"], plain.row("late")["total"])
        self.assertGreater(inlined.row("mixed_in")["self"], plain.row("late")["self"] * 0.9)
        callers = self.report(self.file, "--inline", "-f", "mixed_in", view="callers")
        self.assertEqual(callers.names()[:3], ["mixed_in", "late", "run_phase"])
        lines = self.report(self.file, "--inline", "-f", "mixed_in", view="source")
        self.assertEqual(
            by_line(lines)[line_of("the inlined line")]["self"], inlined.row("mixed_in")["self"]
        )
