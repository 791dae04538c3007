"""Inputs past the stated limits, under caps on memory and processor time."""

import gzip
import os
import resource
import subprocess
import unittest

from support import PROFTUI, SANITIZED, Case


@unittest.skipIf(SANITIZED, "the sanitizers need terabytes of address space")
class Capped(Case):
    def capped(self, *arguments, megabytes=400):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
            resource.setrlimit(resource.RLIMIT_STACK, (1 << 20,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

        command = [PROFTUI, *map(str, arguments)]
        return subprocess.run(command, cwd=self.dir, capture_output=True, text=True, preexec_fn=cap)

    def test_a_stack_of_a_million_frames_in_every_view(self):
        path = self.write("deep", "".join(f"f{n % 50000};" for n in range(10**6)) + "leaf 1\n")
        for form in (
            "-rflat",
            "-rtree",
            "-rcallers",
            "--export=folded",
            "--export=svg",
            "--export=pprof",
        ):
            with self.subTest(form):
                done = self.capped(path, form, "-o", "out")
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertIn("more than 65536 frames", done.stderr)

    def test_deep_recursion_in_every_view(self):
        path = self.write("deep", "main;" + "again;" * 60000 + "leaf 1\n")
        for form in (
            ["-rcallers", "-fagain"],
            ["-rcallees", "-fagain"],
            ["--fold-recursion", "-rtree"],
        ):
            with self.subTest(form):
                done = self.capped(path, *form, "-o", "out")
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_an_export_of_millions_of_frames_is_whole(self):
        tail = "".join(f";f{n}" for n in range(50000))
        path = self.write("deep", "".join(f"root{n}{tail} 1\n" for n in range(42)))
        self.assertEqual(
            self.capped(path, "--export=folded", "--fold-recursion", megabytes=2000).stdout.count(
                " 1\n"
            ),
            42,
        )

    def test_a_huge_name_is_cut(self):
        done = self.capped(
            self.write("long", "main;a 1\nmain;" + "x" * 10**7 + " 2\n"), "--format", "tsv"
        )
        self.assertIn("x" * 2**18 + "\t", done.stdout)
        self.assertNotIn("x" * (2**18 + 1), done.stdout)

    def test_a_line_past_the_limit_is_skipped(self):
        done = self.capped(self.write("long", "main;a 1\nmain;" + "x" * 10**8 + " 2\nmain;b 4\n"))
        self.assertIn("samples 5", done.stdout)
        self.assertIn("the first at line 2", done.stderr)

    def test_a_decompression_bomb_is_stopped(self):
        member = gzip.compress(b"x" * (16 << 20))
        done = self.capped(self.write("bomb.gz", gzip.compress(b"main;a 1\n" * 9) + member * 4000))
        self.assertIn("samples 9", done.stdout)
        self.assertIn("500-fold", done.stderr)

    def test_a_pattern_that_backtracks_for_ever(self):
        path = self.write("names", "".join(f"main;{'a' * 60}{n} 1\n" for n in range(50)))
        self.assertIn("samples 0", self.capped(path, "--focus", "^(a+)+$").stdout)

    def test_running_out_of_memory_is_one_message(self):
        path = self.write("wide", "".join(f"main;function_{n} 1\n" for n in range(10**6)))
        done = self.capped(path, megabytes=60)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, r"\Aproftui: out of memory.*\n\Z")

    def test_a_fifo_or_a_device_in_a_folder_is_passed_over(self):
        os.mkfifo(self.dir / "gmon.out")
        os.symlink("/dev/zero", self.dir / "perf.data")
        self.write("stacks", "main;a 3\n")
        self.assertIn("samples 3", self.capped(".").stdout)
        self.assertIn("not a profile", self.capped("perf.data").stderr)
