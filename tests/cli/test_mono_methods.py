"""C# as it was written: lines, names, assemblies, exceptions and static fields."""

import shutil
from pathlib import Path

from live_support import SOURCES, LiveCase, has_perf_events
from support import need, run

LINES = (SOURCES / "Shares.cs").read_text().splitlines()
SHARES = 40, 30, 20, 10
HOT = [f"Shares.cs:{number}" for number, text in enumerate(LINES, 1) if text.endswith("// hot")]
CALLS = [
    f"Shares.cs:{number}"
    for number, text in enumerate(LINES, 1)
    if "Unit)" in text and "static" not in text
]
# The work is periodic and its shares are exact, so samples stray far less than random ones would.
ROUNDS = 90


class MonoCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("mono", "mcs")
        shutil.copy(SOURCES / "Shares.cs", cls.shared)
        run("mcs", "-debug", "Shares.cs", cwd=cls.shared)
        run("mcs", "-out:Keeps.exe", SOURCES / "Keeps.cs", cwd=cls.shared)
        cls.app, cls.keeps = cls.shared / "Shares.exe", cls.shared / "Keeps.exe"

    def assert_shares(self, report, names, column="self"):
        costs = [report.row(name)[column] for name in names]
        self.assertGreater(sum(costs), sum(row["self"] for row in report["rows"]) * 0.6)
        for cost, share in zip(costs, SHARES, strict=True):
            self.assertAlmostEqual(100 * cost / sum(costs), share, delta=5)


class Lines(MonoCase):
    def test_shares_of_methods_lines_and_calls_and_what_is_stored(self):
        options = "-F", 2000, "--save", "kept", "-o", "run.proftui"
        self.proftui(*options, "--", "mono", self.app, ROUNDS * (1 if has_perf_events() else 4))
        names = "Plain (int)", "Later (async)", "Items (iterator)", "Main.lambda0 (int)"
        for stored in "run.proftui", "kept":
            report = self.report("-n", 0, "--own", stored)
            self.assert_shares(report, [f"Shares:{name}" for name in names])
            self.assertEqual(report.row("Shares:Plain (int)")["module"], "Shares.exe")
            report = self.report("-n", 0, "--by", "line", stored)
            self.assert_shares(report, HOT)
            self.assert_shares(report, CALLS, "total")
        source = self.proftui("-r", "source", "-f", ":Later .async", "--own", "run.proftui").stdout
        self.assertRegex(source, r"%.*// hot")
        (self.shared / "Shares.cs").rename(self.dir / "moved")
        self.addCleanup((self.dir / "moved").rename, self.shared / "Shares.cs")
        self.assertIn(
            "// hot", self.proftui("-r", "source", "-f", ":Later .async", "run.proftui").stdout
        )

    def hottest_lines(self, *command, sampler="timer"):
        report = self.report("--sampler", sampler, "--by", "line", "--own", "--", *command, 20)
        return set(report.names()[:6])

    def test_portable_pdb_beside_the_assembly_and_inside_it(self):
        for name in "Portable.exe", "Embedded.exe":
            self.assertLess(set(HOT[:3]), self.hottest_lines("mono", SOURCES / "compiled" / name))

    def test_the_users_own_debug_options(self):
        command = "env", "MONO_DEBUG=gen-seq-points", "mono", "--debug", self.app
        self.assertLess(set(HOT[:3]), self.hottest_lines(*command))

    def test_debug_data_of_another_build_gives_no_lines(self):
        shutil.copy(SOURCES / "compiled/Shares.exe.mdb", self.dir)
        self.write("Shares.cs", "\n".join(LINES).replace("100000;", "99999;"))
        run("mcs", "-out:Other.exe", "Shares.cs", cwd=self.dir)
        (self.dir / "Other.exe").rename(self.dir / "Shares.exe")
        self.assertEqual(self.hottest_lines("mono", "Shares.exe") & set(HOT), set())

    def test_stack_traces_are_as_they_are_unwatched(self):
        alone = run("mono", self.app).stdout
        self.assertRegex(alone, r"Shares.Main .*\[0x\w+\] in <\w+>:0")
        self.report("--", "sh", "-c", f"mono {self.app} > trace")
        self.assertEqual((self.dir / "trace").read_text(), alone)

    def test_our_map_is_removed_even_beside_the_users_own(self):
        script = f"mono --jitmap {self.app} 1 & wait; echo $! > pid; cp /tmp/perf-mono-$!.map ours"
        self.report("--", "sh", "-c", script)
        pid = (self.dir / "pid").read_text().strip()
        Path(f"/tmp/perf-{pid}.map").unlink()
        self.assertIn("Shares.exe", (self.dir / "ours").read_text())
        self.assertFalse(Path(f"/tmp/perf-mono-{pid}.map").exists())

    def test_a_mono_that_make_starts(self):
        need("make")
        recipe = f"\t@$(RUN) {self.app} $(ROUNDS)\n\t@cat /proc/self/maps > maps\n"
        self.write("Makefile", f"RUN ?= mono\nall:\n{recipe}")
        report = self.report("--by", "line", "--own", "--", "make", "ROUNDS=20")
        self.assertIn(HOT[0], report.names()[:3])
        self.assertNotIn("proftui-mono", (self.dir / "maps").read_text())
        report = self.report("-m", "calls", "-n", 0, "--", "make", "ROUNDS=3")
        self.assertEqual(report.row("Shares:Later (async)")["calls"], 3)


class Names(MonoCase):
    def test_precompiled_methods_and_the_runtimes_time(self):
        self.write(
            "Joins.cs",
            """class Joins { static void Main() {
                for (int i = 0; i < 3000000; i++) string.Concat("a", i.ToString()); } }""",
        )
        run("mcs", "Joins.cs", cwd=self.dir)
        for options in (), ("-O=-aot",):
            self.proftui("-o", "run.proftui", "--", "mono", *options, "Joins.exe")
            report = self.report("-n", 0, "run.proftui")
            self.assertEqual(report.row("string:Concat (string,string)")["module"], "mscorlib.dll")
            below = report.row("Joins:Main ()")["total"]
            own = self.report("--own", "run.proftui").row("Joins:Main ()")
            self.assertAlmostEqual(own["self"], below, delta=below / 100)

    def test_a_precompiled_program_with_our_map_and_without(self):
        need("as", "ld")
        shutil.copy(self.app, self.dir)
        shutil.copy(f"{self.app}.mdb", self.dir)
        run("mono", "--aot", "Shares.exe", cwd=self.dir)
        self.report("--save", "kept", "--", "mono", "Shares.exe", 10)
        self.assertEqual(self.report("kept").row("Shares:Plain (int)")["module"], "Shares.exe")
        self.assertIn(HOT[0], self.report("--by", "line", "kept").names()[:3])
        next((self.dir / "kept").glob("perf-mono-*")).unlink()
        self.assertLess({"Shares:Plain", "Shares:Later (async)"}, set(self.report("kept").names()))


class Logged(MonoCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("mprof-report")

    def test_assemblies(self):
        command = "--", "mono", "-O=-aot", self.keeps
        report = self.report("-m", "calls", "-n", 0, *command)
        self.assertEqual(report.row("Keeps:Numbers (iterator)")["calls"], 43)
        for name in "Keeps:Numbers (iterator)", "Order:.ctor ()":
            self.assertEqual(report.row(name)["module"], "Keeps.exe")
        library = [row for row in report["rows"] if row["name"].startswith(("System.", "string:"))]
        self.assertEqual({row["module"] for row in library}, {"mscorlib.dll"})

    def test_throws_by_type(self):
        options = "-m", "throws", "--by", "type"
        live = self.report(*options, "--save", "kept", "--", "mono", self.keeps)
        for report in live, self.report(*options, "kept"):
            counts = {row["name"]: row["self"] for row in report["rows"]}
            self.assertEqual(counts, {"Refused": 30, "System.NullReferenceException": 12})
        run("mprof-report", self.dir / "kept/output.mlpd")

    def test_a_root_names_its_static_field(self):
        self.proftui("-m", "heap-bytes", "-o", "run.proftui", "--", "mono", self.keeps)
        path = "--holders", "Order", "--holders", "Order[]"
        rows = self.report(*path, "run.proftui", view="heap")["rows"]
        self.assertEqual(
            {row["name"].removeprefix("[static] Keeps."): row["count"] for row in rows},
            {"open": 300, "Closed": 200, "shelf": 100},
        )
