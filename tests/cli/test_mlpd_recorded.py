"""Files that Mono wrote: known programs, the corpus, and mprof-report as the peer."""

import csv
import os
import re
import subprocess
import time

from support import PROGRAMS, Case, corpus, need, private_network, run

# In this locale the class library throws nothing of its own.
QUIET = {"LC_ALL": "C"}


def peer(path, *options):
    return run("mprof-report", "--verbose", *options, path).stdout


def totals(report):
    return {metric["name"]: metric["total"] for metric in report["metrics"]}


class CallChecks:
    def check_known_calls(self, path, other_leaves=0):
        flat = self.report(path)
        self.assertEqual((flat["format"], flat["metric"]), ("mlpd", "time"))
        self.assertEqual(flat.row("Calls:Fib (int)")["calls"], 21891)
        self.assertEqual(flat.row("Calls:Leaf ()")["calls"], 1000 + other_leaves)
        callers = self.report(path, "-f", "Calls:Leaf ()", "--min", "0", view="callers")
        self.assertEqual(callers.row("Calls:Left ()")["calls"], 300)
        self.assertEqual(callers.row("Calls:Right ()")["calls"], 700)
        nap = flat.row("Calls:Nap (int)")
        self.assertEqual(nap["calls"], 5)
        self.assertGreaterEqual(nap["total"], 0.2)
        # Five nested frames around one sleep count once.
        self.assertLess(nap["total"], flat["total"])
        self.assertEqual(totals(flat)["throws"], 25)


class Programs(Case, CallChecks):
    @classmethod
    def setUpClass(cls):
        need("mono", "mcs", "mprof-report")
        super().setUpClass()
        cls.program = cls.shared / "Known.exe"
        run("mcs", "-warn:0", f"-out:{cls.program}", PROGRAMS / "mlpd/Known.cs")

    def record(self, options, scene):
        path = self.dir / f"{scene}.mlpd"
        run("mono", f"--profile=log:{options},output={path}", self.program, scene, env=QUIET)
        return path

    def sample_every_thread(self, scene):
        """Mono never samples a thread again once it has dropped a signal, as its counters show."""
        for _ in range(20):
            path = self.record("sample-real=1000", scene)
            counters = peer(path, "--reports=counters")
            sent, accepted = (
                re.findall(rf"Sampling signals {fate} *: (\d+)", counters)[-1]
                for fate in ("sent", "accepted")
            )
            if sent == accepted:
                return path
            path.unlink()
        self.fail("Mono dropped a signal in every run")

    def test_calls_follow_from_the_text(self):
        path = self.record("calls,calldepth=1000", "calls")
        self.check_known_calls(path, other_leaves=25)
        flat = self.report(path)
        self.assertEqual(flat.row("Calls:Dive (int)")["calls"], 300)
        self.assertEqual(flat.row("Calls:Quit ()")["calls"], 1)
        self.assertEqual(flat.codes(), [])
        # The handler's call is not below the frames that the exception left.
        callers = self.report(path, "-f", "Calls:Leaf ()", "--min", "0", view="callers")
        direct = {row["name"] for row in callers["rows"] if row["depth"] == 1}
        self.assertEqual(direct, {"Calls:Left ()", "Calls:Right ()", "Calls:Recover ()"})
        self.assertEqual(self.report(path, "-m", "throws").row("Calls:Refuse ()")["self"], 25)

    def test_self_times_and_calls_equal_the_peers(self):
        path = self.record("calls", "calls")
        flat = self.report(path, "--wrappers")
        theirs = peer(path, "--reports=call")
        rows = re.findall(r"^ +\d+ +(\d+) +(\d+) (.+)$", theirs, re.M)
        names = [name for _, _, name in rows]
        self.assertGreater(len(rows), 10)
        for milliseconds, calls, name in rows:
            if names.count(name) == 1:
                self.assertEqual(flat.row(name)["calls"], int(calls), name)
                self.assertEqual(round(flat.row(name)["self"] * 1e9) // 10**6, int(milliseconds))
        self.assertEqual(totals(flat)["calls"], int(re.search(r"Total calls: (\d+)", theirs)[1]))
        self.assertIn("calldepth", flat.note("cut-stacks"))

    def test_zip_gives_the_same_calls(self):
        self.check_known_calls(self.record("calls,zip", "calls"), other_leaves=25)

    def test_allocations_by_type_site_and_thread(self):
        for options in "alloc", "alloc,calls":
            with self.subTest(options):
                path = self.record(options, "allocations")
                types = self.report(path, "-m", "alloc-bytes", "--by", "type")
                self.assertEqual(types.row("Ticket")["self"], 10000 * 32)
                self.assertEqual(types.row("Parcel")["self"], 500 * 24)
                self.assertNotIn("[unknown]", types.names())
                # Mono 6.14 prints a stray "d".
                size, count = re.search(
                    r"allocated: (\d+) bytes in (\d+)d? objects", peer(path, "--reports=alloc")
                ).groups()
                self.assertEqual(totals(types)["alloc-bytes"], int(size))
                self.assertEqual(totals(types)["alloc-count"], int(count))

                sites = self.report(path, "-m", "alloc-count")
                self.assertEqual(sites.row("Allocations:Tickets (int)")["self"], 10000)
                threads = self.report(path, "-m", "alloc-count", "-f", ":Tickets", view="threads")
                for clerk in range(1, 5):
                    self.assertEqual(threads.row(f"clerk-{clerk}")["total"], 1000 * clerk)

    def test_wrappers_show_only_when_asked_for(self):
        path = self.record("alloc", "allocations")
        self.assertFalse([n for n in self.report(path).names() if "(wrapper alloc)" in n])
        shown = self.report(path, "--wrappers")
        self.assertEqual(shown.row("Allocations:Tickets (int)")["self"], 0)
        self.assertEqual(shown.row("Allocations:Tickets (int)")["total"], 10000 * 32)

    def test_types_of_unloaded_domains_stay_apart(self):
        types = self.report(self.record("alloc", "domains"), "-m", "alloc-count", "--by", "type")
        leases = {re.sub(r".*Lease", "", r["name"]): r["self"] for r in types["rows"]}
        self.assertEqual((leases["<Ticket>"], leases["<Parcel>"]), (300, 21))

    def test_a_throw_has_a_type_when_allocations_are_recorded(self):
        types = self.report(self.record("alloc", "calls"), "-m", "throws", "--by", "type")
        self.assertEqual(types.row("Refusal")["self"], 25)

    def test_lock_waits(self):
        path = self.record("monitor", "lock")
        threads = self.report(path, "-m", "lock-wait", "-f", "Knock", view="threads")
        for visitor in 1, 2, 3:
            self.assertGreaterEqual(threads.row(f"visitor-{visitor}")["total"], 0.2)
        waits = int(re.search(r"Lock contentions: (\d+)", peer(path, "--reports=monitor"))[1])
        self.assertEqual(self.report(path, view="info")["info"]["locks"]["waits"], waits)

    def test_sleeping_threads_are_left_out_until_asked_for(self):
        path = self.sample_every_thread("work")
        busy = self.report(path)
        self.assertEqual(busy.names()[0], "Waits:Spin ()")
        self.assertIn("--idle", busy.note("idle-hidden"))
        everything = self.report(path, "--idle")
        theirs = re.search(r"Managed hits: +(\d+).*", peer(path, "--reports=sample"))
        self.assertGreaterEqual(busy["total"], int(theirs[1]))
        asleep = everything.row("Waits:Doze ()")["total"]
        self.assertGreater(asleep, busy.row("Waits:Spin ()")["self"] / 2)
        dozing = [row["total"] for row in busy["rows"] if row["name"] == "Waits:Doze ()"]
        self.assertLess(sum(dozing), asleep / 4)

    def test_samples_on_the_wall_clock_give_each_wait_its_time_and_kind(self):
        path = self.sample_every_thread("lock")
        report = self.report(path, "-m", "wall", "--idle")
        # Three visitors wait at the door while its holder sleeps for 0.2 s.
        self.assertGreater(report.row("[waiting: sleep]")["self"], 0.15)
        self.assertGreater(report.row("[waiting: lock]")["self"], 3 * 0.15)
        self.assertLess(report.row("Waits:Knock ()")["total"], 3 * report["duration"])
        self.assertNotIn("[asleep]", report.names())

    def test_heap_shows_what_leaks_and_who_holds_it(self):
        path = self.record("heapshot", "leaks")
        heap = self.report(path, "--shot", "2", "--base-shot", "1", view="heap")
        link, cargo = heap.row("Link"), heap.row("Cargo")
        self.assertEqual((link["count"], link["base_count"]), (2000, 1000))
        self.assertEqual((link["bytes"], cargo["bytes"]), (2000 * 32, 2000 * 48))
        self.assertEqual(link["retained"], 2000 * (32 + 48))
        self.assertEqual(heap.names()[:3], ["Cargo", "Link", "Ticket"])
        theirs = re.findall(r"size: (\d+), object count: (\d+)", peer(path, "--reports=heapshot"))
        self.assertEqual((heap["bytes"], heap["objects"]), tuple(map(int, theirs[1])))

        tickets = ["Ticket", "Ticket[]", "System.Collections.Generic.List<Ticket>"]
        for count, chain in (2000, ["Cargo", "Link"]), (500, tickets):
            options = []
            for held, holder in zip(chain, chain[1:] + ["[static] Leaks"]):
                options += ["--holders", held]
                rows = self.report(path, "--shot", "2", *options, view="heap")["rows"]
                self.assertEqual([(row["name"], row["count"]) for row in rows], [(holder, count)])

    def test_info_has_the_summaries(self):
        path = self.record("heapshot,counter", "leaks")
        info, theirs = self.report(path, view="info")["info"], peer(
            path, "--reports=gc,jit,metadata"
        )

        def figure(label):
            return int(re.search(label + r": (\d+)", theirs)[1])

        self.assertEqual(info["executable"], str(self.program))
        self.assertIn("heapshot,counter", info["header"]["options"])
        self.assertEqual(info["gc"]["major_collections"], figure("Gen1 collections"))
        self.assertEqual(info["gc"]["resizes"], figure("GC resizes"))
        self.assertEqual(info["gc"]["moves"], figure("Object moves"))
        self.assertGreater(info["gc"]["pause_time"], info["gc"]["major_time"])
        self.assertEqual(info["jit"]["code_size"], figure("Generated code size"))
        self.assertEqual(len(info["metadata"]["images"]), figure("Loaded images"))
        self.assertIn("Finalizer", info["threads"]["names"])
        self.assertGreater(info["counters"]["working_set"], 2**20)

    def test_plain_log_names_the_missing_options(self):
        message = self.refusal(self.record("nocounters", "allocations"))
        for word in "log:nocounters", "`calls`", "`sample`", "`alloc`", "`heapshot`":
            self.assertIn(word, message)

    def test_a_killed_run_keeps_its_open_calls(self):
        path = self.dir / "killed.mlpd"
        command = ["mono", f"--profile=log:calls,output={path}", self.program, "hang"]
        with subprocess.Popen([*private_network(), *command], env={**os.environ, **QUIET}) as mono:
            try:
                deadline = time.monotonic() + 120
                while "Known:Main" not in self.proftui(path, status=(0, 1)).stdout:
                    self.assertLess(time.monotonic(), deadline)
                    time.sleep(0.1)
            finally:
                mono.kill()
        self.assertEqual(self.report(path).row("Known:Main (string[])")["calls"], 1)


class Corpus(Case, CallChecks):
    def test_grand_totals(self):
        with open(corpus("mlpd/expected.tsv")) as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        self.assertEqual(len(rows), len(list(corpus("mlpd").glob("*.mlpd"))))
        for row in rows:
            with self.subTest(row["file"]):
                report = self.report(corpus("mlpd") / row["file"], view="info")
                ours = [totals(report).get(m, 0) for m in ("calls", "alloc-count", "alloc-bytes")]
                listed = [int(row[key]) for key in ("calls", "allocations", "allocated_bytes")]
                self.assertEqual(ours, listed)
                self.assertFalse({"damaged", "truncated"} & set(report.codes()))

    def test_calls(self):
        for version in 4, 7, 10, 12, 13, 16:
            with self.subTest(version):
                self.check_known_calls(corpus(f"mlpd/v{version}-calls.mlpd"))

    def test_heap_shots(self):
        for version in 4, 13, 16:
            path = corpus(f"mlpd/v{version}-heapshot.mlpd")
            for shot in range(self.report(path, view="heap")["shots"]):
                with self.subTest(version=version, shot=shot):
                    heap = self.report(path, "--shot", shot + 1, view="heap")
                    node = heap.row("Node")
                    self.assertEqual((node["count"], node["bytes"]), (1000, 32000))
                    self.assertEqual((node["retained"], heap.row("Node[]")["count"]), (32000, 1))
            holders = self.report(path, "--holders", "Node", view="heap")
            self.assertEqual(holders.names()[0], "Node[]")
            self.assertEqual(sum(row["count"] for row in holders["rows"]), 1000)

    def test_samples(self):
        for version in 11, 13:
            with self.subTest(version):
                report = self.report(corpus(f"mlpd/v{version}-samples.mlpd"))
                self.assertIn("idle-hidden", report.codes())
                self.assertTrue([r for r in report["rows"] if ":" in r["name"] and r["total"]])

    def test_locks_that_the_peer_misses(self):
        path = corpus("mlpd/v13-locks.mlpd")
        threads = self.report(path, "-m", "lock-wait", "-f", "Threads:Wait ()", view="threads")
        waiters = sorted(row["name"] for row in threads["rows"] if row["total"])
        self.assertEqual(waiters, [f"worker-{number}" for number in (1, 2, 3, 4)])

    def test_exceptions(self):
        throws = self.report(corpus("mlpd/v12-exceptions.mlpd"), "-m", "throws")
        self.assertEqual(throws["rows"][0]["self"], 25)
        self.assertNotIn("[", throws.names()[0])

    def test_header_only(self):
        self.assertIn("saved no events", self.refusal(corpus("mlpd/v4-header-only.mlpd")))
