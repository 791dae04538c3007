"""What threads wait for and who holds it, against programs that know."""

import re
import shutil
import subprocess

from live_support import NOBODY, SOURCES, LiveCase, can_be_nobody, need_perf_events, wait_until
from support import PROFTUI, need, run

MEASURES = True
WAYS = "append", "flush_log", "sync_disk"


class CulpritsCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.shared.chmod(0o755)
        cls.culprits = cls.build(
            "culprits", "-O1", "-pthread", "-D_GNU_SOURCE", source="culprits.c"
        )
        cls.viewer = shutil.copy(PROFTUI, cls.shared)
        cls.user = NOBODY if can_be_nobody() else ()
        cls.refused = (*cls.user, cls.build("forbid", source="forbid.c"), "perf_event_open")

    def setUp(self):
        super().setUp()
        self.dir.chmod(0o777)

    def record(self, *arguments, before=None):
        """Into run.proftui, by default as an ordinary user to whom perf is refused."""
        before = self.refused if before is None else before
        return run(*before, self.viewer, "-o", "run.proftui", *arguments, cwd=self.dir).stderr

    def attach(self, mode, before=None):
        """Returns the program's output."""
        command = *self.user, self.culprits, mode, "go"
        target = self.start(*command, stdout=subprocess.PIPE, text=True)
        self.attach_and_say_go(target, before)
        return target.stdout.readline()

    def attach_and_say_go(self, target, before=None):
        before = self.refused if before is None else before
        options = "--save", "kept", "-o", "run.proftui", "-p", target.pid
        watcher = self.start(*before, self.viewer, *options, stderr=subprocess.DEVNULL)
        wait_until(lambda: any((self.dir / "kept").rglob("*perf.data*")), "it is recording")
        self.write("go", "")
        self.assertEqual(watcher.wait(), 0)

    def totals(self, *options, file="run.proftui"):
        return {row["name"]: row["total"] for row in self.report(file, *options)["rows"]}


class Holders(CulpritsCase):
    def assert_shares(self, output, lock, ways=WAYS, file="run.proftui"):
        figures = [int(word) / 1e6 for word in re.search(r"(?m)^(\d+ ){5}\d+", output)[0].split()]
        own, starved = dict(zip(WAYS, figures)), dict(zip(WAYS, figures[3:]))
        totals, whole = self.totals("-m", "blocking", file=file), sum(own.values())
        blocked = self.totals("-m", "blocking", "--by", "object", file=file)[lock]
        self.assertAlmostEqual(blocked, whole, delta=whole / 5)
        self.assertAlmostEqual(blocked, self.totals("--by", "object", file=file)[lock], delta=0.01)
        # A way may lack only what is shown as not sampled, and only if it lacked a processor.
        for way in ways:
            share, where = totals.get(way, 0) / blocked, (way, figures, totals)
            unseen = min(starved[way] / whole, totals.get("[not sampled]", 0) / blocked)
            self.assertLess(share, own[way] / whole + 0.1, where)
            self.assertGreater(share + unseen, own[way] / whole - 0.1, where)
        self.assertLess(totals.get("prepare", 0) / blocked, 0.05, "it never holds the lock")
        threads = self.report(file, "-m", "blocking", view="threads")
        self.assertGreater(threads.row("audit")["total"], blocked * 0.9)

    def test_a_mutex_and_an_rwlock_with_perf_refused(self):
        for mode, lock in ("mutex", "journal"), ("rwlock", "catalog"):
            self.assert_shares(self.record("--", self.culprits, mode), lock)

    def test_attached_and_in_the_saved_file(self):
        need_perf_events()
        output = self.attach("mutex", before=self.user)
        self.assert_shares(output, "journal")
        self.assert_shares(output, "journal", file="kept/perf.data")

    def test_attached_with_no_sampler_only_a_sleeping_holder_has_a_stack(self):
        self.assert_shares(self.attach("mutex"), "journal", ways=["sync_disk"])
        self.assertIn("[not sampled]", self.totals("-m", "blocking"))

    def test_a_convoy_on_one_connection_to_sqlite(self):
        need("/usr/include/sqlite3.h")
        flags = "-O2", "-g", "-pthread", "-D_GNU_SOURCE"
        run("gcc", *flags, SOURCES / "convoy.c", "-lsqlite3", "-o", self.dir / "convoy")
        self.record("--", "./convoy")
        blocking = self.report("run.proftui", "-m", "blocking")
        self.assertGreater(blocking.row("summarise")["total"], blocking["total"] * 0.85)
        self.assertTrue(blocking.row("summarise")["estimated"])
        wall = self.totals("-m", "wall")
        self.assertNotIn("[waiting: condition]", wall)

    def test_what_comes_between_brief_holds_is_not_blamed(self):
        need_perf_events()
        self.record("--", self.culprits, "brief", before=self.user)
        totals = self.totals("-m", "blocking")
        # It is two thirds of the holder's time, and the waiter sleeps for a third of 1.5 s.
        self.assertLess(totals.get("work_unlocked", 0), 0.1, totals)
        self.assertGreater(sum(totals.values()), 0)

    def test_a_bystander_is_not_taken_for_the_holder(self):
        self.record("--", self.culprits, "misleading")
        totals = self.totals("-m", "blocking")
        self.assertNotIn("stand_by", totals)
        self.assertAlmostEqual(totals["[unknown holder]"], 0.2, delta=0.07)
        self.assertAlmostEqual(totals["[not sampled]"], 0.4, delta=0.1)

    def test_a_run_without_contention_says_so(self):
        self.assertIn(
            "wait for a lock", self.refusal("-r", "flat", "-m", "blocking", "--", "sleep", 0.2)
        )


class Objects(CulpritsCase):
    def assert_named(self, output):
        *own, address, port = re.search(r"(?m)^(\d+ ){13}0x\w+ \d+$", output)[0].split()
        own = [int(microseconds) / 1e6 for microseconds in own]
        mutexes, joined, (condition, *reads, file_lock) = own[0:6:2], sum(own[1:6:2]), own[6:]
        ends = f"127.0.0.1:{port}", f"clients of port {port} at 127.0.0.1"
        ends = "pipe from sleep", *ends, "socket service", "clients of service"
        expected = {
            **dict(zip(("accounts", "pool+0x40", address), mutexes)),
            "has_work": condition,
            "thread keeper": joined,
            **dict(zip(ends, reads)),
            str(self.dir / "ledger"): file_lock,
        }
        totals = self.totals("--by", "object", "--idle")
        for name, seconds in expected.items():
            self.assertAlmostEqual(
                totals.get(name, 0), seconds, delta=seconds / 3, msg=(name, totals)
            )
        kinds = self.totals("-m", "wall", "--idle")
        locked = sum(mutexes) + file_lock
        for kind, seconds in ("lock", locked), ("condition", condition), ("join", joined):
            self.assertAlmostEqual(kinds[f"[waiting: {kind}]"], seconds, delta=seconds / 4)
        holders = self.totals("-m", "blocking")
        for name, seconds in ("hold_briefly", sum(mutexes)), ("hold_file", file_lock):
            self.assertAlmostEqual(holders[name], seconds, delta=seconds / 4, msg=holders)

    def test_launched(self):
        output = self.record("--", self.culprits, "objects")
        self.assert_named(output)
        self.assertIn("paths and network peers", output)

    def test_attached(self):
        self.assert_named(self.attach("objects"))

    def test_a_call_that_takes_a_path(self):
        self.record("--", self.culprits, "paths")
        totals = self.totals("--by", "object", "--idle")
        for name in "spool/in", "spool/out":
            self.assertAlmostEqual(totals.get(str(self.dir / name), 0), 0.2, delta=0.07, msg=totals)

    def test_many_like_objects_share_rows(self):
        self.dir /= "run-1"
        self.dir.mkdir()
        self.dir.chmod(0o777)
        self.record("--", self.culprits, "many")
        totals = self.totals("--by", "object", "--idle")
        self.assertLess(len(totals), 80)
        self.assertGreater(totals[str(self.dir / "queue-*")], 0.4)
        self.assertGreater(totals["[other addresses]"], 0.2)

    def test_a_file_lock_that_an_unwatched_process_holds(self):
        need("flock")
        self.start("flock", "-o", "ledger", "sh", "-c", "touch held; exec sleep 1")
        self.await_file("held")
        self.record("--", "flock", "ledger", "true", before=())
        rows = self.report("run.proftui", "-m", "blocking", view="threads")["rows"]
        self.assertEqual(rows[0]["name"], "flock")
        self.assertEqual(self.report("run.proftui", "-m", "blocking").names()[0], "[not sampled]")

    def test_a_pool_with_no_work_is_idle(self):
        self.record("--", self.culprits, "pool")
        report = self.report("run.proftui", "-m", "wall")
        self.assertEqual(report.names()[0], "[waiting: sleep]")
        self.assertIn("8 idle threads", report.note("idle-hidden"))
        self.assertEqual(
            self.report("run.proftui", "-m", "wall", "--idle").names()[0], "[waiting: condition]"
        )

    def test_adas_delay_is_a_sleep(self):
        need("gnatmake")
        self.write(
            "nap.adb",
            "procedure Nap is task T; task body T is begin delay 0.4; end T;"
            " begin delay 0.4; end Nap;",
        )
        run("gnatmake", "-q", "nap.adb", cwd=self.dir)
        self.record("--", "./nap")
        self.assertAlmostEqual(
            self.totals("-m", "wall", "--idle")["[waiting: sleep]"], 0.8, delta=0.15
        )

    def test_monos_sleep_lock_and_join(self):
        need("mono", "mcs")
        run("mcs", f"-out:{self.dir}/turns.exe", SOURCES / "Turns.cs")
        self.record("--", "mono", "turns.exe")
        totals = self.totals("-m", "wall", "--idle")
        for kind, seconds in ("sleep", 0.8), ("lock", 0.4), ("join", 0.8):
            self.assertAlmostEqual(totals.get(f"[waiting: {kind}]", 0), seconds, delta=0.15)
        self.assertEqual(self.report("run.proftui", "-m", "wall").names()[0], "[waiting: sleep]")

    def test_a_file_with_no_waits_is_refused(self):
        self.write("stacks.folded", "main;work 3\n")
        self.assertIn(
            "wall and blocking", self.refusal("-r", "flat", "--by", "object", "stacks.folded")
        )


class Deadlocks(CulpritsCase):
    def test_attaching_names_the_cycle_its_locks_and_its_lines(self):
        lines = (SOURCES / "culprits.c").read_text().splitlines()
        second = next(i for i, line in enumerate(lines, 1) if "pthread_mutex_lock(second)" in line)
        target = self.start(*self.user, self.culprits, "deadlock")
        run("sleep", 0.3)
        self.record("--duration", 0.7, "-p", target.pid)
        note = self.report("run.proftui").note("deadlock")
        self.assertRegex(
            note, rf"Thread {target.pid} .* for accounts, which (\d+) holds. Thread \1 \(transfer\)"
        )
        self.assertIn(f"for journal, which {target.pid} holds", note)
        self.assertEqual(note.count(f"in lock_both (culprits.c:{second})"), 2, note)

    def test_waits_that_give_up_are_none(self):
        self.record("--", self.culprits, "timed")
        report = self.report("run.proftui", "-m", "wall")
        self.assertGreater(report.row("[waiting: lock]")["total"], 1.5)
        self.assertNotIn("deadlock", report.codes())


class Counts(CulpritsCase):
    def test_reads_and_writes(self):
        for record in lambda: self.record("--", self.culprits, "io"), lambda: self.attach("io"):
            record()
            report = self.report("run.proftui", "-m", "wall", "--idle", view="threads")
            counts = {
                name: [
                    report.row(name)[key]
                    for key in ("reads", "read_bytes", "writes", "written_bytes")
                ]
                for name in ("reader", "writer")
            }
            self.assertEqual(counts, {"reader": [700, 700000, 0, 0], "writer": [0, 0, 700, 21000]})

    def test_the_resident_size_over_time(self):
        script = "import os, time; open('ready', 'w')\n"
        script += "while not os.path.exists('go'): time.sleep(0.01)\n"
        script += "time.sleep(0.6); kept = b'x' * (80 << 20)"
        target = self.start(*self.user, "/usr/bin/python3", "-c", f"{script}; time.sleep(0.6)")
        self.await_file("ready")
        self.attach_and_say_go(target)
        steps = self.report("run.proftui", view="info")["info"]["run"]["resident_size"]
        sizes = [float(step.split()[0]) for step in steps if "MiB" in step]
        self.assertAlmostEqual(max(sizes) - sizes[1], 80, delta=8, msg=steps)


class Builds(CulpritsCase):
    """Two steps run side by side, and then one runs alone."""

    def script(self):
        for name in "compile", "link":
            shutil.copy(self.plain, self.dir / name)
        return "sh", "-c", "./compile first 600 & ./compile first 600; wait; ./link second 800; :"

    def assert_latency(self, file):
        rows = self.report(file, "--by", "process", "--sort", "start", view="threads")["rows"]
        self.assertEqual([row["name"] for row in rows][-3:], ["compile", "compile", "link"])
        shell, *steps = rows[-4:]
        self.assertEqual({step["parent"] for step in steps}, {shell["pid"]})
        self.assertGreater(steps[2]["start"], steps[1]["end"] - 0.02)
        self.assertGreater(steps[2]["end"] - steps[2]["start"], 0.78)
        cpu, latency = self.totals(file=file), self.totals("-m", "latency", file=file)
        self.assertAlmostEqual(cpu["first"], 1.2, delta=0.12)
        self.assertAlmostEqual(latency["second"], 0.8, delta=0.1)
        # On a machine with one processor to spare, they take turns.
        elapsed = max(step["end"] for step in steps[:2]) - steps[0]["start"]
        self.assertAlmostEqual(latency["first"], min(elapsed, 1.2), delta=0.15)

    def test_live(self):
        self.record("--", *self.script())
        self.assert_latency("run.proftui")
        tree = self.proftui("-r", "threads", "--sort", "start", "run.proftui").stdout
        self.assertRegex(tree, r"Start +Elapsed")
        columns = [re.search(rf"(?m)^ *\d.*?\d +({name})\b", tree) for name in ("sh", "link")]
        self.assertEqual(
            *(found.start(1) - found.start() + more for found, more in zip(columns, (2, 0)))
        )

    def test_from_perfs_file(self):
        need("perf")
        need_perf_events()
        options = "-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf,1024", "-o", "perf.data"
        run("perf", "record", "-q", "-N", *options, "--", *self.script(), cwd=self.dir)
        self.assert_latency("perf.data")

    def test_a_file_with_no_times_is_refused(self):
        self.write("stacks.folded", "main;work 3\n")
        self.assertIn("their times", self.refusal("-r", "flat", "-m", "latency", "stacks.folded"))
