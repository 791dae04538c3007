"""However many threads and processes come and go, the rows are bounded and the totals exact."""

from support import PROGRAMS, Case, run

# Each round has twenty threads and a process.
ROUNDS = 250
BLOCK, HEAVY_BLOCK = 100_000, 90_000_000
MOST_ENDED = 2000


class Turnover(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.churn = cls.shared / "churn"
        flags = "-O1", "-g", "-D_GNU_SOURCE", "-pthread"
        run("gcc", *flags, PROGRAMS / "live/churn.c", "-o", cls.churn)

    def record(self, *options):
        self.proftui(*options, "-o", "kept.proftui", "--", self.churn, ROUNDS, 12)
        self.assertIn("ended_threads", self.report("kept.proftui", view="info")["info"]["run"])

    def threads(self, *options):
        report = self.report("kept.proftui", "-n", 0, "--idle", *options, view="threads")
        self.assertLess(len(report["rows"]), MOST_ENDED + 20)
        self.assertAlmostEqual(sum(row["total"] for row in report["rows"]), report["total"], 6)
        return report["rows"]

    def test_allocations(self):
        self.record("-m", "alloc-bytes", "--alloc-interval", 1)
        rows = self.threads("-m", "alloc-bytes", "--focus", "^work$")
        for name, count in ("worker-", 20 * ROUNDS - 1), ("churn", ROUNDS):
            named = [row for row in rows if row["name"].startswith(name) and row["total"]]
            self.assertEqual(sum(row["threads"] for row in named), count)
            for row in named:
                self.assertEqual(row["total"], row["threads"] * BLOCK, row)
        self.assertEqual([r["total"] for r in rows if r["name"] == "heavy"], [HEAVY_BLOCK])

        def in_work(metric):
            rows = self.report("kept.proftui", "-m", metric)["rows"]
            return sum(row["self"] for row in rows if row["name"] == "work")

        self.assertEqual(in_work("heap-bytes"), 0)
        self.assertIn(in_work("peak-bytes") - HEAVY_BLOCK, range(0, 22 * BLOCK, BLOCK))

    def test_the_timer_loses_no_cpu_time(self):
        """It gives few short threads a row, so this is about letting go of processes."""
        report = self.report("--sampler", "timer", "--", self.churn, ROUNDS, 10)
        used = report["command"]["user"] + report["command"]["system"]
        self.assertTrue(used / 2 < report["total"] < used * 1.1, (report["total"], used))
        self.assertNotIn("[unknown]", [row["module"] for row in report["rows"]])


class IdlePool(Case):
    def test_the_timer_counts_its_time_once(self):
        """After 20 seconds, CPU time that has no sample yet is taken to be unsampled."""
        source = PROGRAMS / "live/idle_pool.c"
        run("gcc", "-O1", "-pthread", source, "-o", self.dir / "pool")
        report = self.report("--sampler", "timer", "-m", "cpu-clock", "--", "./pool")
        used = report["command"]["user"] + report["command"]["system"]
        self.assertAlmostEqual(report["total"], used, delta=used / 20)
