"""Chrome's trace events, against known trees and clang's own totals."""

import collections
import json
import random

from seeds import seeds
from support import DATA, PROFTUI, SANITIZED, Case, need, run


def complete(name, start, duration, tid=1, **more):
    return {"ph": "X", "name": name, "ts": start, "dur": duration, "pid": 1, "tid": tid, **more}


def mark(phase, name, time, tid=1, **more):
    return {"ph": phase, "name": name, "ts": time, "pid": 1, "tid": tid, **more}


def random_calls(chance, start, path=()):
    """Calls as (path, start, end), callers first. Many share an end with their caller."""
    path = (*path, chance.choice("abcde"))
    inner, clock = [], start + chance.choice((0, 0, 5))
    for _ in range(chance.randrange(4) if len(path) < 5 else 0):
        more = random_calls(chance, clock, path)
        inner += more
        clock = more[0][2] + chance.choice((0, 0, 7))
    return [(path, start, clock if inner else clock + chance.randrange(2, 50)), *inner]


class Traces(Case):
    def trace(self, events):
        return self.write("trace.json", json.dumps({"traceEvents": events}))

    def folded(self, path, *options):
        lines = self.proftui(path, "--export", "folded", *options).stdout.splitlines()
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}

    def microseconds(self, events):
        return {stack: time / 1000 for stack, time in self.folded(self.trace(events)).items()}


class Nesting(Traces):
    def test_every_order_gives_the_known_tree(self):
        for seed in seeds(4):
            chance, calls = random.Random(seed), []
            for start in range(0, 10**6, 10**5):
                calls += random_calls(chance, start)
            self_times, counts = collections.Counter(), collections.Counter()
            for path, start, end in calls:
                self_times[";".join(path)] += 1000 * (end - start)
                self_times[";".join(path[:-1])] -= 1000 * (end - start)
                counts[";".join(path)] += 1
            callees_first, paired, open_calls = [], [], []
            for path, start, end in [*calls, (("",), 0, 0)]:
                while len(open_calls) >= len(path):
                    name, began, ended = open_calls.pop()
                    callees_first.append(complete(name, began, ended - began))
                    paired.append(mark("E", name, ended))
                open_calls.append((path[-1], start, end))
                paired.append(mark("B", path[-1], start))
            callers_first = [complete(path[-1], start, end - start) for path, start, end in calls]
            for order, events in enumerate((callers_first, callees_first, paired[:-1])):
                with self.subTest(seed=seed, order=order):
                    self.assertEqual(self.folded(self.trace(events)), dict(+self_times))
                    self.assertEqual(self.folded("trace.json", "-m", "calls"), dict(counts))

    def test_both_kinds_nest_in_each_other(self):
        events = [mark("B", "b", 0), complete("c", 0, 4), mark("E", "b", 10), complete("a", 0, 30)]
        self.assertEqual(self.microseconds(events), {"a": 20, "a;b": 6, "a;b;c": 4})

    def test_an_unfinished_call_lasts_until_the_last_event_of_any_kind(self):
        events = [mark("B", "hang", 0), complete("small", 10, 90, tid=2), mark("i", "crash", 5000)]
        self.assertEqual(self.microseconds(events), {"hang": 5000, "small": 90})

    def test_times_that_no_sum_can_hold(self):
        events = [complete("big", 0, 18 * 10**14, tid) for tid in range(11)]
        report = self.report(self.trace(events))
        self.assertEqual(report["total"], 10 * 18 * 10**8)
        self.assertIn("1 event could not be read", report.note("damaged"))

    def test_calls_of_no_length_keep_their_caller(self):
        marks = ("B", "a", 0), ("B", "b", 5), ("E", "b", 5), ("E", "a", 5), ("B", "c", 5)
        path = self.trace([mark(*words) for words in (*marks, ("E", "c", 5))])
        self.assertEqual(self.folded(path, "-m", "calls"), {"a": 1, "a;b": 1, "c": 1})

    def test_a_call_that_outlasts_its_caller_keeps_its_time(self):
        events = [complete("main", 0, 100), complete("a", 10, 20), complete("b", 20, 30)]
        self.assertEqual(
            self.microseconds(events), {"main": 60, "main;a": 10, "main;a;b": 10, "main;b": 20}
        )
        self.assertEqual(self.report("trace.json").row("b")["calls"], 1)

    def test_rounding_makes_no_false_stack(self):
        events = [complete("a", 0, 20), complete("inner", 10, 11), complete("next", 19, 11)]
        self.assertEqual(self.microseconds(events), {"a": 10, "a;inner": 10, "next": 10})

    def test_ends_that_are_missing_or_spare(self):
        marks = [("B", "main", 0), ("B", "a", 10), ("B", "thrown", 20), ("E", "a", 30)]
        marks += [("E", "linux:schedule", 35), ("B", "b", 40), ("E", "", 50)]
        events = [mark(*words) for words in marks] + [complete("other", 0, 70, tid=2)]
        expected = {"main": 40, "main;a": 10, "main;a;thrown": 10, "main;b": 10, "other": 70}
        self.assertEqual(self.microseconds(events), expected)
        self.assertIn("1 call had not ended", self.report("trace.json").note("estimated"))

    def test_threads_times_and_the_longest_calls(self):
        start = 1_800_000_000_000_000
        names = [mark("M", "thread_name", 0, 2, args={"name": "io"})]
        names += [mark("M", "process_name", 0, args={"name": "server"})]
        text = json.dumps([complete("main", start, 900), complete("read", "A", 2.5, 2)] + names)
        path = self.write("trace.json", text.replace('"A"', f"{start + 100}.125"))
        threads = self.report(path, view="threads")["rows"]
        self.assertEqual([(row["name"], row["tid"]) for row in threads], [("server", 1), ("io", 2)])
        (call,) = self.report(path, "-f", "read", view="slowest")["rows"]
        self.assertEqual(
            (call["start"], call["duration"], call["tid"], call["estimated"]),
            (100.125e-6, 2.5e-6, 2, False),
        )


class Forms(Traces):
    EVENTS = [json.dumps(complete(name, start, 10)) for name, start in zip("abc", (-20, 0, 2e1))]

    def test_whole_files(self):
        listed = ",\n".join(self.EVENTS)
        for text in (
            f"[{listed}]",
            f"[{listed},\n",
            f"[{listed},\n]\n",
            f'{{"traceEvents": [{listed},]}}',
            "\n".join(self.EVENTS),
            f'\ufeff[INFO] tracing\r\n{{"other": [{{"ph": 7}}], "traceEvents": [{listed}]}}\n# end',
        ):
            with self.subTest(text):
                report = self.report(self.write("trace", text))
                self.assertEqual((report["total"], report.codes()), (30e-6, []))

    def test_cut_and_damaged_files(self):
        text = '{"traceEvents": [' + ",".join(self.EVENTS) + "]}"
        report = self.report(self.write("trace", text[:-9]))
        self.assertEqual((sorted(report.names()), report.codes()), (["a", "b"], ["truncated"]))
        report = self.report(self.write("trace", text.replace('"b",', '"b" oops')))
        self.assertEqual((sorted(report.names()), report.codes()), (["a", "c"], ["damaged"]))

    def test_a_trace_with_no_calls_says_what_is_read(self):
        self.assertIn("B, E and X", self.refusal(self.trace([mark("i", "tick", 5)])))

    def test_memory_does_not_follow_the_events(self):
        need("/usr/bin/time")
        pair = '{"ph":"X","name":"f","ts":%d,"dur":2},{"ph":"X","name":"g","ts":%d,"dur":5},\n'
        peaks = []
        for count in (100_000,) if SANITIZED else (200_000, 600_000):
            text = "".join(pair % (10 * i + 1, 10 * i) for i in range(count))
            path = self.write(
                "big", f'[{text}{{"ph":"X","name":"main","ts":0,"dur":{10 * count}}}]'
            )
            done = run("/usr/bin/time", "-f%M", PROFTUI, path, "--export", "folded")
            times = {"main": 5000, "main;g": 3000, "main;g;f": 2000}
            self.assertEqual(
                sorted(done.stdout.splitlines()), [f"{s} {t * count}" for s, t in times.items()]
            )
            peaks.append(int(done.stderr.split()[-1]))
        # The second has 800,000 more calls, which would take 25,000 KiB.
        self.assertLess(peaks[-1] - peaks[0], 8000)
        self.assertIn("Set TMPDIR", self.refusal(path, env={"TMPDIR": str(self.dir / "none")}))


class Writers(Traces):
    def test_clangs_totals(self):
        need("clang++")
        self.write("a.cpp", "#include <utility>\nint f() { return std::make_pair(1, 2).first; }\n")
        run("clang++", "-c", "-ftime-trace", "-ftime-trace-granularity=0", "a.cpp", cwd=self.dir)
        events = json.loads((self.dir / "a.json").read_text())["traceEvents"]
        totals = {e["name"][6:]: e for e in events if e["name"].startswith("Total ")}
        kinds = self.report("a.json", "--by", "module", "--top", "0")
        for kind in "ExecuteCompiler", "Frontend", "Source", "InstantiateClass":
            rounding = 2 * sum(event["name"] == kind for event in events)
            self.assertAlmostEqual(
                kinds.row(kind)["total"] * 1e6, totals[kind]["dur"], delta=rounding
            )
        self.assertEqual(len(self.report("a.json", view="threads")["rows"]), 1)
        names = self.report("a.json", "--top", "0").names()
        self.assertRegex("\n".join(names), r"(?m)^Source /usr/include/c\+\+/\d+/utility$")

    def test_the_headers_of_newer_clang(self):
        header = {"cat": "Source", "id": 0}
        events = [mark("b", "Source", 20, args={"detail": "b.h"}, **header)]
        events += [mark("e", "Source", 30, **header)]
        events += [mark("b", "Source", 10, args={"detail": "a.h"}, **header)]
        events += [mark("e", "Source", 50, **header), complete("Frontend", 0, 60)]
        path = self.write("a.json", json.dumps({"traceEvents": events, "beginningOfTime": 1}))
        self.assertEqual(
            self.folded(path),
            {
                "Frontend": 20000,
                "Frontend;Source a.h": 30000,
                "Frontend;Source a.h;Source b.h": 10000,
            },
        )

    def test_our_own_export(self):
        for name, is_estimate in ("chrome-clang.json", False), ("v8-app.cpuprofile", True):
            path = DATA / "samples" / name
            self.proftui(path, "-o", "again.trace.json")
            fields = "name", "depth", "start", "duration", "estimated"
            before, after = (
                [[row[f] for f in fields] for row in self.report(file, view="timeline")["rows"]]
                for file in (path, "again.trace.json")
            )
            self.assertEqual(after, before)
            self.assertEqual(after[0][-1], is_estimate)
            self.assertEqual(
                self.report("again.trace.json")["rows"][0]["calls"] is None, is_estimate
            )

    def test_py_spys_places(self):
        place = {"cat": "py-spy", "args": {"filename": "/srv/a.py", "line": 7}}
        path = self.trace([mark("B", "f", 0, **place), mark("E", "f", 500, **place)])
        rows = self.report(path, "-f", "f", view="source")["rows"]
        self.assertEqual([(row["line"], row["self"]) for row in rows], [(7, 0.0005)])
