"""Stalls, the slowest calls and the timeline, against programs and servers that time themselves."""

import json
import random
import statistics
import subprocess
import time

from live_support import SOURCES, LiveCase, need_perf_events, wait_until
from planted import script, server_with_stalls
from support import PROFTUI, Case, need, private_network, run

MEASURES = True


def lengths_of(output):
    """The planted stalls as (seconds, function, any other times in seconds), longest first."""
    lines = (line.split() for line in output.splitlines())
    stalls = (
        (float(length) / 1e3, name, *(float(other) / 1e3 for other in others))
        for name, length, *others in lines
    )
    return sorted(stalls, reverse=True)


class Planted(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.stalls = cls.build("stalls", "-O1", source="stalls.c")

    def record(self, *options, arguments):
        command = "sh", "-c", 'exec "$@" > own', "sh", self.stalls, *arguments
        self.proftui(*options, "-o", "run.proftui", "--", *command)
        return lengths_of((self.dir / "own").read_text())

    def slowest(self, file="run.proftui"):
        """Its rows, but for stalls that nobody planted and that the program measured too."""
        lines = (self.dir / "held_up").read_text().splitlines()
        held_up = [[float(word) / 1e3 for word in line.split()] for line in lines]

        def is_real_and_unplanted(row):
            # The program's clock starts a little later than the profile's.
            start, end = row["start"] - 0.1, row["start"] + row["duration"]
            excess = sum(length for begun, length in held_up if start < begun < end)
            return row["name"] not in ("rehash", "flush_log") and excess > row["duration"] / 3

        rows = self.report(file, view="slowest")["rows"]
        return [row for row in rows if not is_real_and_unplanted(row)]

    def assert_found(self, planted, period, file="run.proftui"):
        self.assertEqual(len(planted), 5)
        rows = self.slowest(file)
        self.assertGreaterEqual(len(rows), 5, rows)
        for name, state in ("rehash", "running"), ("flush_log", "waiting"):
            found = [row for row in rows[:5] if row["name"] == name]
            own = [(length, off) for length, planted_name, off in planted if planted_name == name]
            self.assertEqual(len(found), len(own), rows)
            for row, (length, off_the_processor) in zip(found, own):
                # No sampler sees which function a thread is in while it has lost the processor.
                unseen = off_the_processor if state == "running" else 0
                self.assertGreaterEqual(row["duration"], length - unseen - 2 * period, (own, rows))
                self.assertLessEqual(row["duration"], length + 2 * period, (own, rows))
                self.assertGreater(row[state], length / 4)
                self.assertTrue(row["estimated"])
                self.assertIn("serve", row["stack"])

    def check(self, sampler, period):
        for mode in "busy", "idle":
            with self.subTest(mode):
                self.assert_found(self.record("--sampler", sampler, arguments=(mode, 3)), period)
                self.record("--sampler", sampler, arguments=(mode, 2, "healthy"))
                self.assertEqual(self.slowest(), [])

    def test_by_perf(self):
        need_perf_events()
        self.check("perf", 0.004)

    def test_by_the_timer(self):
        self.check("timer", 0.004)

    def test_a_long_run_keeps_its_old_stalls(self):
        need_perf_events()
        planted = self.record("-F", "20000", "-m", "cpu-clock", arguments=("busy", 12))
        self.assertGreater(self.report("run.proftui")["samples"], 1 << 17)
        self.assert_found(planted, 0.004)


class Designs(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.servers = cls.build("servers", "-O1", "-pthread", source="servers.c")

    def stalls(self, design):
        """The rows that are not of starting up, and what was planted."""
        need_perf_events()
        command = "sh", "-c", 'exec "$@" > own', "sh", self.servers, design
        rows = self.report("--", *command, view="slowest")["rows"]
        names = {"rehash", "render", "ask_backend", "doze", "mix", "play"}
        rows = [row for row in rows if names.intersection(row["stack"])]
        return rows, lengths_of((self.dir / "own").read_text())

    def assert_found(self, design):
        rows, ((length, name),) = self.stalls(design)
        self.assertEqual([row["name"] for row in rows[:1]], [name])
        self.assertAlmostEqual(rows[0]["duration"], length, delta=length / 10)

    def test_a_thread_for_each_request(self):
        self.assert_found("spawning")

    def test_a_backend_that_is_asked_more_often_than_work_comes(self):
        self.assert_found("backend")

    def test_a_dormant_helper_has_no_stalls(self):
        self.assertEqual(self.stalls("dormant"), ([], []))

    def test_a_loop_of_exactly_one_millisecond_has_no_stalls(self):
        self.assertEqual(self.stalls("paced"), ([], []))


class Redis(LiveCase):
    def ask(self, *words):
        return run("redis-cli", "-s", self.dir / "socket", "--json", *words, check=False).stdout

    def test_the_top_rows_are_those_of_its_slow_log(self):
        need("redis-server", "redis-benchmark")
        need_perf_events()
        quiet = {"stdout": subprocess.DEVNULL}
        socket = self.dir / "socket"
        options = "--port", 0, "--unixsocket", socket, "--save", "", "--enable-debug-command", "yes"
        server = self.start("redis-server", *options, **quiet)
        wait_until(lambda: "PONG" in self.ask("ping"), "it answers")
        self.ask("debug", "populate", 400000)
        self.start("redis-benchmark", "-s", socket, "-n", 10**9, "-t", "get", **quiet)
        self.ask("slowlog", "reset")
        keeps = "--save", "kept", "-o", "run.proftui"
        watcher = self.start(PROFTUI, *keeps, "-p", server.pid, stderr=subprocess.DEVNULL)
        wait_until(lambda: any((self.dir / "kept").rglob("*perf.data*")), "it is recording")
        for words in [("keys", "none*"), ("debug", "sleep", 0.15)] * 2:
            time.sleep(0.7)
            self.ask(*words)
        time.sleep(0.7)
        watcher.terminate()
        watcher.wait()
        log = sorted(
            (entry[2] / 1e6, entry[3][0]) for entry in json.loads(self.ask("slowlog", "get"))
        )
        rows = self.report("run.proftui", view="slowest")["rows"][:4]
        for command in "keys", "debug":
            own = [length for length, name in reversed(log) if name == command]
            found = [row["duration"] for row in rows if f"{command}Command" in row["stack"]]
            self.assertEqual(len(found), 2, rows)
            for length, seen in zip(own, found):
                self.assertAlmostEqual(seen, length, delta=0.004 + length / 10)


class Mono(Case):
    def test_calls_agree_with_the_stopwatch(self):
        need("mono", "mcs")
        run("mcs", "-out:r.exe", SOURCES / "Requests.cs", cwd=self.dir)
        command = *private_network(), "mono", "--profile=log:calls,output=r.mlpd", "r.exe"
        own = list(map(float, run(*command, cwd=self.dir, env={"LC_ALL": "C"}).stdout.split()))
        self.proftui("r.mlpd", "-o", "r.proftui")
        for file in "r.mlpd", "r.proftui":
            report = self.report(file, "-f", "Requests:Handle", view="slowest")
            durations = report["durations"]
            self.assertEqual((durations["count"], durations["estimated"]), (200, False))
            self.assertAlmostEqual(durations["median"], statistics.median(own), delta=0.0002)
            for row, length in zip(report["rows"][:3], sorted(own, reverse=True)):
                self.assertAlmostEqual(row["duration"], length, delta=0.001)
                self.assertFalse(row["estimated"])


class FromText(Case):
    def setUp(self):
        super().setUp()
        self.file = self.write("server.txt", server_with_stalls())

    def stalls(self, *arguments):
        rows = self.report(*arguments, view="slowest")["rows"]
        return [(row["name"], round(row["duration"], 2), round(row["start"])) for row in rows]

    def test_the_stalls_and_their_filters(self):
        both = [("rehash", 0.2, 20), ("expire", 0.1, 5)]
        self.assertEqual(self.stalls(self.file), both)
        self.assertEqual(self.stalls(self.file, "--time", "0-10"), both[1:])
        self.assertEqual(self.stalls(self.file, "--focus", "rehash"), both[:1])
        self.assertEqual(self.stalls(self.file, "--top", "1"), both[:1])
        self.assertEqual(self.stalls(self.file, "-t", "worker"), [])
        self.assertIn("~0.20 s", self.proftui(self.file, "-r", "slowest").stdout)

    def test_a_run_that_a_small_drift_in_a_share_would_explain_is_no_stall(self):
        """Chance gives 42 in a row once in 3,000 such runs, but once in 100 at a share of 0.8."""
        for length, expected in (42, []), (90, ["hot"]):
            dice = random.Random(2)
            steps = ["hot" if dice.random() < 0.71 else "cold" for _ in range(750)]
            steps[300:300] = ["cold", *["hot"] * length, "cold"]
            text = script([("app", 1, n / 100, f"main;{step}") for n, step in enumerate(steps)])
            self.assertEqual([row[0] for row in self.stalls(self.write("hot.txt", text))], expected)

    def test_a_steady_loop_whose_samples_often_fall_alike_has_no_stalls(self):
        """Its length wanders, so at times a whole number of turns fits between two samples."""
        for seed in range(12):
            dice, phase, step, samples = random.Random(seed), 0, 0, []
            for n in range(5000):
                step += dice.gauss(0, 0.08)
                phase = (phase + step) % 1
                name = "look_up" if phase < 0.64 else "parse" if phase < 0.83 else "reply"
                samples.append(("app", 1, n / 1000, f"main;{name}"))
            file = self.write("loop.txt", script(samples, period=10**6))
            self.assertEqual(self.stalls(file), [], seed)

    def test_a_slow_request_among_those_of_several_samples(self):
        lengths = [5] * 500 + [120] + [5] * 500
        steps = [step for length in lengths for step in ["handle"] * length + ["read"] * 6]
        samples = [("app", 1, n / 1000, f"main;{step}") for n, step in enumerate(steps)]
        file = self.write("requests.txt", script(samples, period=10**6))
        self.assertEqual([row[:2] for row in self.stalls(file)], [("handle", 0.12)])

    def test_chance_runs_of_a_hot_function_are_no_stalls(self):
        dice = random.Random(1)
        for share in 0.5, 0.9, 0.99, 0.9995:
            stacks = ("main;hot" if dice.random() < share else "main;cold" for _ in range(20000))
            text = script([("app", 1, n / 100, stack) for n, stack in enumerate(stacks)])
            self.assertEqual(self.stalls(self.write("hot.txt", text)), [], share)

    def test_a_row_is_named_for_the_function_that_has_most_of_it(self):
        stacks = [f"main;serve;{step}" for step in ("parse", "reply")] * 1000
        stacks[500:520] = [f"main;serve;rehash;{step}" for step in "aabcd" * 4]
        text = script([("app", 1, n / 100, stack) for n, stack in enumerate(stacks)])
        self.assertEqual(self.stalls(self.write("spread.txt", text)), [("rehash", 0.2, 5)])

    def test_a_stall_goes_on_while_another_program_has_the_processor(self):
        """Both get 4 ms in turn, and `rehash` takes 25 of the turns."""
        times = [turn * 0.008 + n * 0.001 for turn in range(500) for n in range(4)]
        stacks = ["main;parse", "main;reply"] * 1000
        stacks[500:600] = ["main;rehash"] * 100
        text = script([("app", 1, *sample) for sample in zip(times, stacks)], period=10**6)
        self.assertEqual(self.stalls(self.write("shared.txt", text)), [("rehash", 0.2, 1)])

    def test_requests_that_all_take_as_long_are_no_stalls(self):
        """Each takes 15 ms of every 400, but for one that takes 300."""
        lengths = [15] * 50
        for slow in [], [("render", 0.3, 10)]:
            lengths[25] = 300 if slow else 15
            times = [n * 0.4 + k / 1000 for n, length in enumerate(lengths) for k in range(length)]
            stacks = (
                "main;parse" if round(time * 1000) % 400 < 2 else "main;render" for time in times
            )
            text = script([("app", 1, *sample) for sample in zip(times, stacks)], period=10**6)
            self.assertEqual(self.stalls(self.write("steady.txt", text)), slow)

    def test_a_run_of_different_system_calls_is_no_stall(self):
        stacks = [
            "main;parse",
            "main;read;do_syscall_64",
            "main;reply",
            "main;write;do_syscall_64",
        ] * 500
        stacks[500:560] = ["main;read;do_syscall_64", "main;write;do_syscall_64"] * 30
        text = script([("app", 1, n / 100, stack) for n, stack in enumerate(stacks)])
        text = text.replace("do_syscall_64 (/bin/app)", "do_syscall_64 ([kernel.kallsyms])")
        self.assertEqual(self.stalls(self.write("calls.txt", text)), [])

    def test_the_timeline_is_in_order(self):
        report = self.report(self.file, "--time", "19.95-20.3", "-t", "server", view="timeline")
        rows = report["rows"]
        self.assertEqual([row["start"] for row in rows], sorted(row["start"] for row in rows))
        row = report.row("rehash")
        self.assertEqual((row["depth"], row["tid"], row["estimated"]), (2, 100, True))
        self.assertAlmostEqual(row["duration"], 0.2)

    def test_trace_events_nest(self):
        self.proftui(self.file, "-o", "run.trace.json")
        events = json.loads((self.dir / "run.trace.json").read_text())["traceEvents"]
        names = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
        self.assertEqual(names, {100: "server", 101: "worker"})
        boxes = [event for event in events if event["ph"] == "X" and event["tid"] == 100]
        self.assertEqual([box["dur"] for box in boxes if box["name"] == "rehash"], [200000])
        ends = []
        for box in boxes:
            ends = [end for end in ends if end > box["ts"]] + [box["ts"] + box["dur"]]
            self.assertEqual(ends, sorted(ends, reverse=True))

    def test_a_snapshot_of_hours_keeps_the_first_stall_and_the_last_minutes(self):
        long = self.write("long.txt", server_with_stalls(samples=300000))
        self.proftui(long, "-o", "long.proftui")
        self.proftui("long.proftui", "-o", "again.proftui")
        for file in "long.proftui", "again.proftui":
            self.assertEqual(self.stalls(file), [("rehash", 0.2, 20), ("expire", 0.1, 5)])
            recent = "--time", "2900-2910"
            self.assertEqual(
                *(self.report(each, *recent, view="timeline")["rows"] for each in (file, long))
            )

    def test_a_profile_with_no_times_says_what_has_them(self):
        message = self.refusal(self.write("a.folded", "main;work 5\n"), "-r", "slowest")
        self.assertIn("holds no times", message)
