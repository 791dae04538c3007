"""Runtimes are asked for the names of their code, and leave no files behind."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from live_support import NOBODY, LiveCase, can_be_nobody, need_perf_events
from support import PROFTUI, need, run

SAMPLERS = "perf", "timer"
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
LASTS = "setTimeout(() => {}, 60000);"
WORKER = """const {Worker, isMainThread} = require("worker_threads");
if (isMainThread) new Worker(__filename, {execArgv: [...process.execArgv, "--no-warnings"]});
else console.log("worker ran");
"""
# It stands for a runtime that is not installed, and writes what that one would.
STAND_IN = """#!/bin/sh
echo $$ >> pid
env | grep -E 'PerfMapEnabled|PYTHON_?PERF|NODE_OPTIONS|MONO_' > settings
[ -z "$DOTNET_PerfMapEnabled" ] || touch /tmp/perf-$$.map /tmp/perfinfo-$$.map /tmp/jit-$$.dump
"""


def total_of(report, part):
    return max([row["total"] for row in report["rows"] if part in row["name"]], default=0)


class Runtimes(LiveCase):
    def setUp(self):
        super().setUp()
        need_perf_events()

    def files_in_tmp(self):
        pids = (self.dir / "pid").read_text().split()
        names = "perf-{}.map", "perfinfo-{}.map", "jit-{}.dump"
        paths = [Path("/tmp", name.format(pid)) for name in names for pid in pids]
        return [path for path in paths if path.exists()]

    def assert_named(self, report, name, share):
        self.assertGreater(total_of(report, name), report["total"] * share)
        self.assertEqual(self.files_in_tmp() + list(self.dir.glob("**/isolate*")), [])

    def test_node_however_it_is_started(self):
        need("node")
        self.write("hot.js", "#!/usr/bin/env node\n" + SCRIPT).chmod(0o755)
        for command in ["node", "hot.js"], ["./hot.js"], ["sh", "-c", "true; node hot.js"]:
            with self.subTest(command):
                self.assert_named(self.report("--", *command), "hotLoop", 0.4)
        self.assert_named(self.report("--sampler", "timer", "--", "./hot.js"), "hotLoop", 0.4)

    def test_a_node_worker_takes_its_parents_arguments(self):
        need("node")
        self.write("worker.js", WORKER)
        for sampler in SAMPLERS:
            done = self.proftui("-r", "flat", "--sampler", sampler, "--", "node", "worker.js")
            self.assertIn("worker ran", done.stderr)

    def test_the_log_of_node_prof_stays(self):
        need("node")
        self.report("--", "node", "--prof", "-e", "0")
        (log,) = self.dir.glob("isolate-*-v8.log")
        self.assertIn("profiler,", log.read_text())

    def test_a_node_that_opens_a_log(self):
        script = """#!/bin/sh
            [ "$1" = --version ] && exec echo v26.0.0
            [ -z "$NODE_OPTIONS" ] || echo v8-version,14 > isolate-0x1-$$-v8.log || exit 1
            sleep 0.2"""
        self.write("node", script).chmod(0o755)
        self.assertNotIn("command-failed", self.report("--", "./node").codes())
        self.assertEqual([path.name for path in self.dir.iterdir()], ["node"])
        self.shared.chmod(0o755)
        report = self.as_nobody("--", self.dir / "node", before=("env", "-C", "/"))
        self.assertNotIn("command-failed", report.codes())
        self.assertIn("read-only folder", report.note("live-limited"))

    def test_arguments_are_never_guessed_at(self):
        for word in "node", "java", "mono":
            self.write("f.txt", f"a {word} b\n")
            done = self.proftui("-r", "info", "--", "timeout", 5, "grep", word, "f.txt")
            self.assertIn(f"a {word} b\n", done.stderr)
            self.assertNotIn("Added", done.stdout)
        self.write("java", '#!/bin/sh\necho "[$*]"').chmod(0o755)
        for command in ["./java", "x"], ["env", "./java", "x"]:
            self.assertIn("[x]", self.proftui("-r", "info", "--", *command).stderr)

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
        self.assertIn("--perf-basic-prof", info["run"]["added_variable"])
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
        self.assertNotIn("added_variable", info["run"])
        (left,) = self.files_in_tmp()
        left.unlink()

    def test_java(self):
        need("java", "javac")
        run("javac", self.write("Hot.java", JAVA))
        report = self.report("-n", 0, "--", "java", "Hot")
        self.assert_named(report, "hotLoop", 0.3)
        self.assertGreater(total_of(report, "JavaMain"), report["total"] * 0.3)

    def test_a_setting_in_an_argument_file_of_java_is_the_users(self):
        need("java")
        setting = "-XX:+UnlockDiagnosticVMOptions\n-XX:-DumpPerfMapAtExit\n"
        self.write("options", setting)
        self.write("long", "# a comment\n" * 10_000 + setting)
        self.write("nested", "-XX:VMOptionsFile=options\n")
        self.write("plain", "-Xshare:auto\n")
        for name in "options", "long", "nested", "plain":
            info = self.report("--", "java", f"@{name}", "-version", view="info")["info"]
            self.assertEqual("added_option" in info["run"], name == "plain", name)

    def test_options_that_a_file_unlocks_for_java_stay_unlocked(self):
        need("java")
        self.write("flags", "+UnlockDiagnosticVMOptions\n")
        command = "java -XX:Flags=flags -XX:+DebugNonSafepoints -version"
        for words in command.split(), ["sh", "-c", command]:
            self.assertNotIn("command-failed", self.report("--", *words).codes())

    def test_java_accepts_a_diagnostic_option_only_where_it_does_unwatched(self):
        need("java")
        self.write("plain", "# +UnlockDiagnosticVMOptions\n+UseSerialGC\n")
        self.write("flags", "+UnlockDiagnosticVMOptions\n")
        self.write("my flags", "+UnlockDiagnosticVMOptions\n")
        self.write("locking", "-XX:+UnlockDiagnosticVMOptions -XX:-UnlockDiagnosticVMOptions\n")
        self.write("unlocking", "-XX:+UnlockDiagnosticVMOptions\n")
        self.write("escaping", '"-Dx=a\\"b" -XX:+UnlockDiagnosticVMOptions\n')
        self.write("naming", "-XX:Flags=flags\n")
        outcomes = set()
        for options, variables in (
            ("-XX:Flags=plain", {}),
            ("-XX:VMOptionsFile=locking", {}),
            ("-XX:VMOptionsFile=naming", {}),
            ("", {"JAVA_TOOL_OPTIONS": "-XX:VMOptionsFile=locking"}),
            ("", {"JAVA_TOOL_OPTIONS": "-XX:VMOptionsFile=unlocking"}),
            ("", {"JAVA_TOOL_OPTIONS": '-XX:Flags="my flags"'}),
            ("", {"JDK_JAVA_OPTIONS": "@unlocking"}),
            ("", {"JDK_JAVA_OPTIONS": "@escaping"}),
            ("", {"_JAVA_OPTIONS": "-XX:+UnlockDiagnosticVMOptions"}),
            ("-XX:Flags=flags", {"JAVA_TOOL_OPTIONS": "-XX:-UnlockDiagnosticVMOptions"}),
        ):
            command = f"java {options} -XX:+DebugNonSafepoints -version"
            plain = run(*command.split(), cwd=self.dir, env=variables, check=False)
            outcomes.add(plain.returncode)
            for words in command.split(), ["sh", "-c", command]:
                with self.subTest(words, **variables):
                    report = self.report("--", *words, env=variables)
                    self.assertEqual("command-failed" in report.codes(), plain.returncode != 0)
        self.assertEqual(outcomes, {0, 1})

    def test_java_still_refuses_a_wrong_option(self):
        need("java")
        for option in "-XX:+NoSuchOption", "-XX:+DebugNonSafepoints":
            self.assertIn("command-failed", self.report("--", "java", option, "-version").codes())

    def settings_of(self, name, **options):
        self.write(name, STAND_IN).chmod(0o755)
        info = self.report("--", f"./{name}", view="info", **options)["info"]
        return (self.dir / "settings").read_text().strip(), info["run"].get("added_variable")

    def test_each_gets_its_own_variable_and_no_other(self):
        self.assertEqual(self.settings_of("dotnet"), ("DOTNET_PerfMapEnabled=3",) * 2)
        self.assertEqual(self.files_in_tmp(), [])
        for other in "python3.12", "python3.13", "nodemon", "monolith":
            self.assertEqual(self.settings_of(other), ("", None))

    def test_brief_children_leave_no_map(self):
        self.write("dotnet", STAND_IN).chmod(0o755)
        script = "for i in $(seq 40); do ./dotnet; done"
        for sampler in SAMPLERS:
            for _ in self.as_both_users("--sampler", sampler, "--", "sh", "-c", script):
                self.assertEqual(len((self.dir / "pid").read_text().split()), 40)
                self.assertEqual(self.files_in_tmp(), [])
                for name in "pid", "settings":
                    (self.dir / name).unlink()

    def test_another_programs_map_stays(self):
        need("node")
        script = "node -e 0; echo $$ > pid; echo '1000 10 own' > /tmp/perf-$$.map"
        self.report("--", "sh", "-c", script)
        (left,) = self.files_in_tmp()
        left.unlink()

    def test_the_map_of_a_process_that_still_runs_stays(self):
        need("node")
        self.write("lasts.js", 'require("fs").writeFileSync("pid", `${process.pid}`);' + LASTS)
        script = "node lasts.js > /dev/null 2>&1 & until [ -s pid ]; do sleep 0.05; done"
        self.report("--", "sh", "-c", script)
        os.kill(int((self.dir / "pid").read_text()), signal.SIGKILL)
        (left,) = self.files_in_tmp()
        left.unlink()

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
