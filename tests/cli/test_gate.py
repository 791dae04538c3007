"""--repeat and --fail-above. Verdicts here rest on exact counts, which no load can change."""

import json
import os
import signal
import subprocess

from live_support import LiveCase
from support import PROFTUI, Case, Report, run


def callgrind(**costs):
    blocks = "".join(f"fn={name}\n1 {cost}\n" for name, cost in costs.items())
    return f"# callgrind format\nevents: Ir\nfl=a.c\n{blocks}totals: {sum(costs.values())}\n"


class Files(Case):
    def gate(self, *arguments, status=0, **costs):
        self.write("old", callgrind(parse=600, emit=400))
        self.write("new", callgrind(**costs))
        return self.proftui("-b", "old", "new", "--fail-above", *arguments, status=status)

    def verdict(self, *arguments, **options):
        return json.loads(self.gate(*arguments, "--format", "json", **options).stdout)["gate"]

    def test_an_exact_metric_fails_just_above_the_limit(self):
        self.assertEqual(
            self.verdict("5", parse=600, emit=450),
            {"verdict": "pass", "change": 5, "limit": 5, "noise": 0},
        )
        self.assertEqual(
            self.verdict("5%", parse=600, emit=451, status=3),
            {"verdict": "fail", "change": 5.1, "limit": 5, "noise": 0},
        )
        self.assertEqual(self.verdict("0", parse=600, emit=400)["verdict"], "pass")
        self.assertEqual(self.verdict("0", parse=300, emit=400)["change"], -30)

    def test_the_text_has_the_culprit_first_and_the_verdict_last(self):
        done = self.gate("5", parse=601, emit=700, status=3)
        lines = done.stdout.splitlines()
        self.assertRegex(lines[3], r"\+300 .*emit$")
        self.assertEqual(lines[-1], "fail: Ir grew by 30.1%. The limit is 5%.")
        self.assertNotIn("fail", done.stderr)

    def test_the_text_lists_only_what_changed(self):
        self.assertNotIn("parse", self.gate("5", parse=600, emit=401).stdout)
        self.assertEqual(
            self.gate("5", parse=600, emit=400).stdout.splitlines()[1:],
            ["", "pass: Ir did not change. The limit is 5%."],
        )
        many = {f"f{number}": 1 for number in range(20)}
        self.assertNotIn("--top", self.gate("5", parse=600, emit=400, **many).stdout)
        self.assertIn("parse", self.gate("5", "--top", 5, parse=600, emit=401).stdout)

    def test_a_base_that_cannot_be_read_keeps_the_command_from_running(self):
        self.write("junk", b"\0\1" * 100)
        for base in "absent", "junk":
            said = self.refusal("-b", base, "--fail-above", 5, "--", "touch", "ran", status=4)
            self.assertIn(f"the base, {base}", said)
            self.assertFalse((self.dir / "ran").exists())

    def test_a_base_with_no_data_says_so(self):
        self.write("old", callgrind())
        self.write("new", callgrind(parse=1))
        said = self.refusal("-b", "old", "new", "--fail-above", 5, status=4)
        self.assertIn("the base holds nothing", said)

    def test_a_base_that_adds_up_several_runs_says_so(self):
        (self.dir / "old").mkdir()
        for second in 1000, 2000:
            os.utime(self.write(f"old/callgrind.out.{second}", callgrind(a=5)), (second, second))
        report = self.report("-b", "old", self.write("new", callgrind(a=9)), "--fail-above", 5)
        self.assertRegex(report.note("mixed-inputs"), "In the base: .* 2 runs")

    def test_any_other_output_leaves_the_verdict_on_standard_error(self):
        for arguments in ("--format", "tsv"), ("-o", "out.txt"), ("-o", "out.json"):
            done = self.gate("5", *arguments, parse=600, emit=700, status=3)
            self.assertRegex(done.stderr, "(?m)^fail: ")
            self.assertNotIn("fail", done.stdout)
        self.assertIn("emit", self.gate("5", "-o", "a.svg", parse=600, emit=700, status=3).stdout)
        self.assertIn("<svg", (self.dir / "a.svg").read_text())

    def test_a_function_is_judged_in_place_of_the_total(self):
        self.assertEqual(self.verdict("5", "-f", "emit", parse=1, emit=500, status=3)["change"], 25)
        self.assertEqual(self.verdict("5", "-f", "emit", parse=9000, emit=400)["change"], 0)
        new = self.verdict("5", "-f", "fresh", parse=600, fresh=1, status=3)
        self.assertEqual((new["verdict"], new["change"]), ("fail", None))

    def test_what_is_missing_is_never_a_speed_up(self):
        self.assertIn("inlined", self.gate("5", "-f", "emit", parse=1000, status=4).stdout)
        self.assertIn("filters", self.gate("5", "--focus", "emit", parse=1000, status=4).stdout)
        self.assertIn("nosuch", self.gate("5", "-f", "nosuch", parse=1000, status=4).stderr)
        self.write("cut", callgrind(parse=600, emit=400)[:-25])
        self.write("other", "main;parse 1000\n")
        for old, new in ("old", "cut"), ("cut", "old"), ("old", "other"), ("absent", "old"):
            with self.subTest(old=old, new=new):
                self.proftui("-b", old, new, "--fail-above", "500", status=4)
                self.proftui("-b", old, new, status=(0, 1))

    def test_single_runs_are_judged_by_their_number_of_samples(self):
        for before, after, status, word in (
            (100, 120, 0, "noisy"),
            (100000, 120000, 3, "fail"),
            (100000, 101000, 0, "pass"),
        ):
            self.write("old", f"main;parse {before}\n")
            self.write("new", f"main;parse {after}\n")
            text = self.proftui("-b", "old", "new", "--fail-above", "5", status=status).stdout
            self.assertRegex(text, f"(?m)^{word}: ")
            self.assertIn("--repeat", text)

    def test_wrong_command_lines(self):
        for words, message in (
            ("--fail-above 5 new", "needs --base"),
            ("--fail-above -1 -b old new", "a percentage"),
            ("--fail-above nan -b old new", "a percentage"),
            ("--fail-above 5 -b old new -r info", "info view"),
            ("--repeat 2 new", "COMMAND"),
            ("--repeat 0 -- true", "from 1 to"),
            ("--repeat 2 --save here -- true", "one run"),
        ):
            self.assertIn(message, self.refusal(*words.split(), status=2))


class Runs(LiveCase):
    def in_turn(self, *scripts):
        """A command that does the next script each time that it runs."""
        self.write("scripts", "".join(f"{script}\n" for script in scripts))
        script = 'read -r words < scripts; sed -i 1d scripts; exec "$0" $words'
        return "--repeat", len(scripts), "-m", "calls", "--", "sh", "-c", script, self.acts

    def counting(self, *counts):
        return self.in_turn(*(f"count {count}" for count in counts))

    def base_of(self, count):
        run(self.acts, "count", count, cwd=self.dir)
        return "--base", (self.dir / "gmon.out").rename(self.dir / "base"), "--base-exe", self.acts

    def test_figures_are_those_of_the_mean_run_and_each_run_stays_known(self):
        report = self.report("-f", "counted", *self.counting(100, 200, 600), view="callers")
        self.assertEqual([row["calls"] for row in report["rows"][:2]], [300, 300])
        self.assertEqual([one["subject"] for one in report["runs"]], [100, 200, 600])
        self.assertEqual(sum(one["total"] for one in report["runs"]), 3 * report["total"])
        self.assertIn("mean of 2 runs", self.proftui(*self.counting(1, 1)).stdout)

    def test_a_thread_has_one_row_and_every_run_starts_the_timeline(self):
        script = "first 100 fork second 50 join"
        report = self.watch(script, "--repeat", 3, view="threads", program=self.plain)
        self.assertEqual([row["threads"] for row in report["rows"]], [1, 1])
        self.assertAlmostEqual(sum(row["total"] for row in report["rows"]), report["total"], 6)
        self.assertEqual(report["rows"][0]["command"], f"{self.plain} {script}")
        used = report["command"]["user"] + report["command"]["system"]
        self.assertAlmostEqual(report["total"], used, delta=used / 3)
        self.assertLess(report["duration"], 3 * report["command"]["wall"])

    def test_processes_are_matched_by_their_arguments_in_whatever_order(self):
        self.write("order", "50 200\n200 50\n")
        script = 'for ms in $(head -1 order); do "$0" first $ms say /tmp/$$; done; sed -i 1d order'
        report = self.report("--repeat", 2, "--", "sh", "-c", script, self.plain, view="threads")
        long, short = (row for row in report["rows"] if row["name"] == "plain")
        self.assertIn("first 200", long["command"])
        self.assertGreater(long["total"], 2 * short["total"])

    def test_a_run_that_only_waits_is_not_idle_beside_one_that_works(self):
        scripts = self.in_turn("first 300", "sleep 1500")
        report = self.report(*scripts[:3], "wall", *scripts[4:])
        self.assertGreater(report.row("[waiting: sleep]")["self"], 0.6)

    def test_rows_are_ordered_by_the_change_of_their_means(self):
        scripts = ["count 1000" + " sleep 0" * 5] * 3
        report = self.report(*self.base_of(1000), *self.in_turn(*scripts))
        self.assertEqual(set(report.names()[:2]), {"act", "rest"})
        self.assertEqual(report.row("counted")["base_self"], report.row("counted")["self"])

    def test_the_spread_of_the_runs_decides(self):
        gate = *self.base_of(1000), "--fail-above", 5, "-f", "counted"
        # For 1100, 1200 and 1300 against one run, t(0.99, 2) * 100 / 1200 * sqrt(1 + 1/3).
        for counts, status, verdict, noise in (
            ((1200, 1200, 1200), 3, "fail", 0),
            ((1100, 1200, 1300), 0, "noisy", 67.02),
            ((1188, 1200, 1212), 3, "fail", 8.04),
            ((999, 1000, 1001), 0, "pass", 0.80),
        ):
            judged = self.report(*gate, *self.counting(*counts), status=status)["gate"]
            self.assertEqual(judged["verdict"], verdict)
            self.assertAlmostEqual(judged["noise"], noise, 1)
            self.assertAlmostEqual(judged["change"], counts[1] / 10 - 100)
        self.assertIn("too noisy to tell", self.proftui(*gate, *self.counting(900, 1500)).stdout)

    def test_snapshots_keep_their_runs_and_can_be_both_sides(self):
        self.proftui("-o", "old.proftui", *self.counting(990, 1000, 1010))
        gate = "--base", "old.proftui", "--fail-above", 5, "-f", "counted", "-m", "calls"
        keep = "--all-arguments", "-o", "new.proftui"
        live = self.proftui(*gate, *keep, *self.counting(1188, 1212), status=3)
        self.assertEqual(self.proftui(*gate, "new.proftui", status=3).stdout, live.stdout)
        report = self.report(*gate, "new.proftui", status=3)
        self.assertEqual([one["subject"] for one in report["base_runs"]], [990, 1000, 1010])
        self.assertEqual([one["subject"] for one in report["runs"]], [1188, 1212])
        # t(0.99, 3) * sqrt((2 + 2) / 3 * (1/3 + 1/2))
        self.assertAlmostEqual(report["gate"]["noise"], 4.79, 2)
        (self.dir / "old.proftui").unlink()
        self.proftui("-o", "old.proftui", *self.in_turn("count 5000 exit 1"))
        self.assertIn("failed", self.proftui(*gate, "new.proftui", status=4).stdout)

    def test_a_run_that_cannot_be_compared_is_still_kept(self):
        gate = "--base", self.write("old", callgrind(parse=1)), "--fail-above", 5
        self.refusal(*gate, "-o", "new.proftui", *self.counting(7), status=4)
        self.assertEqual(self.report("new.proftui", "-m", "calls").row("counted")["self"], 7)

    def test_a_failed_run_is_the_last_and_no_speed_up(self):
        gate = *self.base_of(1000), "--fail-above", 5
        for ending in "exit 7", "signal 11":
            scripts = self.in_turn("count 10", f"count 10 {ending}", "touch third")
            report = self.report(*gate, *scripts, status=4)
            self.assertEqual(report["gate"]["verdict"], "error")
            self.assertIn("command-failed", report.codes())
            self.assertFalse((self.dir / "third").exists())
        self.refusal(*gate, "--", "./absent", status=4)
        self.proftui(*gate, "--", "false", status=4)

    def test_a_command_that_is_gone_by_its_second_run(self):
        self.write("once", "#!/bin/sh\nrm once\n").chmod(0o755)
        self.assertIn("once: cannot run it", self.refusal("--repeat", 2, "--", "./once"))

    def test_the_duration_is_that_of_each_run(self):
        command = "sh", "-c", f"echo >> starts; exec {self.plain} first 60000"
        report = self.report("--repeat", 2, "--duration", 0.5, "--", *command)
        self.assertEqual((self.dir / "starts").read_text(), "\n\n")
        self.assertEqual(len(report["runs"]), 2)
        self.assertGreaterEqual(report["command"]["wall"], 0.4)
        self.assertNotIn("truncated", report.codes())

    def test_an_interrupt_ends_them_all_and_is_no_speed_up(self):
        scripts = self.in_turn("count 10", "touch second await never", "touch third")
        gate = *self.base_of(1000), "--fail-above", 5, "--format", "json"
        watcher = self.start(
            PROFTUI, *gate, *scripts, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self.await_file("second")
        watcher.send_signal(signal.SIGTERM)
        report = Report(json.loads(watcher.communicate()[0]))
        self.assertEqual(watcher.returncode, 4)
        self.assertIn("Run 2", report.note("truncated"))
        self.assertFalse((self.dir / "third").exists())

    def test_json_has_the_command_and_how_it_ended(self):
        for script, status, number in (
            ("exit 0", 0, None),
            ("exit 7", 7, None),
            ("signal 9", None, 9),
        ):
            command = self.watch(f"first 50 sleep 50 {script}", program=self.plain)["command"]
            self.assertEqual(command["argv"], f"{self.plain} first 50 sleep 50 {script}".split())
            self.assertEqual((command["status"], command["signal"]), (status, number))
            self.assertGreaterEqual(command["wall"], 0.1)
            self.assertGreaterEqual(command["user"] + command["system"], 0.045)
        self.assertNotIn("command", self.report(self.write("stacks", "main 1\n")))
