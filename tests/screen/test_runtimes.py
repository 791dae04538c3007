"""In the viewer, `c` and `6` lead to the hot line, and one key asks a running Java for names."""

import os
import subprocess
from pathlib import Path

from live_support import need_perf_events, wait_until
from runtime_support import SOURCES
from support import need, run
from terminal import ScreenCase

SIZE = 160, 40
OFFER = "Java has to be asked", "U see more"


class OwnLine(ScreenCase):
    def assert_reaches_the_hot_line(self, *command):
        need_perf_events()
        self.proftui("-o", "run.proftui", "--source-dir", SOURCES, "--", *command)
        screen = self.open("-m", "cpu-clock", "run.proftui", size=SIZE).expect_and("price")
        screen.press("c").expect("my code", absent=r"runtime\.|v8::|node::")
        screen.press("6").expect_selected("the hot line")

    def test_go(self):
        need("go")
        run("go", "build", "-ldflags=-s -w", "-o", "shares", SOURCES / "shares.go", cwd=self.dir)
        self.assert_reaches_the_hot_line("./shares")

    def test_node(self):
        need("node")
        self.assert_reaches_the_hot_line("node", "--no-turbo-inlining", SOURCES / "shares.js")


class RunningJava(ScreenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("java", "javac")
        need_perf_events()
        run("javac", "-d", cls.shared, SOURCES / "Shares.java")

    def serve(self, *options, **variables):
        command = "java", *options, "-cp", self.shared, "Shares", "serve"
        java = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.dir,
            env=os.environ | variables,
        )
        for name in f"perf-{java.pid}.map", f".java_pid{java.pid}":
            self.addCleanup(Path("/tmp", name).unlink, missing_ok=True)
        self.addCleanup(java.communicate)
        self.addCleanup(java.kill)
        self.assertEqual(java.stdout.readline(), b"ready\n")
        return java

    def assert_undisturbed(self, java):
        self.assertIsNone(java.poll())
        self.assertEqual((java.communicate()[0], java.returncode), (b"", 0))
        self.assertFalse(Path(f"/tmp/.attach_pid{java.pid}").exists())

    def ask_until_named(self, screen):
        """Java compiles the method again as it gets hotter."""
        screen.expect(*OFFER, r"\[unknown\]", absent="Shares.price")

        def is_named_or_asks():
            if "Shares.price" in screen.text():
                return True
            screen.press("U").pump(0.5)
            return False

        screen.until(is_named_or_asks, "the method's name")
        screen.expect("Shares.price", absent="has to be asked")

    def test_attached(self):
        for options in [], ["-Xrs"], ["-XX:-UsePerfData"]:
            java = self.serve(*options)
            self.ask_until_named(self.open("-p", str(java.pid), size=SIZE))
            self.assert_undisturbed(java)

    def test_launched(self):
        java = f"sh -c 'echo $$ > pid; exec java -cp {self.shared} Shares serve'"
        script = f"until [ -e go ]; do sleep 0.05; done | {java}; touch ended"
        screen = self.open("--", "sh", "-c", script, size=SIZE)
        self.addCleanup(self.write, "go", "")
        self.ask_until_named(screen)
        self.write("go", "")
        screen.until((self.dir / "ended").exists, "Java's end")
        screen.expect("Shares.price", absent="ask Java again")
        Path(f"/tmp/perf-{int((self.dir / 'pid').read_text())}.map").unlink(missing_ok=True)

    def assert_refused(self, java, cause):
        screen = self.open("-p", str(java.pid), size=SIZE).expect_and(*OFFER)
        screen.press("U").expect_and("did not give its names").press("9").expect(cause)
        self.assert_undisturbed(java)

    def test_one_that_would_print_its_threads_is_not_signalled(self):
        self.write("options", "-XX:+DisableAttachMechanism")
        self.write("flags", "+DisableAttachMechanism\n")
        self.assert_refused(self.serve("@options"), "DisableAttachMechanism")
        for options, variables in (
            (["@options"], {}),
            (["-XX:Flags=flags"], {}),
            ([], {"JAVA_TOOL_OPTIONS": "-XX:VMOptionsFile=options"}),
        ):
            java = self.serve("-XX:-UsePerfData", *options, **variables)
            self.assert_refused(java, "DisableAttachMechanism")

    def test_nor_is_one_whose_socket_is_replaced(self):
        java = self.serve("-XX:+StartAttachListener")
        socket = Path(f"/tmp/.java_pid{java.pid}")
        screen = self.open("-p", str(java.pid), size=SIZE).expect_and(*OFFER)
        screen.until(socket.exists, "Java's socket")
        socket.unlink()
        socket.touch()
        screen.press("U").expect_and("did not give its names").press("9").expect("listens already")
        self.assert_undisturbed(java)

    def test_nor_is_one_that_would_die(self):
        java = self.serve("-Xrs")
        socket = Path(f"/tmp/.java_pid{java.pid}")
        wait_until(socket.exists, "Java has its socket")
        socket.unlink()
        self.assert_refused(java, "not listening")
