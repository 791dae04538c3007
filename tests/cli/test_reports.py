"""The command line, and the forms that scripts rely on."""

import csv
import gzip
import json
import os
import resource
import subprocess
import time
import xml.etree.ElementTree as xml

from gmon_support import profile
from planted import EDITOR, two_phases
from support import DATA, PROFTUI, Case

HOSTILE = b'main;=cmd() 1\nmain;<script>&"x" 2\nmain;\x1b[2J\ttab\xff\xc2\x9b 3\nmain;@sum 4\n'
COSTS = ["self", "total", "self_samples", "total_samples"]
FUNCTION_FIELDS = ["name", "module", *COSTS, "calls", "estimated"]


class CommandLine(Case):
    def test_wrong_ones_exit_with_2(self):
        cases = {
            "--nonsense": "not an option",
            "-m": "needs an argument",
            "-r flames": "flat, callers",
            "--format xml": "text, tsv or json",
            "-n many": "whole number",
            "-n -1": "whole number",
            "--min 101": "percentage",
            "--time 3-2": "range of seconds",
            "--time nan-": "range of seconds",
            "--focus (": "bad pattern '('",
            "--filter [": "bad pattern",
            "-r flat --export svg": "Choose one",
            "-p 1 -- true": "not both",
            "--save here": "live recording",
            "--base-exe prog": "needs --base",
            "--": "command must follow",
            "-m time --": "command must follow",
        }
        for words, message in cases.items():
            with self.subTest(words):
                self.assertIn(message, self.refusal(*words.split(), status=2))

    def test_inputs_that_cannot_be_shown_exit_with_1(self):
        self.assertIn("no profile in the current folder", self.refusal())
        self.write("empty", "")
        self.write("main.c", "int main(void) { return 0; }\n")
        self.write("folder/readme", "Nothing to see.\n")
        cases = {
            "absent": "No such file",
            "gmon.out": "-pg",
            "empty": "is empty",
            "main.c": "-pg",
            "folder": "no profile",
        }
        for name, message in cases.items():
            self.assertRegex(self.refusal(name), f"^proftui: {name}: .*{message}")
        self.assertIn("It has: samples", self.refusal(EDITOR, "-m", "cycles"))

    def test_a_file_cut_before_its_data_blames_the_cut(self):
        message = self.refusal(self.write("cut", profile(self.dir).read_bytes()[:100]).name)
        self.assertRegex(message, "^proftui: cut ends early.*Nothing to measure could be read")

    def test_a_missing_permission(self):
        secret = self.write("secret", "main 1\n")
        secret.chmod(0)
        lacking = "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"
        lowered = ["setpriv", *lacking] if os.geteuid() == 0 else []
        done = subprocess.run([*lowered, PROFTUI, secret], capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "secret: Permission denied.*read access")

    def test_with_no_path_the_newest_profile_opens(self):
        profile(self.dir)
        os.utime(self.write("old.txt", two_phases()), (0, 0))
        self.write("notes.txt", "version 2\n")
        self.assertEqual(self.report()["format"], "gmon")
        self.write("new.txt", two_phases())
        self.assertEqual(self.report()["format"], "perf-script")
        self.assertEqual(self.report("prog")["format"], "gmon")

    def test_profiles_add_up_and_a_bad_one_among_them_is_a_note(self):
        self.write("packed.gz", gzip.compress(EDITOR.read_bytes()))
        report = self.report(EDITOR, "packed.gz", "absent", "-", input="main;read 5\n")
        self.assertEqual((report["total"], report.row("read")["self"]), (205, 75))
        self.assertIn("absent was left out", report.note("damaged"))
        self.assertEqual(len(self.report(EDITOR, "packed.gz", view="threads")["rows"]), 2)

    def test_waiting(self):
        command = [PROFTUI, "--wait", "--format", "json", "sub/later"]
        with subprocess.Popen(command, cwd=self.dir, stdout=subprocess.PIPE) as waiting:
            time.sleep(0.2)
            with self.write("sub/later", "").open("w", buffering=1) as file:
                file.write("main 2\n")
                time.sleep(1)
                file.write("main 3\n")
            self.assertEqual(json.load(waiting.stdout)["total"], 5)
        self.assertIn(
            "did not appear", self.refusal("--wait", "--duration", 0.1, "-r", "flat", "never")
        )


class Forms(Case):
    def test_the_fields_that_scripts_rely_on(self):
        gmon = profile(self.dir)
        fields = {
            "flat": FUNCTION_FIELDS,
            "tree": [*FUNCTION_FIELDS, "depth", "recursive"],
            "source": ["file", "line", "text", *COSTS, "count", "estimated", "address"],
            "threads": ["pid", "tid", "name", "rank", "file", "total", "samples", "estimated"],
        }
        head = {
            "schema",
            "view",
            "format",
            "metric",
            "metrics",
            "total",
            "samples",
            "notes",
            "rows",
        }
        for view, names in fields.items():
            report = self.report(gmon, view=view)
            self.assertLessEqual(head, set(report))
            self.assertEqual((report["schema"], report["view"]), (1, view))
            self.assertEqual(list(report["rows"][0])[: len(names)], names)
            done = self.proftui(gmon, "-r", view, "--format", "tsv")
            table = list(
                csv.DictReader(done.stdout.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
            )
            self.assertEqual([list(row) for row in table], [list(row) for row in report["rows"]])
            self.assertEqual(
                [float(row["total"] or -1) for row in table],
                [-1 if row["total"] is None else row["total"] for row in report["rows"]],
            )
            self.assertIn(f"note ({report.codes()[0]})", done.stderr)
        info = self.report(gmon, view="info")
        self.assertEqual((info["rows"], info["info"]["files"]), ([], [str(gmon)]))

    def test_names_stay_text(self):
        path = self.write("hostile", HOSTILE)
        for form in (
            ["--format=text"],
            ["--format=tsv"],
            ["--format=json"],
            ["--export=folded"],
            ["--export=svg"],
        ):
            text = self.proftui(path, *form).stdout
            self.assertIn("\ufffd[2J\ufffdtab\ufffd\ufffd", text)
            text.encode()
        cells = [
            line.split("\t")[0] for line in self.proftui(path, "--format=tsv").stdout.splitlines()
        ]
        self.assertLessEqual({"'=cmd()", "'@sum"}, set(cells))
        picture = xml.fromstring(self.proftui(path, "--export=svg").stdout)
        self.assertEqual(
            {element.tag.split("}")[1] for element in picture.iter()},
            {"svg", "rect", "text", "g", "title"},
        )
        self.assertIn('<script>&"x" (2, 20.0%)', [element.text for element in picture.iter()])

    def test_folded_export_keeps_a_semicolon_from_splitting_a_name(self):
        text = two_phases().replace("solve", "solve<[u8; 4]>")
        lines = self.proftui(self.write("app.txt", text), "--export=folded").stdout.splitlines()
        self.assertIn("main;solve<[u8: 4]> 200", lines)

    def test_svg_boxes_are_as_wide_as_their_costs(self):
        picture = xml.fromstring(self.proftui(EDITOR, "--export=svg", "--ignore=save").stdout)
        widths = {box[0].text.split()[0]: float(box[1].get("width")) for box in picture if len(box)}
        self.assertAlmostEqual(widths["paint"] / widths["main"], 20 / 94, places=2)
        self.assertNotIn("save", widths)


class FailedWrites(Case):
    def test_a_full_disk_leaves_the_old_file_whole(self):
        kept = self.write("flame.svg", "the old picture")
        done = subprocess.run(
            [PROFTUI, EDITOR, "--export", "svg", "-o", kept],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
        self.assertEqual(done.returncode, 1)
        self.assertIn("flame.svg: cannot write", done.stderr)
        self.assertEqual(
            (kept.read_text(), os.listdir(self.dir)), ("the old picture", ["flame.svg"])
        )
        self.assertIn("No space left", self.refusal(EDITOR, "-o", "/dev/full"))

    def test_an_input_is_never_overwritten(self):
        gmon = profile(self.dir)
        for path in gmon, self.dir / "prog":
            before = path.read_bytes()
            self.assertIn("one of the inputs", self.refusal("gmon.out", "-o", path))
            self.assertEqual(path.read_bytes(), before)

    def test_a_files_ending_chooses_its_format(self):
        for name, start in (
            ("a.json", "{"),
            ("a.tsv", "name\t"),
            ("a.svg", "<?xml"),
            ("a", "samples"),
        ):
            self.proftui(EDITOR, "-o", name)
            self.assertTrue((self.dir / name).read_text().startswith(start))

    def test_a_link_and_a_mode_survive_a_replacement(self):
        self.write("real", "old").chmod(0o600)
        os.symlink("real", self.dir / "link")
        self.proftui(EDITOR, "--export", "folded", "-o", "link")
        self.assertIn("main;save;write 6", (self.dir / "real").read_text())
        self.assertEqual((self.dir / "real").stat().st_mode & 0o777, 0o600)

    def test_a_reader_that_leaves_early_is_no_failure(self):
        path = self.write("wide", "".join(f"main;f{n} 1\n" for n in range(20000)))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([PROFTUI, path], **pipes) as process:
            process.stdout.readline()
            process.stdout.close()
            self.assertEqual((process.stderr.read(), process.wait()), (b"", 0))


class Notes(Case):
    def test_a_report_prints_two_short_ones_and_info_all(self):
        stacks = "".join(
            f"prog 1 1.{i:02}: 1 cycles:\n\t1000 [unknown] (/bin/x)\n\n" for i in range(9)
        )
        other = "other 2 2.00: 1 cycles: 2000 work (/bin/y)\n"
        files = self.write("a", stacks), self.write("b", other)
        for arguments in files, (DATA / "samples/perf-dwarf.data", "--symfs", "."):
            printed = self.proftui("-r", "flat", *arguments).stderr.splitlines()
            notes = [line.split(": ", 1)[1] for line in printed if line.startswith("note (")]
            self.assertIn(len(notes), (1, 2))
            for note, full in zip(notes, self.report(*arguments)["notes"]):
                self.assertEqual(note.split(". ")[0], full["text"].split(". ")[0])
                self.assertEqual(note.split(". ")[-1], full["text"].split(". ")[-1])
                self.assertTrue(len(note) <= 200 or note.count(". ") == 1, note)
                info = self.proftui("-r", "info", *arguments)
                self.assertIn(full["text"], info.stdout + info.stderr)
