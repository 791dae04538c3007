"""Java and Node lead to the user's own function. For PHP, Perl and Ruby, a note tells."""

import shutil
from pathlib import Path

from live_support import need_perf_events
from runtime_support import SOURCES, assert_shares, hot_line_of, own_names
from support import Case, need, run

START = """#!/bin/sh
JAVACMD="${JDK}/bin/java"
"$JAVACMD" "$@"
"""
SHOWS = """public class Shows {
    public static void main(String[] words) {
        System.out.println(java.util.List.of(words) + " " + System.getenv("LD_PRELOAD"));
        System.out.println("pid " + ProcessHandle.current().pid());
    }
}
"""
SPINS = """#include <time.h>
int main(void) { for (volatile long i = 0; i % 100000 || clock() < CLOCKS_PER_SEC / 10; i++); }
"""


class Java(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("java", "javac")
        need_perf_events()
        (cls.shared / "Shows.java").write_text(SHOWS)
        run("javac", "-d", cls.shared, SOURCES / "Shares.java", cls.shared / "Shows.java")
        home = Path(shutil.which("java")).resolve().parents[1]
        cls.env = {"JDK": str(home), "CLASSPATH": str(cls.shared)}

    def setUp(self):
        super().setUp()
        self.write("start", START).chmod(0o755)

    def test_behind_a_start_script(self):
        self.proftui("-o", "run.proftui", "--", "./start", "Shares", env=self.env)
        report = self.report("--own", "-n", 0, "run.proftui")
        methods = [f"long Shares.{name}(long)" for name in ("price", "parse", "render")]
        assert_shares(self, report, methods)
        chief = {name for name in own_names(report) if report.row(name)["total"] > 0.05}
        self.assertEqual({name for name in chief if "Shares." not in name}, set())
        self.assertGreater(self.report("-n", 0, "run.proftui").row("JavaMain")["total"], 0.8)
        threads = self.report("-m", "wall", "run.proftui", view="threads")["rows"]
        self.assertLess(sum(row["waiting"] for row in threads if row["name"] != "java"), 0.1)

    def test_the_program_sees_no_difference(self):
        for sampler in "perf", "timer":
            command = "--sampler", sampler, "--", "nice", "./start", "Shows", "a b", "-x"
            done = self.proftui("-r", "info", *command, env=self.env)
            said = [line for line in done.stderr.splitlines() if not line.startswith("note ")]
            self.assertEqual(said[:-1], ["[a b, -x] null"])
            self.assertIn("-XX:+DumpPerfMapAtExit", done.stdout)
            self.assertFalse(Path(f"/tmp/perf-{said[-1].split()[1]}.map").exists())

    def test_a_map_that_the_script_asks_for_stays(self):
        self.write("options", "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit")
        self.write("asks", "#!/bin/sh\nexec java $(cat options) Shows").chmod(0o755)
        said = self.proftui("-r", "info", "--", "./asks", env=self.env).stderr
        Path(f"/tmp/perf-{said.partition('pid ')[2].split()[0]}.map").unlink()

    def test_a_locked_option_is_still_refused(self):
        command = "--", "./start", "-XX:+DebugNonSafepoints", "-version"
        self.assertIn("command-failed", self.report(*command, env=self.env).codes())


class Node(Case):
    def test_behind_a_start_script(self):
        need("node")
        need_perf_events()
        shutil.copy(SOURCES / "shares.js", self.dir)
        # Code that is inlined counts as its caller's.
        self.write("start", '#!/bin/sh\nexec node --no-turbo-inlining "$@"').chmod(0o755)
        self.proftui("--save", "kept", "-o", "run.proftui", "--", "./start", "shares.js")
        for path in "run.proftui", "kept/perf.data":
            report = self.report("--own", "-n", 0, path)
            assert_shares(self, report, ("price", "parse", "render"))
            chief = {name for name in own_names(report) if report.row(name)["total"] > 0.5}
            self.assertEqual(chief, {"price", "(anonymous)"})
        source = self.report("--own", "kept/perf.data", view="source")
        hottest = max(source["rows"], key=lambda row: row["total"])
        self.assertEqual(hottest["line"], hot_line_of("shares.js"))
        self.assertIn("on its first line", source.note("no-source"))

    def test_the_names_of_every_version(self):
        places = {
            "LazyCompile:*price /srv/a.js:4": ("price", "/srv/a.js:4"),
            "JS:o*price /srv/a.js:4:15": ("price", "/srv/a.js:4"),
            "JS:+'open /srv/a.js:7:1": ("open", "/srv/a.js:7"),
            "JS:other /srv/a.js:8:1": ("other", "/srv/a.js:8"),
            "JS:~get size /my app/b.js:2:3": ("get size", "/my app/b.js:2"),
            "Script:~ file:///my%20app/c.mjs?v=2:1:1": ("(anonymous)", "/my app/c.mjs:1"),
            "JS:^load node:internal/x:9:2": ("load", "node:internal/x:9"),
            "Builtin:ArrayMap": ("Builtin:ArrayMap", None),
            "JS:*no place": ("JS:*no place", None),
        }
        for symbol, (name, place) in places.items():
            sample = f"node 7 1.0: 1 cpu-clock:\n\t 1000 {symbol} (/tmp/perf-7.map)\n\n"
            path = self.write("script.txt", sample * 2)
            self.assertEqual(self.report(path).names(), [name])
            if place:
                self.assertTrue(place.endswith(self.report("--by", "line", path).names()[0]))
            is_own = not symbol.startswith("Builtin") and "node:" not in symbol
            self.assertEqual(
                self.report("--own", path).names(), [name if is_own else "[libraries]"]
            )


class Interpreters(Case):
    def test_only_the_interpreter_is_seen(self):
        commands = {
            "PHP": ("php", "-n", "-r", "for ($i = $x = 0; $i < 1e7; $i++) $x += $i % 7;"),
            "Perl": ("perl", "-e", "$x += $_ % 7 for 1..3e6"),
            "Ruby": ("ruby", "--disable-gems", "-e", "x = 0; 3_000_000.times { |i| x += i % 7 }"),
        }
        need("php", "perl", "ruby")
        need_perf_events()
        for name, command in commands.items():
            self.proftui("-o", "run.proftui", "--", *command)
            report = self.report("--own", "run.proftui")
            self.assertIn(f"Only {name}'s interpreter is seen", report.note("no-symbols"))
            self.assertNotRegex(report.note("no-symbols"), f"{command[0]}[^ ]* \\(")
            self.assertEqual(own_names(report), set())

    def test_a_namesake_is_the_users_own(self):
        need_perf_events()
        for name in "node", "perl":
            run("gcc", self.write("a.c", SPINS), "-o", self.dir / name)
            self.proftui("-o", "run.proftui", "--", f"./{name}")
            report = self.report("--own", "run.proftui")
            self.assertIn("main", report.names())
            self.assertNotIn("interpreter", str(report["notes"]))
