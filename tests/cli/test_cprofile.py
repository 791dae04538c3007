"""cProfile's files, against pstats and known counts; and the places in py-spy's names."""

import marshal
import pstats
import sys

from support import DATA, PROGRAMS, Case, run

SAMPLE = DATA / "samples/cprofile-app.prof"
SCRIPT = (PROGRAMS / "docs/app.py").read_text()


class Files(Case):
    def record(self, text, profiler="cProfile"):
        self.write("app.py", text)
        run(sys.executable, "-m", profiler, "-o", "stats", "app.py", cwd=self.dir)
        return self.dir / "stats"

    def assert_like_pstats(self, report, stats):
        ours = sorted((r["name"], r["calls"], r["self"], r["total"]) for r in report["rows"])
        theirs = sorted((key[2], *entry[1:4]) for key, entry in stats.items())
        self.assertEqual([row[:2] for row in ours], [row[:2] for row in theirs])
        for row, expected in zip(ours, theirs):
            for column in 2, 3:
                self.assertAlmostEqual(row[column], expected[column], delta=2e-6, msg=row)

    def test_every_function_of_real_code_is_as_pstats_has_it(self):
        path = self.record("import email.parser, json, re\nre.compile('(a|(b|c)*)+')\n" + SCRIPT)
        stats = pstats.Stats(str(path)).stats
        self.assertGreater(len(stats), 200)
        report = self.report(path, "--top", "0")
        self.assert_like_pstats(report, stats)
        self.proftui(path, "-o", "kept.proftui")
        self.assert_like_pstats(self.report("kept.proftui", "--top", "0"), stats)

        # The imports put `exec` in a cycle, of which the script is no part.
        tree = self.report(path, view="tree")["rows"]
        self.assertEqual((tree[0]["name"], tree[0]["module"]), ("<module>", "app.py"))
        self.assertIn(("main", 1), [(row["name"], row["depth"]) for row in tree])
        modules = {row["module"] for row in self.report(path, "--own")["rows"]}
        # Nothing says whose the code is that `eval` made, as namedtuple does.
        self.assertEqual(modules - {None, "<string>"}, {"app.py"})

    def test_known_counts(self):
        report = self.report(SAMPLE)
        calls = [report.row(name)["calls"] for name in ("work", "even", "odd", "main")]
        self.assertEqual(calls, [140, 80, 60, 1])
        namesakes = [row["calls"] for row in report["rows"] if row["name"] == "__init__"]
        self.assertEqual(sorted(namesakes), [20, 40])
        callers = self.report(SAMPLE, "-f", "work", "--min", "0", view="callers")["rows"]
        self.assertEqual(
            sorted((row["name"], row["calls"]) for row in callers if row["depth"] == 1),
            [("__init__", 20), ("__init__", 40), ("even", 20), ("odd", 60)],
        )

    def test_source_opens_at_the_definition(self):
        self.write("app.py", SCRIPT)
        report = self.report(SAMPLE, "-f", "work", view="source")
        costly = [row["text"] for row in report["rows"] if row["self"]]
        self.assertEqual(costly, ["def work(rounds):"])
        self.assertIn("not lines", report.note("no-source"))

    def test_every_version_of_marshal(self):
        stats = marshal.loads(SAMPLE.read_bytes())
        stats["é.py", 1, "größe"] = (1, 1 << 40, 0.5, 0.5, {})
        for version in range(marshal.version + 1):
            with self.subTest(version):
                path = self.write("stats", marshal.dumps(stats, version))
                self.assert_like_pstats(self.report(path), stats)

    def test_a_name_longer_than_any_path_is_damage(self):
        figures = 1, 1, 0.5, 0.5, {}
        stats = {("a.py", 1, "short"): figures, ("a.py", 2, "x" * 5000): figures}
        report = self.report(self.write("long.prof", marshal.dumps(stats)))
        self.assertEqual([row["name"] for row in report["rows"]], ["short"])
        self.assertIn("damaged", report.codes())

    def test_the_old_profiler_is_named(self):
        self.assertIn("-m cProfile", self.refusal(self.record("pass", "profile")))


class PlacesInNames(Case):
    def test_lines_reach_source(self):
        self.write("app.py", SCRIPT)
        path = self.write(
            "stacks",
            "<module> (app.py:38);main (app.py:33);work (app.py:7) 60\n"
            "<module> (app.py:38);main (app.py:32);work (app.py:6) 30\n"
            "<module> (app.py:38);main (app.py);_load (<frozen importlib._bootstrap>:9) 10\n",
        )
        report = self.report(path)
        self.assertEqual([report.row(name)["total"] for name in ("main", "work")], [100, 90])
        rows = self.report(path, "-f", "work", view="source")["rows"]
        self.assertEqual({row["line"]: row["self"] for row in rows if row["self"]}, {6: 30, 7: 60})
        self.assertEqual(self.report(path, "--own").row("main")["self"], 10)

    def test_other_brackets_stay_in_the_name(self):
        names = ["thread (123)", "f(a.b:3)", "peer (10.0.0.1:80)", "g (libc.so.6)", "h (x:1)"]
        path = self.write("stacks", ";".join([*names, "leaf (my (old) app/a.py:2)"]) + " 1\n")
        self.assertEqual(sorted(self.report(path).names()), sorted([*names, "leaf"]))
