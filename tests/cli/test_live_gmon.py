"""Reading -pg processes while they run."""

import platform
import re

from gmon_support import Gmon, calls_of, figures_of, gprof
from live_support import LiveCase, metrics_of, need_perf_events
from support import need, run


class Launched(LiveCase):
    def assert_equals_its_file(self, live, *paths):
        self.assertEqual(figures_of(live), figures_of(self.report(*paths)))
        self.assertNotRegex(str(live["notes"]), "truncated|-pg counters|left out")

    def test_a_normal_end_equals_its_gmon_out(self):
        live = self.watch("first 300 count 12345 second 200 count 5", "-m", "time")
        self.assertEqual(live.row("counted")["calls"], 12350)
        self.assertEqual(metrics_of(live)[:2], ["time", "calls"])
        self.assert_equals_its_file(live, "gmon.out", self.acts)

    def test_other_ways_to_link(self):
        for flag in ["-static", "-static-pie", "-no-pie", "-fuse-ld=gold"]:
            with self.subTest(flag):
                need(*["ld.gold"] * ("gold" in flag))
                program = self.build(f"acts{flag}", "-pg", flag)
                live = self.watch("first 50 count 77 linger signal 9", program=program)
                self.assertEqual(live.row("counted")["calls"], 77)

    def test_a_32_bit_program(self):
        need("i686-linux-gnu-gcc")
        program = self.build("acts32", "-pg", "-static", compiler="i686-linux-gnu-gcc")
        try:
            run(program, cwd=self.dir)
        except OSError:
            self.skipTest("the kernel runs no 32-bit programs")
        live = self.watch("first 50 count 77 linger signal 9", program=program)
        self.assertEqual(live.row("counted")["calls"], 77)

    def test_a_run_too_short_to_be_seen(self):
        for _ in range(3):
            self.assertEqual(self.watch("count 9").row("counted")["calls"], 9)

    def test_the_file_is_followed_into_another_folder(self):
        (self.dir / "work").mkdir()
        live = self.watch("cd work first 300 count 3", "-m", "time")
        self.assert_equals_its_file(live, "work/gmon.out", self.acts)

    def test_a_kill_keeps_the_last_snapshot_and_ignores_an_old_file(self):
        run(self.acts, "first", 400, "count", 999, "sleep", 1, cwd=self.dir)
        live = self.watch("first 200 count 500 linger signal 9", "-m", "time", "--save", "kept/run")
        self.assertEqual((live.row("counted")["calls"], live.row("first")["calls"]), (500, 40))
        self.assertIn("without a gmon.out", live.note("truncated"))
        theirs = gprof(self.acts, self.dir / "kept/run/gmon.out")
        self.assertEqual(calls_of(live), {name: e.calls for name, e in theirs.items() if e.calls})
        self.assertAlmostEqual(live.row("first")["self"], theirs["first"].self, delta=0.021)

    def test_samples_have_their_times(self):
        report = self.watch("first 50 sleep 3000 second 100", "--time", "2.8-")
        self.assertGreater(report.row("second")["self"], 0)
        self.assertFalse([r for r in report["rows"] if r["name"] == "first" and r["self"]])

    def test_forks_are_not_counted_twice(self):
        script = "count 1000 first 100 linger fork second 200 linger join count 7"
        for environment in [{}, {"GMON_OUT_PREFIX": "part"}]:
            calls = calls_of(self.watch(script, env=environment))
            self.assertEqual((calls["counted"], calls["first"], calls["second"]), (1007, 20, 40))

    def test_forks_too_short_to_be_seen_are_not_counted_twice(self):
        script = "count 1000 linger linger" + " fork join" * 8 + " count 7"
        report = self.watch(script, env={"GMON_OUT_PREFIX": "part"})
        self.assertEqual(len(list(self.dir.glob("part.*"))), 9)
        self.assertEqual(report.row("counted")["calls"], 1007)
        self.assertIn("very short", report.note("live-limited"))

    def test_a_daemon_is_followed_to_its_end(self):
        calls = calls_of(self.watch("count 1000 linger daemon second 600", "--duration", 60))
        self.assertEqual((calls["counted"], calls["second"]), (1000, 120))

    def test_exec_starts_afresh(self):
        for program in [self.acts, self.build("successor", "-pg", "-O1", "-fno-inline")]:
            report = self.watch(f"count 30 linger exec {program} count 400 linger")
            counted = [row["calls"] for row in report["rows"] if row["name"] == "counted"]
            self.assertEqual(sum(counted), 430)

    def test_programs_below_a_script(self):
        script = f"{self.acts} first 200 count 5; {self.acts} second 200 count 6"
        calls = calls_of(self.report("--", "sh", "-c", script))
        self.assertEqual((calls["counted"], calls["first"], calls["second"]), (11, 40, 40))

    def test_wrapped_bins_are_unwrapped(self):
        program = self.build("wraps", "-pg", "-static", source="wraps.c")
        live = self.watch("", "-m", "time", "--save", "kept", program=program)
        self.assertEqual(max(Gmon.read(self.dir / "gmon.out").bins), 90000 % 65536)
        self.assertEqual(live.row("credited")["self_samples"], 90000)
        self.assertEqual(self.report("kept/gmon.out", program).row("credited")["self"], 900)
        flat = run("gprof", "-b", "-p", program, self.dir / "kept/gmon.out").stdout
        self.assertAlmostEqual(float(re.search(r"([\d.]+) +credited", flat)[1]), 900, delta=3)

    def test_a_full_table_of_arcs_is_reported(self):
        calls = "".join("for (int i = 0; i < 60; i++) table[i]();" for _ in range(30))
        source = self.write(
            "full.c",
            "#include <time.h>\n"
            + "".join(f"void f{i}(void) {{}}\n" for i in range(60))
            + f"void (*table[])(void) = {{{', '.join(f'f{i}' for i in range(60))}}};\n"
            + f"int main(void) {{ {calls} while (clock() < CLOCKS_PER_SEC / 2); }}",
        )
        program = self.build("full", "-pg", source=source)
        live = self.watch("", program=program)
        self.assertIn("table of calls", live.note("live-limited"))
        self.assertGreater(live.row("f0")["calls"], 0)
        remedy = re.search(r"GLIBC_TUNABLES=(\S+) .*(-static)", live.note("live-limited"))
        # Debian 12's glibc lists the tunable, but does not read it.
        if tuple(map(int, platform.libc_ver()[1].split(".")[:2])) < (2, 38):
            program = self.build("full", "-pg", remedy[2], source=source)
        roomy = self.watch("", program=program, env={"GLIBC_TUNABLES": remedy[1]})
        self.assertNotIn("live-limited", roomy.codes())
        self.assertEqual(roomy.row("f59")["calls"], 30)

    def test_the_missing_time_is_accounted_for(self):
        need_perf_events()
        report = self.watch("first 200 library 600 sleep 300", view="info")
        self.assertRegex(report.note("unsampled"), r"outside acts: libc\.so\.6.*wall.*user.*system")
        facts = report["info"]["run"]
        self.assertGreater(facts["wall_time"], 1.1)
        self.assertAlmostEqual(facts["user_time"] + facts["system_time"], 0.85, delta=0.15)
        self.assertGreater(facts["not_sampled_by_gmon"], facts["sampled_by_gmon"])
        self.assertRegex(facts["outside_the_executable"][0], r"^libc\.so\.6 ")

    def test_the_cost_of_counting_is_not_blamed_on_libc(self):
        need_perf_events()
        self.assertIn(
            "the cost of -pg itself", self.watch("count 40000000", "-m", "time").note("unsampled")
        )

    def test_stacks_and_calls_share_their_functions(self):
        need_perf_events()
        report = self.watch("first 200", "-m", "cpu-clock")
        self.assertEqual(metrics_of(report), ["time", "calls", "cpu-clock", "wall"])
        self.assertEqual(report.names().count("first"), 1)
        self.assertEqual((report.names()[0], report["rows"][0]["calls"]), ("first", 40))
