"""gcov's JSON and .gcda files, against gcov's own text and known counts."""

import gzip
import json
import os
import re
import shutil

from support import DATA, PROGRAMS, Case, need, run

CALLS = {"main": 1, "fib": 1973, "even": 11, "odd": 10, "spin": 1994, "work": 0}
SAMPLE = DATA / "samples/gcov-rounds.json"


def calls_of(report):
    return {name: report.row(name)["calls"] for name in CALLS if name in report.names()}


class Gcov(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("gcov")
        shutil.copy(PROGRAMS / "rounds.c", cls.shared)
        run(
            "gcc", "-g", "--coverage", "-pg", "-pthread", "rounds.c", "-o", "rounds", cwd=cls.shared
        )
        run("./rounds", cwd=cls.shared)
        cls.gcda = cls.shared / "rounds.gcda"

    def assert_known_calls(self, report, runs=1):
        expected = {name: calls * runs for name, calls in CALLS.items()}
        self.assertEqual({"work": 0, **calls_of(report)}, expected)

    def test_every_form_gives_the_known_calls(self):
        run("gcov", "--json-format", "--branch-probabilities", self.gcda, cwd=self.dir)
        packed = self.dir / "rounds.gcov.json.gz"
        text = gzip.decompress(packed.read_bytes())
        pretty = json.dumps(json.loads(text), indent=2, sort_keys=True)
        for path in self.gcda, packed, self.write("plain", text), self.write("pretty", pretty):
            report = self.report(path)
            self.assertEqual((report["format"], report["metric"]), ("gcov", "calls"))
            self.assertEqual(report["total"], sum(CALLS.values()))
            self.assertEqual(report.codes(), ["no-arcs"])
            self.assert_known_calls(report)

    def test_documents_add_up(self):
        text = SAMPLE.read_text().strip()
        for separator in "\n", "":
            self.assert_known_calls(self.report(self.write("two", text + separator + text)), 2)
        self.assert_known_calls(self.report(SAMPLE, self.write("copy", text)), 2)

    def test_line_counts_equal_gcovs(self):
        text = run("gcov", "--stdout", self.gcda, cwd=self.shared).stdout
        counts = re.findall(r"(?m)^ *(\d+|#####)\*?: *(\d+):", text)
        expected = {int(line): 0 if "#" in count else int(count) for count, line in counts}
        found = {}
        for name in CALLS:
            rows = self.report(self.gcda, "-f", name, view="source")["rows"]
            self.assertEqual({row["file"] for row in rows}, {str(self.shared / "rounds.c")})
            found.update({row["line"]: row["count"] for row in rows if row["count"] is not None})
        self.assertEqual(found, expected)

    def test_counts_stand_beside_times(self):
        shutil.copy(self.shared / "rounds.c", self.dir)
        run("gcc", "-g", "--coverage", "-pg", "-pthread", "rounds.c", "-o", "rounds", cwd=self.dir)
        run("./rounds", "30000000", cwd=self.dir)
        alone = self.report("gmon.out")
        for paths in ("gmon.out", "rounds.gcda"), ("rounds.gcda", "gmon.out"):
            report = self.report(*paths)
            self.assertEqual((report["metric"], report["total"]), ("time", alone["total"]))
            self.assertEqual(report.names().count("spin"), 1)
            self.assertGreater(report.row("spin")["self"], 0)
            self.assertEqual(report.row("spin")["calls"], 1996)
            self.assertEqual(report.row("fib")["calls"], 1973)
            self.assertEqual(report.row("main")["calls"], 1)
            self.assertNotIn("no-arcs", report.codes())

    def test_counts_stand_beside_perfs_samples(self):
        need("perf")
        run(
            "gcc",
            "-g",
            "--coverage",
            "-pthread",
            PROGRAMS / "rounds.c",
            "-o",
            "rounds",
            cwd=self.dir,
        )
        record = "perf record -N -g -o perf.data -e cpu-clock:u ./rounds 20000000".split()
        if run(*record, cwd=self.dir, check=False).returncode:
            self.skipTest("perf cannot record here")
        alone, report = self.report("perf.data"), self.report("perf.data", "rounds.gcda")
        self.assertEqual((report["metric"], report.names().count("spin")), ("cpu-clock:u", 1))
        self.assertEqual(report.row("spin"), {**alone.row("spin"), "calls": 1996})

    def test_static_functions_of_one_name_keep_their_own_counts(self):
        body = "static void step(void) {}\nvoid %s(void) { for (int i = 0; i < %d; i++) step(); }\n"
        main = "void b(void), c(void);\nint main(void) { a(); b(); c(); }\n"
        self.write("a.c", body % ("a", 3) + main)
        self.write("b.c", body % ("b", 0))
        self.write("c.c", body % ("c", 5))
        run("gcc", "-g", "--coverage", "-pg", "a.c", "b.c", "c.c", "-o", "p", cwd=self.dir)
        run("./p", cwd=self.dir)
        for others in [], ["gmon.out"]:
            rows = self.report(*self.dir.glob("*.gcda"), *others, "-m", "calls")["rows"]
            calls = [row["calls"] for row in rows if row["name"] == "step" and row["calls"]]
            self.assertCountEqual(calls, [3, 5])

    def test_cpp_names_meet_gmons(self):
        need("g++")
        self.write(
            "t.cpp",
            "template <class T> T twice(T t) { return t + t; }\n"
            "int main() { twice(1); twice(2); twice(1.5); }\n",
        )
        run("g++", "-g", "--coverage", "-pg", "t.cpp", "-o", "t", cwd=self.dir)
        run("./t", cwd=self.dir)
        rows = self.report("gmon.out", "t.gcda", "-m", "calls")["rows"]
        found = [(row["module"], row["calls"]) for row in rows if "twice<" in row["name"]]
        self.assertCountEqual(found, [("t", 2), ("t", 1)])

    def test_a_file_name_is_never_an_option(self):
        for stem in "--help", "@rounds":
            shutil.copy(self.gcda, self.dir / f"{stem}.gcda")
            shutil.copy(self.gcda.with_suffix(".gcno"), self.dir / f"{stem}.gcno")
        self.write("rounds.gcda", "--version")
        self.assert_known_calls(self.report("./--help.gcda"))
        self.assert_known_calls(self.report("@rounds.gcda"))

    def test_what_gcov_cannot_read_is_explained(self):
        shutil.copy(self.gcda, self.dir)
        self.assertIn("rounds.gcno", self.refusal("rounds.gcda"))
        os.mkfifo(self.dir / "rounds.gcno")
        self.assertIn("rounds.gcno", self.refusal("rounds.gcda", timeout=60))
        os.remove(self.dir / "rounds.gcno")
        run("gcc", "--coverage", "-c", PROGRAMS / "rounds.c", cwd=self.dir)
        self.assertIn("stamp mismatch", self.refusal("rounds.gcda"))
        self.assertIn("Open the .gcda", self.refusal("rounds.gcno"))
        self.assertIn("could not run gcov", self.refusal(self.gcda, env={"PATH": str(self.dir)}))
        self.assertIn("NAME.gcda", self.refusal("-", input=self.gcda.read_bytes()))

    def test_cut_and_damaged_json(self):
        text = SAMPLE.read_text()
        self.assertIn("ends early", self.refusal(self.write("cut", text[:300])))
        self.assertIn("is damaged", self.refusal(self.write("odd", text.replace("_count", "_"))))
        for cut in text + text[:300], text[: text.rindex('"file"')]:
            report = self.report(self.write("cut", cut))
            self.assert_known_calls(report)
            self.assertIn("truncated", report.codes())
        report = self.report(self.write("bad", text.replace('count": 11,', 'count": "11",')))
        self.assertEqual(report.row("fib")["calls"], 1973)
        self.assertIn("damaged", report.codes())

    def test_a_program_that_never_ran_is_explained(self):
        zeros = re.sub(r'count": \d+', 'count": 0', SAMPLE.read_text())
        self.assertIn("every count is zero", self.refusal(self.write("zeros", zeros)))
        self.assertEqual(self.report("zeros", SAMPLE).codes(), ["no-arcs"])

    def test_json_that_would_fill_the_memory_is_refused(self):
        path = self.write("huge", '{"gcc_version": "12", "other": [' + "{}," * 2000000 + "{}]}")
        self.assertIn("is damaged", self.refusal(path))
