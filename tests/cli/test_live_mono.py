"""Launching Mono with its log profiler."""

from live_support import SOURCES, LiveCase, metrics_of
from support import need, run


class Mono(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("mono", "mcs", "mprof-report")
        cls.app = cls.shared / "busy.exe"
        run("mcs", f"-out:{cls.app}", SOURCES / "Busy.cs")

    def test_samples_by_default_and_no_file_left(self):
        report = self.report("--", "mono", self.app, 60, env={"TMPDIR": str(self.dir)})
        self.assertEqual((report["metric"], report.names()[0]), ("samples", "Busy:Work ()"))
        self.assertRegex(report.note("open-port"), r"TCP port \d+")
        self.assertEqual(list(self.dir.iterdir()), [])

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

    def test_a_run_that_is_stopped_keeps_its_calls(self):
        report = self.report("-m", "time", "--duration", 2.5, "--", "mono", self.app, 100000)
        self.assertGreater(report.row("Busy:Work ()")["calls"], 10)

    def test_a_run_that_is_stopped_keeps_the_samples_that_mono_held_back(self):
        report = self.report("-F", 200, "--duration", 2.5, "--", "mono", self.app, 100000)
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
        self.assertIn("disk that holds small filled up", message)
