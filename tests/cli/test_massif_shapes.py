"""massif's files where its own peak, modules or snapshots are not what they seem."""

from support import PROGRAMS, Case, need, run


def own(report):
    return {row["name"]: row["self"] for row in report["rows"] if row["self"]}


class Recorded(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("valgrind")
        cls.program = cls.shared / "shapes"
        run("gcc", "-g", PROGRAMS / "heap_files/massif_shapes.c", "-o", cls.program)

    def record(self, shape, *options):
        tool = "valgrind", "--tool=massif", "--massif-out-file=out"
        run(*tool, *options, self.program, shape, cwd=self.dir)
        return "out"

    def test_a_heap_that_grows_after_its_last_free(self):
        report = self.report(self.record("grow"))
        self.assertEqual(own(report), {"hoard": 49_000_000})
        self.assertIn("--detailed-freq=1", report.note("unsampled"))
        report = self.report(self.record("grow", "--detailed-freq=1"))
        self.assertEqual((own(report), report.codes()), ({"hoard": 50_000_000}, []))

    def test_a_deep_stack_is_beside_the_heap(self):
        path = self.record("dive", "--stacks=yes")
        self.assertEqual(own(self.report(path)), {"table": 2_000_000})
        self.assertIn("up to 4.8 MiB of stack", self.proftui(path, "-r", "flat").stdout)

    def test_only_stacks(self):
        report = self.report(self.record("dive", "--stacks=yes", "--heap=no"))
        self.assertEqual((report["metric"], report.codes()), ("peak-stack-bytes", []))
        self.assertAlmostEqual(own(report)["[stacks]"], 501 * 10_000, delta=50_000)

    def test_each_quantity_of_an_xtree_is_a_metric(self):
        xtree = "valgrind", "--xtree-memory=full", "--xtree-memory-file=x.ms"
        run(*xtree, self.program, "grow", cwd=self.dir)
        metrics = [metric["name"] for metric in self.report("x.ms")["metrics"]]
        self.assertEqual(
            {metric: own(self.report("x.ms", "-m", metric)) for metric in metrics},
            {
                "heap-bytes": {"hoard": 50_000_000},
                "heap-count": {"hoard": 50},
                "alloc-bytes": {"hoard": 50_000_000, "table": 4000},
                "alloc-count": {"hoard": 50, "table": 1},
                "freed-bytes": {"table": 4000},
                "freed-count": {"table": 1},
            },
        )


class LibcWithLines(Case):
    def payer(self, *frames):
        lines = ["desc: (none)", "cmd: a", "time_unit: ms", "snapshot=0", "time=5", "mem_heap_B=64"]
        lines += ["heap_tree=peak", "n1: 64 (heap allocation functions) malloc"]
        for depth, frame in enumerate(frames, 1):
            lines.append(f"{' ' * depth}n{int(depth < len(frames))}: 64 {frame}")
        (name,) = own(self.report(self.write("a", "\n".join(lines) + "\n")))
        return name

    def test_its_static_functions_are_charged_to_the_caller(self):
        payer = self.payer(
            "0x4B058CB: _IO_file_doallocate (filedoalloc.c:101)",
            "0x4AECF75: outstring_func (vfprintf-internal.c:239)",
            "0x4AECF75: __vfprintf_internal (vfprintf-process-arg.c:213)",
            "0x4AE265A: printf (printf.c:33)",
            "0x1091B5: report() (stdio.cpp:4)",
        )
        self.assertEqual(payer, "report()")

    def test_a_callback_and_a_namesake_are_the_programs(self):
        qsort = "0x4AD0000: qsort_r (msort.c:296)", "0x109200: main (a.c:9)"
        self.assertEqual(self.payer("0x109100: compare (a.c:2)", *qsort), "compare")
        self.assertEqual(self.payer("0x4A50000: compare (lib.c:2)", *qsort), "compare")
        self.assertEqual(self.payer("0x109100: getline (a.c:2)", qsort[1]), "getline")
