"""Files of version 1, which every release must open. They are never written again.

They are of programs/snapshots/ledger.c and programs/views/Leak.cs, whose sources give the counts.
"""

from support import ROOT, Case

FILES = ROOT / "tests/cases/snapshots"
CPU, WALL = 0.167167167, 1.62369441


class Version1(Case):
    def open(self, name, *arguments, **options):
        report = self.report(FILES / f"v1-{name}.proftui", *arguments, **options)
        self.assertFalse({"damaged", "truncated", "no-source"} & set(report.codes()))
        return report

    def line(self, report, text):
        (row,) = [row for row in report["rows"] if text in row["text"]]
        return row

    def test_samples_and_waits(self):
        """Of `ledger 200 3`. The two totals are those that `go tool pprof` gives."""
        report = self.open("sampled", "--inline")
        self.assertAlmostEqual(report["total"], CPU, 9)
        self.assertGreater(report.row("mix")["self"], 0)
        self.assertEqual(report["command"]["argv"], ["./ledger", "200", "3"])
        self.assertEqual(report["command"]["status"], 3)
        self.assertIn("status 3", report.note("command-failed"))
        wall = self.open("sampled", "-m", "wall")
        self.assertAlmostEqual(wall["total"], WALL, 9)
        self.assertAlmostEqual(wall.row("[waiting: sleep]")["self"], 2 * 0.03, delta=0.01)

    def test_threads_times_and_text(self):
        self.assertEqual(len(self.open("sampled", view="threads")["rows"]), 2)
        halves = [self.open("sampled", "--time", span)["total"] for span in ("-0.4", "0.4-")]
        self.assertGreater(min(halves), 0)
        self.assertAlmostEqual(sum(halves), CPU, 9)
        lines = self.open("sampled", "-f", "balance", view="source")
        self.assertEqual(self.line(lines, "mix(round);")["line"], 33)
        self.assertGreater(self.line(lines, "sink += round * round;")["self"], 0)

    def test_the_native_heap(self):
        expected = {"alloc-bytes": 80000, "alloc-count": 80, "leak-bytes": 2000, "heap-bytes": 2000}
        for metric, figure in expected.items():
            self.assertEqual(self.open("heap", "-m", metric).row("post")["self"], figure)

    def test_the_mean_of_three_runs(self):
        report = self.open("runs", "-m", "calls")
        self.assertEqual((len(report["runs"]), report.row("post")["calls"]), (3, 20))

    def test_arcs_and_line_counts(self):
        callers = self.open("counts", "-m", "calls", "-f", "balance", view="callers")
        self.assertEqual(callers.row("post")["calls"], 20)
        lines = self.open("counts", "-m", "calls", "-f", "clerk", view="source")
        self.assertEqual(self.line(lines, "free(post());")["count"], 18)

    def test_heap_shots(self):
        first, last = (self.open("shots", "--shot", n, view="heap") for n in (1, 2))
        self.assertEqual([shot.row("Receipt")["count"] for shot in (first, last)], [1000, 3000])
        # Each receipt has a header of 16 bytes and three longs, and the array one of 32.
        self.assertEqual(last.row("Receipt[]")["retained"], 3000 * 40 + 3000 * 8 + 32)
        holders = self.open("shots", "--holders", "Receipt", view="heap")
        self.assertEqual(holders.names(), ["Receipt[]"])
