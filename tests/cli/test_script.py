"""`perf script` text, against our reading of the perf.data that it came from."""

import re
import unittest

from support import PROGRAMS, ROOT, Case, corpus, need, run

# perf counts the stubs that lead to libraries as part of _init, which lies before them. The first
# leads to the dynamic linker, and is the only code of the program that has no name.
LINKAGE_STUBS = re.compile(r"@plt$|^_init$|^\[unknown\]$|^rounds\+0x")


def figures(report, module=None):
    return {
        row["name"]: (row["self"], row["total"], row["self_samples"], row["total_samples"])
        for row in report["rows"]
        if row["module"] == module and not (module and LINKAGE_STUBS.search(row["name"]))
    }


class FreshFiles(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("perf")
        run("gcc", "-g", "-O0", "-pthread", PROGRAMS / "rounds.c", "-o", cls.shared / "rounds")
        cls.data = cls.record("chains", "-g", "--sample-cpu")

    @classmethod
    def record(cls, name, *options):
        path = cls.shared / name
        command = ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "999", "-o", path, *options]
        if run(*command, cls.shared / "rounds", "30000000", check=False).returncode:
            raise unittest.SkipTest("perf cannot record here")
        return path

    def script(self, data, *options):
        return self.write("script.txt", run("perf", "script", "-i", data, *options).stdout)

    def assert_agrees(self, data, *options, metric="cpu-clock:u"):
        expected = self.report(data, "-m", metric)
        found = self.report(self.script(data, *options), "-m", metric)
        self.assertEqual(found["format"], "perf-script")
        self.assertCountEqual(found["metrics"], expected["metrics"])
        self.assertIn("spin", figures(found, "rounds"))
        self.assertEqual(figures(found, "rounds"), figures(expected, "rounds"))
        self.assertFalse({"damaged", "truncated"} & set(found.codes()))
        return found

    def test_any_fields(self):
        for options in [
            [],
            ["--header"],
            ["--ns"],
            ["--show-task-events", "--show-mmap-events"],
            ["-F", "+pid"],
            ["-F", "-cpu"],
            ["-F", "-time"],
            ["-F", "-time,-cpu"],
            ["-F", "-tid"],
            ["-F", "-comm"],
            ["-F", "-symoff"],
            ["-F", "+misc"],
            ["-F", "+insn,+insnlen"],
            ["-F", "+srccode"],
            ["-F", "+srccode,+srcline,+insn"],
        ]:
            with self.subTest(options):
                self.assert_agrees(self.data, *options)

    def test_with_no_period_samples_are_counted(self):
        expected = self.report(self.data)
        for fields in "-period", "-period,-time,-cpu", "-period,-event":
            found = self.report(self.script(self.data, "-F", fields))
            self.assertEqual(found["metrics"][0]["unit"], "count")
            self.assertEqual(found["total"], expected["samples"], fields)
            self.assertEqual(found.row("spin")["self"], expected.row("spin")["self_samples"])

    def test_threads_and_times(self):
        path = self.script(self.data, "-F", "+pid", "--ns")
        expected, found = [
            {(row["pid"], row["tid"], row["name"], row["total"]) for row in report["rows"]}
            for report in (self.report(file, view="threads") for file in (self.data, path))
        ]
        self.assertEqual(found, expected)
        self.assertIn("my worker 2", [thread[2] for thread in found])
        early = self.report(path, "--time", "-0.02")["samples"]
        self.assertTrue(0 < early < self.report(path)["samples"], early)

    def test_two_events_without_call_chains(self):
        data = self.record("flat", "-e", "page-faults:u", "-d")
        self.assertIn("no-stacks", self.assert_agrees(data, "-F", "-addr").codes())
        faults = [self.report(file, "-m", "page-faults:u") for file in (data, self.script(data))]
        self.assertEqual(figures(faults[1], "rounds"), figures(faults[0], "rounds"))

    def test_fields_after_the_frames(self):
        for stacks in ["-g"], []:
            data = self.record("later", "-d", "--data-page-size", "--user-regs=ax,bx", *stacks)
            threads = self.report(data, view="threads").names()
            for fields in "+insn,+insnlen", "+uregs", "+data_page_size", "+srcline,+insn", "+misc":
                with self.subTest(stacks=stacks, fields=fields):
                    self.assert_agrees(data, "-F", fields)
                    self.assertEqual(self.report("script.txt", view="threads").names(), threads)

    def test_dwarf_chains(self):
        self.assert_agrees(self.record("dwarf", "--call-graph", "dwarf,2048", "-F", "200"))

    def test_a_pipe(self):
        text = self.script(self.data).read_text()
        self.assertEqual(self.report("-", input=text)["total"], self.report(self.data)["total"])

    def test_perfs_other_texts_are_explained(self):
        for options in [], ["--header"]:
            text = run("perf", "report", "--stdio", "-i", self.data, *options).stdout
            self.assertIn("perf report", self.refusal(self.write("report.txt", text)))
        header = run("perf", "script", "--header-only", "-i", self.data).stdout
        self.assertIn("no samples", self.refusal(self.write("header.txt", header)))


SAMPLE = "app 7 1.5: 10 cycles:\n\t 4010 leaf+0x1 (/bin/app)\n\t 4020 main+0x2 (/bin/app)\n\n"


class Dialects(Case):
    def read(self, text, *options, **more):
        return self.report(self.write("script", text), *options, **more)

    def test_names_of_symbols_and_modules(self):
        cases = {
            "f(int, char) const+0x1f (/lib/a.so)": ("f(int, char) const", "a.so"),
            "_ZN3geo3addEi+0x4 (/lib/a.so)": ("geo::add(int)", "a.so"),
            "g.isra.0+0x4 (/bin/old (deleted))": ("g", "old (deleted)"),
            "Calls:Fib (int) (/tmp/perf-12.map)": ("Calls:Fib (int)", "[JIT] tid 12"),
            "irq (/lib/modules/snd-hda.ko.xz)": ("irq", "[snd_hda]"),
            "drop$LT$a..B$GT$+0x4 (/bin/app)": ("drop<a::B>", "app"),
            " ()": ("[unknown]", "[unknown]"),
        }
        for text, expected in cases.items():
            row = self.read(f"app 7 1.5: cycles:\n\t 4010 {text}\n")["rows"][0]
            self.assertEqual((row["name"], row["module"]), expected)

    def test_thread_names_that_look_like_other_fields(self):
        for name in "cc1", "dd", "kworker/0:1", "sshd: root", "pool 3", "7z":
            for time in "1.000001: ", "":
                line = f"{name:>16}    42 {time}cycles:      55d0aa001234 f (/bin/app)\n"
                row = self.read(line * 2, view="threads")["rows"][0]
                self.assertEqual((row["name"], row["tid"], row["total"]), (name, 42, 2))

    def test_tabs_turned_into_blanks(self):
        self.assertEqual(self.read(SAMPLE.replace("\t", "    "))["rows"], self.read(SAMPLE)["rows"])

    def test_no_indent_at_all(self):
        report = self.report(ROOT / "tests/cases/text/unindented.script")
        self.assertEqual(
            [(row["name"], row["self"], row["total"]) for row in report["rows"]],
            [("main", 1, 2), ("inner", 1, 1)],
        )

    def test_a_physical_address_and_branches_are_no_frames(self):
        for later in (
            "        1a2b3000 4K",
            " 0x4010/0x4020/P/-/-/0  0x4030/0x4040/M/-/-/3",
            "\t IPC: 0.50 (1/2)",
        ):
            report = self.read(SAMPLE.replace("\n\n", f"\n{later}\n") * 2)
            self.assertEqual((report["total"], report.names()), (20, ["leaf", "main"]))
            self.assertNotIn("damaged", report.codes())

    def test_both_kinds_of_core_add_up(self):
        atom, core = (
            SAMPLE.replace("cycles", f"cpu_{kind}/cycles/Pu") for kind in ("atom", "core")
        )
        report = self.read(atom + core * 3)
        self.assertEqual(
            (report["metric"], report["total"], report["samples"]), ("cycles:u", 40, 4)
        )
        self.assertEqual(self.read(atom + core * 3, "-m", "cpu_atom/cycles/Pu")["total"], 10)
        self.assertEqual(self.read(core)["metric"], "cpu_core/cycles/Pu")
        self.assertEqual(self.read(core, "-m", "cycles")["total"], 10)

    def test_waits_are_time_and_do_not_stretch_the_run(self):
        wait = SAMPLE.replace("1.5: 10 cycles", "18446744069.414584: 3000000000 offcpu-time")
        clocked = SAMPLE.replace("10 cycles", "1000000000 cpu-clock") + wait
        self.assertEqual(self.read(clocked, "-m", "wall")["total"], 4)
        report = self.read(SAMPLE + SAMPLE.replace("1.5", "3.5") + wait, "-m", "offcpu-time")
        self.assertEqual((report["total"], report["duration"]), (3, 2))

    def test_cycles_before_the_first_switch_are_running_time(self):
        wait = "app 7 4.0: PERF_RECORD_SWITCH OUT\napp 7 5.0: PERF_RECORD_SWITCH IN\n"
        for count in 3, 150_000:
            times = [1 + 3 * at / count for at in range(count + 1)]
            names = ["first" if time <= 3 else "second" for time in times]
            text = "".join(
                SAMPLE.replace("1.5", f"{time:.6f}").replace("leaf", name)
                for time, name in zip(times, names)
            )
            report = self.read(text + wait, "-m", "wall")
            self.assertEqual(report["total"], 4)
            self.assertAlmostEqual(report.row("first")["self"], 2, delta=0.002)
            self.assertAlmostEqual(report.row("second")["self"], 1, delta=0.002)

    def test_cycles_under_any_name_point_to_the_waiting(self):
        wait = "app 7 2.0: PERF_RECORD_SWITCH OUT\napp 7 6.5: PERF_RECORD_SWITCH IN\n"
        with_pmu = "cpu/cycles/P", "cpu_core/cpu-cycles/Pu", "armv8_pmuv3_0/cpu_cycles/"
        for event in "cycles:P", "cpu-cycles", "cycles/period=9/", *with_pmu:
            report = self.read(SAMPLE.replace("cycles", event) + wait)
            self.assertIn("90% of the time is waiting", report.note("other-metric"), event)
        in_transactions = self.read(SAMPLE.replace("cycles", "cpu/cycles-t/") + wait)
        self.assertNotIn("other-metric", in_transactions.codes())

    def test_a_chain_at_perfs_limit_starts_at_truncated(self):
        frames = "app 7 1.5: 10 cycles:\n" + "\t 4010 leaf (/bin/app)\n" * 126
        report = self.read(
            frames + "\t 4010 leaf (/bin/app)\n\n" + frames + "\t 4000 _start (/bin/app)\n\n"
        )
        self.assertEqual(report.row("[truncated]")["total"], 10)
        self.assertIn("--max-stack", report.note("cut-stacks"))

    def test_a_tracepoints_fields_are_no_frame(self):
        text = SAMPLE.replace("10 cycles:", "sched:sched_switch: prev_comm=a ==> next_comm=b")
        report = self.read(text)
        self.assertEqual(
            (report["metric"], report.names()), ("sched:sched_switch", ["leaf", "main"])
        )

    def test_inlined_frames_count_under_their_host(self):
        text = SAMPLE.replace("\t 4010", "\t 4010 tiny+0x1 (inlined)\n\t 4010")
        self.assertEqual(self.read(text)["rows"], self.read(SAMPLE)["rows"])

    def test_source_lines(self):
        text = SAMPLE.replace("app)\n", "app)\n  a.c:12\n", 1).replace("\n\n", "\n  app[4020]\n\n")
        report = self.read(text, "--by", "line")
        self.assertEqual(report.row("a.c:12")["self"], 10)
        self.assertNotIn("damaged", report.codes())

    def test_lost_records(self):
        report = self.read(
            SAMPLE * 3 + "app 7 1.6: PERF_RECORD_LOST lost 1\nPERF_RECORD_FINISHED_ROUND\n"
        )
        self.assertNotIn("damaged", report.codes())
        self.assertIn("25.0%", report.note("lost-samples"))

    def test_frames_of_a_damaged_sample_join_no_other(self):
        report = self.read(SAMPLE + "garbled\n\t 4030 stray (/bin/app)\n\n" + SAMPLE)
        self.assertEqual((report["total"], report.names()), (20, ["leaf", "main"]))
        self.assertIn("line 5", report.note("damaged"))

    def test_a_cut_sample_is_left_out(self):
        for length in 15, 23, 24, 30, 50, 51, 62, 70:
            report = self.read(SAMPLE + SAMPLE[:length])
            self.assertEqual((report["total"], report.names()), (10, ["leaf", "main"]))
            self.assertIn("truncated", report.codes())


class Corpus(Case):
    def test_samples_and_periods(self):
        for name, samples, total in [
            ("glxgears-first400", 400, 400),
            ("xwax-first500", 500, 500),
            ("issue28", 14, 10128556),
            ("issue28-c++filt", 14, 10128556),
        ]:
            with self.subTest(name):
                report = self.report(corpus(f"text/{name}.perf"))
                self.assertEqual((report["samples"], report["total"]), (samples, total))
                self.assertEqual(sum(row["self"] for row in report["rows"]), total)
                self.assertFalse({"damaged", "truncated"} & set(report.codes()))

    def test_mangled_names_equal_demangled_ones(self):
        mangled = self.report(corpus("text/issue28.perf"))
        self.assertEqual(mangled["rows"], self.report(corpus("text/issue28-c++filt.perf"))["rows"])
        self.assertIn("operator+(Blivet, Blivet)", mangled.names())
