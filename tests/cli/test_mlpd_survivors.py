"""Where the objects of Mono's heap shots were allocated, from a program with known survivors."""

from live_support import LiveCase
from support import PROGRAMS, need, run

METHODS = "KeepSome", "KeepOthers", "KeepLarge", "MakeGarbage"
ITEM, LARGE_ARRAY = 32, 100032


class Survivors(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("mono", "mcs")
        cls.app = cls.shared / "survivors.exe"
        run("mcs", "-warn:0", f"-out:{cls.app}", PROGRAMS / "mlpd/Survivors.cs")

    def record(self, options, collector="nursery-size=256k"):
        option = f"--profile=log:{options},output=a.mlpd"
        run("mono", option, self.app, 2, cwd=self.dir, env={"MONO_GC_PARAMS": collector})
        return self.dir / "a.mlpd"

    def assert_rounds(self, report, rounds):
        held = {row["name"]: row["self"] for row in report["rows"]}
        self.assertEqual(
            [held.get(f"Survivors:{method} ()", 0) for method in METHODS],
            [rounds * 1000 * ITEM, rounds * 300 * ITEM, rounds * LARGE_ARRAY, 0],
        )

    def test_each_shot_names_the_methods_of_its_survivors(self):
        path = self.record("heapshot,alloc")
        self.assertEqual(self.report(path).names()[0], "Survivors:MakeGarbage ()")
        for shot in 1, 2:
            report = self.report(path, "-m", "heap-bytes", "--shot", shot)
            self.assert_rounds(report, shot)
            heap = self.report(path, "--shot", shot, view="heap")
            self.assertEqual(report["total"], sum(row["bytes"] for row in heap["rows"]))
        self.assertEqual(report.codes(), [])
        by_type = self.report(path, "-m", "heap-bytes", "--by", "type")
        self.assertEqual(by_type.row("Item")["self"], 2 * 1300 * ITEM)
        self.assertEqual(
            self.report(path, "-m", "heap-bytes", "--type", "Item")["total"], 2 * 1300 * ITEM
        )
        growth = self.report(path, "-m", "heap-bytes", "--shot", 2, "--base-shot", 1, "--growth")
        row = growth.row("Survivors:KeepSome ()")
        self.assertEqual((row["base_self"], row["self"]), (1000 * ITEM, 2000 * ITEM))

    def test_a_shot_that_is_not_there_is_not_empty(self):
        path = self.record("heapshot=ondemand,alloc")
        self.assertIn("none was demanded", self.refusal(path, "-m", "heap-bytes"))
        self.assertEqual(self.report(path, "-m", "heap-bytes", view="info")["format"], "mlpd")
        path = self.record("heapshot,alloc")
        self.assertIn("no shot 99", self.refusal(path, "-m", "heap-bytes", "--shot", 99))

    def test_objects_that_move_more_than_once(self):
        path = self.record("heapshot,alloc", "nursery-size=256k,minor=split")
        self.assert_rounds(self.report(path, "-m", "heap-bytes"), 2)

    def test_with_calls_and_no_backtraces(self):
        self.assert_rounds(self.report(self.record("heapshot,alloc,calls"), "-m", "heap-bytes"), 2)

    def test_without_moves_nothing_is_guessed(self):
        report = self.report(self.record("nodefaults,heapshot,gcalloc"), "-m", "heap-bytes")
        self.assertNotIn("Survivors:MakeGarbage ()", report.names())
        self.assertGreater(report.row("[unknown]")["self"], 2 * 1250 * ITEM)
        self.assertIn("gcmove", report.note("lost-samples"))

    def test_the_metric_records_what_it_needs(self):
        self.assert_rounds(self.report("-m", "heap-bytes", "--", "mono", self.app, 2), 2)

    def test_a_run_that_is_stopped_ends_with_a_shot(self):
        report = self.report(
            "-m", "heap-bytes", "--duration", 2, "--", "mono", self.app, 0, "never"
        )
        self.assertEqual(report.row("Survivors:.cctor ()")["self"] // 512, 1)
