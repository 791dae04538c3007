"""gmon.out's layouts, its faults, and the search for its executable."""

import os
import shutil

from gmon_support import COUNTS, SOURCES, Gmon, addresses, calls_of, figures_of, profile
from support import Case, need, run


class FileCase(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.path = profile(cls.shared, arguments=[700000])
        cls.program = cls.shared / "prog"
        cls.gmon = Gmon.read(cls.path)

    def opened(self, content, *arguments, **options):
        return self.report(self.write("gmon.out", content), self.program, *arguments, **options)

    def assert_same(self, report):
        self.assertEqual(figures_of(report), figures_of(self.report(self.path)))
        self.assertEqual(calls_of(report), COUNTS)
        self.assertFalse({"damaged", "truncated", "stale-binary"} & set(report.codes()))


class Layouts(FileCase):
    def test_bsd(self):
        for old, name in [(False, "4.4BSD"), (True, "old BSD")]:
            self.assert_same(self.opened(self.gmon.bsd(old)))
            info = self.opened(self.gmon.bsd(old), view="info")["info"]
            self.assertEqual(info["gmon"]["layout"], name)

    def test_every_width_and_byte_order_with_symbols_alone(self):
        symbols = self.write("prog.syms", run("nm", self.program).stdout)
        for word, order in ["I<", "I>", "Q<", "Q>"]:
            gmon = self.gmon.but(word=word, order=order)
            for content in [gmon.gnu(), gmon.bsd(), gmon.bsd(old=True), gmon.but(bins=None).gnu()]:
                with self.subTest(word=word, order=order, start=content[:24]):
                    report = self.report(self.write("x.out", content), "-S", symbols)
                    self.assertEqual(calls_of(report), COUNTS)

    def test_a_sum_made_by_gprof(self):
        run("gprof", "-s", self.program, self.path, self.path, cwd=self.dir)
        report = self.report("gmon.sum", self.program)
        self.assertEqual(calls_of(report), {name: 2 * n for name, n in COUNTS.items()})
        self.assertEqual(report["samples"], 2 * sum(self.gmon.bins))

    def test_run_time_addresses_of_old_glibc(self):
        entry = addresses(self.program)["_start"] & ~3
        # glibc's bins are a little under four bytes wide, so a slice of them would move samples.
        width = self.gmon.high / len(self.gmon.bins)
        bins = [0] * (self.gmon.high // 4)
        for index, count in enumerate(self.gmon.bins):
            bins[int(index * width) // 4] += count
        gmon = self.gmon.but(low=entry, bins=bins[entry // 4 :])
        report = self.opened(gmon.moved(0x55D3_2000_0000).gnu())
        self.assertEqual(calls_of(report), COUNTS)
        self.assertEqual(report.names()[0], "spin")

    def test_several_histograms_and_basic_blocks(self):
        blocks = b"\2" + self.gmon.pack("I2W", 1, 0x1200, 5)
        wide_blocks = b"\2" + self.gmon.pack("W2W", 1, 0x1200, 5)
        report = self.opened(self.gmon.gnu() + blocks + wide_blocks + self.gmon.histogram())
        self.assertEqual(report["samples"], 2 * sum(self.gmon.bins))
        self.assertFalse({"damaged", "truncated"} & set(report.codes()))

    def test_the_rate_and_unit_come_from_the_file(self):
        samples = sum(self.gmon.bins)
        self.assertAlmostEqual(self.opened(self.gmon.but(rate=1000).gnu())["total"], samples / 1000)
        report = self.opened(self.gmon.but(bins=None).gnu() + self.gmon.histogram(b"misses"))
        self.assertEqual((report["metric"], report["total"]), ("misses", samples))

    def test_a_bin_between_two_functions_is_shared_in_whole_samples(self):
        gmon = Gmon(0x1000, 0x1100, [0] * 64, [])
        gmon.bins[4] = 7
        symbols = self.write("x.syms", "1000 T left\n1011 T right\n1100 T etext\n")
        report = self.report(self.write("x.out", gmon.gnu()), "-S", symbols)
        self.assertEqual(figures_of(report), [("left", 2, 0), ("right", 5, 0)])

    def test_ranks_add_up_in_64_bits(self):
        spin = (addresses(self.program)["spin"] + 20 - self.gmon.low) // 4
        bins = [60000 * (index == spin) for index in range(len(self.gmon.bins))]
        arcs = [(caller, callee, 4_000_000_000) for caller, callee, _ in self.gmon.arcs]
        for pid, order in [(7, arcs), (8, arcs[::-1]), (9, arcs[1::2] + arcs[::2])]:
            self.write(f"gmon.out.{pid}", self.gmon.but(bins=bins, arcs=order).gnu())
        report = self.report(self.dir, self.program)
        self.assertEqual(report.row("spin")["self"], 1800)
        self.assertEqual(report.row("heavy")["calls"], 12_000_000_000)
        self.assertEqual(self.report(self.dir, self.program, "-t", 8)["total"], 600)

    def test_windows_executables(self):
        for prefix, word, mark in [("x86_64", "Q", ""), ("i686", "I", "_")]:
            with self.subTest(prefix):
                tools = f"{prefix}-w64-mingw32-"
                need(tools + "gcc")
                folder = self.dir / prefix
                folder.mkdir()
                run(tools + "gcc", "-pg", SOURCES / "counts.c", "-o", folder / "prog.exe")
                self.check_windows(folder, tools, word, mark)

    def check_windows(self, folder, tools, word, mark):
        """The arcs are those that the code's own calls would leave."""
        starts = addresses(folder / "prog.exe", tools + "nm")

        def after_call(function, callee):
            code = run(tools + "objdump", f"--disassemble={mark}{function}", folder / "prog.exe")
            lines = [line for line in code.stdout.splitlines() if "call" in line and callee in line]
            return int(lines[0].split(":")[0], 16) + 5

        low, high = starts[mark + "spin"] & ~0xFF, starts["etext"] + 3 & ~3
        hook = "mcount" if mark else "__fentry__"
        padding = 0 if mark else 0xDEAD << 32
        arcs = [(after_call("heavy", "spin") & ~3, after_call("spin", hook), 210 + padding)]
        gmon = Gmon(low, high, [0] * ((high - low) // 4), arcs, word)
        gmon.bins[(starts[mark + "spin"] + 20 - low) // 4] = 50
        for distance in [0, 0x30000]:
            (folder / "gmon.out").write_bytes(gmon.moved(distance).bsd())
            report = self.report(folder / "gmon.out")
            self.assertEqual(figures_of(report), [("heavy", 0, 0), ("spin", 50, 210)])
            self.assertEqual(report.row("spin")["module"], "prog.exe")


class Faults(FileCase):
    def test_the_total_says_what_it_leaves_out(self):
        report = self.report(self.path, view="info")
        for part in ["inside prog", "libc.so.6", "-static", "proftui -- "]:
            self.assertIn(part, report.note("unsampled"))
        self.assertEqual(report["info"]["gmon"]["libraries_not_measured"], ["libc.so.6"])
        self.assertEqual(report["info"]["executable"], str(self.program))

    def test_no_arcs(self):
        report = self.opened(self.gmon.but(arcs=[]).gnu())
        self.assertIn("Compile with -pg", report.note("no-arcs"))
        self.assertIsNone(report.row("spin")["calls"])

    def test_no_samples(self):
        for bins, metrics in [(None, ["calls"]), ([0] * len(self.gmon.bins), ["time", "calls"])]:
            report = self.opened(self.gmon.but(bins=bins).gnu())
            self.assertEqual([metric["name"] for metric in report["metrics"]], metrics)
            self.assertEqual(calls_of(report), COUNTS)

    def test_nothing_measured(self):
        for bins in [None, [0] * len(self.gmon.bins)]:
            path = self.write("gmon.out", self.gmon.but(bins=bins, arcs=[]).gnu())
            self.assertIn("no samples and no calls", self.refusal(path))
            self.assertIn("no-data", self.report(path, view="info").codes())

    def test_cut_files_show_their_whole_records(self):
        whole = self.gmon.gnu()
        report = self.opened(whole[:-30])
        self.assertIn("some calls", report.note("truncated"))
        self.assertEqual(sum(calls_of(report).values()), sum(a[2] for a in self.gmon.arcs[:-2]))
        report = self.opened(whole[: len(whole) - 21 * len(self.gmon.arcs) - 3])
        self.assertEqual(report["samples"], sum(self.gmon.bins[:-2]))
        self.assertEqual({"truncated", "no-arcs"} & set(report.codes()), {"truncated"})
        self.assertIn("inside its header", self.refusal(self.write("gmon.out", whole[:11])))
        self.assertIn("ends early", self.refusal(self.write("gmon.out", whole[:40])))

    def test_a_damaged_record_costs_only_itself(self):
        whole = bytearray(self.gmon.gnu())
        at = len(whole) - 21 * len(self.gmon.arcs)
        whole[at] = 0x55
        whole[at + 21 + 7] = 0x55
        report = self.opened(whole)
        self.assertRegex(report.note("damaged"), f"2 damaged records.*byte {at}")
        self.assertEqual(sum(calls_of(report).values()), sum(a[2] for a in self.gmon.arcs[2:]))

    def test_other_versions_are_named(self):
        for version, reason in [(0x1FFFF, "LD_PROFILE"), (2, "version")]:
            path = self.write("gmon.out", b"gmon" + self.gmon.pack("I60x", version))
            self.assertIn(reason, self.refusal(path))


class Executables(FileCase):
    def setUp(self):
        super().setUp()
        shutil.copy(self.path, self.dir)

    def place(self, name):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy2(self.program, self.dir / name)

    def variant(self, name, old="", new="", *flags):
        source = self.write("src/counts.c", (SOURCES / "counts.c").read_text().replace(old, new))
        run("gcc", "-g", source, "-o", self.dir / name, *(flags or ["-pg"]))
        shutil.copystat(self.program, self.dir / name)

    def chosen(self, *arguments):
        return self.report("gmon.out", *arguments, view="info")["info"]["executable"]

    def test_arguments_in_any_order(self):
        for arguments in [
            [self.program, "gmon.out"],
            ["gmon.out", self.program],
            ["-e", self.program, "gmon.out"],
            [self.program],
        ]:
            self.assert_same(self.report(*arguments))

    def test_an_executable_alone_skips_a_newer_profile_of_another(self):
        self.place("prog")
        profile(self.dir / "other", "-O1", arguments=[10]).rename(self.dir / "gmon.out.5")
        self.assert_same(self.report("prog"))

    def test_found_below_among_others(self):
        self.variant("plain", "", "", "-O0")
        self.variant("optimised", "", "", "-O2", "-pg")
        os.mkfifo(self.dir / "pipe")
        os.symlink(".", self.dir / "loop")
        self.place("build/debug/bin/app")
        self.assertEqual(self.chosen(), "build/debug/bin/app")

    def test_none_found_says_where_it_looked(self):
        self.variant("rebuilt", "", "", "-O2", "-pg")
        self.place("a/b/c/d/e/too-deep")
        message = self.refusal("gmon.out")
        for part in [f"Looked in {self.dir.resolve()}", "rebuilt does not fit", "--exe", "-S"]:
            self.assertIn(part, message)

    def test_info_needs_no_executable(self):
        shutil.copy(self.path, self.dir / "gmon.out.2")
        report = self.report("gmon.out", "gmon.out.2", view="info")
        self.assertEqual(report["samples"], 2 * sum(self.gmon.bins))
        self.assertIn("Looked in", report.note("no-symbols"))
        self.assertNotIn("executable", report["info"])

    def test_wrong_ones_are_refused_with_the_reason(self):
        self.variant("plain", "", "", "-O0")
        self.variant("optimised", "", "", "-O2", "-pg")
        text = (SOURCES / "counts.c").read_text()
        spin = text[text.index("void spin") : text.index("/* NOLINTBEGIN")]
        self.variant("reordered", text, text.replace(spin, "void spin(void);\n") + spin)
        for name, reason in [("plain", "-pg"), ("optimised", "spans"), ("reordered", "mcount")]:
            self.assertIn(reason, self.refusal("gmon.out", name))
            self.assertIn(reason, self.report("gmon.out", name, "--force").note("stale-binary"))

    def test_a_newer_one_gets_a_note(self):
        later = (self.dir / "gmon.out").stat().st_mtime + 5
        os.utime(self.place("prog"), (later, later))
        self.assertIn("prog is newer than gmon.out", self.report("gmon.out").note("stale-binary"))

    def test_twins_tie(self):
        self.place("one")
        self.variant("two", "fib(15)", "fib(16)")
        self.assertRegex(self.refusal("gmon.out"), "2 different.*one, two")
        self.assertEqual(self.chosen("two"), "two")

    def test_the_calls_break_a_tie(self):
        self.place("right")
        self.variant("other", "heavy();\n        light();", "light();\n        heavy();")
        self.assertEqual(self.chosen(), "right")

    def test_copies_are_no_tie(self):
        os.symlink(self.place("one"), self.dir / "link")
        self.place("two")
        run("strip", self.place("stripped"))
        run("strip", "-g", self.place("lineless"))
        run("objcopy", "--only-keep-debug", self.program, self.dir / "debug")
        self.assertIn(self.chosen(), ["link", "one", "two"])

    def test_a_stripped_one_says_so_until_it_has_names(self):
        run("strip", self.place("prog"))
        shutil.copystat(self.program, self.dir / "prog")
        report = self.report("gmon.out")
        self.assertRegex(report.note("no-symbols"), "prog is stripped.*debug file.*-S")
        self.assertEqual(report.row("[unknown]")["self_samples"], sum(self.gmon.bins))

        symbols = self.write("names.txt", run("nm", self.program).stdout)
        self.assert_same(self.report("gmon.out", "-S", symbols))
        self.assert_same(self.report("gmon.out", "prog", "-S", symbols))

        run("objcopy", "--only-keep-debug", self.program, "prog.debug", cwd=self.dir)
        run("objcopy", "-p", "--add-gnu-debuglink=prog.debug", "prog", cwd=self.dir)
        self.assert_same(self.report("gmon.out"))

    def test_an_unstripped_original_further_down_wins(self):
        run("strip", self.place("prog"))
        self.place("build/prog")
        self.assertEqual(self.chosen(), "build/prog")

    def test_symbols_of_another_build_get_a_note(self):
        self.variant("src/other", "", "", "-O2", "-pg")
        symbols = self.write("names.txt", run("nm", self.dir / "src/other").stdout)
        self.assertIn("another build", self.report("gmon.out", "-S", symbols).note("stale-binary"))

    def test_files_of_different_programs_each_find_their_own(self):
        other = profile(self.dir / "other", "-O2", source="clones.c")
        calls = calls_of(self.report(self.path, other))
        self.assertEqual((calls["spin"], calls["scaled"]), (291, 200))
