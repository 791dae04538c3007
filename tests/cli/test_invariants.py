"""What holds of any profile, asked with random metrics and switches."""

import re
from collections import Counter
from random import Random

import random_profiles
from seeds import seeds
from support import DATA, Case

SWITCHES = ["--own", "--inline", "--wrappers", "--idle"]
GROUPINGS = ["function", "module", "package", "file"]


def selves(report):
    costs = Counter()
    for row in report["rows"]:
        costs[row["name"], row["module"]] += row["self"] or 0
    return costs


def pattern_for(row):
    return "^" + re.escape(row["name"]) + "$"


class Invariants(Case):
    maxDiff = 3000

    def ask(self, *words, view="flat"):
        return self.report(*self.inputs, *self.switches, "-n", 0, *words, view=view)

    def assert_same(self, cost, expected, what):
        """Each share of an arc's cost is rounded, and seconds are floating point."""
        self.assertAlmostEqual(cost, expected, delta=self.rounding + abs(expected) / 1e12, msg=what)

    def assert_parts(self, whole, *parts):
        self.assert_same(sum(part["total"] for part in parts), whole["total"], "the total")
        costs, expected = sum(map(selves, parts), Counter()), selves(whole)
        for name in {*costs, *expected}:
            self.assert_same(costs[name], expected[name], name)

    def selves_add_up(self, random, whole):
        for by in self.groupings[1:]:
            self.assert_same(sum(selves(self.ask("--by", by)).values()), whole["total"], by)
        hidden = self.ask("--hide", pattern_for(random.choice(whole["rows"])))
        self.assert_same(sum(selves(hidden).values()), whole["total"], "hidden")

    def the_tree_and_the_threads_add_up(self, random, whole):
        words = random.choice([[], ["--invert"], ["--fold-recursion"]])
        tree = self.ask("--min", 0, "--depth", 0, *words, view="tree")
        self.assertEqual(tree["total"], whole["total"])
        if not any(row["estimated"] or row["total"] is None for row in whole["rows"]):
            self.assert_same(sum(row["total"] or 0 for row in tree["rows"]), whole["total"], words)
        if not self.counts_calls:
            by = random.choice(["function", "process", "name"])
            threads = self.ask("--by", by, view="threads")
            self.assert_same(sum(row["total"] or 0 for row in threads["rows"]), whole["total"], by)

    def focus_and_ignore_make_the_whole(self, random, whole):
        pattern = pattern_for(random.choice(whole["rows"]))
        self.assert_parts(whole, self.ask("--focus", pattern), self.ask("--ignore", pattern))

    def two_halves_of_the_time_add_up(self, random, whole):
        middle = round((whole["duration"] or 0) * random.uniform(0.1, 0.9), 6)
        if middle and not self.is_level:
            halves = [self.ask("--time", half) for half in (f"0-{middle:f}", f"{middle:f}-")]
            self.assert_parts(whole, *halves)

    def a_snapshot_reopens_the_same(self, random, whole):
        self.proftui(*self.inputs, "--all-arguments", "-o", "kept.proftui")
        self.assertEqual(self.report("kept.proftui", *self.switches, "-n", 0), whole)

    def it_equals_itself(self, random, whole):
        views = ["flat", "tree", "callers", "callees"] + ["threads"] * (not self.counts_calls)
        view = random.choice(views)
        # -S is not for the base, which may be of another build.
        base = (
            "kept.proftui" if "-S" in self.inputs else random.choice([*self.inputs, "kept.proftui"])
        )
        report = self.ask("--base", base, "--by", random.choice(self.groupings), view=view)
        self.assertEqual([report["total"], report["base_total"]], [whole["total"]] * 2)
        for row in report["rows"]:
            for cost in {"self", "total"} & set(row):
                self.assertEqual(row[f"base_{cost}"], row[cost], (view, base, row))

    def check(self, random, inputs):
        self.inputs = inputs
        metrics = [m for m in self.report(*inputs, view="info")["metrics"] if m["total"]]
        metric = random.choice(metrics)
        self.switches = ["-m", metric["name"], *random.sample(SWITCHES, random.randint(0, 3))]
        self.is_level = metric["name"].split("-")[0] in ("heap", "peak", "leak", "live")
        whole = self.ask()
        has_arcs = whole["format"] in ("gmon", "callgrind", "gcov")
        # Those are kept for each function alone.
        self.counts_calls = has_arcs and metric["name"] == "calls"
        self.groupings = GROUPINGS[:1] if self.counts_calls else GROUPINGS
        self.rounding = len(whole["rows"]) * (1e-9 if metric["unit"] == "seconds" else 1) * has_arcs
        self.assert_same(sum(selves(whole).values()), whole["total"], self.switches)
        self.a_snapshot_reopens_the_same(random, whole)
        checks = [
            self.selves_add_up,
            self.the_tree_and_the_threads_add_up,
            self.focus_and_ignore_make_the_whole,
            self.two_halves_of_the_time_add_up,
            self.it_equals_itself,
        ]
        for check in checks if whole["rows"] else []:
            with self.subTest(check.__name__, switches=self.switches):
                check(random, whole)

    def test_every_sample(self):
        for seed in seeds(1):
            for path in sorted((DATA / "samples").iterdir()):
                symbols = path.with_suffix(".syms")
                if path != symbols:
                    with self.subTest(path.name, seed=seed):
                        inputs = [path, *(["-S", symbols] if symbols.exists() else [])]
                        self.check(Random(f"{seed} {path.name}"), inputs)

    def check_planted(self, random, inputs, costs):
        found = Counter()
        for (name, _), cost in selves(self.report(*inputs, "-n", 0)).items():
            found[name] += cost
        self.assertEqual(+found, +Counter(costs))
        self.check(random, inputs)

    def test_random_stacks(self):
        for seed in seeds(2):
            with self.subTest(seed=seed):
                text, costs = random_profiles.perf_script(random := Random(seed))
                self.check_planted(random, [self.write("script", text)], costs)

    def test_random_arcs(self):
        for seed in seeds(2):
            with self.subTest(seed=seed):
                data, symbols, costs = random_profiles.gmon(random := Random(seed))
                inputs = [self.write("gmon.out", data), "-S", self.write("symbols", symbols)]
                self.check_planted(random, inputs, costs)

    def test_a_base_that_differs_only_by_lacking_names_says_so(self):
        for name in "perf-fp.data", "gmem-leaks.out":
            path = DATA / "samples" / name
            named = path, "-S", path.with_suffix(".syms")
            self.assertIn("--base-exe", self.report(*named, "--base", path).note("no-symbols"))
            self.assertNotIn("--base-exe", self.report(path, "--base", path).note("no-symbols"))
