"""A command's input and output in the viewer, and files that are replaced while on screen."""

import re
import shutil
import signal
from pathlib import Path

from live_support import is_running, wait_until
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


class Harmless(ScreenCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.write, "go", "")

    def await_file(self, name):
        wait_until((self.dir / name).exists, f"{name} exists")

    def test_with_a_report_the_command_can_ask_for_a_password(self):
        script = 'printf "password? " > /dev/tty; read word < /dev/tty; echo "got $word"'
        screen = self.open("-r", "flat", "--", "sh", "-c", script)
        screen.expect(r"password\?")
        screen.press("sesame", "Enter").expect("got sesame")
        self.assertEqual(screen.status(), 0)

    def test_ctrl_c_reaches_it_as_it_would_unwatched_and_a_second_kills_it(self):
        script = "trap 'echo INT' INT; trap 'echo TERM' TERM; echo up; while :; do sleep 0.1; done"
        screen = self.open("-r", "flat", "--", "sh", "-c", script).expect_and("^up")
        screen.press("Ctrl-C").expect("INT$", "Ctrl-C kills it now", absent="TERM$")
        screen.press("Ctrl-C").expect("got\\s+SIGKILL")
        self.assertEqual(screen.status(), 0)

    def test_a_command_that_logs_goes_on_while_we_are_stopped(self):
        script = "touch up; until [ -e go ]; do sleep 0.02; done; seq 2000000; touch logged"
        screen = self.open("--", "sh", "-c", script)
        self.await_file("up")
        screen.process.send_signal(signal.SIGSTOP)
        self.addCleanup(screen.process.send_signal, signal.SIGCONT)
        self.write("go", "")
        self.await_file("logged")
        screen.process.send_signal(signal.SIGCONT)
        screen.press("O").expect("^ 2000000 ")

    def test_a_daemon_is_watched_and_then_left_with_its_output(self):
        job = "until [ -e go ]; do sleep 0.02; done; echo still here; touch finished"
        screen = self.open("--", "setsid", "-f", "sh", "-c", job, size=(160, 24))
        screen.expect("● live")
        pid = int(screen.press("9").expect(r"(\d+)` watches", "still watching sh")[1])
        self.assertEqual(screen.press("q").status(), 0)
        screen.expect(f"left running. Watch it with `proftui -p {pid}`")
        self.assertTrue(is_running(pid))
        self.write("go", "")
        screen.expect("still here")
        self.await_file("finished")

    def test_a_hang_up_keeps_the_run_and_is_all_that_the_command_gets(self):
        state = {"XDG_STATE_HOME": str(self.dir / "state")}
        script = "trap 'touch hup' HUP; until [ -e go ]; do sleep 0.5; done; echo on; touch lived"
        screen = self.open("--", "sh", "-c", script, env=state).expect_and("waiting: ")
        screen.hang_up()
        self.assertEqual(screen.process.wait(), -signal.SIGHUP)
        (kept,) = self.dir.glob("state/proftui/*.proftui")
        self.assertIn("[waiting: child]", self.report(kept, "-m", "wall", "--idle").names())
        self.await_file("hup")
        self.write("go", "")
        self.await_file("lived")
        self.write("other.folded", "main 1\n")
        self.open(env=state).expect("An unsaved run was kept")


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
