"""V8's profiles, against what the files themselves count."""

import collections
import json

from support import DATA, PROGRAMS, Case, need, run

SAMPLE = DATA / "samples/v8-app.cpuprofile"
HOT_LINE = 7


def node(number, name, *children, url="file:///srv/a.js", line=0, **more):
    frame = {"functionName": name, "url": url, "lineNumber": line, "columnNumber": 0}
    return {"id": number, "callFrame": frame, "children": children, **more}


def built_in(number, name, *children):
    return node(number, name, *children, url="", line=-1)


def microseconds_by_name(profile):
    """Each sample lasts until the next, as in Chrome's DevTools."""
    names = {node["id"]: node["callFrame"]["functionName"] for node in profile["nodes"]}
    times, clock = [], profile["startTime"]
    for delta in profile["timeDeltas"]:
        clock += delta
        times.append(max([clock, *times[-1:]]))
    sums = collections.Counter()
    for sample, start, end in zip(profile["samples"], times, [*times[1:], profile["endTime"]]):
        sums[names[sample]] += end - start
    return sums


class Recorded(Case):
    def test_node(self):
        need("node")
        script = self.write("my app/app.js", (PROGRAMS / "docs/app.js").read_text())
        run("node", "--cpu-prof", "--heap-prof", script, cwd=self.dir)
        path = next(self.dir.glob("CPU.*"))
        expected = microseconds_by_name(json.loads(path.read_text()))
        report = self.report(path, "--idle")
        self.assertAlmostEqual(report["total"], sum(expected.values()) / 1e6, 6)
        self.assertAlmostEqual(report.row("work")["self"], expected["work"] / 1e6, 6)
        self.assertEqual(report.row("work")["module"], "app.js")
        hottest = max(self.report(path, "-f", "work", view="source")["rows"], key=self_cost)
        self.assertEqual(hottest["line"], HOT_LINE)
        self.assertIn("Math.sin", hottest["text"])
        own = self.report(path, "--own")
        self.assertFalse([row for row in own["rows"] if "node:" in (row["module"] or "")])
        self.assertIn("order", own.names())
        thread = self.report(path, view="threads")["rows"][0]
        self.assertEqual(thread["pid"], int(path.name.split(".")[3]))

        # 200 arrays of 10,000 words, sampled every 512 KiB.
        heap = self.report(next(self.dir.glob("Heap.*")))
        self.assertEqual((heap["metric"], heap.names()[0]), ("heap-bytes", "keep"))

    def test_a_cut_file_still_has_its_counts(self):
        text = SAMPLE.read_text()
        nodes = json.loads(text)["nodes"]
        hits = sum(n["hitCount"] for n in nodes if n["callFrame"]["functionName"] == "work")
        report = self.report(self.write("cut", text[:-40]))
        self.assertEqual((report["metric"], report.row("work")["self"]), ("samples", hits))
        self.assertIn("no times", report.note("truncated"))

    def test_a_stray_comma_is_damage(self):
        text = SAMPLE.read_text().replace('],"timeDeltas"', ',],"timeDeltas"')
        self.assertIn("damaged", self.report(self.write("a.cpuprofile", text)).codes())

    def test_the_time_after_the_sampler_stopped_is_no_functions(self):
        nodes = [built_in(1, "(root)", 2, 3), node(2, "a"), node(3, "b")]
        profile = {"nodes": nodes, "startTime": 0, "endTime": 10**7}
        profile |= {"samples": [2] * 9 + [3], "timeDeltas": [1000] * 10}
        report = self.report(self.write("a.cpuprofile", json.dumps(profile)))
        self.assertEqual((report.row("a")["self"], report.row("b")["self"]), (0.009, 0.001))

    def trace_of(self, *profiles):
        nodes = [built_in(1, "(root)", 2, 3), node(2, "a"), node(3, "b")]
        events = []
        for number, (start, sampled, deltas) in enumerate(profiles):
            event = {"ph": "P", "pid": 1, "tid": 1, "id": number, "ts": start}
            chunk = {"cpuProfile": {"nodes": nodes, "samples": [sampled] * 5}, "timeDeltas": deltas}
            events.append(event | {"name": "Profile", "args": {"data": {"startTime": start}}})
            events.append(event | {"name": "ProfileChunk", "args": {"data": chunk}})
        return self.write("trace.json", json.dumps(events))

    def test_the_profiles_of_a_trace_in_any_order(self):
        report = self.report(self.trace_of((10**6, 3, [1000] * 5), (0, 2, [1000] * 5)))
        self.assertEqual((report.row("a")["self"], report.row("b")["self"]), (0.005, 0.005))

    def test_a_time_in_a_trace_that_is_no_number(self):
        report = self.report(self.trace_of((0, 2, [1000, "x", 1000, 1000, 1000])))
        self.assertIn("could not be read", report.note("damaged"))

    def test_the_samples_in_a_trace(self):
        path = DATA / "samples/chrome-node.json"
        trace = json.loads(path.read_text())
        events = [event for event in trace["traceEvents"] if event["ph"] == "P"]
        chunks = [event["args"]["data"].get("cpuProfile", {}) for event in events]
        nodes = [node for chunk in chunks for node in chunk.get("nodes", [])]
        ids = {node["id"] for node in nodes if node["callFrame"]["functionName"] == "work"}
        count = sum(sample in ids for chunk in chunks for sample in chunk.get("samples", []))
        report = self.report(path, "-m", "js-time")
        self.assertEqual(report.row("work")["self_samples"], count)

        # A second profiler in the same thread adds no time.
        trace["traceEvents"] += [{**event, "id": "0x9"} for event in events]
        twice = self.report(self.write("twice", json.dumps(trace)), "-m", "js-time")
        self.assertEqual(twice["total"], report["total"])


def self_cost(row):
    return row["self"] or 0


class Built(Case):
    def profile(self, nodes, samples, deltas=None, end=None):
        deltas = deltas or [1000] * len(samples)
        times = {"startTime": 0, "endTime": end or sum(deltas) + 1000, "timeDeltas": deltas}
        return self.write("p", json.dumps({"nodes": nodes, "samples": samples, **times}))

    def test_lines_have_their_ticks(self):
        ticks = [{"line": 3, "ticks": 70}, {"line": 5, "ticks": 20}, {"line": 9, "ticks": 10}]
        nodes = [built_in(1, "(root)", 2), node(2, "f", hitCount=100, positionTicks=ticks)]
        rows = self.report(self.profile(nodes, [2] * 100), "-f", "f", view="source")["rows"]
        self.assertEqual(
            {row["line"]: row["self"] for row in rows if row["self"]}, {3: 0.07, 5: 0.02, 9: 0.01}
        )

    def test_idle_time_namesakes_and_times_out_of_order(self):
        nodes = [node(3, "", line=9), built_in(4, "(idle)"), node(2, "", line=4)]
        nodes.append(built_in(1, "(root)", 2, 3, 4))
        path = self.profile(nodes, [2, 3, 3, 4, 2], [0, 1000, -200, 2200, 4000], end=15000)
        report = self.report(path)
        self.assertEqual(
            [(row["name"], row["self"]) for row in report["rows"]],
            [("(anonymous)", 0.009), ("(anonymous)", 0.002)],
        )
        self.assertEqual(self.report(path, "--idle").row("(idle)")["self"], 0.004)

    def test_the_timeline_and_the_longest_call(self):
        nodes = [built_in(1, "(root)", 2), node(2, "main", 3), node(3, "f", line=5)]
        path = self.profile(nodes, [2] * 10 + [3] * 5 + [2] * 10 + [3] * 30 + [2] * 5)
        expected = [(0.025, 0.03), (0.01, 0.005)]
        calls = self.report(path, "-f", "f", view="slowest")["rows"]
        self.assertEqual([(row["start"], row["duration"]) for row in calls], expected)
        boxes = [row for row in self.report(path, view="timeline")["rows"] if row["name"] == "f"]
        self.assertEqual([(row["start"], row["duration"]) for row in boxes], expected[::-1])

    def test_a_node_that_is_missing_or_its_own_ancestor(self):
        report = self.report(self.profile([node(2, "a", 3), node(3, "b", 2)], [2, 3, 7]))
        self.assertEqual((report["total"], report.row("[unknown]")["self"]), (0.003, 0.001))
        self.assertIn("1 value", report.note("damaged"))
