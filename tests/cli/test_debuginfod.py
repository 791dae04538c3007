"""--debuginfod in reports."""

import os
import shutil

from live_support import need_perf_events
from stripped_support import SOURCES, SPINNER, SlowServer, record, split, start_debuginfod
from support import Case, need, run


class Fetching(Case):
    def setUp(self):
        super().setUp()
        self.recording = record(self.dir, split(self.dir))

    def selves(self, report):
        return {row["name"]: row["self_samples"] for row in report["rows"]}

    def test_following_the_remedy_gives_names_and_lines(self):
        env = start_debuginfod(self, self.dir)
        self.assertRegex(self.report("perf.data").note("no-symbols"), "_URLS .* --debuginfod")
        self.assertIn("--debuginfod", self.report("perf.data", env=env).note("no-symbols"))
        for path, piped in ("perf.data", None), ("-", self.recording.piped()):
            shutil.rmtree(self.dir / "cache", ignore_errors=True)
            report = self.report(path, "--debuginfod", env=env, input=piped)
            self.assertEqual(self.selves(report), {"right": 3, "main": 1})
            self.assertNotIn("no-symbols", report.codes())
        by_file = self.report("perf.data", "--debuginfod", "--by", "file", env=env)
        self.assertEqual(by_file["rows"][0]["name"].split("/")[-1], "right.c")

    def test_the_part_that_dwz_shares_is_fetched_too(self):
        need("dwz")
        served = self.dir / "served"
        shutil.copy(served / "prog", served / "second")
        run("dwz", "-m", "common", "-M", "/absent/common", "prog", "second", cwd=served)
        env = start_debuginfod(self, self.dir)
        by_file = self.report("perf.data", "--debuginfod", "--by", "file", env=env)
        self.assertEqual(by_file["rows"][0]["name"].split("/")[-1], "right.c")

    def test_a_live_report_waits_for_the_names(self):
        need_perf_events()
        split(self.dir, self.write("spin.c", SPINNER), name="spin")
        env = start_debuginfod(self, self.dir)
        report = self.report("--debuginfod", "--", "./spin", env=env)
        self.assertGreater(report.row("secret")["self_samples"], 0)

    def test_nothing_is_asked_without_the_option(self):
        server = SlowServer(self, self.dir)
        server.released.set()
        self.report("perf.data", "--inline", "--by", "line", env=server.settings)
        # Stands for the builds of objdump that use a server by themselves.
        script = f'#!/bin/sh\necho "${{DEBUGINFOD_URLS-unset}}" > {self.dir}/seen\n'
        script += f'exec {shutil.which("objdump")} "$@"\n'
        self.write("bin/objdump", script).chmod(0o755)
        env = {**server.settings, "PATH": f"{self.dir}/bin:{os.environ['PATH']}"}
        whole = "--exe", "served/prog", "-f", "right", "--disassemble"
        self.report("perf.data", *whole, view="source", env=env)
        self.assertEqual((server.asked, (self.dir / "seen").read_text()), ([], "unset\n"))
        self.report("perf.data", "--debuginfod", env=server.settings)
        self.assertEqual(len(server.asked), 1)

    def test_a_file_of_another_build_is_not_used(self):
        server = SlowServer(self, self.dir)
        server.released.set()
        run("gcc", "-g", "left.c", "right.c", "-o", self.dir / "served/prog", cwd=SOURCES)
        report = self.report("perf.data", "--debuginfod", env=server.settings)
        self.assertEqual(sorted(self.selves(report).values()), [1, 3])
        for name in self.selves(report):
            self.assertRegex(name, r"^prog\+0x")

    def test_a_failed_fetch_is_told_and_the_option_is_not_advised_again(self):
        server = SlowServer(self, self.dir)
        server.released.set()
        server.files.clear()
        for env, cause in ({}, "query failed"), ({"PATH": "/absent"}, "Install debuginfod"):
            report = self.report("perf.data", "--debuginfod", env={**server.settings, **env})
            self.assertRegex(report.note("no-symbols"), f"fetched for prog.*{cause}")
            self.assertNotIn("--debuginfod", report.note("no-symbols"))

    def test_the_option_needs_a_server(self):
        self.assertIn("DEBUGINFOD_URLS", self.refusal("perf.data", "--debuginfod", status=2))
