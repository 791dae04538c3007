"""The unwinder on stacks whose calls are known, through tests/tools/unwind_probe.c."""

import platform
import subprocess

from support import PROFTUI, PROGRAMS, Case, need, run

PROBE = PROFTUI.parent / "tools/unwind_probe"
X86_64, AARCH64 = "x86_64", "aarch64"
CHAINS = {
    "variable": ["fault", "calls_fault", "variable_frame"],
    "leaf": ["bare_leaf"],
    "framed": ["fault", "calls_fault", "bare_framed"],
    "restorer": ["fault", "handler", "restorer", "interrupted"],
}
X86_64_CHAINS = {
    **CHAINS,
    "frameless": ["fault", "calls_fault", "bare_frameless"],
}


class Stacks(Case):
    def build(self, machine, *flags):
        compiler = f"{machine}-linux-gnu-gcc"
        self.emulator = [] if machine == platform.machine() else [f"qemu-{machine}"]
        need(compiler, *self.emulator)
        self.program = self.dir / "prog"
        source = PROGRAMS / "symbols/stacks.c"
        run(compiler, "-O2", "-static", "-D_GNU_SOURCE", *flags, source, "-o", self.program)

    def unwind(self, choice, *mode):
        with open(self.dir / "dump", "wb") as dump:
            subprocess.run([*self.emulator, self.program, choice], stdout=dump, check=True)
        return run(PROBE, self.program, self.dir / "dump", *mode).stdout.split()

    def check(self, chains, *mode):
        for choice, chain in chains.items():
            with self.subTest(choice=choice, mode=mode):
                found = self.unwind(choice, *mode)
                self.assertEqual(found[: len(chain) + 2], [*chain, "outer", "main"])
                self.assertEqual(found[-2:], ["_start", "root"])

    def test_x86_64_with_every_register_or_only_two(self):
        for flag in "-fomit-frame-pointer", "-fno-omit-frame-pointer":
            with self.subTest(flag):
                self.build(X86_64, flag)
                self.check(X86_64_CHAINS)
                self.check(X86_64_CHAINS, "asleep")
                self.check({"misdescribed": ["fault", "calls_fault", "misdescribed"]})

    def test_the_signal_frame_of_the_c_library(self):
        self.build(X86_64)
        found = self.unwind("signal")
        self.assertEqual(
            found[:2] + found[3:6], ["fault", "handler", "interrupted", "outer", "main"]
        )

    def test_aarch64(self):
        self.build(AARCH64)
        self.check(CHAINS)

    def test_a_leaf_whose_link_register_is_unknown_is_given_no_false_caller(self):
        self.build(AARCH64)
        for choice in "variable", "pointer":
            self.assertEqual(self.unwind(choice, "asleep"), ["fault", "lost"])

    def test_but_a_true_one_where_direct_calls_show_it(self):
        self.build(AARCH64)
        callers = {"direct": "calls_fault", "twice": "calls_twice", "jump": "calls_fault"}
        self.check({choice: ["fault", caller] for choice, caller in callers.items()}, "asleep")

    def test_debug_frame_in_a_separate_file(self):
        for packing in "zlib", "zstd":
            self.build(X86_64, "-g", "-fno-asynchronous-unwind-tables")
            debug = self.dir / "prog.debug"
            keep = "--only-keep-debug", f"--compress-debug-sections={packing}"
            run("objcopy", *keep, self.program, debug)
            run("strip", "--strip-debug", self.program)
            self.assertEqual(
                self.unwind("variable", "tables")[:5], [*CHAINS["variable"], "outer", "main"]
            )
            debug.unlink()
            self.assertNotIn("calls_fault", self.unwind("variable", "tables"))
