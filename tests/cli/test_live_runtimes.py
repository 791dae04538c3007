"""Runtimes are asked for the names of their code, and leave no files behind."""

import shutil
import subprocess
from pathlib import Path

from live_support import NOBODY, LiveCase, can_be_nobody, need_perf_events
from support import PROFTUI, need, run

HOT_LOOP = """function hotLoop() {
    let sum = 0; for (let i = 0; i < 1e6; i++) sum ^= i * sum + 1; return sum;
}
"""
SCRIPT = f"""{HOT_LOOP}
const start = process.cpuUsage();
while (process.cpuUsage(start).user < 400000 + start.user + start.system) hotLoop();
require("fs").writeFileSync("pid", String(process.pid));
"""
JAVA = """public class Hot {
    static long hotLoop(long sum) {
        for (int i = 0; i < 1000000; i++) sum ^= i * sum + 1;
        return sum;
    }
    public static void main(String[] words) throws Exception {
        long sum = 0;
        for (int i = 0; i < 300; i++) sum += hotLoop(i);
        java.nio.file.Files.writeString(java.nio.file.Path.of("pid"),
            "" + ProcessHandle.current().pid());
        System.exit(sum == 1 ? 1 : 0);
    }
}
"""
PYTHON = """import os, time
def hot_loop():
    while time.process_time() < 0.4:
        sum(range(10000))
hot_loop()
open("pid", "w").write(str(os.getpid()))
"""
# It stands for a runtime that is not installed, and writes what that one would.
STAND_IN = """#!/bin/sh
echo $$ > pid
env | grep -E 'PerfMapEnabled|PYTHONPERF' > settings
[ -n "$DOTNET_PerfMapEnabled" ] && touch /tmp/perf-$$.map /tmp/perfinfo-$$.map /tmp/jit-$$.dump
sleep 0.1
"""


def total_of(report, part):
    return max([row["total"] for row in report["rows"] if part in row["name"]], default=0)


class Runtimes(LiveCase):
    def setUp(self):
        super().setUp()
        need_perf_events()

    def files_in_tmp(self):
        pid = (self.dir / "pid").read_text().strip()
        names = f"perf-{pid}.map", f"perfinfo-{pid}.map", f"jit-{pid}.dump"
        return [path for name in names if (path := Path("/tmp", name)).exists()]

    def assert_named(self, report, name, share):
        self.assertGreater(total_of(report, name), report["total"] * share)
        self.assertEqual(self.files_in_tmp() + list(self.dir.glob("**/isolate*")), [])

    def test_node_however_it_is_started(self):
        need("node")
        self.write("hot.js", "#!/usr/bin/env node\n" + SCRIPT).chmod(0o755)
        for command in ["node", "hot.js"], ["./hot.js"], ["sh", "-c", "true; node hot.js"]:
            with self.subTest(command):
                self.assert_named(self.report("--", *command), "hotLoop", 0.4)

    def test_node_prints_only_what_it_would_unwatched(self):
        need("node")
        script = "node -e 'console.log(1)' > out/printed"
        self.write("out/printed", "").chmod(0o666)
        self.assertEqual(self.proftui("--", "node", "-e", "0").stderr.count("MemoryChunk"), 0)
        self.assertEqual([path.name for path in self.dir.iterdir()], ["out"])
        if can_be_nobody():
            self.dir.chmod(0o755)
            run(*NOBODY, shutil.copy(PROFTUI, self.dir), "--", "sh", "-c", script, cwd=self.dir)
            self.assertEqual((self.dir / "out/printed").read_text(), "1\n")

    def test_info_says_what_was_added(self):
        need("node")
        info = self.report("--", "nice", "node", "-e", "0", view="info")["info"]
        self.assertIn("--perf-basic-prof", info["run"]["added_option"])
        self.assertEqual(info["command"], "nice node -e 0")

    def test_the_saved_recording_keeps_its_names(self):
        need("node")
        self.write("hot.js", SCRIPT)
        self.report("--save", "kept", "--", "node", "hot.js")
        self.assert_named(self.report("kept/perf.data"), "hotLoop", 0.4)

    def test_the_users_own_setting_and_its_file_are_left_alone(self):
        need("node")
        self.write("hot.js", SCRIPT)
        info = self.report("--", "node", "--perf-basic-prof", "hot.js", view="info")["info"]
        self.assertNotIn("added_option", info["run"])
        (left,) = self.files_in_tmp()
        left.unlink()

    def test_java(self):
        need("java", "javac")
        run("javac", self.write("Hot.java", JAVA))
        report = self.report("-n", 0, "--", "java", "Hot")
        self.assert_named(report, "hotLoop", 0.3)
        self.assertGreater(total_of(report, "JavaMain"), report["total"] * 0.3)

    def test_python(self):
        python = shutil.which("python3.13") or shutil.which("python3.12")
        if not python or run(python, "-X", "perf", "-V", check=False).returncode:
            self.skipTest("needs Python 3.12 or later")
        self.write("hot.py", PYTHON)
        self.assert_named(self.report("-n", 0, "--", python, "hot.py"), "hot_loop", 0.4)

    def settings_of(self, name, **options):
        self.write(name, STAND_IN).chmod(0o755)
        info = self.report("--", f"./{name}", view="info", **options)["info"]
        return (self.dir / "settings").read_text().strip(), info["run"].get("added_variable")

    def test_each_gets_its_own_variable_and_no_other(self):
        self.assertEqual(self.settings_of("dotnet"), ("DOTNET_PerfMapEnabled=1",) * 2)
        self.assertEqual(self.files_in_tmp(), [])
        self.assertEqual(self.settings_of("python3.12"), ("PYTHONPERFSUPPORT=1",) * 2)
        for other in "python3.11", "python2", "pythonic", "nodemon":
            self.assertEqual(self.settings_of(other), ("", None))
        own = self.settings_of("python3.12", env={"PYTHONPERFSUPPORT": "0"})
        self.assertEqual(own, ("PYTHONPERFSUPPORT=0", None))

    def test_a_map_in_a_private_tmp(self):
        need("unshare", "mount", "node")
        self.need_mounts()
        script = 'mount -t tmpfs none /tmp && exec node --perf-basic-prof -e "$0"'
        endless = HOT_LOOP + "console.log(); for (;;) hotLoop();"
        target = self.start(
            "unshare", "--mount", "sh", "-c", script, endless, stdout=subprocess.PIPE
        )
        target.stdout.readline()
        report = self.report("-p", target.pid, "--duration", 1)
        self.assertFalse(Path(f"/tmp/perf-{target.pid}.map").exists())
        self.assertGreater(total_of(report, "hotLoop"), report["total"] * 0.4)
