"""CPython's own functions and lines, in the system's version and those of `make pythons`."""

import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

from live_support import LiveCase, need_perf_events, need_tick_of_4_ms, wait_until
from support import PROFTUI, PROGRAMS, ROOT, Report, need, run

MEASURES = True

SCRIPTS = PROGRAMS / "python"
SHARES = SCRIPTS / "shares.py"
SYSTEM = Path("/usr/bin/python3")
PYTHONS = [SYSTEM, *sorted(ROOT.glob("build/pythons/3.*/bin/python3"))]
SECONDS = {"score": 0.4, "tally": 0.2, "unpack": 0.1, "calls": 0.5}
CALLEES = {
    "calls": {"a_1", "b_1", "c_1"},
    "a_1": {"a_2"},
    "a_2": {"a_3"},
    "b_1": {"b_2"},
    "c_1": {"c_2"},
}


def line_of(comment, script=SHARES):
    lines = script.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(comment))


def is_possible(stack):
    own = [name for name in stack if re.fullmatch(r"calls|[abc]_\d", name)]
    return own[0] == "calls" and all(b in CALLEES.get(a, ()) for a, b in zip(own, own[1:]))


class PythonTest(LiveCase):
    @classmethod
    def setUpClass(cls):
        need(str(SYSTEM))
        super().setUpClass()
        cls.no_perf = cls.build("forbid", source="forbid.c"), "perf_event_open"

    def each_python(self):
        return [(python, self.subTest(str(python))) for python in PYTHONS]

    def record(self, *command, options=(), before=()):
        run(*before, PROFTUI, *options, "-o", self.dir / "run.proftui", "--", *command)
        return self.dir / "run.proftui"

    def record_attached(self, *python, before=()):
        target = self.start(*python, SHARES, "ready")
        self.await_file("ready")
        snapshot = self.dir / "run.proftui"
        watcher = self.start(
            *before, PROFTUI, "-p", target.pid, "-o", snapshot, stderr=subprocess.PIPE
        )

        def is_watched():
            with contextlib.suppress(OSError):
                files = Path(f"/proc/{watcher.pid}/fd").iterdir()
                return any(os.readlink(fd).endswith(f"/{target.pid}/syscall") for fd in files)

        wait_until(is_watched, "proftui has attached")
        (self.dir / "ready").unlink()
        errors = watcher.communicate(timeout=120)[1]
        self.assertEqual(watcher.returncode, 0, errors)
        return snapshot

    def stacks(self, profile, *options):
        lines = self.proftui("--export", "folded", *options, profile).stdout.splitlines()
        return [(line.rpartition(" ")[0].split(";"), float(line.split()[-1])) for line in lines]

    def hottest_line(self, profile, function, *options):
        source = self.report("--own", "-f", function, *options, profile, view="source")
        return max(source["rows"], key=lambda row: row["total"] or 0)["line"]

    def assert_shares_and_lines(self, profile):
        own = self.report("--own", profile)
        whole = sum(own.row(name)["total"] for name in SECONDS)
        self.assertAlmostEqual(whole, sum(SECONDS.values()), delta=0.15)
        for name, seconds in SECONDS.items():
            share = seconds / sum(SECONDS.values())
            self.assertAlmostEqual(own.row(name)["total"] / whole, share, delta=0.05, msg=name)
        self.assertEqual(own.names()[0], "score")
        self.assertEqual([name for name in own.names() if "Py" in name], [])
        self.assertTrue({"entrées", "Ledger.entrées"} & set(own.names()))
        self.assertEqual(self.hottest_line(profile, "score"), line_of("# the hot line"))
        self.assertEqual(self.hottest_line(profile, "unpack"), line_of("# the native call"))

        brief = [
            (is_possible(stack), weight)
            for stack, weight in self.stacks(profile)
            if any(re.fullmatch(r"calls|[abc]_\d", name) for name in stack)
        ]
        impossible = sum(weight for possible, weight in brief if not possible)
        self.assertLessEqual(impossible, max(1, sum(weight for _, weight in brief) / 100))
        # Most of that time is in the brief calls themselves, and none is taken from them.
        self.assertLess(own.row("calls")["self"], own.row("calls")["total"] * 0.6)

        self.assertEqual(self.hottest_line(profile, "nap", "-m", "wall"), line_of("# the wait"))
        napping = [each for each in self.stacks(profile, "-m", "wall") if "nap" in each[0]]
        stack = ";".join(max(napping, key=lambda each: each[1])[0])
        self.assertRegex(stack, r"Py_RunMain;.*;<module>;main;nap;.*(nanosleep|select)")

    def test_the_layouts_are_those_of_the_headers(self):
        for python, subtest in self.each_python():
            with subtest:
                ask = "import sysconfig; print(sysconfig.get_path('include'))"
                headers = run(python, "-c", ask).stdout.strip()
                need(f"{headers}/Python.h")
                sources = SCRIPTS / "layout.c", ROOT / "src/agent/shared/python_layout.c"
                run("gcc", "-I", headers, "-I", ROOT / "src", *sources, "-o", self.dir / "layout")
                self.assertIn(".minor = ", run(self.dir / "layout").stdout)

    def test_a_loop_in_step_with_the_kernels_tick_gives_no_function_the_time_of_another(self):
        for python, subtest in self.each_python():
            with subtest:
                report = self.report("-m", "cpu-clock", "--", python, SCRIPTS / "clocked.py")
                whole = report.row("frames")["total"]
                self.assertGreater(whole, report["total"] * 0.85)
                for name, share in ("first", 0.25), ("second", 0.75):
                    time = sum(row["total"] for row in report["rows"] if row["name"] == name)
                    self.assertLess(time / whole, share + 0.15, name)

    def test_nor_does_such_a_loop_in_native_code_that_python_calls(self):
        flags = "-O1", "-shared", "-fPIC", "-D_GNU_SOURCE"
        library = self.build("elusive.so", *flags, source="elusive.c")
        call = f"from ctypes import *; CDLL('{library}').main(2, (c_char_p * 2)(b'', b'clocked'))"
        report = self.report("-m", "cpu-clock", "--", SYSTEM, "-c", call)
        whole = report.row("follow_the_clock")["total"]
        for name, share in ("first", 0.3), ("second", 0.7):
            time = sum(row["total"] for row in report["rows"] if row["name"] == name)
            self.assertLess(time / whole, share + 0.15, name)
        self.assertNotIn("--call-graph", str(report["notes"]))

    def test_the_advice_on_such_a_loop_leads_to_its_true_shares(self):
        def assert_true_shares(report):
            first, second = (report.row(name)["total"] for name in ("first", "second"))
            self.assertAlmostEqual(first / (first + second), 0.25, delta=0.12)

        need_tick_of_4_ms()
        command = SYSTEM, SCRIPTS / "clocked.py"
        refused = self.report(self.record(*command, before=self.no_perf))
        self.assertIn("attach to it with -p", refused.note("unsampled"))
        target = self.start(*command)
        assert_true_shares(self.report("-m", "cpu-clock", "-p", target.pid))
        need_perf_events()
        advice = re.search(r"with (--\S+ \w+)", self.report("--", *command).note("unsampled"))
        assert_true_shares(self.report(*advice[1].split(), "--", *command))

    def test_the_standard_librarys_extensions_are_not_ones_own_wherever_they_lie(self):
        work = "import unicodedata\nfor _ in range(300): unicodedata.normalize('NFD', 'é' * 20000)"
        script = self.write("accents.py", work)
        for python, subtest in self.each_python():
            with subtest:
                own = self.report("--own", "-m", "cpu-clock", "--", python, script)
                self.assertEqual(own.names()[0], "<module>")
                modules = {row["module"] or "" for row in own["rows"]}
                self.assertEqual([name for name in modules if "unicodedata" in name], [])

    def test_launched(self):
        for python, subtest in self.each_python():
            with subtest:
                profile = self.record(
                    python, SHARES, before=self.no_perf if python != SYSTEM else ()
                )
                self.assert_shares_and_lines(profile)
                rows = self.report(profile)["rows"]
                self.assertEqual(
                    [row for row in rows if re.match(r"python.*\+0x", row["name"])], []
                )
                inflating = [stack for stack, _ in self.stacks(profile) if "inflate" in stack]
                self.assertTrue(inflating)
                for stack in inflating:
                    self.assertRegex(";".join(stack), r"^_start;.*;<module>;main;unpack;.*inflate")
                self.assertNotIn(
                    "_PyEval_EvalFrameDefault",
                    self.report("--focus", "^main$", "--ignore", "importlib", profile).names(),
                )

    def test_attached_with_perf_refused(self):
        for python, subtest in self.each_python():
            with subtest:
                self.assert_shares_and_lines(self.record_attached(python, before=self.no_perf))

    def test_attached_from_another_processor(self):
        processors = sorted(os.sched_getaffinity(0))
        if len(processors) < 2:
            self.skipTest("needs two processors")
        ours, theirs = (("taskset", "-c", number) for number in processors[:2])
        own = self.report("--own", self.record_attached(*theirs, SYSTEM, before=ours))
        for name, seconds in SECONDS.items():
            self.assertAlmostEqual(own.row(name)["total"], seconds, delta=0.07, msg=name)

    def test_behind_a_script_perf_gives_way_and_a_saved_run_has_it_all(self):
        need_perf_events()
        self.report("--save", "saved", "--", "sh", "-c", f"{SYSTEM} {SHARES}; true")
        self.assert_shares_and_lines(self.dir / "saved/perf.data")

    def test_threads_have_their_names_and_the_gil_a_holder(self):
        script = SCRIPTS / "threads.py"
        for python, subtest in self.each_python():
            with subtest:
                profile = self.record(python, script)
                names = self.report("-m", "wall", "--idle", profile, view="threads").names()
                self.assertLessEqual({"hog", "poller", "idler № 1, with a long name"}, set(names))
                waiting = self.report("-m", "wall", "--type", "GIL", "-t", "poller", profile)
                self.assertGreater(waiting.row("poll")["total"], 0.25)
                holding = self.report("-m", "blocking", "--type", "GIL", "--own", profile)
                self.assertEqual(holding.names()[0], "hog")
                self.assertEqual(
                    self.hottest_line(profile, "hog", "-m", "blocking"),
                    line_of("# holds the GIL", script),
                )

    def test_the_native_heap(self):
        for python, subtest in self.each_python():
            with subtest:
                exact = "-m", "alloc-bytes", "--alloc-interval", "1"
                report = self.report(*exact, "--", python, SCRIPTS / "heap.py")
                self.assertAlmostEqual(report.row("large")["total"], 30e6, delta=1e5)
                self.assertAlmostEqual(report.row("small")["total"], 10e6, delta=1e5)

    def test_reused_addresses_forks_and_deep_stacks(self):
        profile = self.record(SYSTEM, SCRIPTS / "churn.py")
        report, stacks = self.report(profile), self.stacks(profile)
        for name in "made_a", "made_b", "made_c", "forked", "at_depth":
            self.assertAlmostEqual(report.row(name)["total"], 0.1, delta=0.06, msg=name)
        depths = {stack.count("descend") for stack, _ in stacks if "at_depth" in stack}
        self.assertEqual(depths, {901})

    def test_an_unknown_version_gets_a_note_and_no_frames(self):
        program = self.build("python3.99", "-rdynamic", source=SCRIPTS / "future.c")
        for options in (), ("-m", "alloc-bytes"):
            done = self.proftui("--report", "flat", "--format", "json", *options, "--", program)
            report = Report(json.loads(done.stdout))
            self.assertIn("It is 3.99, and proftui reads", report.note("live-limited"))
            self.assertGreater(report.row("_PyEval_EvalFrameDefault")["total"], 0)
