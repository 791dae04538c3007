"""A command's input and output in the viewer, and files that are replaced while on screen."""

import re
import shutil
from pathlib import Path

from support import DATA
from terminal import ScreenCase


class Output(ScreenCase):
    def launch(self, script, **options):
        (self.dir / "tmp").mkdir()
        return self.open("--", "sh", "-c", script, env={"TMPDIR": str(self.dir / "tmp")}, **options)

    def test_input_from_a_file_is_passed_on_to_each_run(self):
        with self.write("input", "fed\n").open() as fed:
            screen = self.launch("sed 's/^/got /'", stdin=fed)
        screen.expect("finished")
        screen.press("O").expect("got fed")
        screen.press("O", "R").expect("finished")
        screen.press("O").expect(r"got fed[\s\S]*the next run[\s\S]*got fed")

    def test_a_flood_keeps_its_start_and_its_end(self):
        screen = self.launch("echo start; yes | head -c 50000000; echo end", size=(200, 24))
        screen.expect("finished, exit 0")
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])
        self.assertEqual(screen.press("q").status(), 0)
        kept = Path(screen.expect(r"first and the last 8.0 MiB.* (/\S+)")[1]).read_bytes()
        start, end = re.split(rb"\n---- 31.7 MiB are left out ----\n", kept)
        self.assertEqual(start, b"start\n" + b"y\n" * (2**22 - 3))
        self.assertEqual(end, b"y\n" * (2**22 - 2) + b"end\n")

    def test_a_hang_up_leaves_no_file(self):
        screen = self.launch("seq 100000")
        screen.expect("finished, exit 0")
        screen.hang_up()
        screen.process.wait()
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])


class Reloading(ScreenCase):
    def test_a_folder_that_is_removed_and_made_again(self):
        """A file that we hold open keeps the kernel from telling of its folder's end."""
        old = self.write("build/out/log", (DATA / "samples/mlpd-lock.mlpd").read_bytes())
        screen = self.open("build/out/log")
        screen.expect_selected("")
        for name, remove in ("second", shutil.rmtree), (
            "third",
            lambda at: at.rename(self.dir / "gone"),
        ):
            with old.open():
                remove(self.dir / "build")
                screen.pump(0.5)
                self.write("build/out/log", f"main;{name} 5\nmain;other 1\n")
                screen.expect(name)
