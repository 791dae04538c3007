"""A failed run or a full disk never costs an earlier recording, and the new one is kept too."""

import re

from live_support import LiveCase
from support import PROFTUI, need, run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


class RecordingCase(LiveCase):
    def failing(self):
        return "sh", "-c", f"{self.plain} second 100; exit 3"

    def on_small_disk(self, script):
        """Runs a script beside `small`, a disk of 64 KiB, whose files end up in `after`."""
        need("unshare", "mount")
        self.need_mounts()
        (self.dir / "small").mkdir()
        whole = f"mount -t tmpfs -o size=64k none small; {script}; s=$?; cp -r small after; exit $s"
        command = "unshare", "--mount", "sh", "-c", whole
        done = run(*command, cwd=self.dir, env={"TMPDIR": str(self.dir)}, check=False)
        self.assertEqual(done.returncode, 1, done.stderr)
        return done.stderr


class Save(RecordingCase):
    def setUp(self):
        super().setUp()
        self.watch("first 100", "--save", "kept")
        self.earlier = contents(self.dir / "kept")
        self.assertEqual(set(self.earlier), {"perf.data", "gmon.out"})

    def test_a_failed_run_goes_to_a_folder_of_its_own(self):
        done = self.proftui("-r", "flat", "--save", "kept", "--", *self.failing(), status=1)
        self.assertIn("second", done.stdout)
        self.assertEqual(contents(self.dir / "kept"), self.earlier)
        folder = re.search(r"not replaced\. This run is in (kept/run-\w+)\.", done.stderr)[1]
        self.assertIn("second", self.report(f"{folder}/perf.data").names())
        self.assertNotIn("second", self.report("kept", "-m", "cpu-clock").names())

    def test_that_is_said_even_if_there_is_nothing_to_report(self):
        done = self.proftui("-r", "flat", "--save", "kept", "--", "false", status=1)
        self.assertIn("the earlier recording was not replaced", done.stderr)
        self.assertEqual(contents(self.dir / "kept"), self.earlier)

    def test_a_good_run_replaces_it_and_leaves_nothing_else(self):
        self.watch("second 100", "--save", "kept")
        files = list((self.dir / "kept").iterdir())
        self.assertEqual({path.name for path in files}, set(self.earlier))
        self.assertEqual({path.stat().st_mode & 0o777 for path in files}, {0o600})
        self.assertIn("second", self.report("kept/perf.data").names())

    def test_a_refused_run_leaves_nothing(self):
        self.refusal("-r", "flat", "--save", "kept", "--", "./no-such-program")
        self.assertEqual({path.name for path in (self.dir / "kept").iterdir()}, set(self.earlier))

    def test_a_failed_run_with_nothing_to_replace_is_saved_as_usual(self):
        self.report("--save", "new", "--", *self.failing())
        self.assertIn("second", self.report("new/perf.data").names())

    def test_a_full_disk(self):
        message = self.on_small_disk(
            "cp kept/* small; cat /dev/zero > small/filler; "
            f"{PROFTUI} -r flat --save small -- {self.acts} second 100"
        )
        self.assertRegex(message, "No space left.*earlier recording was not replaced")
        for name, content in self.earlier.items():
            self.assertEqual((self.dir / "after" / name).read_bytes(), content)


class Output(RecordingCase):
    def test_a_failed_run_gets_a_name_of_its_own(self):
        for ending in ".proftui", ".pb.gz":
            self.proftui("-o", f"good{ending}", "--", self.plain, "first", 100)
            earlier = (self.dir / f"good{ending}").read_bytes()
            for name in f"good.failed{ending}", f"good.failed-2{ending}":
                said = self.proftui("-o", f"good{ending}", "--", *self.failing(), status=1).stderr
                self.assertIn(f"was not replaced. This run is in {name}.", said)
                self.assertIn("second", self.report(name).names())
            self.assertEqual((self.dir / f"good{ending}").read_bytes(), earlier)

    def test_a_failed_run_replaces_an_empty_file_and_a_report(self):
        for name, content in ("new.proftui", ""), ("report.json", "{}"):
            path = self.write(name, content)
            self.proftui("-o", name, "--", *self.failing())
            self.assertGreater(path.stat().st_size, 100)

    def test_a_full_disk(self):
        message = self.on_small_disk(
            "echo earlier > small/good.proftui; cat /dev/zero > small/filler; "
            f"{PROFTUI} -o small/good.proftui -- {self.plain} second 100"
        )
        self.assertEqual((self.dir / "after/good.proftui").read_text(), "earlier\n")
        self.assertEqual(set(contents(self.dir / "after")), {"good.proftui", "filler"})
        path = re.search(r"No space left.*This run is in (\S+)\.", message)[1]
        self.assertIn("second", self.report(path).names())
