"""Queries on stacks, against answers worked out here from the same stacks."""

import random
from collections import Counter

from planted import EDITOR, script, two_phases
from support import Case

NAMES = "a", "b", "c", "d", "e"


def random_stacks(seed):
    chance = random.Random(seed)
    return [
        (chance.choices(NAMES, k=chance.randint(1, 7)), chance.randint(1, 50)) for _ in range(150)
    ]


def folded(stacks):
    return "".join(f"{';'.join(stack)} {count}\n" for stack, count in stacks)


def flat(stacks):
    own, total = Counter(), Counter()
    for stack, count in stacks:
        own[stack[-1]] += count
        total.update({name: count for name in stack})
    return {name: (own[name], total[name]) for name in total}


def figures(report):
    return {row["name"]: (row["self"], row["total"]) for row in report["rows"]}


def paths(report):
    above = []
    for row in report["rows"]:
        above[row["depth"] :] = [row["name"]]
        yield tuple(above), row


def windows(stacks, first, backwards=False):
    """The cost of every run of frames that starts at `first`, once a sample."""
    costs = Counter()
    for stack, count in stacks:
        stack = stack[::-1] if backwards else stack
        starts = [at for at, name in enumerate(stack) if name == first]
        runs = {tuple(stack[at:end]) for at in starts for end in range(at + 1, len(stack) + 1)}
        costs.update({run: count for run in runs})
    return costs


class RandomStacks(Case):
    def each(self):
        for seed in range(4):
            stacks = random_stacks(seed)
            yield stacks, self.write("stacks", folded(stacks))

    def test_flat_counts_recursion_once(self):
        for stacks, path in self.each():
            report = self.report(path)
            self.assertEqual(figures(report), flat(stacks))
            self.assertEqual(report["total"], sum(count for _, count in stacks))

    def test_the_tree_has_each_path_once_with_its_cost(self):
        for stacks, path in self.each():
            expected = Counter()
            for stack, count in stacks:
                expected.update({tuple(stack[: n + 1]): count for n in range(len(stack))})
            rows = list(paths(self.report(path, "--min", 0, view="tree")))
            self.assertEqual(
                sorted((at, row["total"]) for at, row in rows), sorted(expected.items())
            )

    def test_callers_and_callees(self):
        for stacks, path in self.each():
            for view in "callers", "callees":
                report = self.report(path, "-f", "c", "--min", 0, view=view)
                found = {at: row["total"] for at, row in paths(report)}
                self.assertEqual(found, windows(stacks, "c", backwards=view == "callers"))

    def test_the_inverted_tree_starts_from_self_costs(self):
        for stacks, path in self.each():
            inverted = self.report(path, "--invert", "--min", 0, view="tree")
            mirror = self.write("mirror", folded((stack[::-1], count) for stack, count in stacks))
            upright = self.report(mirror, "--min", 0, view="tree")
            costs = [{at: row["total"] for at, row in paths(tree)} for tree in (inverted, upright)]
            self.assertEqual(*costs)

    def test_filters_stack(self):
        for stacks, path in self.each():
            kept = [
                ([name for name in stack if name != "e"], count)
                for stack, count in stacks
                if "a" in stack and "b" in stack and "c" not in stack
            ]
            rules = "--focus", "^a$", "--focus", "^b$", "--ignore", "^c$", "--hide", "^e$"
            self.assertEqual(figures(self.report(path, *rules)), flat(kept))

    def test_a_filter_and_its_opposite_add_up(self):
        for _, path in self.each():
            parts = [self.report(path, rule, "d")["total"] for rule in ("--focus", "--ignore")]
            self.assertEqual(sum(parts), self.report(path)["total"])

    def test_hiding_keeps_the_total(self):
        for stacks, path in self.each():
            kept = [
                ([n for n in stack if n > "c"] or ["[hidden]"], count) for stack, count in stacks
            ]
            self.assertEqual(figures(self.report(path, "--hide", "^[abc]$")), flat(kept))

    def test_folded_recursion_has_no_name_twice_on_a_path(self):
        for stacks, path in self.each():
            report = self.report(path, "--fold-recursion", "--min", 0, view="tree")
            own = Counter()
            for at, row in paths(report):
                self.assertEqual(len(at), len(set(at)))
                own[row["name"]] += row["self"]
            self.assertEqual(own, {name: cost[0] for name, cost in flat(stacks).items()})

    def test_export_then_import_changes_nothing(self):
        for stacks, path in self.each():
            merged = Counter()
            for stack, count in stacks:
                merged[";".join(stack)] += count
            lines = self.proftui(path, "--export", "folded").stdout.splitlines()
            self.assertEqual(sorted(lines), sorted(f"{stack} {n}" for stack, n in merged.items()))


class Choices(Case):
    def test_filter_leaves_figures_as_they_are(self):
        report = self.report(EDITOR, "--filter", "^PA|^la")
        self.assertEqual((report["total"], figures(report)), (100, {"layout": (4, 29)}))
        self.assertEqual(self.report(EDITOR, "--filter", "^pa").names(), ["paint", "parse"])

    def test_filter_keeps_an_exports_matching_stacks(self):
        self.assertEqual(
            self.proftui(EDITOR, "--filter", "sav", "--export=folded").stdout, "main;save;write 6\n"
        )

    def test_folding_recursion_leaves_flat_totals_alone(self):
        path = self.write("f", "main;a;b;a;c 90\nmain;a;b 10\n")
        self.assertEqual(self.report(path, "--fold-recursion").row("b")["total"], 100)

    def test_filters_that_leave_nothing_say_so(self):
        for option in "--focus", "--filter":
            self.assertIn("no-match", self.report(EDITOR, option, "absent").codes())
        self.assertIn("no-source", self.report(EDITOR, "--by", "line").codes())

    def test_sort_orders(self):
        for key, first in ("self", "read"), ("total", "main"), ("name", "draw"):
            self.assertEqual(self.report(EDITOR, "-s", key).names()[0], first)

    def test_the_subject_is_an_exact_name_before_a_costlier_match(self):
        path = self.write("f", "add_all 9\nadd 1\nsum(int) 2\nsummary 7\noperator+(A&) 3\n")
        wanted = {
            "add": "add",
            "ad": "add_all",
            "sum": "sum(int)",
            "operator+(A&)": "operator+(A&)",
        }
        for typed, name in wanted.items():
            self.assertEqual(self.report(path, "-f", typed, view="callers").names(), [name])
        self.assertIn("matches 'absent'", self.refusal(path, "-r", "callers", "-f", "absent"))

    def test_limits_say_what_they_left_out(self):
        self.assertIn("8 rows left out", self.proftui(EDITOR, "-n", 2).stdout)
        shallow = self.proftui(EDITOR, "-r", "tree", "--depth", 1).stdout
        self.assertIn("3 rows not opened", shallow)
        self.assertNotIn("layout", shallow)
        large = self.proftui(EDITOR, "-r", "tree", "--min", 10).stdout
        self.assertIn("2 rows below --min", large)
        self.assertNotIn("save", large)


class ThreadsAndTimes(Case):
    def setUp(self):
        super().setUp()
        self.path = self.write("app.txt", two_phases())

    def test_threads_overall_and_in_a_function(self):
        report = self.report(self.path, view="threads")
        rows = [(row["name"], row["pid"], row["tid"], row["samples"]) for row in report["rows"]]
        self.assertEqual(rows, [("app", 100, 100, 300), ("worker", 100, 101, 100)])
        self.assertEqual(report["spread"], {"min": 1, "mean": 2, "max": 3, "imbalance": None})
        packing = self.report(self.path, "-f", "pack", view="threads")
        self.assertEqual(
            [(row["tid"], row["total"]) for row in packing["rows"]], [(101, 1), (100, 0)]
        )
        (process,) = self.report(self.path, "--by", "process", view="threads")["rows"]
        self.assertEqual((process["pid"], process["tid"], process["total"]), (100, None, 4))

    def test_choosing_a_thread(self):
        for which, total in (101, 1), (100, 4), ("work", 1), ("^app$", 3):
            self.assertEqual(self.report(self.path, "-t", which)["total"], total)
        self.assertIn("no thread has", self.refusal(self.path, "-t", "nobody"))

    def test_ranges_find_the_phase_change_and_add_up(self):
        early, late = (self.report(self.path, "-t", "app", "--time", at) for at in ("-2", "2-"))
        self.assertEqual(figures(early), {"solve": (2, 2), "main": (0, 2)})
        self.assertEqual(figures(late), {"print": (1, 1), "main": (0, 1)})
        self.assertEqual(self.report(self.path, "--time", "0.5-0.8")["samples"], 40)
        self.assertEqual(self.report(self.path, "--time", "9-")["total"], 0)
        self.assertEqual(self.report(self.path, "--time", "0-99")["total"], 4)
        self.assertIn("holds no times", self.refusal(EDITOR, "--time", "1-2"))


class Diff(Case):
    def profile(self, name, **samples):
        stacks = [f"main;{leaf}" for leaf, count in samples.items() for _ in range(count)]
        text = script([("app", 1, n / 100, stack) for n, stack in enumerate(stacks)])
        return self.write(name, text.replace("/bin/app", f"/bin/{name}"))

    def setUp(self):
        super().setUp()
        before = self.profile("old", fixed=600, steady=400, wobbly=300, dropped=50)
        after = self.profile("new", fixed=100, steady=400, wobbly=310, added=90)
        self.both = "--base", before, after

    def test_absolute_costs_by_size_of_change_across_a_rename(self):
        report = self.report(*self.both)
        self.assertEqual((report["base_total"], report["total"]), (13.5, 9))
        rows = [(row["name"], row["base_self"], row["self"]) for row in report["rows"]]
        changed = [("fixed", 6, 1), ("added", 0, 0.9), ("dropped", 0.5, 0), ("wobbly", 3, 3.1)]
        self.assertEqual(rows, changed + [("main", 0, 0), ("steady", 4, 4)])

    def test_text_leads_with_the_total_and_marks_noise(self):
        lines = self.proftui(*self.both).stdout.splitlines()
        self.assertIn("13.50 s -> 9.00 s: -4.50 s (-33.3%)", lines[0])
        self.assertEqual([line.split()[-4] for line in lines if "noise" in line], ["wobbly"])

    def test_trees(self):
        rows = self.report(*self.both, "-f", "main", view="callees")["rows"]
        changes = [(row["name"], row["base_total"], row["total"]) for row in rows[:4]]
        self.assertEqual(
            changes, [("main", 13.5, 9), ("fixed", 6, 1), ("added", 0, 0.9), ("dropped", 0.5, 0)]
        )

    def test_a_thread_meets_the_one_with_its_role(self):
        for name, first in ("old", 10), ("new", 20):
            samples = [("w", first + k, n, "work") for k in range(3) for n in range(k + 1)]
            self.write(name, script(samples + [(name, 99, 9, "work")]))
        report = self.report("--base", "old", "new", "-t", 21)
        self.assertEqual((report["base_total"], report["total"]), (0.02, 0.02))
        self.assertIn("base has no such thread", self.refusal("--base", "old", "new", "-t", 99))

    def test_a_base_that_will_not_do(self):
        self.assertIn("the base, absent: No such file", self.refusal("-b", "absent", EDITOR))
        self.assertIn("base profile has no metric", self.refusal("-b", EDITOR, "new"))
