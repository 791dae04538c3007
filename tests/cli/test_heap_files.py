"""heaptrack's and massif's files: a program with known sizes, and each tool's own report."""

import gzip
import re

from support import DATA, PROGRAMS, Case, need, run

HEAPTRACK = DATA / "samples/heaptrack-sizes.txt"
MASSIF = DATA / "samples/massif-sizes.out"


def totals(report):
    return {metric["name"]: metric["total"] for metric in report["metrics"]}


def costs(report, *names):
    found = {row["name"]: row["total"] for row in report["rows"]}
    return [found.get(name, 0) for name in names]


class Sizes(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("g++")
        cls.program = cls.shared / "sizes"
        run("g++", "-g", "-O1", PROGRAMS / "heap_files/sizes.cpp", "-o", cls.program)

    def known(self, path, metric, *options):
        report = self.report(path, "-m", metric, *options)
        return costs(report, "keep", "churn", "stretch", "spike")


class Heaptrack(Sizes):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("heaptrack", "heaptrack_print")
        cls.path = cls.record("plain")

    @classmethod
    def record(cls, name, *arguments, options=()):
        run("heaptrack", *options, "-o", name, cls.program, *arguments, cwd=cls.shared)
        return next(cls.shared.glob(f"{name}.*"))

    def test_known_sizes(self):
        for path in self.path, HEAPTRACK:
            self.assertEqual(self.known(path, "alloc-bytes"), [70000, 50000, 6124, 1000000])
            self.assertEqual(self.known(path, "alloc-count"), [7, 100, 3, 1])
            self.assertEqual(self.known(path, "peak-bytes"), [70000, 0, 0, 1000000])
            self.assertEqual(self.known(path, "heap-bytes"), [70000, 0, 0, 0])
            self.assertEqual(self.known(path, "leak-bytes"), [70000, 0, 0, 0])
            report = self.report(path)
            self.assertEqual((report["format"], report.codes()), ("heaptrack", []))

    def test_heaptrack_print_agrees(self):
        ours = totals(self.report(self.path))
        kinds = {"allocations": "alloc-count", "peak": "peak-bytes", "leaked": "leak-bytes"}
        for kind, metric in kinds.items():
            folded = self.dir / kind
            options = "--disable-builtin-suppressions", "--flamegraph-cost-type", kind
            run("heaptrack_print", self.path, *options, "-F", folded)
            theirs = sum(int(line.split()[-1]) for line in folded.read_text().splitlines())
            self.assertEqual(ours[metric], theirs, metric)

    def test_the_users_function_pays_for_the_library(self):
        report = self.report(self.path)
        self.assertEqual((report.names()[0], report["rows"][0]["self"]), ("spike", 1000000))
        whole = self.report(self.path, "--wrappers")
        self.assertEqual(whole.names()[0], "operator new(unsigned long)")

    def test_inlined_calls_and_lines(self):
        subject = "-m", "leak-bytes", "-f", "grab"
        callers = self.report(self.path, *subject, view="callers").names()
        self.assertEqual(callers[:3], ["grab", "keep", "main"])
        rows = self.report(self.path, *subject, view="source")["rows"]
        costly = [(row["text"].strip(), row["self"]) for row in rows if row["self"]]
        self.assertEqual(costly, [("latest = malloc(size);", 70000)])

    def test_a_time_range_shows_what_was_held_then(self):
        self.assertEqual(
            self.known(HEAPTRACK, "heap-bytes", "--time", "0-0.2"), [70000, 0, 0, 10**6]
        )

    def test_deep_stacks_and_arguments_with_line_ends(self):
        path = self.record("deep", "one\na = 2\ni = 3\ns = 4")
        report = self.report(path, "-m", "leak-bytes", "--wrappers")
        self.assertEqual(costs(report, "[truncated]", "dive", "keep"), [40000, 40000, 70000])
        self.assertEqual(report.codes(), ["cut-stacks"])

    def test_the_advice_for_a_raw_recording_works(self):
        need("zstd", "/usr/lib/heaptrack/libexec/heaptrack_interpret")
        command = re.search("raw heaptrack.*`(.*)`", self.refusal(self.record("r", options=["-r"])))
        run("sh", "-c", command[1], cwd=self.dir)
        self.assertEqual(self.known("heaptrack.txt", "leak-bytes"), [70000, 0, 0, 0])


class HeaptrackText(Case):
    text = HEAPTRACK.read_text()

    def test_older_versions(self):
        plain = re.sub(r"(?m)^s \w+ ", "s ", self.text)
        no_inlining = re.sub(r"(?m)^(i \w+ \w+)(?: \w+ \w+ \w+)+( \w+ \w+ \w+)$", r"\1\2", plain)
        for start, text in (
            ("v 10100 2", plain),
            ("v 10000 1", no_inlining),
            ("v 10200", no_inlining),
        ):
            path = self.write("old.gz", gzip.compress(re.sub(r"v .*", start, text, 1).encode()))
            report = self.report(path, "-m", "peak-bytes")
            self.assertEqual(
                (costs(report, "keep", "spike"), report.codes()), ([70000, 10**6], [])
            )

    def test_a_newer_version_is_refused(self):
        path = self.write("new", re.sub(r"v .*", "v 20000 4", self.text, 1))
        self.assertRegex(self.refusal(path), "version 4.*heaptrack_print")

    def test_the_tree_of_processes_where_nothing_leaks(self):
        freed = re.sub(r"(?m)^\+ (\w+)$", r"+ \1\n- \1", re.sub(r"(?m)^- .*\n", "", self.text))
        path = self.write("freed", freed)
        rows = self.report(path, "-m", "leak-bytes", "--sort", "start", view="threads")["rows"]
        self.assertEqual([row["total"] for row in rows], [0])

    def test_a_cut_file_has_no_leaks(self):
        spike = self.text.index("\nc ", self.text.index("\na f4240 "))
        for end in spike + 1, spike + 4:
            report = self.report(self.write("cut", self.text[:end]), "-m", "heap-bytes")
            self.assertEqual(costs(report, "keep", "spike"), [70000, 10**6])
            self.assertNotIn("leak-bytes", totals(report))
            self.assertIn("leaks are not known", report.note("truncated"))

    def test_a_damaged_definition_keeps_its_number(self):
        path = self.write("damaged", re.sub(r"(?m)^a 1f4 .*", "a 1f4 zz", self.text))
        report = self.report(path, "-m", "peak-bytes")
        self.assertEqual(
            (costs(report, "keep", "spike"), report.codes()), ([70000, 10**6], ["damaged"])
        )

    def test_a_release_of_what_is_not_held_takes_nothing(self):
        head = "v 10400 3\ns 2 /a\ns 1 f\ni 10 1 2\nt 1 0\na 10 1\na 20 1\n"
        report = self.report(self.write("a", head + "+ 0\n- 1\n# ips: 1\n"), "-m", "leak-bytes")
        self.assertEqual((report["total"], report.codes()), (16, ["damaged"]))

    def test_code_with_no_names(self):
        head = "v 10400 3\ns 2 /a\ni 10 1\nt 1 0\na 10 1\n"
        report = self.report(self.write("a", head + "+ 0\n# ips: 1\n"))
        self.assertEqual((report.row("[unknown]")["module"], report["total"]), ("a", 16))
        self.assertIn("100.0% of the bytes", report.note("no-symbols"))

    def test_code_with_no_names_that_allocates_through_a_library(self):
        names = "s 2 /a\ns f /libstdc++.so.6\ns 5 _Znwm\n"
        head = f"v 10400 3\n{names}i 10 1\ni 20 2 3\nt 1 0\nt 2 1\na 10 2\n"
        report = self.report(self.write("a", head + "+ 0\n# ips: 1\n"))
        self.assertEqual(report.row("[unknown]")["self"], 16)
        self.assertIn("100.0% of the bytes", report.note("no-symbols"))

    def test_attached(self):
        report = self.report(self.write("attached", self.text.replace("\nX ", "\nA\nX ", 1)))
        self.assertIn("older blocks are missing", report.note("unsampled"))

    def test_as_people_save_it(self):
        for sample in HEAPTRACK, MASSIF:
            text = "\ufeffRecorded on Monday\n\n" + sample.read_text().rstrip()
            saved = self.report(self.write("saved", text.replace("\n", " \r\n\r\n")))
            clean = self.report(sample)
            self.assertEqual((saved["rows"], saved.codes()), (clean["rows"], clean.codes()))


class Massif(Sizes):
    def record(self, *options, arguments=()):
        need("valgrind")
        path = self.dir / "massif.out"
        command = "valgrind", "--tool=massif", f"--massif-out-file={path}"
        run(*command, *options, self.program, *arguments)
        return path

    def test_the_peak_opens_first_and_ms_print_agrees(self):
        need("ms_print")
        for path in self.record(), MASSIF:
            report = self.report(path)
            self.assertEqual((report["format"], report["metric"]), ("massif", "peak-bytes"))
            self.assertEqual(self.known(path, "peak-bytes"), [70000, 0, 0, 1000000])
            self.assertEqual((report.names()[0], report.codes()), ("spike", []))
            theirs = run("ms_print", path).stdout
            number = re.search(r"(\d+) \(peak\)", theirs)[1]
            useful = re.search(rf"(?m)^ +{number} +\S+ +\S+ +(\S+)", theirs)[1]
            self.assertEqual(report["total"], int(useful.replace(",", "")))

    def test_every_snapshot_in_milliseconds(self):
        path = self.record("--detailed-freq=1", "--time-unit=ms", arguments=["deep"])
        report = self.report(path, "-m", "heap-bytes", "--wrappers")
        self.assertEqual(costs(report, "keep", "spike", "dive"), [70000, 0, 40000])
        self.assertEqual((costs(report, "[truncated]"), report.codes()), ([40000], ["cut-stacks"]))
        times = [int(time) for time in re.findall(r"(?m)^time=(\d+)", path.read_text())]
        self.assertAlmostEqual(report["duration"], times[-1] / 1000)

    def test_what_massif_left_out_is_said(self):
        report = self.report(self.record("--threshold=10"))
        self.assertEqual(report.row("[below threshold]")["self"], report["total"] - 1000000)
        self.assertIn("--threshold=0", report.note("no-stacks"))
        report = self.report(MASSIF, "-m", "heap-bytes")
        self.assertIn("--detailed-freq=1", report.note("unsampled"))
        self.assertIn("billion instructions", report.note("estimated"))

    def test_advice_for_an_empty_heap_follows_the_options(self):
        self.assertIn("without --heap=no", self.refusal(self.record("--heap=no")))
        cut = self.record("--pages-as-heap=yes").read_text().partition("snapshot=0")[0]
        self.assertNotIn("--pages-as-heap", self.refusal(self.write("cut.out", cut)))

    def test_half_a_tree_is_not_shown(self):
        text = MASSIF.read_text()
        cut = text[: text.index("\n  n", text.index("heap_tree=peak")) + 1]
        report = self.report(self.write("cut", cut))
        self.assertEqual(costs(report, "keep", "spike"), [70000, 0])
        self.assertIn("middle of a snapshot", report.note("truncated"))

    def test_names_and_places(self):
        nodes = [
            "n4: 100 (heap allocation functions) malloc/new/new[], --alloc-fns, etc.",
            " n0: 40 0x1: f(int (*)(), char) (my (old) file.c:7)",
            " n0: 30 0x2: ??? (in /opt/a (copy)/libx.so)",
            " n0: 20 0x3: g(int)",
            " n0: 4 0x4: ???",
        ]
        head = "desc: (none)\ncmd: a\ntime_unit: ms\nsnapshot=0\ntime=5\nmem_heap_B=100\n"
        report = self.report(self.write("a", head + "heap_tree=peak\n" + "\n".join(nodes)))
        self.assertEqual(
            [(row["name"], row["module"], row["self"]) for row in report["rows"]],
            [
                ("f(int (*)(), char)", None, 40),
                ("[unknown]", "libx.so", 30),
                ("g(int)", None, 20),
                ("[unknown]", None, 10),
            ],
        )
        self.assertIn("40.0% of the bytes", report.note("no-symbols"))
