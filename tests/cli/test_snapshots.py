"""A snapshot shows what its original showed, wherever it is opened."""

import difflib
import gzip
import re
import shutil

from live_support import need_perf_events
from snapshot_support import build_ledger, every_answer, pprof_totals
from support import DATA, PROGRAMS, ROOT, Case, need, run


def samples():
    for path in sorted((DATA / "samples").iterdir()):
        symbols = path.with_suffix(".syms")
        if path != symbols and path.suffix != ".proftui":
            yield path, symbols if symbols.exists() else None


class Travelling(Case):
    def setUp(self):
        super().setUp()
        self.home = self.dir / "home"
        self.kept = self.dir / "kept.proftui"

    def assert_same(self, before, after):
        for old, new in zip(before, after):
            if old != new:
                lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=0)
                self.fail("\n".join([old.splitlines()[0], *list(lines)[:12]]))
        self.assertEqual(len(before), len(after))

    def assert_travels(self, *arguments, holding=()):
        """Asks the original and writes its snapshot, removes its home, and asks the snapshot."""
        before = every_answer(self.home, "--all-arguments", "-o", self.kept, *arguments)
        for text in '"total": ', *holding:
            self.assertTrue(any(text in answer for answer in before), f"no answer has {text}")
        shutil.rmtree(self.home)
        self.assert_same(before, every_answer(self.dir, self.kept))

    def assert_pprof_agrees(self):
        need("go")
        totals = pprof_totals(self.kept)
        for metric in self.report(self.kept)["metrics"]:
            total = self.report(self.kept, "-m", metric["name"])["total"]
            self.assertAlmostEqual(
                totals.get(re.sub(r"\W", "_", metric["name"]), 0), total, 6, metric
            )


class Files(Travelling):
    def test_every_sample(self):
        for path, symbols in samples():
            with self.subTest(path.name):
                arguments = [self.write(f"home/{path.name}", path.read_bytes())]
                if symbols:
                    arguments += ["-S", self.write("home/symbols", symbols.read_bytes())]
                self.assert_travels(*arguments)
                self.assert_pprof_agrees()

    def test_counts_of_calls_and_lines_from_two_tools(self):
        need("gcov")
        program = build_ledger(self.home, "-pg", "--coverage", "-DIN_TURN")
        run(program, 3, cwd=self.home)
        run("gcov", "--json-format", "ledger.c", cwd=self.home)
        self.assert_travels("gmon.out", "ledger.gcov.json.gz", program, holding=["free(post());"])

    def test_a_comparison_keeps_both_sides(self):
        self.write("home/diff.folded", "main;parse 10 30\nmain;draw 20 5\n")
        self.assert_travels("diff.folded")
        row = self.report(self.kept).row("parse")
        self.assertEqual((row["base_self"], row["self"]), (10, 30))

    def test_a_flaw_of_the_original_stays_noted(self):
        self.write("home/cut.mlpd", (DATA / "samples/mlpd-sampled.mlpd").read_bytes()[:-50])
        self.assert_travels("cut.mlpd", holding=['"truncated"'])

    def test_a_snapshot_of_a_snapshot(self):
        for path in sorted((ROOT / "tests/cases/snapshots").glob("*.proftui")):
            with self.subTest(path.name):
                self.proftui(path, "--all-arguments", "-o", self.kept)
                before, after = every_answer(self.dir, path), every_answer(self.dir, self.kept)
                self.assert_same(before[1:], after[1:])

    def test_no_stacks_are_invented_for_arcs(self):
        need("go")
        gmon = DATA / "samples/gmon-x86-64.out"
        self.proftui(gmon, "-S", gmon.with_suffix(".syms"), "-o", self.kept)
        raw = run("go", "tool", "pprof", "-raw", self.kept).stdout
        lines = raw.split("Samples:\n")[1].split("Locations\n")[0].splitlines()[1:]
        self.assertEqual({len(line.split(":")[1].split()) for line in lines}, {1})


class Live(Travelling):
    TEXT = "sink += round * round;"

    def test_the_sampler_with_waits(self):
        need_perf_events()
        program = build_ledger(self.home)
        self.assert_travels("--", program, holding=[self.TEXT, '"mix"', "[waiting: sleep]"])
        self.assert_pprof_agrees()

    def test_it_opens_on_the_metric_that_was_asked_for(self):
        program = build_ledger(self.home, "-pg", "-DIN_TURN")
        for metric in "wall", "calls", "cpu-clock":
            self.proftui("-m", metric, "-o", self.kept, "--", program)
            self.proftui(self.kept, "-o", "again.proftui")
            self.assertEqual(self.report(self.kept)["metric"], metric)
            self.assertEqual(self.report("again.proftui")["metric"], metric)
        self.proftui(self.kept, "-m", "wall", "-o", "again.proftui")
        self.assertEqual(self.report("again.proftui")["metric"], "wall")

    def test_a_slurm_batch_script_is_one_run_and_a_task_of_srun_a_rank(self):
        # What it leaves running earns a note, however busy the machine is.
        script = "sleep 0.1; sleep 5 > /dev/null 2>&1 &"
        for folder, rank, variables in (
            ("script", None, "PROCID=0 NTASKS=4"),
            ("shell", None, "PROCID=0 STEP_ID=4294967290"),
            ("alone", None, "PROCID=0 STEP_ID=0 STEP_NUM_TASKS=1"),
            ("first", "0", "PROCID=0 STEP_ID=0 STEP_NUM_TASKS=4"),
            ("second", "1", "PROCID=1 STEP_ID=0 STEP_NUM_TASKS=4"),
        ):
            with self.subTest(folder):
                env = dict(f"SLURM_{pair}".split("=") for pair in variables.split())
                said = self.proftui("-o", f"{folder}/", "--", "sh", "-c", script, env=env).stderr
                (path,) = (self.dir / folder).iterdir()
                self.assertEqual(re.findall(r"-rank(\d)-", path.name), [rank] if rank else [])
                self.assertEqual("note (" in said, rank is None)

    def test_the_timer(self):
        program = build_ledger(self.home)
        self.assert_travels("--sampler", "timer", "--", program, 400, 7, holding=[self.TEXT])

    def test_the_native_heap(self):
        program = build_ledger(self.home)
        self.assert_travels("-m", "heap-bytes", "--alloc-interval", 1, "--", program, 10)
        self.assertEqual(self.report(self.kept, "-m", "alloc-count").row("post")["self"], 20)
        self.assertIn(": heap-bytes ", self.proftui(self.kept).stdout)
        self.assert_pprof_agrees()

    def test_a_sampled_heap_stays_an_estimate(self):
        program = build_ledger(self.home)
        arguments = "-m", "alloc-bytes", "--alloc-interval", 2000, "--", program
        self.assert_travels(*arguments, holding=['"estimated": true'])

    def test_gmon_counters(self):
        program = build_ledger(self.home, "-pg", "-DIN_TURN")
        self.assert_travels("--", program, holding=["free(post());"])
        self.assertEqual(self.report(self.kept, "-m", "calls").row("post")["calls"], 80)

    def test_repeated_runs(self):
        program = build_ledger(self.home, "-pg", "-DIN_TURN")
        self.assert_travels("--repeat", 3, "--", program, 5)
        self.assertEqual(self.report(self.kept, "-m", "calls").row("post")["calls"], 10)
        self.assert_pprof_agrees()

    def test_mono_with_heap_shots(self):
        need("mono", "mcs")
        self.home.mkdir()
        run("mcs", f"-out:{self.home}/Leak.exe", PROGRAMS / "views/Leak.cs")
        options = "--profile=log:heapshot,alloc"
        self.assert_travels("--", "mono", options, "Leak.exe", holding=['"Receipt[]"', "[static]"])
        self.assert_pprof_agrees()

    def test_a_heap_shot_of_repeated_runs_is_not_divided(self):
        need("mono", "mcs")
        run("mcs", f"-out:{self.dir}/Leak.exe", PROGRAMS / "views/Leak.cs")
        self.proftui("-m", "heap-bytes", "--repeat", 2, "-o", self.kept, "--", "mono", "Leak.exe")
        self.assertIn(": heap-bytes ", self.proftui(self.kept).stdout)
        self.assert_pprof_agrees()


class SourceText(Travelling):
    def setUp(self):
        super().setUp()
        self.program = build_ledger(self.home, "-pg", "-DIN_TURN")
        run(self.program, 3, cwd=self.home)

    def keep(self, *options):
        said = self.proftui("home/gmon.out", self.program, "-o", self.kept, *options).stderr
        return said, gzip.decompress(self.kept.read_bytes()).decode("latin-1")

    def lines_of(self, name, *options):
        return self.report(self.kept, "-m", "calls", "-f", name, *options, view="source")

    def test_only_functions_with_cost_are_kept_and_that_is_said(self):
        said, content = self.keep()
        self.assertRegex(said, r"\d+ lines of source from \d files? \(home/ledger\.c.*\)\. --no-s")
        self.assertIn("return newest = calloc(1, 1000);", content)
        self.assertNotIn("a secret", content)

    def test_the_kept_text_outranks_an_edited_file(self):
        self.keep()
        self.write("home/ledger.c", "edited\n" * 100)
        self.assertIn("    balance();", [row["text"] for row in self.lines_of("post")["rows"]])

    def test_without_it_the_lines_are_looked_for_as_usual(self):
        said, content = self.keep("--no-source")
        self.assertIn("with no source text", said)
        self.assertNotIn("calloc(1, 1000)", content)
        self.home.rename(self.dir / "moved")
        self.assertIn("no-source", self.lines_of("post").codes())
        found = self.lines_of("post", "--source-dir", "moved")
        self.assertIn("    balance();", [row["text"] for row in found["rows"]])

    def test_source_dir_is_searched_when_writing(self):
        self.write("moved/ledger.c", (self.home / "ledger.c").read_bytes())
        (self.home / "ledger.c").unlink()
        self.assertIn("calloc(1, 1000)", self.keep("--source-dir", "moved")[1])

    def test_instructions_are_refused_with_the_reason(self):
        self.keep()
        refusal = self.refusal(self.kept, "-r", "source", "-f", "post", "--disassemble")
        self.assertIn("a snapshot holds no machine code", refusal)
