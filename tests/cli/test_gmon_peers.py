"""gmon.out from real runs, against the programs' known counts and against gprof."""

import random
import re

from gmon_support import COUNTS, SOURCES, Gmon, addresses, calls_of, gprof, profile
from support import Case, need, run


def counts_with(flag):
    """A static link brings the caller of `main` into the range."""
    return COUNTS | {"main": 1} if flag.startswith("-static") else COUNTS


class PeerCase(Case):
    def callers(self, path, name):
        tree = self.report(path, "-f", name, "--depth", 1, "--min", 0, view="callers")
        return {row["name"]: row["calls"] for row in tree["rows"] if row["depth"] == 1}

    def assert_like_gprof(self, path, program, *options, tool="gprof", slack=0.021):
        """gprof rounds to 0.01 s, overstates by 0.2%, and can misplace a sample at an edge."""
        theirs, ours = gprof(*options, program, path, tool=tool), self.report(path, program)
        self.assertGreater(ours["samples"], 0)
        self.assertEqual(sum(row["self_samples"] for row in ours["rows"]), ours["samples"])
        self.assertEqual(
            sorted(row["calls"] for row in ours["rows"] if row["calls"]),
            sorted(e.calls for e in theirs.values() if e.calls),
        )
        shared = set(theirs) & set(ours.names())
        self.assertTrue(shared or options)
        for name in shared:
            row, entry = ours.row(name), theirs[name]
            self.assertAlmostEqual(
                row["self"], entry.self, delta=slack + entry.self / 200, msg=name
            )
            self.assertEqual(row["calls"] or 0, entry.calls, name)
            self.assertAlmostEqual(
                row["total"], entry.total, delta=slack + entry.total / 200, msg=name
            )
        return ours, theirs


class Languages(PeerCase):
    def test_c(self):
        path = profile(self.dir, arguments=[700000])
        ours, theirs = self.assert_like_gprof(path, self.dir / "prog")
        self.assertEqual(calls_of(ours), COUNTS)
        self.assertEqual(ours.names()[0], "spin")
        self.assertEqual(ours["samples"], sum(Gmon.read(path).bins))
        self.assertIsNone(ours.row("main")["calls"])
        self.assertEqual([metric["name"] for metric in ours["metrics"]], ["time", "calls"])
        self.assertEqual({name for name in theirs if theirs[name].in_cycle}, {"even", "odd"})
        for name in COUNTS:
            self.assertEqual(self.callers(path, name), theirs[name].callers)

    def test_ways_to_build(self):
        builds = ["-no-pie", "-static", "-static-pie", "-fuse-ld=gold", "-fno-plt", "-mfentry"]
        for flag in builds + ["-mcmodel=large"]:
            with self.subTest(flag):
                need(*["ld.gold"] * ("gold" in flag))
                path = profile(self.dir / flag, flag, arguments=[1000])
                self.assertEqual(calls_of(self.report(path)), counts_with(flag))
                self.assertEqual(
                    self.callers(path, "spin"), {"heavy": 210, "light": 70, "even": 11}
                )

    def test_clang_and_lld(self):
        need("clang", "ld.lld")
        path = profile(self.dir, "-fuse-ld=lld", compiler="clang", arguments=[1000])
        self.assertEqual(calls_of(self.report(path)), COUNTS)

    def test_callers_that_share_a_rounded_address(self):
        names = [f"f{i}" for i in range(40)]
        text = "volatile int sink; __attribute__((noipa)) void leaf(void) { sink++; }\n"
        for i, name in enumerate(names):
            text += (
                f"__attribute__((noipa)) void {name}(void) {{ leaf(); {'sink++;' * (i % 3)} }}\n"
            )
        text += "int main(void) { " + "".join(f"{name}();" for name in names) + " }"
        flags = ["-Os", "-mfentry", "-fno-optimize-sibling-calls"]
        path = profile(self.dir, *flags, source=self.write("tiny.c", text))
        self.assertEqual(self.callers(path, "leaf"), dict.fromkeys(names, 1))

    def test_clones_count_under_their_function(self):
        path = profile(self.dir, "-O2", source="clones.c")
        symbols = " ".join(addresses(self.dir / "prog"))
        for clone in ["scaled.constprop", "guarded.part", "checked.cold", "descend.constprop"]:
            self.assertIn(clone, symbols)
        report = self.report(path)
        self.assertEqual(report.names()[0], "scaled")
        self.assertEqual(
            calls_of(report),
            dict(scaled=200, guarded=58, tick=99, checked=50, complain=5, descend=13)
            | dict(inlines_the_test=8),
        )
        self.assertEqual(self.callers(path, "guarded"), {"main": 50, "inlines_the_test": 8})
        self.assertEqual(self.callers(path, "complain"), {"checked": 5})
        self.assertEqual(self.callers(path, "descend"), {"main": 1, "descend": 12})

    def test_a_call_to_its_own_part_is_no_recursion(self):
        path = profile(self.dir, "-O2", "-fno-optimize-sibling-calls", source="clones.c")
        self.assertIn("guarded.part.0", addresses(self.dir / "prog"))
        self.assertEqual(self.callers(path, "guarded"), {"main": 50, "inlines_the_test": 8})

    def test_calls_into_a_profiled_library(self):
        self.write("part.c", "int part(void) { return 0; }")
        run("gcc", "-pg", "-shared", "-fPIC", "part.c", "-o", "libpart.so", cwd=self.dir)
        main = self.write("main.c", "int part(void); int main(void) { return part() + part(); }")
        report = self.report(profile(self.dir, self.dir / "libpart.so", source=main))
        self.assertEqual(calls_of(report), {"[unknown]": 2})
        self.assertEqual(report.row("[unknown]")["module"], "[libraries]")
        self.assertIn("libpart.so", report.note("unsampled"))

    def test_cpp(self):
        need("g++")
        path = profile(self.dir, source="shapes.cpp", compiler="g++")
        ours, _ = self.assert_like_gprof(path, self.dir / "prog")
        self.assertEqual(
            calls_of(ours),
            {
                "geo::Acc<int>::add(int)": 300,
                "geo::Acc<double>::add(double)": 20,
                "geo::Square::area() const": 300,
                "geo::draw(int)": 20,
                "geo::draw(double)": 1,
            },
        )

    def test_ada(self):
        need("gnatmake")
        run("gnatmake", "-f", "-g", "-pg", SOURCES / "survey.adb", cwd=self.dir)
        run("./survey", cwd=self.dir)
        ours, _ = self.assert_like_gprof(self.dir / "gmon.out", self.dir / "survey")
        areas = [row["calls"] for row in ours["rows"] if row["name"] == "survey.shapes.area"]
        self.assertEqual(areas, [120, 9])
        self.assertEqual(ours.row('survey.shapes."+"')["calls"], 9)

    def test_fortran(self):
        need("gfortran")
        path = profile(self.dir, source="relax.f90", compiler="gfortran")
        ours, theirs = self.assert_like_gprof(path, self.dir / "prog")
        self.assertEqual(ours.row("solver::relax")["calls"], 100)
        self.assertEqual(ours.row("sweep")["calls"], 4)
        self.assertAlmostEqual(ours.row("sweep")["total"], theirs["sweep_"].total, delta=0.021)

    def test_ocaml(self):
        need("ocamlopt")
        self.write("solver.ml", (SOURCES / "solver.ml").read_text())
        run("ocamlopt", "-g", "-ccopt", "-pg", "solver.ml", "-o", "prog", cwd=self.dir)
        run("./prog", cwd=self.dir)
        flat = run("gprof", "-b", "-p", "prog", cwd=self.dir).stdout
        seconds = float(re.search(r"([\d.]+) +camlSolver\S+step", flat)[1])
        report = self.report("gmon.out")
        self.assertEqual(report.names()[0], "Solver.step")
        self.assertAlmostEqual(report["rows"][0]["self"], seconds, delta=0.021)
        self.assertIsNone(report["rows"][0]["calls"])
        self.assertIn("OCaml", report.note("no-arcs"))

    def test_mpi_ranks(self):
        need("mpicc.mpich", "mpiexec.mpich")
        run("mpicc.mpich", "-g", "-pg", SOURCES / "ranks.c", "-o", "prog", cwd=self.dir)
        run("mpiexec.mpich", "-n", 3, "./prog", cwd=self.dir, env={"GMON_OUT_PREFIX": "gmon.out"})
        paths = sorted(self.dir.glob("gmon.out.*"))
        theirs = gprof(self.dir / "prog", *paths)["work"]
        for inputs in [paths, [self.dir]]:
            row = self.report(*inputs).row("work")
            self.assertEqual(row["calls"], 60)
            self.assertAlmostEqual(row["self"], theirs.self, delta=0.021)
        threads = self.report(*paths, "-m", "calls", view="threads")["rows"]
        self.assertEqual({row["pid"] for row in threads}, {int(p.suffix[1:]) for p in paths})
        self.assertEqual(sorted(row["total"] for row in threads), [10, 20, 30])


class Machines(PeerCase):
    def check(self, triple, emulator, *flags):
        need(f"{triple}-gcc", emulator)
        for linking in ["-static", "-pie"]:
            with self.subTest(linking):
                folder = self.dir / linking
                path = profile(
                    folder,
                    linking,
                    *flags,
                    compiler=f"{triple}-gcc",
                    runner=[emulator, "-L", f"/usr/{triple}"],
                    arguments=[80000],
                )
                ours = self.report(path)
                self.assertEqual(calls_of(ours), counts_with(linking))
                self.assertEqual(ours.names()[0], "spin")
                theirs = gprof(folder / "prog", path, tool=f"{triple}-gprof")
                self.assertAlmostEqual(ours.row("spin")["self"], theirs["spin"].self, delta=0.021)
                self.assertAlmostEqual(
                    ours.row("heavy")["total"], theirs["heavy"].total, delta=0.03
                )
                for name in ["spin", "even", "by_pointer"]:
                    self.assertEqual(self.callers(path, name), theirs[name].callers)
        self.assertIn("--force", self.refusal(path, self.dir / "-static/prog"))

    def test_i686(self):
        self.check("i686-linux-gnu", "qemu-i386")

    def test_thumb(self):
        self.check("arm-linux-gnueabihf", "qemu-arm")

    def test_arm(self):
        self.check("arm-linux-gnueabihf", "qemu-arm", "-marm")

    def test_aarch64(self):
        self.check("aarch64-linux-gnu", "qemu-aarch64")

    def test_powerpc(self):
        self.check("powerpc-linux-gnu", "qemu-ppc")


class RandomGraphs(PeerCase):
    def test_cycles_and_inclusive_time(self):
        """The arcs are those of a real run. Samples are put well inside the functions."""
        for seed in range(4):
            with self.subTest(seed):
                self.check(random.Random(seed), self.dir / str(seed))

    def check(self, rng, folder):
        names = [f"f{i}" for i in range(40)]
        text = "int visits[40];\n" + "".join(f"void {name}(void);\n" for name in names)
        for i, name in enumerate(names):
            callees = [names[min(39, max(1, i + rng.randint(-3, 14)))] for _ in range(3)]
            text += f"void {name}(void) {{ if (visits[{i}]++ < {rng.randint(1, 9)}) {{ "
            text += "".join(f"{callee}(); " for callee in callees) + "} }\n"
        text += "int main(void) { f0(); f1(); f2(); }"
        path = profile(folder, source=self.write("graph.c", text))
        gmon, starts = Gmon.read(path), addresses(folder / "prog")
        gmon.bins = [0] * len(gmon.bins)
        for name in names:
            gmon.bins[(starts[name] + 24 - gmon.low) // 4] = rng.randint(0, 3000)
        path.write_bytes(gmon.gnu())
        _, theirs = self.assert_like_gprof(path, folder / "prog")
        self.assertTrue(any(entry.in_cycle for entry in theirs.values()))
