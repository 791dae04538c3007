"""Whole stacks by default: on a distribution's programs, and beyond the copy of the stack."""

import os
import random
import resource
from subprocess import DEVNULL

from live_support import LiveCase, as_user, need_perf_events
from support import PROFTUI, ROOT, need, need_ocaml_4, run

MEASURES = True
QUERY = """create table t(a, b);
with recursive c(x) as (select 1 union all select x + 1 from c where x < 1000000)
    insert into t select x, hex(randomblob(12)) from c;
create index i on t(b);
"""
REDIS = """redis-server --port 0 --unixsocket "$PWD/socket" --save '' &
until redis-cli -s socket ping; do sleep 0.1; done
redis-benchmark -s socket -n 600000 -P 16 -t set,lpush -q
redis-cli -s socket shutdown
wait
"""
# The least that a user may lock, as on a machine with many CPUs.
SMALL_RINGS = "prlimit", "--memlock=65536"
# A user's rings share one allowance, and other tests run as nobody meanwhile.
LONER = as_user(65533)


def share_of(report, name):
    """Of the time that has samples, and so stacks."""
    rows = report["rows"]
    sampled = report["total"] - sum(row["self"] for row in rows if "not sampled]" in row["name"])
    return sum(row["total"] for row in rows if row["name"] == name) / sampled


class Distribution(LiveCase):
    def setUp(self):
        super().setUp()
        need_perf_events()

    def assert_whole(self, *command, most_cut=0.01, **options):
        """Each exec costs a few samples with no stack, so a run must take a second or so."""
        need(command[0])
        for report in self.as_both_users("-n", 0, "--", *command, **options):
            self.assertGreater(report["samples"], 100)
            self.assertLess(share_of(report, "[truncated]"), most_cut)
            roots = [share_of(report, name) for name in ("__libc_start_main", "start_thread")]
            self.assertGreater(sum(roots), 0.8)

    def test_xz(self):
        self.write("data", random.Random(1).randbytes(4 << 20))
        self.assert_whole("sh", "-c", "xz < data > /dev/null")

    def test_sqlite(self):
        self.assert_whole("sqlite3", ":memory:", input=QUERY)

    def test_sort(self):
        self.write("lines", "".join(f"{number * 7919 % 2000003}\n" for number in range(2000000)))
        self.assert_whole("sort", "-n", "-o", "/dev/null", "lines")

    def test_git(self):
        need("git")
        source = "".join(path.read_text() for path in sorted(ROOT.glob("src/**/*.c")))
        self.write("old", source * 12)
        self.write("new", source.replace("const ", "") * 12)
        diff = "git diff --no-index --word-diff old new > /dev/null; git hash-object old new"
        self.assert_whole("sh", "-c", diff, env={"HOME": str(self.dir)})

    def test_redis(self):
        need("redis-server", "redis-benchmark")
        self.assert_whole("sh", "-c", REDIS)

    def test_the_ocaml_compiler(self):
        need_ocaml_4()
        line = "let f{0} a = List.fold_left (fun s y -> s + y * {0}) 0 (List.map succ a)\n"
        for name in "abcdefghijk":
            self.write(f"{name}.ml", "".join(map(line.format, range(350))))
        # For about 1% of the run it recurses beyond the copy, too briefly for the rest to be read.
        script = "ocamlopt -stop-after scheduling ?.ml && rm ?.cm?"
        self.assert_whole("sh", "-c", script, most_cut=0.025)


class BeyondTheCopy(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need_perf_events()
        cls.bare = cls.build("bare", "-O2", "-fomit-frame-pointer", source="frames.c")
        cls.framed = cls.build("framed", "-O2", "-fno-omit-frame-pointer", source="frames.c")

    def assert_shares(self, report, delta):
        self.assertGreater(share_of(report, "_start"), 0.99)
        self.assertAlmostEqual(share_of(report, "heavy"), 0.75, delta=delta)
        self.assertAlmostEqual(share_of(report, "light"), 0.25, delta=delta)

    def test_frame_pointers_finish_it_exactly(self):
        report = self.report("--", self.framed, "large", 3200)
        self.assert_shares(report, 0.05)
        self.assertNotIn("estimated", report.codes())

    def test_earlier_samples_finish_a_deep_stack(self):
        self.assert_shares(self.report("--", self.bare, "deep", 1200), 0.05)

    def test_memory_finishes_a_large_frame_and_a_guess_is_called_one(self):
        for sampler in "perf", "timer":
            options = "--sampler", sampler, "--save", sampler
            live = self.report(*options, "--", self.bare, "large", 4800)
            for report in live, self.report(f"{sampler}/perf.data"):
                self.assert_shares(report, 0.05)
                self.assertIn("outermost callers", report.note("estimated"))
                self.assertIn("[estimated callers]", report.names())

    def test_large_frames_do_not_keep_the_callers_of_an_earlier_phase(self):
        program = self.build("phases", "-O2", source="large_phases.c")
        for sampler in "perf", "timer":
            for report in self.as_both_users("--sampler", sampler, "--", program):
                self.assertAlmostEqual(share_of(report, "prepare"), 0.1, delta=0.03)
                self.assertAlmostEqual(share_of(report, "solve"), 0.9, delta=0.03)

    def test_small_rings_get_smaller_copies(self):
        need("prlimit")
        command = "--", self.bare, "deep", 1200
        report = self.as_nobody(*command, before=SMALL_RINGS, user=LONER, view="info")
        self.assertLess(report["info"]["perf"]["stack_copy"], 65528)
        report = self.as_nobody(*command, before=SMALL_RINGS, user=LONER)
        self.assertGreater(share_of(report, "_start"), 0.99)

    def test_what_cannot_be_finished_is_marked_in_the_saved_file_too(self):
        forbid = self.build("forbid", source="forbid.c"), "process_vm_readv"
        live = self.launch("--save", ".", "--", self.bare, "large", 200, before=forbid)
        self.assertGreater(share_of(live, "[truncated]"), 0.9)
        self.assertIn("cut-stacks", live.codes())
        self.assertEqual(self.report("perf.data")["rows"], live["rows"])
        need("perf")
        words = run(
            "perf", "script", "-i", "perf.data", "-F", "ip,sym", cwd=self.dir
        ).stdout.split()
        self.assertEqual(words.count("large"), live.row("large")["total_samples"])

    def test_the_saved_file_is_small_and_needs_no_binary(self):
        program = self.build("doomed", "-O2", source="frames.c")
        live = self.report("--save", ".", "--", program, "large", 1600)
        self.assertLess((self.dir / "perf.data").stat().st_size, 200 * live["samples"] + 50000)
        program.unlink()
        self.assertGreater(share_of(self.report("perf.data"), "__libc_start_main"), 0.98)

    def test_what_an_exec_cuts_is_not_blamed_on_the_program(self):
        loop = "for i in $(seq 200); do /bin/true; done"
        report = self.report("-F", 10000, "--save", ".", "--", "sh", "-c", loop)
        if not any(row["module"] == "[kernel.kallsyms]" for row in report["rows"]):
            self.skipTest("may not sample the kernel")
        self.assertIn("in an exec", report.note("cut-stacks"))
        self.assertIn("in an exec", self.report("perf.data").note("cut-stacks"))

    def test_the_size_of_the_copy_can_be_given(self):
        report = self.report("--call-graph", "dwarf,4093", "--", self.bare, "deep", 40, view="info")
        self.assertEqual(report["info"]["perf"]["stack_copy"], 4096)
        for wrong in "dwarf,", "dwarf,0", "dwarf,65529", "fp,8":
            self.refusal("--call-graph", wrong, "--", "true", status=2)


class LockedMemory(LiveCase):
    """Another proftui of the same user holds all of it, from `hold` until `release` exists."""

    def setUp(self):
        super().setUp()
        need("prlimit")
        alone = self.as_nobody("--", "true", before=SMALL_RINGS, user=LONER, view="info")
        self.assertNotIn("timer", alone["info"]["perf"]["sampled"])
        self.viewer = self.shared / PROFTUI.name

    def limited(self, *arguments, **options):
        return self.launch(*arguments, before=(*SMALL_RINGS, *LONER), viewer=self.viewer, **options)

    def hold(self):
        words = "--report", "flat", "--", self.plain, *"spent held await release".split()
        holder = self.start(*LONER, self.viewer, *words, stdout=DEVNULL, stderr=DEVNULL)
        self.addCleanup(holder.wait)
        self.addCleanup((self.dir / "release").touch)
        self.await_file("held")
        return holder

    def test_the_timer_stands_in_and_says_why(self):
        self.hold()
        report = self.limited("--", self.plain, "first", 400)
        self.assertAlmostEqual(report.row("first")["total"], 0.4, delta=0.1)
        self.assertRegex(report.note("live-limited"), "fell back on the timer.*ulimit -l")
        self.assertIn("ulimit -l", self.limited("--sampler", "perf", "--", "true", status=1))

    def test_what_the_timer_cannot_sample_gets_the_true_remedy(self):
        self.hold()
        report = self.limited("--", self.build("static", "-static"), "first", 100)
        self.assertEqual(report.names(), ["[not sampled]"])
        self.assertAlmostEqual(report["total"], 0.1, delta=0.03)
        notes = str(report["notes"])
        self.assertRegex(notes, "statically.*ulimit -l")
        self.assertNotIn("paranoid", notes)

    def test_repeated_runs_keep_the_timer(self):
        maps = f"/proc/{self.hold().pid}/maps"
        script = f"touch release; while grep -q perf_event {maps}; do sleep 0.1; done"
        report = self.limited("--repeat", 2, "--", "sh", "-c", script, view="info")
        self.assertIn("timer", report["info"]["perf"]["sampled"])

    def test_a_run_that_finds_none_left_does_not_lower_the_mean(self):
        if resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] in range(os.cpu_count() << 18):
            self.skipTest("needs a higher `ulimit -l`")
        self.hold()
        lower = 'prlimit --memlock=0 --pid $(cut -d" " -f4 /proc/$PPID/stat)'
        command = "--repeat", 2, "--", "sh", "-c", f"{lower}; {self.plain} first 100"
        refusal = self.launch(*command, before=LONER, viewer=self.viewer, status=1)
        self.assertRegex(refusal, "Run 2 cannot be sampled.*ulimit -l")
