"""--exe, --symbols and --force mean the same for every format, and for every report."""

import os
import re
import shutil

from cli.perf_files import Recording
from cli.test_pprof import profile, sample
from mlpd_writer import Buffer, header, numbers, pointer, text
from support import DATA, Case, need, run

SAMPLES = DATA / "samples"
BUILD_ID = "0123456789abcdef"
VIEWS = "flat", "info"


class Policy(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("gcc", "objdump", "nm", "strip")
        cls.program, cls.other = cls.shared / "prog", cls.shared / "other"
        (cls.shared / "prog.c").write_text(
            "int work(int n) { return n; }\nint main(void) { return work(0); }\n"
        )
        (cls.shared / "other.c").write_text("int main(void) { return 0; }\n")
        run("gcc", "-pg", f"-Wl,--build-id=0x{BUILD_ID}", "prog.c", "-o", "prog", cwd=cls.shared)
        run("gcc", "-static", "other.c", "-o", "other", cwd=cls.shared)
        run(cls.program, cwd=cls.shared)
        listing = run("objdump", "-dF", cls.program).stdout
        cls.offset = int(re.search(r"<work> \(File Offset: 0x(\w+)\):", listing)[1], 16)

    def mapped(self, path="/gone/prog", build_id=BUILD_ID):
        """One sample in `work`, in each format that records mappings."""
        address = 0x7F0001 + self.offset
        recording = Recording()
        recording.map(path, 0x7F0000, 0x10000)
        recording.sample(address)
        if build_id:
            recording.build_id(path, bytes.fromhex(build_id))
        mapping = 3, [(1, 1), (2, 0x7F0000), (3, 0x800000), (5, 5), (6, 6)]
        fields = mapping, (4, [(1, 3), (2, 1), (3, address)]), sample(5, [3])
        return [
            self.write("perf.data", recording.file()),
            self.write("cpu.pb", profile(*fields, strings=[path, build_id])),
        ]

    def naming_their_code(self):
        names = "gmem-leaks.out", "mlpd-sampled.mlpd", "perf-script-rounds.txt"
        names += "callgrind-rounds.out", "pprof-gopher.pb"
        return [self.shared / "gmon.out", *self.mapped(), *(SAMPLES / name for name in names)]

    def test_a_file_that_cannot_be_used_is_always_an_error(self):
        self.write("notes.txt", "no program\n")
        others = [SAMPLES / "folded-editor.txt", SAMPLES / "gcov-rounds.json"]
        for path in self.naming_their_code() + others:
            for option, name in ("-e", "absent"), ("-e", "notes.txt"), ("-S", "absent"):
                for view in VIEWS:
                    with self.subTest(path=path.name, option=option, name=name, view=view):
                        message = self.refusal(path, option, name, "--force", "-r", view)
                        self.assertIn(f"{name}: ", message)

    def test_another_program_is_refused_or_forced_or_set_aside(self):
        for path in self.naming_their_code():
            with self.subTest(path=path.name):
                self.assertRegex(
                    self.refusal(path, "-e", self.other), "not recorded from .*other.*--force"
                )
                forced = self.report(path, "-e", self.other, "--force")
                self.assertIn("may be wrong", forced.note("stale-binary"))
                info = self.report(path, "-e", self.other, view="info")
                self.assertIn("is not used", info.note("stale-binary"))
                self.assertNotEqual(info["info"].get("executable"), str(self.other))

    def test_an_input_that_names_no_code_contradicts_nothing(self):
        path = SAMPLES / "folded-editor.txt"
        self.assertEqual(self.report(path, "-e", self.other), self.report(path))

    def test_the_base_is_told_its_own_option(self):
        for path in self.shared / "gmon.out", *self.mapped():
            message = self.refusal(path, self.program, "-b", path, "--base-exe", "absent")
            self.assertIn("--base-exe", message)

    def test_a_build_id_outranks_the_name(self):
        for path in self.mapped():
            renamed = shutil.copy(self.program, self.dir / "renamed")
            self.assertEqual(self.report(path, "-e", renamed).names(), ["work"])
            self.assertIn("--force", self.refusal(path, shutil.copy(self.other, self.dir / "prog")))

    def test_without_a_build_id_the_name_or_a_link_decides(self):
        os.symlink(self.program, self.dir / "link")
        renamed = shutil.copy(self.program, self.dir / "renamed")
        for path in self.mapped(build_id=""):
            self.assertEqual(self.report(path, "-e", "link").names(), ["work"])
            self.assertIn("--force", self.refusal(path, renamed))
            self.assertEqual(self.report(path, renamed, "--force").names(), ["work"])

    def test_symbols_name_a_stripped_program_unless_they_are_another_builds(self):
        stripped = shutil.copy(self.program, self.dir / "prog")
        run("strip", stripped)
        self.write("names", run("nm", self.program).stdout)
        for path in self.shared / "gmon.out", *self.mapped():
            with self.subTest(path=path.name):
                for symbols in "names", self.program:
                    self.assertIn("work", self.report(path, stripped, "-S", symbols).names())
                self.assertIn("another build", self.refusal(path, stripped, "-S", self.other))

    def test_monos_native_samples_are_named_only_from_a_file_that_the_user_vouches_for(self):
        buffer = Buffer(15)
        buffer.add(0x27, pointer(0x7F0000), numbers(0, 0x10000), text(str(self.program)))
        buffer.sample(0x7F0001 + self.offset)
        path = self.write("old.mlpd", header(15, "log:sample") + bytes(buffer))
        self.assertEqual(self.report(path).row("[native]")["module"], "prog")
        for options in ["-e", self.program], ["--symfs", self.shared]:
            self.assertEqual(self.report(path, *options).row("work")["self_samples"], 1)
