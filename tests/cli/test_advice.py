"""A remedy fits the run: each test follows the one that a note gives, and the note goes away."""

import os
import re
import shutil
import time
from pathlib import Path

from cli import perf_files as perf
from cli.perf_files import Recording
from cli.test_perf_recorded import FRAME_POINTERS, Recorded
from live_support import need_perf_events
from support import Case, need, need_ocaml_4, run

NO_FRAME_POINTERS = "-O2", "-fomit-frame-pointer"


def kernels_depth():
    return int(Path("/proc/sys/kernel/perf_event_max_stack").read_text())


def named_options(note, tool):
    """The options of the command in the note, which must be this tool's."""
    return re.search(rf"`{tool} (-[^`]*)`", note)[1].split()


class Following(Recorded):
    TOOL = "perf record"

    def sample(self, *options, command):
        self.record("-N", "-F", "499", *options, "--", *command)
        return self.open()

    def assert_whole(self, report, root="main"):
        """A sample in the dynamic linker, or in exec, may lack its root."""
        notes = [note["text"] for note in report["notes"] if note["code"] == "cut-stacks"]
        self.assertFalse([note for note in notes if not re.match(r"[<0-4][\d.]{0,3}% of", note)])
        self.assertGreater(report.row(root)["total_samples"], report["samples"] * 0.8)

    def follow(self, note, command, root="main"):
        self.assert_whole(self.sample(*named_options(note, self.TOOL), command=command), root)


class Stacks(Following):
    def test_no_stacks(self):
        command = [self.build("deep.c")]
        self.follow(self.sample(command=command).note("no-stacks"), command)

    def test_no_frame_pointers_and_a_stack_past_the_usual_copy(self):
        command = [self.build("deep.c", *NO_FRAME_POINTERS, "-DFRAME=8000")]
        self.follow(self.sample("-g", command=command).note("cut-stacks"), command)
        note = self.sample("--call-graph", "dwarf", command=command).note("cut-stacks")
        self.assertNotIn("-fno-omit", note)
        self.follow(note, command)

    def test_deeper_than_the_kernels_chain(self):
        command = [self.build("deep.c", *FRAME_POINTERS, f"-DDEPTH={kernels_depth() + 20}")]
        self.follow(self.sample("-g", command=command).note("cut-stacks"), command)

    def test_past_the_largest_copy_or_an_untouched_page(self):
        for flags, size, cause in [
            (["-DFRAME=30000"], 65528, "deeper than the copy"),
            (["-DFRAME=30000", "-DSTRIDE=30000"], 16384, "never touched"),
        ]:
            command = [self.build("deep.c", *NO_FRAME_POINTERS, *flags)]
            note = self.sample("--call-graph", f"dwarf,{size}", command=command).note("cut-stacks")
            self.assertIn(cause, note)
            self.assertNotIn("dwarf", note)
            self.build("deep.c", *NO_FRAME_POINTERS, *flags, re.search(r"-fno-\S+\w", note)[0])
            self.follow(note, command)

    def test_ocaml(self):
        need_ocaml_4()
        self.write(
            "deep.ml",
            "let spin () =\n"
            "  let sum = ref 0 in for i = 1 to 300_000_000 do sum := !sum lxor i done; !sum\n"
            "let rec descend n = if n = 0 then spin () else 1 + descend (n - 1)\n"
            "let () = print_int (descend (int_of_string Sys.argv.(1)))\n",
        )
        run("ocamlopt", "-g", "deep.ml", "-o", "deep", cwd=self.dir)
        command = ["./deep", "1000"]
        self.follow(
            self.sample("--call-graph", "dwarf", command=command).note("cut-stacks"), command
        )
        report = self.sample("--call-graph", "dwarf,65528", command=["./deep", "9000"])
        self.assertIn("ocaml-option-fp", report.note("cut-stacks"))
        self.assertNotIn("-fno-omit", report.note("cut-stacks"))

    def test_rust(self):
        need("rustc")
        source = """
            #[inline(never)] fn spin() {
                for i in 0..300_000_000u64 { unsafe { std::ptr::read_volatile(&i); } }
            }
            #[inline(never)] fn descend(n: u32) {
                let room = [n; 9000];
                if n == 0 { spin() } else { descend(n - 1) }
                unsafe { std::ptr::read_volatile(&room); }
            }
            fn main() { descend(4); println!(); }"""
        build = "rustc", "-O", self.write("deep.rs", source)
        run(*build, cwd=self.dir)
        note = self.sample("--call-graph", "dwarf,65528", command=["./deep"]).note("cut-stacks")
        run(*build, *re.search(r'RUSTFLAGS="(.*)"', note)[1].split(), cwd=self.dir)
        self.follow(note, ["./deep"], "deep::main")


class OwnSampler(Following):
    TOOL = "proftui"

    def sample(self, *options, command):
        need_perf_events()
        shutil.rmtree(self.dir / "saved", ignore_errors=True)
        return self.report(*options, "--save", "saved", "--", *command)

    def test_a_run_and_its_saved_file_give_the_same_remedy(self):
        deep = *FRAME_POINTERS, "-DDEPTH=" + str(kernels_depth() + 20)
        for flags in NO_FRAME_POINTERS, deep:
            command = [self.build("deep.c", *flags)]
            live = self.sample("--call-graph", "fp", command=command).note("cut-stacks")
            saved = self.report("saved/perf.data").note("cut-stacks")
            self.assertEqual(named_options(saved, self.TOOL), named_options(live, self.TOOL))
            self.follow(saved, command)


class Names(Following):
    def sample(self, *options, command):
        report = super().sample(*options, command=command)
        for row in report["rows"]:
            if pid := re.match(r"\[JIT\] tid (\d+)", row["module"] or ""):
                self.addCleanup(Path(f"/tmp/perf-{pid[1]}.map").unlink, missing_ok=True)
        return report

    def assert_follows(self, command, function, others):
        note = self.sample(command=command).note("no-symbols")
        self.assertNotRegex(note, others)
        options = re.search(rf"run {command[0]} with (-\S*\w( -\S*\w)*)", note)[1].split()
        report = self.sample(command=[command[0], *options, *command[1:]])
        self.assertTrue([name for name in report.names() if function in name])
        self.assertNotIn("anonymous", " ".join(note["text"] for note in report["notes"]))
        return options

    def script(self):
        need("node")
        source = "function spin(n) { let s = 0; while (n--) s ^= n; return s; }\n"
        return self.write("spin.js", source + "for (let i = 0; i < 300; i++) spin(1e6);\n")

    def test_node(self):
        self.assert_follows(["node", self.script()], "spin", "mono|java|DOTNET")

    def test_a_dump_needs_no_perf_inject(self):
        report = self.sample("-k", "mono", command=["node", "--perf-prof", self.script()])
        spin = sum(row["self_samples"] for row in report["rows"] if "spin" in row["name"])
        self.assertGreater(spin, report["samples"] / 4)

    # It has more values than registers, so that it would use the frame pointer for one.
    VALUES = [f"v{number}" for number in range(16)]
    STEPS = "".join(f"{a} += {b} ^ n; " for a, b in zip(VALUES, VALUES[1:] + VALUES[:1]))
    SPIN = (
        f"static long spin(long n) {{ long {' = n, '.join(VALUES)} = n; "
        f"while (n-- > 0) {{ {STEPS} }} return {' + '.join(VALUES)}; }}"
    )

    def test_java(self):
        need("javac", "java")
        main = "long s = 0; for (int i = 0; i < 999; i++) s += spin(99999); System.out.print(s);"
        source = f"class Spin {{ {self.SPIN} public static void main(String[] a) {{ {main} }} }}"
        run("javac", self.write("Spin.java", source))
        options = self.assert_follows(["java", "Spin"], "Spin.spin", "node|mono|DOTNET")
        note = self.sample("-g", command=["java", *options, "Spin"]).note("cut-stacks")
        options.append(re.search(r"-XX:\S*\w", note)[0])
        self.assertNotIn(
            "cut-stacks", self.sample("-g", command=["java", *options, "Spin"]).codes()
        )

    def test_mono(self):
        need("mcs", "mono")
        main = "System.Console.WriteLine(spin(50000000));"
        run(
            "mcs",
            self.write("Spin.cs", f"class Spin {{ {self.SPIN} static void Main() {{ {main} }} }}"),
        )
        options = self.assert_follows(["mono", "Spin.exe"], "Spin:spin", "node|java|DOTNET")
        note = self.sample("-g", command=["mono", *options, "Spin.exe"]).note("cut-stacks")
        command = ["env", re.search(r"MONO_DEBUG=\w+", note)[0], "mono", *options, "Spin.exe"]
        self.assert_whole(self.sample("-g", command=command), "Spin:Main ()")

    def test_a_stripped_program(self):
        program = self.build("deep.c")
        whole = shutil.copy(program, self.dir / "whole")
        stripped = shutil.copy(program, self.dir / "stripped")
        run("strip", program, stripped)
        self.assertIn("--exe", self.sample(command=[program]).note("no-symbols"))
        self.assertNotIn("--exe", self.open("--exe", stripped).note("no-symbols"))
        self.assertEqual(self.open("--exe", whole).names()[0], "spin")

    def test_a_newer_program_with_no_build_id(self):
        program = self.build("deep.c")
        os.utime(program, (time.time() + 600,) * 2)
        note = self.sample("-B", "--no-buildid-mmap", command=[program]).note("stale-binary")
        report = self.sample("-B", re.search(r"--\S*\w", note)[0], command=[program])
        self.assertNotIn("stale-binary", report.codes())


class Words(Case):
    """What cannot be followed here."""

    def note(self, *libraries, command=None, machine="x86_64", version="6.1", code="no-symbols"):
        recording = Recording()
        texts = {perf.COMMAND_LINE: command, perf.MACHINE: machine, perf.VERSION: version}
        recording.texts = {feature: text for feature, text in texts.items() if text}
        for number, path in enumerate(["/opt/app", "//anon", *libraries], 1):
            recording.map(path, number << 16, 0x1000)
        for _ in range(70):
            recording.sample(2 << 16)
        recording.add(2, recording.words([1, 30, 0, 0]))
        report = self.report(self.write("perf.data", recording.file()), "--symfs", self.dir)
        return report.note(code)

    def test_each_runtime_gets_its_own_option_unless_it_was_given(self):
        options = {
            "libjvm.so": "-XX:+DumpPerfMapAtExit",
            "libcoreclr.so": "DOTNET_PerfMapEnabled=1",
            "libnode.so.108": "--perf-basic-prof",
            "libmonosgen-2.0.so.1": "--jitmap",
            "libmonotonic.so": "huge pages",
        }
        for library, option in options.items():
            note = self.note(f"/lib/{library}")
            self.assertEqual([other for other in options.values() if other in note], [option])
            if option != "huge pages":
                self.assertNotIn(
                    option, self.note(f"/lib/{library}", command=f"perf record {option}")
                )

    def test_a_file_that_we_saved_gets_our_options(self):
        self.assertIn("(-m)", self.note(code="lost-samples"))
        self.assertNotIn("-m", self.note(code="lost-samples", version=None))
        self.assertIn("`proftui --call-graph", self.note(code="cut-stacks", version=None))

    def test_a_machine_that_we_cannot_unwind_is_not_told_to_use_dwarf(self):
        note = self.note(code="cut-stacks", machine="armv7l")
        self.assertRegex(note, "-fno-omit-frame-pointer, and record again.$")
