"""Queries on arcs, against figures worked out by hand from gprof's rule of sharing by calls."""

from planted import Arcs
from support import Case

PROGRAM = Arcs("main", "left", "right", "shared", "leaf")
# `shared` costs 2 s with `leaf`, of which `left` makes a quarter of the calls.
SAMPLES = {"main": 10, "left": 20, "right": 30, "shared": 120, "leaf": 80}
CALLS = {"main left": 1, "main right": 1, "left shared": 1, "right shared": 3, "shared leaf": 8}


def figures(report):
    return {row["name"]: (row["self"], row["total"]) for row in report["rows"]}


def outline(report):
    return [(row["depth"], row["name"], row["total"]) for row in report["rows"]]


class ArcCase(Case):
    def plant(self, program, samples, calls, name="gmon.out"):
        return (
            self.write(name, program.gmon(samples, calls)),
            "-S",
            self.write("nm", program.symbols()),
        )


class Sharing(ArcCase):
    def setUp(self):
        super().setUp()
        self.file = self.plant(PROGRAM, SAMPLES, CALLS)

    def test_only_totals_that_were_shared_out_are_estimates(self):
        report = self.report(*self.file)
        self.assertEqual(figures(report)["left"], (0.2, 0.7))
        self.assertEqual([row["name"] for row in report["rows"] if not row["estimated"]], ["leaf"])
        self.assertEqual((report.row("main")["calls"], report.row("leaf")["calls"]), (None, 8))
        self.assertIsNone(report.row("left")["total_samples"])
        self.assertIn("estimated", report.codes())

    def test_trees_hand_their_share_on(self):
        self.assertEqual(
            outline(self.report(*self.file, "-f", "left", view="callees")),
            [(0, "left", 0.7), (1, "shared", 0.5), (2, "leaf", 0.2)],
        )
        self.assertEqual(
            outline(self.report(*self.file, "-f", "leaf", "--depth", 2, view="callers")),
            [(0, "leaf", 0.8), (1, "shared", 0.8), (2, "right", 0.6), (2, "left", 0.2)],
        )

    def test_focus_and_ignore_add_up_and_say_that_they_are_inexact(self):
        focused, rest = (self.report(*self.file, rule, "left") for rule in ("--focus", "--ignore"))
        expected = {"main": (0, 0.7), "left": (0.2, 0.7), "shared": (0.3, 0.5), "leaf": (0.2, 0.2)}
        self.assertEqual(figures(focused), expected)
        self.assertEqual((focused["total"], rest["total"]), (0.7, 1.9))
        self.assertNotIn("left", rest.names())
        self.assertIn("inexact-filter", focused.codes())
        self.assertTrue(focused.row("leaf")["estimated"])

    def test_hiding_charges_the_callers(self):
        report = self.report(*self.file, "--hide", "shared|main")
        expected = {"left": (0.5, 0.7), "right": (1.2, 1.8), "leaf": (0.8, 0.8)}
        self.assertEqual(figures(report), {**expected, "[hidden]": (0.1, 0.1)})

    def test_stacks_are_invented_only_by_force(self):
        self.assertIn("--force", self.refusal(*self.file, "--export", "folded"))
        lines = self.proftui(*self.file, "--export", "folded", "--force").stdout.splitlines()
        self.assertIn("main;right;shared;leaf 60", lines)
        self.assertEqual(sum(int(line.split()[1]) for line in lines), 260)
        self.assertIn("An estimate", self.proftui(*self.file, "--export", "svg").stdout)

    def test_the_slow_rank_shows_in_the_function_though_totals_are_equal(self):
        program = Arcs("main", "compute", "kernel", "wait")
        calls = {"main compute": 1, "compute kernel": 5, "main wait": 1}
        for pid in range(100, 108):
            busy = 90 if pid == 105 else 30
            _, *symbols = self.plant(
                program, {"kernel": busy, "wait": 100 - busy}, calls, f"ranks/gmon.out.{pid}"
            )
        self.assertEqual(self.report("ranks", *symbols, view="threads")["spread"]["imbalance"], 0)
        for function in "compute", "kernel":
            report = self.report("ranks", *symbols, "-f", function, view="threads")
            self.assertEqual(
                [(row["pid"], row["total"]) for row in report["rows"][:2]], [(105, 0.9), (100, 0.3)]
            )
            self.assertAlmostEqual(report["spread"]["imbalance"], 1.4)
        one = self.report("ranks", *symbols, "-t", 105).row("kernel")
        self.assertEqual((one["self"], one["calls"]), (0.9, 5))


class Shapes(ArcCase):
    def test_a_cycle_is_finite_and_still_adds_up(self):
        calls = {"main ping": 1, "ping pong": 9, "pong ping": 8, "pong leaf": 2, "pong pong": 4}
        samples = {"ping": 10, "pong": 20, "leaf": 70}
        file = self.plant(Arcs("main", "ping", "pong", "leaf"), samples, calls)
        rows = outline(self.report(*file, view="tree"))
        self.assertEqual(
            rows[:4], [(0, "main", 1), (1, "ping", 1), (2, "pong", 0.9), (3, "leaf", 0.7)]
        )
        self.assertEqual(rows[4:], [(3, "ping", None), (3, "pong", None)])
        callers = outline(self.report(*file, "-f", "leaf", view="callers"))
        self.assertIn((3, "main", 0.7), callers)
        hidden = self.report(*file, "--hide", "pong")
        self.assertEqual(figures(hidden), {"main": (0, 1), "ping": (0.3, 1), "leaf": (0.7, 0.7)})

    def test_a_dense_graph_never_explodes(self):
        names = [f"f{n}" for n in range(60)]
        calls = {f"{a} {b}": 1 for n, a in enumerate(names) for b in names[n + 1 :]}
        file = self.plant(Arcs(*names), {"f59": 100}, calls)
        self.assertLess(len(self.report(*file, view="tree")["rows"]), 2000)
        self.assertIn(
            "limit on a tree's size", self.proftui(*file, "-r", "tree", "--min", 0).stdout
        )
        lines = self.proftui(*file, "--export", "folded", "--force").stdout.splitlines()
        self.assertEqual(sum(int(line.split()[1]) for line in lines), 100)

    def test_hiding_a_hub_past_the_limit_is_refused(self):
        callers, callees = ([f"{kind}{n}" for n in range(2500)] for kind in "ab")
        calls = {**{f"{a} hub": 1 for a in callers}, **{f"hub {b}": 1 for b in callees}}
        file = self.plant(Arcs("hub", *callers, *callees), {"b0": 9}, calls)
        self.assertIn("Hide fewer", self.refusal(*file, "--hide", "hub"))

    def test_a_base_borrows_the_symbols_when_it_finds_none(self):
        file = self.plant(PROGRAM, SAMPLES, CALLS)
        self.write("old", PROGRAM.gmon({**SAMPLES, "leaf": 180}, CALLS))
        self.assertEqual(self.report(*file, "--base", "old").row("leaf")["base_self"], 1.8)

    def test_a_long_chain_needs_no_deep_recursion(self):
        names = [f"f{n}" for n in range(50000)]
        calls = {f"{a} {b}": 1 for a, b in zip(names, names[1:])}
        file = self.plant(Arcs(*names), {names[-1]: 100}, calls)
        self.assertEqual(self.report(*file, "--filter", "^f0$").row("f0")["total"], 1)
