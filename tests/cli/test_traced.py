"""Exact calls, against programs that count and time their own, and against Redis's own figures."""

import json
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections import namedtuple

from live_support import NOBODY, LiveCase, can_be_nobody, need_breakpoints, open_files, wait_until
from support import PROFTUI, Report, need, run

MEASURES = True
CALLS, DEPTH = 120, 4
# For a launched shell, whose parent is proftui's keeper.
STOP_PROFTUI = """read _ _ _ proftui _ </proc/$PPID/stat; kill -STOP $proftui
while grep -q 'State:.[RSD]' /proc/$proftui/task/*/status; do :; done"""


Lengths = namedtuple("Lengths", "inside around")


def own_lengths(text):
    lines = re.findall(r"^(\d+) (\d+) (\d+)$", text, re.MULTILINE)
    return {int(n): Lengths(int(inside) / 1e9, int(around) / 1e9) for n, inside, around in lines}


def breakpoints_are_set(watcher):
    """The sampler's events and the rings' take two for each CPU, and breakpoints four more."""
    events = sum("perf_event" in file for file in open_files(watcher.pid))
    return events >= 6 * int(run("getconf", "_NPROCESSORS_ONLN").stdout)


class TracedCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        need_breakpoints()
        super().setUpClass()
        cls.shared.chmod(0o755)
        cls.viewer = shutil.copy(PROFTUI, cls.shared)
        cls.user = NOBODY if can_be_nobody() else ()
        cls.traced = cls.build("traced", "-O2", "-pthread", source="traced.c")

    def setUp(self):
        super().setUp()
        self.dir.chmod(0o777)

    def trace(self, name, *command, view="slowest", options=(), before=()):
        """As an ordinary user. The report, and the lengths that the program printed."""
        arguments = "--trace", name, "--report", view, "--format", "json", *options, "--", *command
        done = run(*self.user, *before, self.viewer, *arguments, cwd=self.dir)
        self.errors = done.stderr
        return Report(json.loads(done.stdout)), own_lengths(done.stderr)

    def assert_counted(self, report, calls, timed):
        durations = report["durations"]
        self.assertEqual((durations["count"], durations["untimed"]), (timed, calls - timed))
        self.assertFalse(durations["estimated"])
        self.assertNotIn("estimated", report.codes(), report["notes"])

    def assert_timed(self, report, own, depth=1):
        """To 10 microseconds or 2%, once the unevenness of the breakpoints' cost is allowed for.

        On a busy host one hit costs 10 microseconds and the next 25, and no trace of that reaches
        proftui. The program's two stopwatches show it. A recursion has `depth` levels.
        """
        found = {row["arguments"][0]: row["duration"] for row in report["rows"]}
        self.assertEqual(found.keys(), own.keys())
        self.assertEqual(
            [n for n in own if found[n] > own[n].around], [], "longer than it was seen"
        )
        levels = {n: depth - n % depth for n in own}
        costs = {n: (own[n].around - own[n].inside) / levels[n] for n in own}
        least, most = min(costs.values()), statistics.quantiles(costs.values(), n=4)[2]
        errors = []
        for n, (inside, _) in own.items():
            excess = found[n] - inside
            unevenness = levels[n] * (costs[n] - least if excess > 0 else max(most - costs[n], 0))
            errors.append((abs(excess) - unevenness) / max(10e-6, inside / 50))
        self.assertLess(statistics.quantiles(errors, n=4)[2], 1, [round(e, 1) for e in errors])

    def attach(self, name, pid):
        options = "--trace", name, "-o", "run.proftui", "-p", pid
        watcher = self.start(self.viewer, *options, stderr=subprocess.PIPE)
        wait_until(lambda: breakpoints_are_set(watcher), "it traces")
        time.sleep(0.3)
        return watcher


class Shapes(TracedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        flags = "-pthread", "-x", "c++"
        cls.builds = [
            cls.build(f"shapes{level}", level, *flags, source="traced.c", compiler="g++")
            for level in ("-O0", "-O2")
        ]

    def check(self, shape, name=None, timed=CALLS, depth=1):
        for program in self.builds:
            with self.subTest(program.name):
                report, own = self.trace(name or shape, program, shape)
                self.assert_counted(report, CALLS, timed)
                self.assert_timed(report, own, depth)

    def test_a_plain_function(self):
        self.check("plain")

    def test_recursion(self):
        self.check("recursive", depth=DEPTH)

    def test_a_tail_call(self):
        self.check("tail")

    def test_a_tail_call_through_a_pointer(self):
        self.check("pointer_tail")

    def test_a_cold_part(self):
        self.check("cold")

    def test_longjmp(self):
        self.check("jumping", timed=CALLS * 2 // 3)

    def test_exceptions(self):
        self.check("throwing", timed=CALLS * 2 // 3)

    def test_threads_that_end_within_it(self):
        self.check("ending", timed=CALLS - 4)

    def test_an_exec_within_it(self):
        self.check("execing", timed=CALLS - 1)

    def test_a_forked_child(self):
        self.check("forking", "plain")

    def test_a_loop_at_its_first_instruction(self):
        for program in self.builds:
            self.assert_counted(self.trace("looping", program, "looping")[0], CALLS, CALLS)

    def test_calls_that_cannot_be_told_from_such_a_loop_make_the_count_an_estimate(self):
        name, options = "looping_then_leaving", ("-m", "calls")
        row = self.trace(name, self.traced, "leaving", view="flat", options=options)[0].row(name)
        self.assertTrue(row["calls_estimated"] or row["calls"] == CALLS, row)

    def test_a_jump_to_its_clone_is_no_second_call(self):
        self.assert_counted(self.trace("cloned", self.traced, "cloned")[0], CALLS, CALLS)

    def test_the_return_of_another_function_to_the_same_place_does_not_end_a_call(self):
        report, _ = self.trace("handler", self.traced, "dispatching", 0)
        self.assertEqual(report["durations"]["count"] + report["durations"]["untimed"], 1)
        self.assertEqual([row for row in report["rows"] if (row["duration"] or 0) > 0.39], [])

    def test_nor_does_it_end_one_that_left_by_longjmp(self):
        self.assert_counted(self.trace("handler", self.traced, "escaping")[0], 1, 0)

    def test_nor_does_what_comes_to_that_place_at_once(self):
        """The first calls come before their place has guards."""
        for shape in "recovering", "attempting":
            for program in self.traced, *self.builds:
                report, own = self.trace("escaping", program, shape)
                durations, numbers = report["durations"], [
                    r["arguments"][0] for r in report["rows"]
                ]
                self.assertEqual(durations["count"] + durations["untimed"], CALLS)
                left = [number for number in numbers if number % 3 == 0]
                self.assertEqual(left, [], shape)
                self.assertGreaterEqual(set(numbers), own.keys() - {1})

    def test_nor_when_the_places_would_take_every_breakpoint(self):
        for program in self.builds:
            report, own = self.trace("handing_on_or_throwing", program, "crowded")
            durations = report["durations"]
            self.assertEqual(durations["count"] + durations["untimed"], CALLS)
            self.assertLessEqual({row["arguments"][0] for row in report["rows"]}, own.keys())
            self.assertGreater(durations["count"], len(own) / 5)

    def test_a_place_that_is_busy_with_other_functions_does_not_cost_the_count(self):
        report, own = self.trace("handing_on", self.traced, "serving")
        self.assert_counted(report, CALLS, CALLS)
        self.assert_timed(report, own)

    def test_a_long_first_call_from_an_unknown_place_is_timed(self):
        report, _ = self.trace("handler", self.traced, "dispatching", 500000)
        self.assert_counted(report, 1, 1)
        self.assertGreater(report["durations"]["max"], 0.499)

    def test_more_ways_out_than_breakpoints(self):
        report, own = self.trace("pointer_tail", self.builds[1], "many_sites")
        durations = report["durations"]
        self.assertEqual(durations["count"] + durations["untimed"], CALLS)
        self.assertTrue(durations["estimated"])
        self.assertIn("more ways out", report.note("estimated"))
        self.assert_timed(report, {n: own[n] for n in (r["arguments"][0] for r in report["rows"])})


class Places(TracedCase):
    def test_behind_a_script_in_each_child(self):
        script = f"{self.traced} plain; ({self.traced} plain; true); exec {self.traced} plain"
        self.assert_counted(self.trace("plain", "sh", "-c", script)[0], 3 * CALLS, 3 * CALLS)

    def test_a_library_function_of_the_script_and_its_children(self):
        script = f"{self.traced} ending; ({self.traced} ending; true); exec {self.traced} ending"
        self.assert_counted(self.trace("pthread_exit", "sh", "-c", script)[0], 12, 0)

    def test_a_library_that_is_loaded_twice_and_calls_it_as_it_loads(self):
        plugin = self.build("plugged.so", "-O2", "-shared", "-fPIC", source="plugged.c")
        report, _ = self.trace("plugged", self.traced, "plugged", plugin)
        self.assert_counted(report, 2 * (CALLS + 1), 2 * (CALLS + 1))

    def test_a_library_that_an_attached_program_loads_later(self):
        plugin = self.build("later.so", "-O2", "-shared", "-fPIC", source="plugged.c")
        script = "import ctypes, sys\nprint(flush=True)\n"
        script += "for _ in sys.stdin: print(ctypes.CDLL(sys.argv[1]).plugged(), flush=True)"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        program = self.start(sys.executable, "-c", script, plugin, **pipes)
        program.stdout.readline()
        options = "--trace", "plugged", "-o", "run.proftui", "-p", program.pid
        watcher = self.start(self.viewer, *options, stderr=subprocess.PIPE)
        self.assertIn(b"will be timed once it is", watcher.stderr.readline())
        program.stdin.write(b"\n")
        wait_until(lambda: breakpoints_are_set(watcher), "it traces")
        time.sleep(0.3)
        program.stdin.write(b"\n" * CALLS)
        for _ in range(CALLS + 1):
            program.stdout.readline()
        watcher.terminate()
        self.assertNotIn(b"cannot be timed", watcher.stderr.read())
        self.assertEqual(watcher.wait(), 0)
        row = self.report("run.proftui", "-m", "calls").row("plugged")
        self.assertTrue(row["calls_estimated"])
        self.assertIn(row["calls"], range(CALLS, CALLS + 3))

    def test_stripped_code_by_its_address(self):
        address = re.search(r"^0*(\w+) t plain$", run("nm", self.traced).stdout, re.MULTILINE)[1]
        run("strip", self.traced, "-o", self.dir / "bare")
        report, own = self.trace(f"bare+0x{address}", "./bare", "plain")
        self.assertEqual(report["subject"], f"bare+0x{address}")
        self.assert_counted(report, CALLS, CALLS)
        self.assert_timed(report, own)

    def test_python_waits_for_its_breakpoints_too(self):
        script = f"import os\nfor _ in range({CALLS}): os.getppid()"
        report = self.report(
            "--trace", "getppid", "--", sys.executable, "-c", script, view="slowest"
        )
        self.assert_counted(report, CALLS, CALLS)

    def test_a_static_program(self):
        program = self.build("static", "-O2", "-pthread", "-static", "-w", source="traced.c")
        self.assert_counted(self.trace("plain", program, "plain")[0], CALLS, CALLS)
        unseen = f"{STOP_PROFTUI}; {program} tiny 5; kill -CONT $proftui"
        self.trace("tiny", "sh", "-c", unseen, view="flat")
        self.assertIn("gone again before", self.errors)
        script = f"{unseen}; sleep 0.1; {self.traced} tiny 5"
        report, _ = self.trace("tiny", "sh", "-c", script, view="flat", options=("-m", "calls"))
        self.assertTrue(report.row("tiny")["calls_estimated"])

    def test_programs_do_not_wait_for_a_proftui_that_is_stopped(self):
        programs = f"timeout 4 {self.traced} tiny 5 && touch done"
        script = f"{self.traced} tiny 5; {STOP_PROFTUI}; {programs}; kill -CONT $proftui"
        report, _ = self.trace("tiny", "sh", "-c", script, view="flat", options=("-m", "calls"))
        self.assertTrue((self.dir / "done").exists())
        self.assertTrue(report.row("tiny")["calls_estimated"])

    def test_programs_that_run_together_each_have_their_own_function(self):
        other = self.build("other", "-O1", "-pthread", source="traced.c")
        script = f"{other} awaiting & {self.traced} plain; {self.traced} plain; touch go; wait"
        self.proftui("--trace", "plain", "-o", "run.proftui", "--", "sh", "-c", script)
        rows = self.report("run.proftui", "-m", "calls")["rows"]
        counts = {row["module"]: row["calls"] for row in rows if row["name"] == "plain"}
        self.assertEqual(counts, {"other": CALLS, "traced": 2 * CALLS})
        report = self.report("run.proftui", "-f", "plain", view="slowest")
        self.assert_counted(report, 2 * CALLS, 2 * CALLS)

    def test_a_program_that_counts_its_own_calls_is_not_counted_twice(self):
        program = self.build("counting", "-O1", "-pthread", "-pg", source="traced.c")
        report, _ = self.trace("plain", program, "plain", view="flat")
        self.assertEqual(report.row("plain")["calls"], CALLS)

    def test_the_environment_is_unchanged(self):
        self.trace("plain", "env", "-0", view="info")
        for entry in run(*self.user, "env", "-0", cwd=self.dir).stdout.split("\0"):
            self.assertIn(entry, self.errors)
        self.assertNotIn("LD_PRELOAD", self.errors)

    def test_an_attached_program_goes_on_when_proftui_is_killed(self):
        program = self.start(self.traced, "awaiting", stdout=subprocess.PIPE, text=True)
        watcher = self.attach("plain", program.pid)
        watcher.send_signal(signal.SIGKILL)
        (self.dir / "go").touch()
        self.assertEqual(len(own_lengths(program.stdout.read())), CALLS)
        self.assertEqual(program.wait(), 7)


class Views(TracedCase):
    def test_flat_callers_arguments_and_the_timeline(self):
        report, own = self.trace("plain", self.traced, "plain")
        for row in report["rows"]:
            number = row["arguments"][0]
            self.assertEqual((row["arguments"], row["result"]), ([number, -7, 200], 2 * number + 1))
            self.assertFalse(row["estimated"])
        report, own = self.trace("plain", self.traced, "plain", view="flat")
        self.assertEqual((report.row("plain")["calls"], report.row("main")["calls"]), (CALLS, None))
        self.assertGreater(
            report.row("plain")["time_per_call"],
            statistics.mean(x.inside for x in own.values()) * 0.98,
        )
        report, _ = self.trace(
            "plain", self.traced, "plain", view="callers", options=("-m", "calls")
        )
        self.assertEqual(
            [report.row(f"from_{side}")["calls"] for side in ("left", "right")], [90, 30]
        )
        report, _ = self.trace("plain", self.traced, "plain", view="timeline")
        exact = [row["name"] for row in report["rows"] if not row["estimated"]]
        self.assertEqual(exact, ["plain"] * CALLS)

    def test_a_snapshot_keeps_all_but_the_values_and_the_gate_judges_the_count(self):
        traces = "--trace", "plain", "-m", "calls"
        done = self.proftui(*traces, "-o", "base.proftui", "--", self.traced, "plain")
        report = self.report("base.proftui", "-f", "plain", view="slowest")
        self.assert_counted(report, CALLS, CALLS)
        self.assertFalse([row for row in report["rows"] if "arguments" in row or "result" in row])
        self.assertGreaterEqual(
            report["durations"]["max"], max(own_lengths(done.stderr).values()).inside * 0.98
        )
        last = max(report["rows"], key=lambda row: row["start"])
        after = "-m", "cpu-clock", "--time", f"{last['start'] + 1e-6:.9f}-"
        row = self.report("base.proftui", *after).row("plain")
        self.assertEqual(row["time_per_call"], last["duration"])
        gate = *traces, "--base", "base.proftui", "--fail-above", 1, "--"
        self.proftui(*gate, self.traced, "plain")
        self.proftui(*gate, "sh", "-c", '"$0" plain; "$0" plain', self.traced, status=3)

    def test_a_call_gets_none_of_the_waits_beside_it(self):
        report, _ = self.trace("brief", self.traced, "napping")
        self.assertEqual(statistics.median(row["waiting"] for row in report["rows"]), 0)

    def test_a_call_too_short_to_time_gets_a_bound(self):
        """It takes a few nanoseconds."""
        self.proftui("--trace", "tiny", "-o", "run.proftui", "--", self.traced, "paced", 200)
        slowest = self.proftui("run.proftui", "-f", "tiny", "-r", "slowest", "-n", 0).stdout
        self.assertNotRegex(slowest, r"\d ns")
        self.assertNotRegex(
            self.proftui("run.proftui", "-m", "calls", "-r", "flat").stdout, r"\d ns"
        )
        report = self.report("run.proftui", "-f", "tiny", view="slowest")
        durations = report["durations"]
        cost = self.report("run.proftui", view="info")["info"]["calls"]["cost_of_a_breakpoint"]
        self.assertTrue(cost / 2 <= durations["resolution"] <= cost / 2 + 1.1e-6, (durations, cost))
        lengths = [row["duration"] for row in report["rows"]] + [durations["min"]]
        self.assertEqual([x for x in lengths if x is not None and x < durations["resolution"]], [])
        self.assertEqual(None in lengths, bool(re.search(r"<\d+ us", slowest)))

    def test_a_function_that_never_returns_has_its_calls_in_the_heading(self):
        done = self.proftui("--trace", "exit", "-r", "slowest", "--", self.traced)
        self.assertIn("exit: 1 call, not seen to end", done.stdout)
        self.assertNotIn("No call of it", done.stdout)

    def test_inlined_copies_are_said_not_to_be_counted(self):
        report, _ = self.trace("both", self.traced, "both")
        self.assertEqual(report["durations"]["count"], CALLS)
        self.assertIn("also inlined", report.note("live-limited"))
        self.assertNotIn("live-limited", self.trace("plain", self.traced, "plain")[0].codes())


class Bursts(TracedCase):
    def test_a_frequent_function_gets_an_estimate(self):
        """Its breakpoints would add a fifth to it, whatever they cost here."""
        info = self.trace("tiny", self.traced, "tiny", 1, view="info")[0]["info"]
        length = round(info["calls"]["cost_of_a_breakpoint"] * 10e9)
        report, _ = self.trace("brief", self.traced, "brief", length, view="flat")
        self.assertTrue(report.row("brief")["calls_estimated"])
        self.assertAlmostEqual(report.row("brief")["calls"], 20000, delta=8000)
        self.assertIn("in bursts", report.note("estimated"))

    def test_a_tiny_function_gets_only_a_bound_and_few_of_its_calls_are_stopped(self):
        calls = 300_000_000
        self.proftui("--trace", "tiny", "-o", "run.proftui", "--", self.traced, "tiny", calls)
        row = self.report("run.proftui").row("tiny")
        self.assertIsNone(row["calls"])
        self.assertLess(row["calls_at_least"], calls)
        durations = self.report("run.proftui", "-f", "tiny", view="slowest")["durations"]
        self.assertTrue(durations["estimated"])
        self.assertLess(durations["count"], calls / 1000)
        gate = "-m", "calls", "--base", "run.proftui", "--fail-above", 1, "run.proftui"
        self.assertIn("too often", self.proftui(*gate, status=4).stdout)


class Obstacles(TracedCase):
    def assert_estimated(self, report, reason):
        self.assertRegex(self.errors, f"(?m)^proftui: .* cannot be timed exactly.*{reason}")
        self.assertTrue(report["durations"]["estimated"])
        self.assertTrue(report["rows"])

    def test_perf_refused(self):
        before = self.build("forbid", source="forbid.c"), "perf_event_open"
        report, _ = self.trace("plain", self.traced, "plain", before=before)
        self.assert_estimated(report, "is refused")

    def test_a_debugger_holds_the_breakpoints(self):
        program = self.build("holds", source="holds_breakpoints.c")
        holder = self.start(program, "wait", stdout=subprocess.PIPE)
        holder.stdout.readline()
        done = self.proftui("--trace", "probed", "-p", holder.pid, "--duration", 0.2, "-r", "flat")
        self.assertIn("A debugger or another profiler holds", done.stderr)

    def test_go(self):
        need("go")
        self.write("main.go", "package main\n\nfunc main() {}\n")
        run("go", "build", "-o", "program", "main.go", cwd=self.dir)
        self.trace("main.main", "./program", view="info")
        self.assertIn("Go moves its stacks", self.errors)

    def test_a_name_that_is_nowhere_and_one_that_only_chooses(self):
        self.trace("no_such_function", self.traced, "plain", view="flat")
        self.assertIn("has a function of that name", self.errors)
        self.trace("strlen", self.traced, "plain", view="flat")
        self.assertIn("only chooses among versions", self.errors)

    def test_a_file_cannot_be_traced(self):
        self.assertIn("-p PID", self.refusal("--trace", "main", "gmon.out", status=2))


class Decoding(LiveCase):
    def test_instructions_and_returns_are_where_objdump_has_them(self):
        need_breakpoints()
        libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
        listing = run("objdump", "-d", "-w", "-j", ".text", libc).stdout
        found = re.findall(r"(?m)^ *\w+:\t([\w ]+?) *\t(?:repz |bnd )?(\S+)", listing)
        # objdump joins fwait to the instruction after it.
        known = {code: name for code, name in found if not code.startswith("9b ")}
        self.assertGreater(len(known), 10000)
        decoded = run(PROFTUI.parent / "tools/x86_lengths", input="\n".join(known) + "\n").stdout
        expected = [f"{len(code.split())} {int(name == 'ret')}" for code, name in known.items()]
        wrong = [each for each in zip(known, decoded.splitlines(), expected) if each[1] != each[2]]
        self.assertEqual((len(decoded.splitlines()), wrong), (len(known), []))


class Redis(TracedCase):
    def ask(self, *words):
        return run("redis-cli", "-s", self.dir / "socket", "--json", *words, check=False).stdout

    def test_the_count_and_the_slowest_calls_are_its_own(self):
        need("redis-server")
        options = "--port", 0, "--unixsocket", self.dir / "socket", "--save", ""
        options += "--enable-debug-command", "yes", "--slowlog-log-slower-than", 0
        server = self.start("redis-server", *options, stdout=subprocess.DEVNULL)
        wait_until(lambda: "PONG" in self.ask("ping"), "it answers")
        watcher = self.attach("keysCommand", server.pid)
        self.ask("-r", 300, "-i", 0.001, "keys", "none*")
        for size in 50000, 100000, 200000:
            self.ask("debug", "populate", size)
            self.ask("keys", "none*")
        watcher.terminate()
        watcher.wait()
        calls = re.search(r"cmdstat_keys:calls=(\d+)", self.ask("info", "commandstats"))[1]
        self.assertEqual(self.report("run.proftui").row("keysCommand")["calls"], int(calls))
        log = sorted(json.loads(self.ask("slowlog", "get", 50)))
        own = [entry[2] / 1e6 for entry in log if entry[3][0] == "keys"][-3:]
        rows = self.report("run.proftui", "-f", "keysCommand", view="slowest")["rows"]
        ours = [row["duration"] for row in sorted(rows, key=lambda row: row["start"])[-3:]]
        errors = [(a - b) / (50e-6 + b / 50) for a, b in zip(ours, own, strict=True)]
        # Its stopwatch is outside the call, and it can lose its processor in between.
        self.assertLess(max(errors), 1, (ours, own))
        self.assertGreater(statistics.median(errors), -1, (ours, own))
