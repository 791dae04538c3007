"""Own code, packages, metric columns, comparisons by line and thread, and mixed inputs."""

import os
import shutil

from planted import TALLY, line_of, record_tally, script, shop, shop_with_counters
from support import DATA, Case, need


def selves(report):
    return {row["name"]: round(row["self"] * 100) for row in report["rows"] if row["self"]}


class OwnCode(Case):
    def setUp(self):
        super().setUp()
        self.shop = self.write("shop.txt", shop())

    def test_libraries_the_standard_library_and_the_kernel_go_to_their_callers(self):
        expected = {"shop::tally": 55, "geo::mesh::cut": 20, "archive": 15, "geo::area": 6}
        self.assertEqual(selves(self.report(self.shop, "--own")), {**expected, "main": 4})

    def test_in_trees_too(self):
        tree = self.report(self.shop, "--own", view="tree")
        self.assertEqual(max(row["depth"] for row in tree["rows"]), 1)

    def test_corrections(self):
        own = selves(self.report(self.shop, "--own", "--own-code", "libz", "--library-code", "geo"))
        self.assertEqual(own, {"shop::tally": 55, "main": 30, "deflate": 15})

    def test_what_only_the_base_has_is_judged_too(self):
        now = self.write("now.txt", shop(stacks={"main;archive": 3}))
        row = self.report(now, "--base", self.shop, "--own").row("archive")
        self.assertEqual((row["base_self"], row["self"]), (0.15, 0.03))
        lines = "fl=/usr/include/boost/hash.hpp\nfn=boost::hash\n1 90\nfl=a.c\nfn=main\n1 10\n"
        old = self.write("old.out", f"events: Ir\n{lines}")
        new = self.write("new.out", "events: Ir\nfl=a.c\nfn=main\n1 10\n")
        self.assertNotIn("boost::hash", self.report(new, "--base", old, "--own").names())

    def test_a_line_carries_what_was_inlined_into_it(self):
        need("g++")
        source = self.report(record_tally(self.dir), "--own", "-f", "shop::tally", view="source")
        rows = [row for row in source["rows"] if row["total"]]
        self.assertEqual({row["file"] for row in rows}, {str(TALLY)})
        hottest = max(rows, key=lambda row: row["total"])
        self.assertEqual(hottest["line"], line_of("the call", TALLY))
        self.assertGreater(hottest["total"], 0.35)


class Packages(Case):
    def test_a_row_is_the_outermost_namespace_or_else_the_module(self):
        rows = selves(self.report(self.write("shop.txt", shop()), "--by", "package"))
        libraries = {"[libc.so.6]": 20, "[libz.so.1]": 15, "[kernel.kallsyms]": 8}
        self.assertEqual(rows, {"std": 34, "geo": 18, "shop": 5, **libraries})

    def test_each_language(self):
        for name, package in {
            "void geo::cut<std::string>(std::vector<int>)": "geo",
            "<serde_json::de::Deserializer<R> as serde::de::Deserializer>::parse": "serde_json",
            "<u8 as serde::Serialize>::serialize": "serde",
            "<str>::to_lowercase": "core",
            "github.com/a/b.(*Tree).Walk": "github.com/a/b",
            "System.String:Concat (string,string)": "System",
            "caml_oldify_one": "[garbage collector]",
            "runtime.gcDrain": "[garbage collector]",
        }.items():
            with self.subTest(name):
                report = self.report(self.write("f", f"{name} 3\n"), "--by", "package")
                self.assertEqual(report.names(), [package])


class Columns(Case):
    def setUp(self):
        super().setUp()
        self.shop = self.write("shop.txt", shop_with_counters())

    def test_json_has_both_costs_of_each(self):
        report = self.report(self.shop, "--columns", "instructions")
        self.assertEqual(report.row("geo::area")["self"], 6000)
        self.assertEqual(
            report.row("main")["columns"], {"instructions": {"self": 0, "total": 18000}}
        )

    def test_text_has_the_ratio_and_can_be_sorted_by_it(self):
        text = self.proftui(self.shop, "--columns", "instructions", "--sort", "ratio").stdout
        self.assertRegex(text, r"IPC.*\n.* 2\.00 +geo::area\n.* 0\.50 +geo::mesh::cut\n")

    def test_a_metric_that_is_not_there(self):
        self.assertIn("cycles, instructions", self.refusal(self.shop, "--columns", "nosuch"))


class Comparing(Case):
    def snapshot(self, name, text, costs):
        self.write("work.c", text)
        lines = "".join(f"{line} {cost}\n" for line, cost in costs.items())
        profile = self.write("callgrind.out", f"events: Ir\nfl={self.dir}/work.c\nfn=work\n{lines}")
        self.proftui(profile, "--source-dir", ".", "-o", name)
        return name

    def test_lines_are_matched_by_their_text(self):
        old = "void work(void)\n{\n    first();\n    dropped();\n    last();\n}\n"
        new = "// more\n\nvoid work(void)\n{\n    added();\n    first();\n    last();\n}\n"
        base = self.snapshot("old.proftui", old, {1: 1, 3: 10, 4: 20, 5: 30})
        now = self.snapshot("new.proftui", new, {3: 1, 5: 7, 6: 10, 7: 90})
        text = self.proftui(now, "--base", base, "-r", "source", "-f", "work").stdout
        self.assertRegex(text, r"\+60 +30 +90 +7 +last\(\)")
        self.assertRegex(text, r" 0 +10 +10 +6 +first\(\)")
        self.assertRegex(text, r"\+7 +0 +7 +5 +added\(\)")
        self.assertRegex(text, r"-20 +20 +0 +\(lines that are gone\)")

    def test_a_line_from_outside_the_function_is_followed_too(self):
        text = "int one() { a(); }\nint two() { b(); }\nvoid work(void)\n{\n    last();\n}\n"
        for name, added in ("old", 0), ("new", 1):
            self.write("inlined.h", "\n" * added + text)
            self.write("work.c", "void work(void)\n{\n}\n")
            head = f"events: Ir\nfl={self.dir}/work.c\nfn=work\n1 1\nfi={self.dir}/inlined.h\n"
            profile = self.write("out", f"{head}{1 + added} 10\n{2 + added} {30 + added}\n")
            self.proftui(profile, "--source-dir", ".", "-o", f"{name}.proftui")
        text = self.proftui("new.proftui", "-b", "old.proftui", "-r", "source", "-f", "work").stdout
        self.assertRegex(text, r" 0 +10 +10 +inlined.h:2 +int one")
        self.assertRegex(text, r"\+1 +30 +31 +inlined.h:3 +int two")
        self.assertNotIn("gone", text)

    def test_threads_are_matched_by_their_names(self):
        def run_of(first_tid, **counts):
            return script(
                (name, first_tid + number, n / 100, "main")
                for number, (name, count) in enumerate(counts.items())
                for n in range(count)
            )

        base = self.write("old.txt", run_of(100, app=50, reader=20, helper=5))
        now = self.write("new.txt", run_of(200, app=50, reader=60))
        text = self.proftui(now, "--base", base, "-r", "threads").stdout
        self.assertRegex(text, r"\+0\.40 s +\+200\.0% +0\.20 s +0\.60 s +reader")
        self.assertRegex(text, r"-0\.05 s +gone .*helper")


class MixedInputs(Case):
    def gmon(self, name, second):
        shutil.copy(DATA / "samples/gmon-x86-64.out", self.dir / name)
        os.utime(self.dir / name, (second, second))

    def flat(self, *paths):
        return self.report("-S", DATA / "samples/gmon-x86-64.syms", *paths)

    def test_the_newest_file_says_that_its_siblings_are_left_out(self):
        for pid in 7, 18, 19, 200:
            self.gmon(f"gmon.out.{pid}", 10**9)
        alone = self.flat()
        self.assertRegex(alone.note("mixed-inputs"), r"3 more .*`proftui \.`")
        together = self.flat(".")
        self.assertNotIn("mixed-inputs", together.codes())
        self.assertAlmostEqual(together["total"], 4 * alone["total"])

    def test_a_folder_of_several_runs_is_added_up_with_a_note(self):
        for pid in range(6):
            self.gmon(f"gmon.out.{pid}", 10**9 + pid // 2 * 600)
        self.assertRegex(self.flat(".").note("mixed-inputs"), r"3 runs.*gmon\.out\.4")
        self.assertNotIn("mixed-inputs", self.flat("gmon.out.0", "gmon.out.5").codes())

    def test_different_programs(self):
        for name in "cat", "dog":
            self.write(f"{name}.out", f"cmd: ./{name} -x\nevents: Ir\nfn=main\n1 5\n")
        report = self.report("cat.out", "dog.out")
        self.assertRegex(report.note("mixed-inputs"), r"programs.*(cat and dog|dog and cat)")
        self.assertEqual(report["total"], 10)


class Names(Case):
    def test_files_of_one_name_get_their_folders(self):
        files = "".join(f"fl=/src/{crate}/mod.rs\nfn={crate}\n1 5\n" for crate in ("lex", "parse"))
        report = self.report(self.write("c.out", f"events: Ir\n{files}"), "--by", "file")
        self.assertEqual(sorted(report.names()), ["lex/mod.rs", "parse/mod.rs"])

    def test_a_line_of_text_stays_readable(self):
        name = "walk<" + "std::pair<int, long>, " * 70 + "int>"
        text = self.proftui(self.write("f", f"main;{name} 5\n")).stdout
        self.assertLess(max(map(len, text.splitlines())), 300)
        self.assertEqual(self.report("f").names()[0], name)
