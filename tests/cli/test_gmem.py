"""GNAT's gmem.out, from an Ada program with known allocations and leaks."""

import shutil
import struct

from support import DATA, PROGRAMS, Case, need, run

SAMPLE = DATA / "samples/gmem-leaks.out"
SYMBOLS = DATA / "samples/gmem-leaks.syms"


class Known(Case):
    def assert_known_figures(self, *arguments, **options):
        for metric, tidy, forget in [
            ("alloc-bytes", 70000, 30000),
            ("alloc-count", 70, 30),
            ("leak-bytes", 0, 30000),
            ("heap-bytes", 0, 30000),
        ]:
            report = self.report(*arguments, "-m", metric, **options)
            totals = {row["name"]: row["total"] for row in report["rows"]}
            self.assertEqual(report.row("leaks.make_block")["self"], tidy + forget)
            self.assertEqual((totals.get("leaks.tidy", 0), totals["leaks.forget"]), (tidy, forget))
            self.assertEqual(report["total"], tidy + forget)
            self.assertEqual((report["format"], report.codes()), ("gmem", []))


class FreshFiles(Known):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("gnatmake")
        for kind in "no-pie", "pie":
            folder = cls.shared / kind
            folder.mkdir()
            run(
                "gnatmake", "-g", PROGRAMS / "leaks.adb", "-largs", f"-{kind}", "-lgmem", cwd=folder
            )
            run("./leaks", cwd=folder)

    def test_the_program_is_found_and_placed(self):
        for kind in "no-pie", "pie":
            with self.subTest(kind):
                self.assert_known_figures(self.shared / kind / "gmem.out")

    def test_the_program_alone_finds_its_profile(self):
        self.assert_known_figures("leaks", cwd=self.shared / "pie")

    def test_the_right_one_of_two_programs_is_chosen(self):
        shutil.copy(self.shared / "no-pie/gmem.out", self.dir)
        shutil.copy(self.shared / "pie/leaks", self.dir / "a")
        (self.dir / "bin").mkdir()
        shutil.copy(self.shared / "no-pie/leaks", self.dir / "bin/b")
        self.assertEqual(self.report("gmem.out").row("leaks.forget")["module"], "b")

    def test_the_leak_has_a_path_and_a_line(self):
        path = self.shared / "pie/gmem.out"
        subject = ["-m", "leak-bytes", "-f", "leaks.make_block"]
        callers = self.report(path, *subject, view="callers").names()
        self.assertEqual(callers[:3], ["leaks.make_block", "leaks.forget", "leaks"])
        rows = self.report(path, *subject, view="source")["rows"]
        costly = [(row["text"].strip(), row["self"]) for row in rows if row["self"]]
        self.assertEqual(costly, [("return new Block;", 30000)])

    def test_another_program_is_refused(self):
        path, other = self.shared / "pie/gmem.out", self.shared / "no-pie/leaks"
        self.assertIn("--force", self.refusal(path, other))
        self.assertEqual(self.report(path, other, "--force")["total"], 100000)

    def test_a_pie_that_cannot_be_placed_is_explained(self):
        path = self.write("gmem.out", dump("<Q", [("A", 16, 8, [0x555555555123])]))
        self.assertIn("-no-pie", self.refusal(path, self.shared / "pie/leaks"))


def dump(word, records):
    order, size = word
    data = b"GMEM DUMP\n" + struct.pack(order + "q", 0)
    for time, (kind, address, length, calls) in enumerate(records):
        words = [address, length] if kind == "A" else [address]
        layout = f"{order}{len(words)}{size}qI{len(calls)}{size}"
        data += kind.encode() + struct.pack(layout, *words, 10**18 + time, len(calls), *calls)
    return data


class Records(Known):
    def test_symbols_as_text(self):
        report = self.report(SAMPLE, "-S", SYMBOLS, "-m", "leak-bytes")
        self.assertEqual((report["total"], report["rows"][0]["self"]), (30000, 30000))
        self.assertIn("make_block", report.names()[0])

    def test_totals_without_the_program(self):
        report = self.report(shutil.copy(SAMPLE, self.dir))
        totals = [(metric["name"], metric["total"]) for metric in report["metrics"]]
        expected = [("alloc-bytes", 100000), ("alloc-count", 100), ("leak-bytes", 30000)]
        self.assertEqual(totals, expected + [("heap-bytes", 30000), ("peak-bytes", 30000)])
        self.assertIn("--exe", report.note("no-symbols"))

    def test_every_word_size_and_order(self):
        calls = [0x401000, 0x402000]
        records = [("A", 64, 5, calls), ("D", 64, 0, calls), ("D", 0, 0, []), ("A", 64, 7, calls)]
        for word in "<Q", "<I", ">Q", ">I":
            report = self.report(self.write("gmem.out", dump(word, records)))
            self.assertEqual(
                [metric["total"] for metric in report["metrics"]], [12, 2, 7, 7, 7], word
            )

    def test_the_peak_is_not_the_end(self):
        records = [("A", 64, 5, [1]), ("A", 128, 9, [1]), ("D", 128, 0, [1]), ("A", 192, 2, [1])]
        report = self.report(self.write("gmem.out", dump("<Q", records)))
        totals = {metric["name"]: metric["total"] for metric in report["metrics"]}
        self.assertEqual((totals["peak-bytes"], totals["heap-bytes"]), (14, 7))

    def test_no_leaks_is_a_result(self):
        path = self.write("gmem.out", dump("<Q", [("A", 64, 5, [1]), ("D", 64, 0, [1])]))
        self.assertEqual(self.report(path)["metrics"][2]["total"], 0)

    def test_the_deepest_stacks_are_marked(self):
        records = [("A", 64, 5, [9] * 200), ("A", 128, 45, [9])]
        report = self.report(self.write("gmem.out", dump("<Q", records)))
        self.assertEqual(report.row("[truncated]")["total"], 5)
        self.assertIn("10.0% of the bytes", report.note("cut-stacks"))

    def test_cut_damaged_and_empty(self):
        data = dump("<Q", [("A", 64, 5, [1]), ("A", 128, 7, [1])])
        report = self.report(self.write("gmem.out", data[:-3]))
        self.assertEqual(report["total"], 5)
        self.assertIn("leaks are not known", report.note("truncated"))
        self.assertNotIn("leak-bytes", [metric["name"] for metric in report["metrics"]])
        report = self.report(self.write("gmem.out", data + b"X" + data[18:]))
        self.assertEqual(report["total"], 12)
        self.assertIn(f"byte {len(data)}", report.note("damaged"))
        self.assertIn("no allocations", self.refusal(self.write("gmem.out", data[:18])))
