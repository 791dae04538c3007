"""Callgrind files, against callgrind_annotate, known counts and hand-made dialects."""

import collections
import re

from support import DATA, PROGRAMS, Case, corpus, need, run

SAMPLE = DATA / "samples/callgrind-rounds.out"


class FreshFiles(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("valgrind", "callgrind_annotate")
        cls.program = cls.shared / "rounds"
        run("gcc", "-g", "-O0", "-pthread", PROGRAMS / "rounds.c", "-o", cls.program)
        cls.plain = cls.record(cls.shared / "plain")

    @classmethod
    def record(cls, output, *options, arguments=(), tool="callgrind"):
        option = f"--{tool}-out-file={output}"
        run("valgrind", f"--tool={tool}", option, *options, cls.program, *arguments)
        return output

    def annotate(self, path, *options):
        """The peer's figures by the name that callgrind gave, added up over files."""
        text = run(
            "callgrind_annotate", "--threshold=100", "--auto=no", *options, path, cwd=self.dir
        ).stdout
        costs = collections.Counter()
        for cost, name in re.findall(r"(?m)^ *([\d,]+) \( *[\d.]+%\)  [^:\n]+:(.*)$", text):
            costs[re.sub(r" \[.*\]$", "", name)] += int(cost.replace(",", ""))
        return costs

    def assert_self_costs_agree(self, path, event):
        expected, found = collections.Counter(), collections.Counter()
        for name, cost in self.annotate(path, f"--show={event}", f"--sort={event}").items():
            expected[re.split(r"['@.]", name)[0]] += cost
        for row in self.report(path, "-m", event)["rows"]:
            found[row["name"]] += row["self"]
        self.assertGreater(len(expected), 3)
        self.assertEqual(+found, expected)

    def test_self_costs_equal_the_peers(self):
        self.assert_self_costs_agree(self.plain, "Ir")

    def test_every_event_is_a_metric_whatever_the_options(self):
        options = ["--cache-sim=yes", "--dump-instr=yes", "--collect-jumps=yes"]
        path = self.record(self.dir / "out", *options, "--separate-callers=2")
        report = self.report(path)
        events = re.search(r"(?m)^events: (.*)", path.read_text()).group(1).split()
        self.assertEqual([metric["name"] for metric in report["metrics"]], events + ["calls"])
        self.assertNotIn("damaged", report.codes())
        for event in "Ir", "Dw":
            self.assert_self_costs_agree(path, event)

    def test_totals_are_those_of_the_outermost_call(self):
        inclusive = self.annotate(self.plain, "--inclusive=yes")
        report = self.report(self.plain)
        for name in "main", "spin", "fib", "even", "odd":
            self.assertEqual(report.row(name)["total"], inclusive[name], name)
            self.assertFalse(report.row(name)["estimated"])
        self.assertNotIn("estimated", report.codes())
        self.assertLessEqual(max(row["total"] for row in report["rows"]), report["total"])

    def test_arcs_within_a_cycle_are_measured(self):
        odd = self.annotate(self.plain, "--inclusive=yes")["odd"]
        for view, subject, neighbour in ("callees", "even", "odd"), ("callers", "odd", "even"):
            row = self.report(self.plain, "-f", subject, "--min", "0", view=view).row(neighbour)
            self.assertEqual((row["depth"], row["total"], row["estimated"]), (1, odd, False))

    def test_calls_count_every_entry(self):
        for options in [], ["--compress-strings=no", "--compress-pos=no"], ["--separate-recs=5"]:
            report = self.report(self.record(self.dir / "out", *options))
            calls = [report.row(name)["calls"] for name in ("main", "fib", "even", "odd", "spin")]
            self.assertEqual(calls, [1, 1973, 11, 10, 1994], options)
            self.assertEqual([name for name in report.names() if "'" in name], [])

    def test_line_costs_equal_the_peers(self):
        text = run("callgrind_annotate", self.plain, PROGRAMS / "rounds.c", cwd=self.dir).stdout
        rows = self.report(self.plain, "-f", "spin", view="source")["rows"]
        for source in "for (long i = 0", "sink += i":
            cost = re.search(r"([\d,]+) \( *[\d.]+%\) +" + re.escape(source), text).group(1)
            found = [row["self"] for row in rows if source in row["text"]]
            self.assertEqual(found, [int(cost.replace(",", ""))])

    def test_files_of_several_processes_stay_apart(self):
        for _ in range(2):
            self.record(self.dir / "callgrind.out.%p")
        files = sorted(self.dir.glob("callgrind.out.*"))
        rows = self.report(*files, view="threads")["rows"]
        expected = {
            int(path.suffix[1:]): int(re.search(r"totals: (\d+)", path.read_text()).group(1))
            for path in files
        }
        self.assertEqual({row["pid"]: row["total"] for row in rows}, expected)
        self.assertEqual(self.report(self.dir).row("fib")["calls"], 2 * 1973)
        self.assertEqual(self.report(*files, "-t", rows[0]["pid"]).row("fib")["calls"], 1973)

    def test_parts_of_one_file_add_up(self):
        path = self.record(self.dir / "out", "--combine-dumps=yes", "--dump-before=even")
        totals = [int(total) for total in re.findall(r"totals: (\d+)", path.read_text())]
        report = self.report(path, view="threads")
        self.assertGreater(len(totals), 1)
        self.assertCountEqual([row["total"] for row in report["rows"]], totals)
        self.assertNotIn("damaged", report.codes())
        self.assertEqual(self.report(path).row("fib")["calls"], 1973)

    def test_cachegrind_has_costs_but_no_callers(self):
        path = self.record(self.dir / "out", tool="cachegrind")
        report = self.report(path)
        summary = re.search(r"summary: (\d+)", path.read_text()).group(1)
        self.assertEqual(report["total"], int(summary))
        self.assertIn("no-arcs", report.codes())
        self.assertIsNone(report.row("spin")["calls"])

    def test_the_peers_report_is_explained(self):
        path = self.write("report.txt", run("callgrind_annotate", self.plain).stdout)
        self.assertIn("Open the callgrind.out", self.refusal(path))


class Dialects(Case):
    def read(self, text, *options, **more):
        return self.report(self.write("profile", text), *options, **more)

    def test_static_functions_of_one_name_stay_apart(self):
        report = self.read("events: Ir\nfl=a.c\nfn=init\n1 5\nfl=b.c\nfn=init\n1 7\n")
        self.assertEqual([row["self"] for row in report["rows"]], [7, 5])

    def test_a_callee_defaults_to_the_callers_file_and_object(self):
        report = self.read(
            "events: Ir\nob=app\nfl=a.c\nfn=main\n1 1\n"
            "cob=lib.so\ncfi=b.c\ncfn=far\ncalls=2 9\n2 20\ncfn=near\ncalls=3 5\n3 30\n"
            "fn=near\n5 30\nob=lib.so\nfl=b.c\nfn=far\n9 20\n"
        )
        rows = [(row["name"], row["module"], row["total"]) for row in report["rows"]]
        self.assertEqual(rows, [("near", "app", 30), ("far", "lib.so", 20), ("main", "app", 51)])

    def test_a_split_function_is_called_once(self):
        report = self.read(
            "events: Ir\nfn=main\ncfn=f\ncalls=4 1\n1 9\n"
            "fn=f\n1 2\ncfn=f.part.0\ncalls=3 2\n1 7\nfn=f.part.0\n2 7\n"
        )
        self.assertEqual([report.row("f")[key] for key in ("self", "total", "calls")], [9, 9, 4])

    def test_apostrophes_of_other_writers_are_kept(self):
        name = "<method 'read' of 'file' objects>"
        self.assertEqual(self.read(f"events: Ticks\nfn={name}\n0 4\n").names(), [name])

    def test_an_event_may_be_named_calls(self):
        report = self.read("events: calls\nfn=a\n1 5\ncfn=b\ncalls=2 1\n1 7\nfn=b\n1 7\n")
        self.assertEqual((report["total"], report.row("b")["calls"]), (12, 2))

    def test_a_damaged_call_does_not_become_self_cost(self):
        report = self.read("events: Ir\nfn=a\n1 5\ncfn=b\nca#ls=2 1\n1 700\n2 1\nfn=b\n1 700\n")
        self.assertEqual(report.row("a")["self"], 6)
        self.assertIn("line 5", report.note("damaged"))

    def test_costs_after_a_lost_name_are_unknown(self):
        report = self.read("events: Ir\nfn=(1) a\n1 5\nfn=(2)\n1 9\n")
        self.assertEqual(report.names(), ["[unknown]", "a"])
        self.assertIn("damaged", report.codes())

    def test_a_cut_file_says_how_much_is_missing(self):
        start = "creator: callgrind-3.19.0\nevents: Ir\nsummary: 100\nfn=a\n1 75\n"
        for tail in "", "2 2":
            report = self.read(start + tail)
            self.assertEqual(report["total"], 75)
            self.assertIn("25.0%", report.note("truncated"))
        self.assertIn("25.0%", self.read(start + "totals: 100\n").note("damaged"))

    def test_a_file_with_no_costs_is_explained(self):
        path = self.write("out", "# callgrind format\nevents: Ir\nsummary: 0\ntotals: 0\n")
        self.assertIn("no costs", self.refusal(path))
        cut = self.write("cut", SAMPLE.read_text()[:200])
        self.assertIn("cut short", self.refusal(cut))
        self.assertEqual(self.report(path, SAMPLE).row("fib")["calls"], 1973)


class Corpus(Case):
    def test_self_costs_add_up(self):
        for name, total in {
            "issue35": 9600070538,
            "bool": 309292148,
            "selinux": 95507934985,
            "googlecode-issue34": 192717159265,
            "bzr": 1482191,
        }.items():
            with self.subTest(name):
                report = self.report(corpus(f"text/{name}.callgrind"))
                self.assertEqual((report["format"], report["total"]), ("callgrind", total))
                self.assertEqual(sum(row["self"] for row in report["rows"]), total)
                self.assertLessEqual(max(row["total"] for row in report["rows"]), total)
                self.assertFalse({"damaged", "truncated"} & set(report.codes()))

    def test_nine_events(self):
        path = corpus("text/googlecode-issue34.callgrind")
        totals = [int(word) for word in path.read_text().split("totals:")[1].split()]
        self.assertEqual([metric["total"] for metric in self.report(path)["metrics"][:9]], totals)

    def test_empty(self):
        path = corpus("text/empty.callgrind")
        self.assertIn("no costs", self.refusal(path))
        self.assertIn("no-data", self.report(path, view="info").codes())
