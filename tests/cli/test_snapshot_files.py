"""Snapshots as files: pipes, folders, sums, versions and damage."""

import gzip
import json
import os
import re
import socket

from cli import perf_files as perf
from snapshot_support import build_ledger, own_fields
from support import DATA, PROFTUI, Case, need, run

FOLDED = "main;parse 30\nmain;draw;blit 12\n"


class Kept(Case):
    def keep(self, name, stacks=FOLDED):
        (self.dir / name).parent.mkdir(exist_ok=True)
        self.proftui("-", "-o", name, input=stacks)
        return self.dir / name


class Writing(Kept):
    def test_through_a_pipe(self):
        script = '"$0" --export snapshot -- "$1" 3 | "$0" - -m calls --format json'
        program = build_ledger(self.dir, "-pg", "-DIN_TURN")
        report = json.loads(run("sh", "-c", script, PROFTUI, program, cwd=self.dir).stdout)
        self.assertEqual({row["name"]: row["calls"] for row in report["rows"]}["post"], 6)

    def test_into_a_pipe_only_a_failure_is_noted(self):
        said = self.proftui("--export", "snapshot", "--", "sh", "-c", "exit 3").stderr
        self.assertEqual(re.findall(r"note \((.*?)\)", said), ["command-failed"])

    def test_symbols_that_come_too_late_get_a_note(self):
        data, symbols = DATA / "samples/perf-fp.data", DATA / "samples/perf-fp.syms"
        self.proftui(data, "-o", "a.proftui")
        self.assertIn(
            "when you write it", self.report("a.proftui", "-S", symbols).note("no-symbols")
        )

    def test_filters_do_not_narrow_it_and_that_is_said(self):
        said = self.proftui("-", "--focus", "parse", "-o", "a.proftui", input=FOLDED).stderr
        self.assertIn("whole profile", said)
        self.assertEqual(self.report("a.proftui")["total"], 42)

    def test_a_failed_write_leaves_the_old_file_whole(self):
        old = self.keep("a.proftui").read_bytes()
        words = "prlimit", "--fsize=300", PROFTUI, DATA / "samples/pprof-gopher.pb"
        done = run(*words, "-o", "a.proftui", cwd=self.dir, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("a.proftui: cannot write: File too large", done.stderr)
        self.assertEqual([path.read_bytes() for path in self.dir.iterdir()], [old])

    def test_it_never_replaces_its_own_input(self):
        self.keep("a.proftui")
        self.assertIn("one of the inputs", self.refusal("a.proftui", "-o", "a.proftui"))

    def test_each_run_into_a_folder_gets_a_file(self):
        for folder in "out/", "out":
            self.proftui("-", "-o", folder, input=FOLDED)
        self.assertEqual(self.report("out")["total"], 2 * 42)

    def test_a_folder_that_cannot_be_made_stops_the_run_from_starting(self):
        refusal = self.refusal("-o", "no/such/", "--", "touch", "ran")
        self.assertIn("no/such/: cannot write", refusal)
        self.assertFalse((self.dir / "ran").exists())


class Sums(Kept):
    def test_each_rank_names_its_file_and_is_a_row(self):
        need("mpiexec")
        program = build_ledger(self.dir, "-pg", "-DIN_TURN")
        allowed = {
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        }
        command = "mpiexec", "-n", 3, PROFTUI, "-o", "out/", "--", program, 4
        run(*command, cwd=self.dir, env=allowed)
        host = re.escape(socket.gethostname().split(".")[0])
        for rank, name in enumerate(sorted(os.listdir(self.dir / "out"))):
            self.assertRegex(name, rf"^{host}-rank{rank}-\d+\.proftui$")
        calls = "out/", "-m", "calls"
        self.assertEqual(self.report(*calls).row("post")["calls"], 3 * 8)
        ranks = self.report(*calls, view="threads")["rows"]
        self.assertEqual(sorted(row["rank"] for row in ranks), [0, 1, 2])
        self.assertEqual(self.report(*calls, "-t", "rank 1").row("post")["calls"], 8)

    def test_each_stays_selectable_even_in_a_snapshot_of_the_sum(self):
        self.keep("out/east.proftui")
        self.keep("out/west.proftui", "main;parse 100\n")
        self.proftui("out/", "-o", "both.proftui")
        for path in "out/", "both.proftui":
            self.assertEqual(self.report(path).row("parse")["self"], 130)
            self.assertEqual(self.report(path, "-t", "west")["total"], 100)
            rows = self.report(path, "--by", "process", view="threads")["rows"]
            self.assertEqual([row["total"] for row in rows], [100, 42])
            self.assertRegex(self.proftui(path, "-r", "info").stdout, "Details from .*west")

    def test_files_joined_by_cat(self):
        joined = self.keep("a.proftui").read_bytes() * 3
        report = self.report("-", input=joined)
        self.assertEqual((report["total"], report.codes()), (3 * 42, []))

    def test_two_builds_add_up_by_name_and_keep_their_own_lines(self):
        for name, flags in ("old", []), ("new", ["-DMOVED"]):
            program = build_ledger(self.dir, "-pg", "-DIN_TURN", *flags)
            run(program, 3, cwd=self.dir)
            self.proftui("gmon.out", program, "-o", f"{name}.proftui")
        report = self.report("old.proftui", "new.proftui", "-m", "calls")
        self.assertEqual([row["calls"] for row in report["rows"] if row["name"] == "post"], [12])
        self.assertIn("another build of ledger", report.note("mixed-inputs"))

    def test_a_kernel_that_each_host_loads_elsewhere_has_one_row_for_a_function(self):
        # The second host has `do_read` just where the first has `do_write`.
        for host, start in ("a", 0xFFFFFFFF81000000), ("b", 0xFFFFFFFF81000100):
            names = "_stext", "do_read", "do_write", "_etext"
            lines = [f"{start + 0x100 * i:x} T {name}\n" for i, name in enumerate(names)]
            recording = perf.Recording()
            recording.map("[kernel.kallsyms]_stext", 0, 2**64 - 1, offset=start, pid=-1)
            for offset in 0x110, 0x110, 0x210:
                recording.sample(start + offset, mode=perf.KERNEL, chain=[])
            inputs = self.write("data", recording.file()), "-S", self.write("list", "".join(lines))
            self.proftui(*inputs, "-o", f"{host}.proftui")
        rows = self.report("a.proftui", "b.proftui")["rows"]
        found = [(row["name"], row["self_samples"]) for row in rows]
        self.assertEqual(found, [("do_read", 4), ("do_write", 2)])

    def test_a_note_says_which_snapshots_it_is_of(self):
        for name in "abc":
            self.proftui("--sampler", "timer", "-o", f"{name}.proftui", "--", "sh", "-c", "exit 3")
        self.keep("d.proftui")
        self.assertRegex(
            self.report(".").note("command-failed"), r"^In 3 of 4 snapshots: .*3.* a.proftui"
        )

    def test_a_folder_leaves_out_drafts(self):
        self.write("out/b.proftui.77.part", self.keep("out/a.proftui").read_bytes())
        self.assertEqual(self.report("out")["total"], 42)

    def test_a_recording_and_its_snapshot_in_one_folder_do_not_count_twice(self):
        self.proftui(
            self.write("out/stacks.pb", (DATA / "samples/pprof-gopher.pb").read_bytes()),
            "-o",
            "out/",
        )
        os.utime(self.dir / "out/stacks.pb", (10**9, 10**9))
        report = self.report("out")
        self.assertEqual(report["total"], self.report("out/stacks.pb")["total"])
        self.assertIn("stacks.pb", report.note("mixed-inputs"))


class Damage(Kept):
    def setUp(self):
        super().setUp()
        self.packed = self.keep("a.proftui").read_bytes()
        self.plain = gzip.decompress(self.packed)

    def test_a_newer_version_says_so(self):
        self.write("new.proftui", gzip.compress(self.plain.replace(b"snapshot\1", b"snapshot\2")))
        self.assertRegex(self.refusal("new.proftui"), "new.proftui: .* version 2.* newer proftui")

    def test_a_changed_name_is_not_shown_and_the_costs_stay(self):
        report = self.report("-", input=self.plain.replace(b"parse", b"purse", 1))
        self.assertEqual((report["total"], report.names()), (42, ["[unknown]"]))
        self.assertIn("was changed after it was written", report.note("damaged"))

    def test_no_change_to_a_part_goes_unnoticed(self):
        for start, end in own_fields(self.plain)[1:]:
            changed = bytearray(self.plain)
            changed[(start + end) // 2] ^= 1
            done = self.proftui("-", input=bytes(changed), status=(0, 1))
            self.assertRegex(done.stderr, "was changed|damaged")

    def test_no_cut_goes_unnoticed(self):
        cuts = [self.plain[:end] for _, end in own_fields(self.plain)[:-1]]
        for cut in *cuts, self.packed[:-1], self.packed[: len(self.packed) // 2]:
            done = self.proftui("-", input=cut, status=(0, 1))
            self.assertRegex(done.stderr, "cut short|ends early")
        self.assertEqual(self.report("-", input=cuts[-1])["total"], 42)

    def test_a_damaged_snapshot_among_others_is_named(self):
        self.write("b.proftui", self.packed[:-8])
        self.assertIn("b.proftui", self.report(".").note("truncated"))
