"""Folded stacks, callgrind files and gcov's JSON as their many writers spell them."""

import gzip
import json
import lzma
import shutil

from support import PROGRAMS, ROOT, Case, need, run

CASES = ROOT / "tests/cases/text"


def selves(report):
    return {row["name"]: row["self"] for row in report["rows"] if row["self"]}


class Folded(Case):
    def read(self, text, *options, **more):
        return self.report(self.write("stacks", text), *options, **more)

    def test_two_counts_are_a_comparison(self):
        report = self.report(CASES / "two-counts.folded")
        self.assertEqual((report["base_total"], report["total"]), (47, 52))
        self.assertEqual((report.row("load")["base_self"], report.row("load")["self"]), (10, 40))

    def test_a_base_that_is_named_replaces_the_first_count(self):
        report = self.report(CASES / "two-counts.folded", "-b", self.write("b", "main;load 9\n"))
        self.assertEqual((report["base_total"], report["total"]), (9, 52))

    def test_two_counts_from_a_pipe_say_what_is_left_out(self):
        report = self.report("-", input=(CASES / "two-counts.folded").read_text())
        self.assertEqual(report["total"], 52)
        self.assertIn("as a file", report.note("unsampled"))

    def test_a_name_that_ends_in_a_number_is_no_second_count(self):
        report = self.read("main - a.rb line 3;run - a.rb line 12 5\nmain - a.rb line 4 2\n")
        self.assertEqual(selves(report), {"run - a.rb line 12": 5, "main - a.rb line 4": 2})

    def test_an_empty_stack_counts(self):
        text = (CASES / "empty-stack.folded").read_text()
        for order in text, "".join(sorted(text.splitlines(keepends=True))):
            report = self.read(order)
            self.assertEqual((report["total"], report.row("[unknown]")["self"]), (103, 3))
            self.assertEqual(report.codes(), [])

    def test_whole_counts_in_other_spellings(self):
        self.assertEqual(self.report(CASES / "trailing-dot.folded")["total"], 60)
        self.assertEqual(self.report(CASES / "thousands.folded")["total"], 1246)
        report = self.read("main;a 1.5e+06\nmain;b\t1,000,000\n")
        self.assertEqual((report["metric"], selves(report)), ("samples", {"a": 15e5, "b": 1e6}))

    def test_fractions_are_kept(self):
        path = CASES / "seconds.folded"
        self.assertEqual(selves(self.report(path)), {"a": 0.31, "b": 0.45, "c": 1.2})
        self.assertRegex(self.proftui("-r", "flat", path).stdout, r"(?s)1.20 +61.2%.*23.0%.*15.8%")
        exported = self.proftui(path, "--export", "folded").stdout
        self.assertEqual(sorted(exported.splitlines()), path.read_text().splitlines())

    def test_fractions_far_down_a_file_still_add_up(self):
        report = self.read("main;a 1\n" * 10000 + "main;b 0.25\n" * 400)
        self.assertEqual(selves(report), {"a": 10000, "b": 100})

    def test_a_count_that_cannot_be_read_is_noted_on_the_first_line_too(self):
        for count in "0,31", "-4", "1,23", "1e999", str(2**64):
            report = self.read(f"main;b {count}\nmain;a 12\nmain;c 1\n")
            self.assertEqual(report["total"], 13, count)
            self.assertIn("line 1.", report.note("damaged"))

    def test_half_decoded_rust_names(self):
        report = self.read("main;_$LT$a..Vec$LT$T$GT$$u20$as$u20$b..Drop$GT$::drop 3\n")
        self.assertEqual(selves(report), {"<a::Vec<T> as b::Drop>::drop": 3})

    def test_our_export_of_a_profile_without_stacks_opens(self):
        names = ["operator new(unsigned long)", "[native, near f]", "std::map<int, int>::at(int)"]
        report = self.read("".join(f"{name} 2\n" for name in names))
        self.assertEqual(selves(report), dict.fromkeys(names, 2))


class Compression(Case):
    TEXT = b"main;parse 30\nmain;draw 15\n"

    def test_xz_alone_joined_and_padded(self):
        packed = lzma.compress(self.TEXT)
        for data, total in (packed, 45), (packed * 2, 90), ((packed + bytes(8)) * 2, 90):
            report = self.report(self.write("stacks", data))
            self.assertEqual((report["total"], report.codes()), (total, []))

    def test_cut_xz_shows_what_came_before(self):
        text = b"".join(b"main;f%d 1\n" % (i * 7919) for i in range(20000))
        packed = lzma.compress(text, preset=0)
        report = self.report(self.write("stacks", packed[: len(packed) // 2]))
        self.assertTrue(5000 < report["total"] < 15000)
        self.assertIn("ends early", report.note("truncated"))

    def test_zeros_after_gzip_are_no_damage(self):
        report = self.report(self.write("stacks", gzip.compress(self.TEXT) + bytes(512)))
        self.assertEqual((report["total"], report.codes()), (45, []))

    def test_zstd_in_parallel_and_with_a_long_window(self):
        need("pzstd", "zstd")
        for command in ["pzstd", "-c"], ["zstd", "-c", "--long=28"]:
            packed = run(*command, input=self.TEXT).stdout.encode(errors="surrogateescape")
            self.assertEqual(self.report(self.write("stacks", packed))["total"], 45)


class Callgrind(Case):
    def test_names_defined_ahead_belong_to_the_file_that_uses_them(self):
        report = self.report(CASES / "names-up-front.callgrind")
        self.assertEqual([row["self"] for row in report["rows"]], [700, 100, 20])

    def test_valgrinds_rarer_options_change_no_figure(self):
        need("valgrind")
        source = "static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
        self.write("a.c", source + "int main(void) { return fib(6) - 8; }\n")
        run("gcc", "-g", "a.c", cwd=self.dir)

        def record(options):
            command = "valgrind --tool=callgrind --callgrind-out-file=out " + options + " ./a.out"
            run(*command.split(), cwd=self.dir)
            report = self.report("out")
            self.assertNotIn("damaged", report.codes(), report["notes"])
            self.assertFalse([name for name in report.names() if name.strip("()").isdigit()])
            self.assertEqual(report.names().count("fib"), 1)
            return [report.row(name)[key] for name in ("fib", "main") for key in KEYS]

        KEYS = "self", "total", "calls"
        plain = record("")
        self.assertEqual(plain[2], 25)
        for options in (
            "--compress-mangled=yes",
            "--compress-mangled=yes --separate-callers=2",
            "--dump-bbs=yes",
            "--mangle-names=no",
            "--mangle-names=no --separate-callers=2",
            "--separate-recs=1",
        ):
            with self.subTest(options):
                self.assertEqual(record(options), plain)


class Xdebug(Case):
    def test_appended_runs_add_up_in_seconds(self):
        report = self.report(CASES / "xdebug-appended.out")
        self.assertEqual(
            (report["total"], report["metrics"][0]["unit"], report.codes()), (0.2, "seconds", [])
        )

    def test_a_killed_run_is_truncated(self):
        killed = (CASES / "xdebug-killed.out").read_text()
        report = self.report(self.write("out", killed))
        self.assertEqual((report["total"], report.codes()), (0.00071, ["truncated"]))
        appended = self.write("out", killed + (CASES / "xdebug-appended.out").read_text())
        self.assertEqual(self.report(appended).codes(), ["truncated"])

    def test_older_versions_count_microseconds(self):
        text = (CASES / "xdebug-appended.out").read_text()
        for events in "Time Memory", "Time_(µs) Memory_(bytes)":
            path = self.write("out", text.replace("Time_(10ns) Memory_(bytes)", events))
            self.assertEqual(self.report(path)["total"], 20)

    def test_a_real_run(self):
        need("php", "/usr/share/doc/php-xdebug")
        self.write("a.php", "<?php function nap() { usleep(20000); } nap(); nap();")
        settings = "mode=profile output_dir=. profiler_output_name=out profiler_append=1"
        for _ in range(2):
            run("php", *(f"-dxdebug.{word}" for word in settings.split()), "a.php", cwd=self.dir)
        report = self.report(*self.dir.glob("out*"))
        self.assertEqual((report.row("nap")["calls"], report.codes()), (4, []))
        self.assertTrue(0.08 <= report.row("nap")["total"] < 8)


class Gcov(Case):
    def test_version_9_rounds_large_counts(self):
        report = self.report(CASES / "gcov9.json")
        self.assertEqual(report.row("waits")["calls"], 2000000)
        self.assertIn("rounded", report.note("estimated"))
        self.assertNotIn("damaged", report.codes())

    def test_a_document_of_any_size(self):
        count = 60000
        lines = [
            {"line_number": i, "count": 1, "function_name": f"f {i // 9}"} for i in range(count)
        ]
        functions = [
            {"name": f"f {i // 9}", "start_line": i, "execution_count": 3, "pad": " " * 10000}
            for i in range(0, count, 9)
        ]
        files = [{"lines": lines, "functions": functions, "file": "a.c"}]
        text = json.dumps({"gcc_version": "12", "files": files})
        self.assertGreater(len(text), 64 << 20)
        report = self.report(self.write("large", text))
        self.assertEqual((report["total"], report.codes()), (3 * len(functions), ["no-arcs"]))

    def test_negative_counts_are_a_race_and_the_remedy_ends_it(self):
        text = (CASES / "gcov9.json").read_text().replace("5e+06", "-17").replace("2e+06", "2")
        report = self.report(self.write("racy", text))
        self.assertEqual(sorted(report.codes()), ["no-arcs", "racy-counts"])
        self.assertIn("-fprofile-update=atomic", report.note("racy-counts"))
        need("gcov")
        shutil.copy(PROGRAMS / "gmon/racing.c", self.dir)
        flags = "--coverage", "-fprofile-update=atomic"
        run("gcc", *flags, "racing.c", "-o", "racing", cwd=self.dir)
        run("./racing", cwd=self.dir)
        report = self.report("racing.gcda")
        self.assertEqual((report.row("step")["calls"], report.codes()), (800000, ["no-arcs"]))
