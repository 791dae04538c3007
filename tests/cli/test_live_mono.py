"""Launching Mono: sampled like any program, or with its log profiler."""

import subprocess
from pathlib import Path

from live_support import SOURCES, LiveCase, has_perf_events, is_running, metrics_of, wait_until
from support import PROFTUI, need, run


def total_of(report, name):
    return sum(row["total"] for row in report["rows"] if row["name"].startswith(name))


class MonoCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("mono", "mcs", "mprof-report")
        cls.app, cls.actor = cls.shared / "busy.exe", cls.shared / "acts.exe"
        run("mcs", f"-out:{cls.app}", SOURCES / "Busy.cs")
        run("mcs", f"-out:{cls.actor}", SOURCES / "Acts.cs")
        cls.samplers = ["perf", "timer"] if has_perf_events() else ["timer"]

    def take(self, name):
        """Another user can then write it."""
        text = (self.dir / name).read_text()
        (self.dir / name).unlink()
        return text


class Sampled(MonoCase):
    def test_names_and_whole_stacks_behind_scripts(self):
        self.write("inner", f'#!/bin/sh\nMONO=mono\nexec $MONO {self.app} "$@"\n').chmod(0o755)
        self.write("outer", "#!/bin/bash\necho $$ > pid; exec nice ./inner 40\n").chmod(0o755)
        for sampler in self.samplers:
            for report in self.as_both_users("--sampler", sampler, "-n", 0, "--", "./outer"):
                self.assertEqual(report["metric"], "cpu-clock")
                self.assertEqual(report.names()[0], "Busy:Work ()")
                work = total_of(report, "Busy:Work")
                self.assertGreaterEqual(total_of(report, "mono_main"), work * 0.95)
                self.assertFalse(Path(f"/tmp/perf-{self.take('pid').strip()}.map").exists())

    def test_a_run_that_is_stopped_has_its_latest_names(self):
        for sampler in self.samplers:
            report = self.report(
                "--sampler", sampler, "--duration", 2, "--", "mono", self.app, 9999
            )
            self.assertEqual(report.names()[0], "Busy:Work ()")

    def test_no_log_profiler_runs_and_info_lists_the_settings(self):
        command = "mono", self.actor, "cat /proc/$PPID/maps > maps"
        info = self.report("--", *command, view="info", env={"MONO_DEBUG": "casts"})["info"]["run"]
        self.assertEqual(
            info["added_variable"], "MONO_ENV_OPTIONS=--jitmap; MONO_DEBUG=disable_omit_fp"
        )
        self.assertIn("LD_PRELOAD", info["preloaded_for_mono"])
        self.assertRegex(maps := self.take("maps"), "mono-sgen")
        self.assertNotIn("libmono-profiler", maps)

    def test_blocked_reads_are_waits(self):
        for sampler in self.samplers:
            options = "--export", "folded", "--sampler", sampler, "-m", "wall", "--idle"
            folded = self.proftui(*options, "--", "mono", self.actor, "read").stdout
            self.assertRegex(folded, r"Acts:ReadSocket.*\[waiting: network\] \d{9}")
            self.assertRegex(folded, r"Acts:ReadPipe.*\[waiting: pipe\] \d{9}")

    def test_the_users_own_map_stays(self):
        self.report("--", "mono", "--jitmap", self.actor)
        Path(f"/tmp/perf-{self.take('pid')}.map").unlink()

    def test_other_programs_get_no_library(self):
        script = f"mono {self.actor} 'cat /proc/self/maps > child'; printenv > variables"
        for options in [("--sampler", name) for name in self.samplers] + [("-m", "calls")]:
            self.report(*options, "--", "env", "LD_PRELOAD=libm.so.6", "sh", "-c", script)
            self.assertRegex(maps := self.take("child"), r"libm\.so")
            self.assertNotIn("proftui-mono", maps)
            self.assertIn("LD_PRELOAD=libm.so.6", self.take("variables").splitlines())


class NoListener(MonoCase):
    def test_the_program_can_see_the_profilers_listener(self):
        if run("unshare", "-rn", "true", check=False).returncode:
            self.skipTest("needs a network namespace, to keep that listener private")
        run("unshare", "-rn", "mono", "--profile=log", self.actor, "list", cwd=self.dir)
        self.assertEqual(self.take("listeners"), "00000000\n")

    def assert_only_its_own(self, *arguments, **options):
        for report in self.as_both_users(*arguments, self.actor, "listen", "list", **options):
            self.assertEqual(self.take("listeners"), "0100007F\n")
            self.assertNotIn("open-port", report.codes())
            for path in self.dir.glob("[op]*"):
                path.unlink()

    def test_with_the_metrics_of_the_log(self):
        for metric in "samples", "heap-bytes":
            self.assert_only_its_own("-m", metric, "--", "mono")

    def test_with_the_users_own_options(self):
        self.assert_only_its_own("--", "mono", "--profile=log:alloc")
        self.assert_only_its_own("--", "mono", env={"MONO_ENV_OPTIONS": "--profile=log:alloc"})

    def test_with_the_users_own_options_in_a_script(self):
        for sampler in self.samplers:
            script = 'mono --profile=log:alloc "$@"'
            self.assert_only_its_own("--sampler", sampler, "--", "sh", "-c", script, "sh")


class Logged(MonoCase):
    def test_samples_and_no_file_left(self):
        command = "-m", "samples", "--", "mono", self.app, 60
        report = self.report(*command, env={"TMPDIR": str(self.dir)})
        self.assertEqual((report["metric"], report.names()[0]), ("samples", "Busy:Work ()"))
        self.assertEqual(list(self.dir.iterdir()), [])
        info = self.report(*command[:-1], 1, view="info")["info"]
        self.assertIn("sample=100,", info["run"]["added_option"])

    def test_samples_do_not_abort_an_exit_with_many_threads(self):
        run("mcs", "-out:pool.exe", SOURCES / "Pool.cs", cwd=self.dir)
        for _ in range(3):
            option = "--profile=log:sample-real=999"
            report = self.report("--", "mono", option, "pool.exe", 100, 1)
            self.assertNotIn("command-failed", report.codes())

    def test_the_compiler_behind_its_script(self):
        command = "mcs", "--parse", self.write("Busy.cs", (SOURCES / "Busy.cs").read_text())
        for report in self.as_both_users("-m", "alloc-bytes", "-n", 0, "--", *command):
            self.assertTrue(total_of(report, "Mono.CSharp.Driver:Main"))
            self.assertFalse(total_of(report, "monoeg_malloc"))

    def test_a_word_that_only_looks_like_mono(self):
        command = "timeout", 5, "grep", "mono", self.write("f.txt", "mono\n")
        script = "sound=mono; case $sound in\nmono) grep $sound f.txt;; esac # ; mono a.exe"
        for words in command, ("sh", "-c", script):
            self.assertIn("peak-bytes", metrics_of(self.report("-m", "alloc-bytes", "--", *words)))

    def test_each_mono_of_a_script_counts_and_is_saved(self):
        script = f"mono {self.app} 3; cd /; mono {self.app} 4"
        report = self.report("-m", "calls", "--save", "kept", "--", "sh", "-c", script)
        self.assertEqual(report.row("Busy:Work ()")["calls"], 7)
        self.assertEqual(self.report("-m", "calls", "kept").row("Busy:Work ()")["calls"], 7)

    def test_a_script_that_starts_none(self):
        message = self.launch("-m", "calls", "--", "sh", "-c", "true || mono a.exe", status=1)
        self.assertIn("started no Mono", message)

    def test_blocked_reads_are_waits_in_a_log(self):
        self.report("--", "mono", "--profile=log:sample-real", self.actor, "read")
        folded = self.proftui("--export", "folded", "-m", "wall", "output.mlpd").stdout
        self.assertRegex(folded, r"Acts:ReadSocket.*\[waiting: network\] \d{9}")
        self.assertRegex(folded, r"Acts:ReadPipe.*\[waiting: other\] \d{9}")

    def test_a_mono_that_outlives_us_stops_logging_and_its_children_are_unharmed(self):
        later = "sh -c true 2> errors; readlink /proc/$PPID/fd/* > files; mv files done"
        script = f"""mono {self.actor} await 'sleep 1.5' '{later}' &
            until [ -s pid ]; do sleep 0.05; done"""
        command = PROFTUI, "-r", "flat", "-m", "alloc-bytes", "--", "sh", "-c", script
        self.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait()
        self.write("go", "")
        pid = self.take("pid")
        wait_until(lambda: not is_running(pid), "Mono has ended")
        self.assertEqual(self.take("errors"), "")
        self.assertNotIn(".mlpd", self.take("done"))

    def test_the_metric_chooses_what_is_recorded(self):
        report = self.report("-m", "calls", "--save", "kept, here", "--", "mono", self.app, 25)
        self.assertEqual(report.row("Busy:Work ()")["calls"], 25)
        theirs = run("mprof-report", "--reports=call", self.dir / "kept, here/output.mlpd").stdout
        self.assertRegex(theirs, r" 25 Busy:Work \(\)")
        report = self.report("-m", "alloc-count", "--by", "type", "--", "mono", self.app, 25)
        self.assertEqual(report.row("Crumb")["self"], 25)

    def test_the_users_own_options_are_kept(self):
        self.write("mine.mlpd", "an earlier run" * 10)
        option = "--profile=log:calls,output=mine.mlpd"
        report = self.report("--save", "kept", "--", "mono", option, self.app, 25)
        self.assertEqual(report.row("Busy:Work ()")["calls"], 25)
        self.assertNotIn("samples", metrics_of(report))
        saved = (self.dir / "kept/output.mlpd").read_bytes()
        self.assertEqual(saved, (self.dir / "mine.mlpd").read_bytes())

    def test_a_script_that_outlives_us_starts_mono_as_it_would_unwatched(self):
        later = f"until [ -e go ]; do sleep 0.05; done; mono {self.actor} list > errors 2>&1"
        script = f"mono {self.app} 1; ({later}; mv errors done) &"
        command = PROFTUI, "-r", "flat", "-m", "alloc-bytes", "--", "sh", "-c", script
        self.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait()
        self.write("go", "")
        self.await_file("done")
        self.assertEqual((self.take("done"), self.take("listeners")), ("", ""))

    def test_a_run_that_is_stopped_keeps_its_calls(self):
        report = self.report("-m", "time", "--duration", 2.5, "--", "mono", self.app, 100000)
        self.assertGreater(report.row("Busy:Work ()")["calls"], 10)

    def test_a_run_that_is_stopped_keeps_the_samples_that_mono_held_back(self):
        report = self.report("-m", "samples", "--duration", 2.5, "--", "mono", self.app, 100000)
        self.assertEqual((report["metric"], report.names()[0]), ("samples", "Busy:Work ()"))

    def test_a_name_that_gets_the_pid(self):
        for given, pattern in ("+out.mlpd", "out.mlpd.*[0-9]"), ("%p-%p.mlpd", "*-*.mlpd"):
            report = self.report("--", "mono", f"--profile=log:calls,output={given}", self.app, 25)
            self.assertEqual(report.row("Busy:Work ()")["calls"], 25)
            self.assertEqual(len(list(self.dir.glob(pattern))), 1)

    def test_a_full_disk_is_named_and_fails_the_save(self):
        need("unshare", "mount")
        self.need_mounts()
        (self.dir / "small").mkdir()
        script = 'mount -t tmpfs -o size=32k none small && TMPDIR=$PWD/small exec "$@"'
        before = "unshare", "--mount", "sh", "-c", script, "sh"
        command = "-m", "calls", "--", "mono", self.app, 25
        note = self.launch(*command, before=before).note("truncated")
        self.assertRegex(note, r"disk that holds \S*small filled up.*TMPDIR")
        self.assertNotIn("exit normally", note)
        message = self.launch("--save", "small", *command, before=before, status=1)
        self.assertRegex(message, r"disk that holds \S*small filled up")
