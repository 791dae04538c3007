"""gmon.out where its figures mislead, and the remedies that its notes give."""

import re
import shlex

from gmon_support import SOURCES, Gmon, addresses, profile
from support import PROFTUI, ROOT, Case, need, run

CASES = ROOT / "tests/cases/gmon"


def quoted(note):
    return shlex.split(re.search("`(.*?)`", note)[1])


class Windows(Case):
    def test_exception_tables_after_the_code_do_not_spoil_the_fit(self):
        compiler = "i686-w64-mingw32-g++"
        need(compiler)
        run("sh", CASES / "make-mingw-cxx", cwd=self.dir)
        self.assertEqual(self.report("gmon.out", "prog.exe").row("work(int)")["self"], 2)
        run("i686-w64-mingw32-strip", "prog.exe", "-o", "stripped.exe", cwd=self.dir)
        self.assertEqual(self.report("gmon.out", "stripped.exe")["total"], 2)
        source = (self.dir / "prog.cpp").read_text()
        self.write("other.cpp", source.replace("work(3)", "work(3) + work(4) + work(5) * work(6)"))
        for flags in [], ["-s"]:
            run(compiler, "-pg", *flags, "other.cpp", "-o", "other.exe", cwd=self.dir)
            self.assertIn("its code spans", self.refusal("gmon.out", "other.exe"))


class SharedBins(Case):
    def setUp(self):
        super().setUp()
        if run("uname", "-m").stdout.strip() != "x86_64":
            self.skipTest("the program is in x86-64 assembly")
        run("sh", CASES / "make-shared-bin", cwd=self.dir)

    def test_calls_decide(self):
        report = self.report("gmon.out")
        self.assertEqual((report.row("hot")["self"], report.row("once")["self"]), (2, 0))

    def test_a_loop_at_a_functions_end_outweighs_a_few_calls(self):
        gmon, once = Gmon.read(self.dir / "gmon.out"), addresses(self.dir / "prog")["once"]
        gmon.bins[gmon.bins.index(200) - 1] = 100
        arcs = [(caller, callee, 500 if callee > once else 1) for caller, callee, _ in gmon.arcs]
        report = self.report(self.write("gmon.out", gmon.but(arcs=arcs).gnu()))
        self.assertEqual((report.row("hot")["self"], report.row("once")["self"]), (3, 0))


class Remedies(Case):
    def test_threads_make_counts_racy_and_gcov_makes_them_exact(self):
        need("gcov")
        note = self.report(profile(self.dir, source="racing.c")).note("racy-counts")
        run("gcc", *quoted(note), SOURCES / "racing.c", "-o", "racing", cwd=self.dir)
        run("./racing", cwd=self.dir)
        report = self.report(*self.dir.glob("*.gcda"))
        self.assertEqual(report.row("step")["calls"], 800000)
        self.assertNotIn("racy-counts", report.codes())

    def test_other_ways_to_start_threads(self):
        for compiler, flags, source in (
            ("g++", "-O2", "#include <thread>\nint main() { std::thread(f).join(); f(); }"),
            ("gcc", "-fopenmp", "int main() {\n#pragma omp parallel\nf(); }"),
        ):
            self.write("a.c", '__attribute__((noinline)) void f(void) { asm(""); }\n' + source)
            run(compiler, "-pg", flags, "a.c", cwd=self.dir)
            run("./a.out", cwd=self.dir, env={"OMP_NUM_THREADS": "2"})
            self.assertIn("racy-counts", self.report("gmon.out").codes(), flags)

    def test_one_thread_has_exact_counts(self):
        for flags in [], ["-static"]:
            self.assertNotIn("racy-counts", self.report(profile(self.dir, *flags)).codes())

    def test_ranks_that_share_one_file(self):
        need("mpicc", "mpiexec")
        source = "#include <mpi.h>\nvoid f(void) {}\n"
        self.write("a.c", source + "int main(void) { MPI_Init(0, 0); f(); MPI_Finalize(); }\n")
        run("mpicc", "-pg", "a.c", cwd=self.dir)
        run("mpiexec", "-n", "2", "./a.out", cwd=self.dir)
        command = quoted(self.report("gmon.out").note("one-rank"))
        run(*["2" if word == "N" else word for word in command], cwd=self.dir)
        report = self.report(*self.dir.glob("gmon.out.*"))
        self.assertEqual(report.row("f")["calls"], 2)
        self.assertNotIn("one-rank", report.codes())

    def test_ocaml_is_led_to_stacks_and_given_its_own_flags(self):
        need("ocamlopt")
        source = "let rec fib n = if n < 2 then n else fib (n - 1) + fib (n - 2)\n"
        self.write("a.ml", source + "let () = while Sys.time () < 0.3 do ignore (fib 28) done\n")
        build = "ocamlopt", "-g", "-ccopt", "-pg", "a.ml"
        run(*build, cwd=self.dir)
        run("./a.out", cwd=self.dir)
        report = self.report("gmon.out")
        run(
            *build,
            *re.search("link with (.*?),", report.note("unsampled"))[1].split(),
            "-o",
            "s",
            cwd=self.dir
        )
        command = quoted(report.note("no-arcs"))
        self.assertEqual(command[0], PROFTUI.name)
        live = self.report(*command[1:])
        self.assertNotIn("no-arcs", live.codes())
        self.assertTrue(any(row["total"] and not row["self"] for row in live["rows"]))

    def test_time_in_libraries_comes_before_a_longer_run(self):
        self.write("a.c", "void f(void) {}\nint main(void) { f(); }\n")
        run("gcc", "-pg", "a.c", cwd=self.dir)
        run("./a.out", cwd=self.dir)
        self.assertEqual(self.report("gmon.out", "-m", "time").codes()[0], "unsampled")
