"""What every text format must bear, and folded stacks."""

import collections
import gzip
import json
import random

from support import DATA, ROOT, Case, corpus, need, run

FOLDED = "main;parse;read 30\nmain;parse 5\nmain;draw (ui.py:12) 15\n"
TEXTS = {
    "folded": FOLDED,
    "callgrind": (DATA / "samples/callgrind-rounds.out").read_text(),
    "perf-script": (DATA / "samples/perf-script-rounds.txt").read_text(),
    "gcov": (DATA / "samples/gcov-rounds.json").read_text(),
}
TOOL_OUTPUT = (
    "$ make profile\n"
    "==4711== Callgrind, a call-graph generating cache profiler\n"
    "==4711== Collected : 411136\n"
    "Warning:\n"
    "Processed 1200 events and lost 2 chunks!\n"
    "[ perf record: Woken up 1 times to write data ]\n"
    "Elapsed seconds: 12\n"
    "{ not json }\n"
)
AS_SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n\n"),
    "comments": lambda text: "# run 3\n" + text.replace("\n", "\n# note 1\n"),
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "no last newline": lambda text: text.rstrip(),
    "tool output above": lambda text: TOOL_OUTPUT + text,
    "gzip": lambda text: gzip.compress(text.encode()),
}


class AsPeopleSaveThem(Case):
    def test_the_result_is_that_of_a_clean_file(self):
        for name, text in TEXTS.items():
            clean = self.report(self.write("profile", text))
            self.assertEqual(clean["format"], name)
            self.assertGreater(clean["total"], 0)
            for change, save in AS_SAVED.items():
                with self.subTest(f"{name}, {change}"):
                    self.assertEqual(self.report(self.write("profile", save(text))), clean)

    def test_unreadable_lines_are_counted(self):
        for name, text in TEXTS.items():
            with self.subTest(name):
                clean = self.report(self.write("profile", text))
                report = self.report(self.write("profile", text + "Killed\nOut of memory!\n"))
                # Arcs may be among what was lost, so they prove less.
                for row in *report["rows"], *clean["rows"]:
                    row.update(total_low=None, total_high=None)
                self.assertEqual(report["rows"], clean["rows"])
                first = text.count("\n") + 1
                self.assertRegex(report.note("damaged"), rf"2 (lines|places).* line {first}[.,]")

    def test_carriage_returns_alone_are_explained(self):
        for name in "folded", "callgrind", "perf-script":
            path = self.write("profile", TEXTS[name].replace("\n", "\r"))
            self.assertIn("carriage returns", self.refusal(path), name)

    def test_a_stray_zero_byte_near_the_top_hides_nothing(self):
        for name, text in TEXTS.items():
            path = self.write("profile", "log\nstray \0 byte\n" + text)
            self.assertEqual(self.report(path)["format"], name)

    def test_other_text_is_no_profile(self):
        others = {
            "json": json.dumps({"files": [{"name": "a", "count": 3}]}, indent=1),
            "csv": "name;calls;time\nmain;1;12\nfib;1973;3\n",
            "log": "Dec 25 12:00:01 host cron[12]: started job 1\nDec 25 12:00:02 host: done\n",
            "prose": "We met at 9; it rained.\nSee page 12\nThe events: none.\nThat is all.\n",
            "numbers": "1 2\n3 4\n5 6\n",
            "utf-16": FOLDED.encode("utf-16"),
        }
        for path in [ROOT / "Makefile", *ROOT.glob("docs/*.md"), *ROOT.glob("src/load/*/*.c")]:
            others[path.name] = path.read_text()
        for name, text in others.items():
            with self.subTest(name):
                self.assertRegex(self.refusal(self.write("file", text)), "Open|Convert")

    def test_gprofs_report_is_explained(self):
        need("gprof")
        self.write("a.c", "void f(void) {}\nint main(void) { f(); }\n")
        run("gcc", "-pg", "a.c", cwd=self.dir)
        run("./a.out", cwd=self.dir)
        for options in [], ["-b"], ["-b", "-p"], ["-b", "-q"]:
            path = self.write("report.txt", run("gprof", *options, cwd=self.dir).stdout)
            self.assertIn("Open the gmon.out", self.refusal(path))


class Folded(Case):
    def test_figures(self):
        report = self.report(self.write("stacks", FOLDED))
        rows = [(row["name"], row["self"], row["total"]) for row in report["rows"]]
        expected = [
            ("read", 30, 30),
            ("draw", 15, 15),
            ("parse", 5, 35),
            ("main", 0, 50),
        ]
        self.assertEqual(rows, expected)

    def test_stacks_of_one_frame_are_kept_wherever_they_stand(self):
        self.assertEqual(self.report(self.write("stacks", "idle 7\n" + FOLDED))["total"], 57)
        self.assertEqual(self.report(self.write("stacks", "a 1\nb 2\n"))["total"], 3)

    def test_lines_that_start_alike(self):
        dice, expected, lines = random.Random(1), collections.Counter(), []
        for count in range(1, 400):
            stack = ";".join(dice.choices(["a", "ab", "b"], k=dice.randint(1, 5)))
            expected[stack] += count
            lines.append(f"{stack} {count}\n")
        for order in lines, sorted(lines), sorted(lines, reverse=True):
            text = self.proftui(self.write("stacks", "".join(order)), "--export", "folded").stdout
            found = {line.split()[0]: int(line.split()[1]) for line in text.splitlines()}
            self.assertEqual(found, expected)

    def test_a_line_cut_short(self):
        report = self.report(self.write("stacks", FOLDED + "main;par"))
        self.assertEqual(report["total"], 50)
        self.assertIn("line 4", report.note("truncated"))

    def test_a_stack_past_the_limit_keeps_its_leaf(self):
        report = self.report(self.write("stacks", "a;b 1\nroot;" + "f;" * 70000 + "leaf 2\n"))
        self.assertEqual((report.row("leaf")["self"], report.row("[truncated]")["total"]), (2, 2))
        self.assertIn("cut-stacks", report.codes())

    def test_corpus(self):
        for name, total in ("keywords", 65), ("synapse", 2828):
            report = self.report(corpus(f"text/{name}.collapse"))
            self.assertEqual((report["format"], report["total"]), ("folded", total))
            self.assertEqual(sum(row["self"] for row in report["rows"]), total)
            self.assertNotIn("damaged", report.codes())
