"""Attaching, MPI ranks, and carrying on where part of the watching is not possible."""

import json
import signal
import subprocess

import gmon_support
from gmon_support import figures_of
from live_support import (
    LiveCase,
    await_idle,
    is_running,
    metrics_of,
    need_perf_events,
    open_files,
    wait_until,
)
from support import PROFTUI, Report, need, run


class Limits(LiveCase):
    def without(self, call, script, *options):
        forbid = self.build("forbid", source="forbid.c")
        command = [
            forbid,
            call,
            PROFTUI,
            "-r",
            "flat",
            "--format",
            "json",
            *options,
            "--",
            self.acts,
        ]
        return Report(json.loads(run(*command, *script.split(), cwd=self.dir).stdout))

    def test_without_perf_events_the_timer_samples(self):
        report = self.without("perf_event_open", "first 100 count 8")
        self.assertEqual(metrics_of(report), ["time", "calls", "cpu-clock", "wall"])
        self.assertNotIn("live-limited", report.codes())
        self.assertEqual(report.row("counted")["calls"], 8)

    def test_without_its_memory_the_file_is_used(self):
        report = self.without("process_vm_readv", "first 200 count 8", "-m", "time")
        self.assertIn("No permission", report.note("live-limited"))
        self.assertEqual(figures_of(report), figures_of(self.report("gmon.out", self.acts)))

    def test_counters_that_are_not_there(self):
        program = self.build("unlinked", source=self.build("acts.o", "-pg", "-c"))
        report = self.watch("first 50 sleep 2400", program=program, view="info")
        self.assertIn("linked with -pg", report.note("live-limited"))


class Attached(LiveCase):
    def test_attaching_leaves_it_running(self):
        target = self.start(self.acts, *"first 100 count 42 touch ready await never".split())
        self.await_file("ready")
        report = self.report("-p", target.pid, "--duration", 0.3)
        self.assertEqual((report.row("counted")["calls"], report.row("first")["calls"]), (42, 20))
        self.assertTrue(is_running(target.pid))
        target.terminate()
        self.assertEqual(target.wait(), -signal.SIGTERM)

    def test_its_end_equals_its_gmon_out(self):
        target = self.start(self.acts, *"first 100 touch ready await go second 100".split())
        self.await_file("ready")
        arguments = [
            "-r",
            "flat",
            "--format",
            "json",
            "-m",
            "time",
            "--save",
            "kept",
            "-p",
            target.pid,
        ]
        watcher = self.start(PROFTUI, *arguments, stdout=subprocess.PIPE)
        self.await_file("kept")
        wait_until(lambda: self.holds_open(watcher.pid, self.acts), "it has attached")
        await_idle(watcher)
        self.write("go", "")
        live = json.loads(watcher.stdout.read())
        self.assertEqual(figures_of(live), figures_of(self.report("gmon.out", self.acts)))

    def holds_open(self, pid, path):
        return str(path) in open_files(pid)

    def test_calls_are_the_default_where_nothing_runs(self):
        target = self.start(self.acts, *"count 42 touch ready sleep 60000".split())
        self.await_file("ready")
        self.assertIn(self.report("-p", target.pid, "--duration", 0.3)["metric"], ("calls", "time"))

    def test_a_program_that_was_deleted_since_it_started(self):
        program = self.build("doomed", "-pg")
        target = self.start(program, *"count 42 touch ready await never".split())
        self.await_file("ready")
        program.unlink()
        report = self.report("-p", target.pid, "--duration", 0.1)
        self.assertEqual(report.row("counted")["calls"], 42)


class Ranks(LiveCase):
    def test_mpi_ranks_are_labelled_and_keep_their_files(self):
        need("mpicc.mpich", "mpiexec.mpich")
        source = gmon_support.SOURCES / "ranks.c"
        program = self.build("ranks", "-pg", source=source, compiler="mpicc.mpich")
        command = ["-m", "calls", "--save", "kept", "--", "mpiexec.mpich", "-n", 3, program]
        rows = self.report(*command, view="threads")["rows"]
        ranks = {row["rank"]: row["total"] for row in rows if row["total"]}
        self.assertEqual(ranks, {0: 10, 1: 20, 2: 30})
        written, saved = (sorted(self.dir.glob(f"{at}gmon.out.*")) for at in ["", "kept/"])
        self.assertEqual(len(written), 3)
        self.assertEqual(
            figures_of(self.report(*written, program)), figures_of(self.report(*saved, program))
        )

    def test_every_thread_of_a_rank_has_its_number(self):
        need("mpiexec.mpich")
        need_perf_events()
        program = self.build("brief", "-pthread", source="brief.c")
        command = "-F", 5000, "-n", 0, "--", "mpiexec.mpich", "-n", 2, program, "threads", 400
        rows = [
            row for row in self.report(*command, view="threads")["rows"] if row["tid"] != row["pid"]
        ]
        self.assertGreater(len(rows), 400)
        self.assertEqual(
            sorted(rank for _, rank in {(row["pid"], row["rank"]) for row in rows}), [0, 1]
        )

    def test_files_from_elsewhere_join_and_old_ones_do_not(self):
        run(self.acts, "count", 100, cwd=self.dir)
        (self.dir / "gmon.out").rename(self.dir / "rank.9000001")
        script = f"{self.acts} count 3 sleep 200; cp rank.9000001 rank.9000002"
        report = self.report("--", "sh", "-c", script, env={"GMON_OUT_PREFIX": "rank"})
        self.assertEqual(report.row("counted")["calls"], 103)
