"""What the timer's signal, stack and memory could do to a correct program."""

import os
import unittest

from cli.test_timer import AS_NOBODY, TIMER, TimerCase
from support import need, run

# What each way of signal_stacks.c prints.
SIGNAL_WAYS = {
    "longjmp_then_cancel": "joined\n",
    "self_cancel": "cancelled\n",
    "unused_stack": "0 bytes changed\n",
    "large_handlers": "3 caught\n",
    "stack_from_handler": "10: flags 2, error 0\n10: flags 1, error 1\n12 22\n",
    "overflow": "1 caught\n",
    "jump_down": "back\n",
    "own_profiler": "1, 0 misplaced\n",
    "many_signals": "0 misplaced, sum right\n",
    "reads_back": "10 10, mask 200, info 1, context 1\n1 1\n",
    "thread_timers": "called back\n",
    "guard_page": "back\n",
}


class HarmCase(TimerCase):
    @classmethod
    def program(cls, name, *flags, **choices):
        return cls.build(name, "-O1", "-pthread", *flags, source=TIMER / f"{name}.c", **choices)

    def assert_signals_undisturbed(self, program):
        for way, expected in SIGNAL_WAYS.items():
            with self.subTest(way):
                self.assertEqual(run(program, way).stdout, expected)
                report = self.sample("timeout", 20, program, way)
                self.assertEqual(report.output, expected)
                self.assert_worked(report)


class Signals(HarmCase):
    def test_a_program_that_has_system_calls_raise_sigsys(self):
        self.assertEqual(self.sample(self.program("dispatch")).output, "alive\n")

    def test_signals_their_stacks_and_cancellation(self):
        self.assert_signals_undisturbed(self.program("signal_stacks", "-D_FORTIFY_SOURCE=2"))

    def test_the_programs_own_profiler_gets_none_of_its_time(self):
        work = self.sample(self.program("signal_stacks"), "own_profiler").row("work")
        self.assertGreater(work["self"], work["total"] / 2)

    def test_a_handler_has_the_callers_that_it_interrupted(self):
        report = self.sample(self.program("signal_stacks"), "large_handlers")
        self.assert_seconds(report, "in_handler", 0.15)
        self.assert_seconds(report, "main", 0.25)


class Seccomp(HarmCase):
    def confine(self, how, microseconds):
        report = self.sample(self.program("confined"), how, microseconds)
        self.assertEqual(report.output, "alive\n")
        self.assertNotIn("command-failed", report.codes())
        return report

    def test_a_filter_that_goes_past_libc_is_sampled_through(self):
        for how in "raw", "all-raw":
            with self.subTest(how):
                report = self.confine(how, 600000)
                self.assert_worked(report)
                self.assertGreaterEqual(report.row("main")["total"], report.row("work")["total"])

    def test_an_exit_just_after_it(self):
        self.confine("raw", 0)

    def test_a_filter_through_syscall_is_read(self):
        self.assertIn("seccomp", self.confine("syscall", 100000).note("live-limited"))

    def test_giving_up_privileges_alone_costs_no_samples(self):
        need("setpriv")
        self.assert_worked(self.sample("setpriv", "--no-new-privs", self.habits, "plain"))


class Memory(HarmCase):
    def test_locking_all_of_it_within_the_usual_limit(self):
        need("setpriv", "prlimit")
        self.dir.chmod(0o777)
        program = self.program("locks_memory")
        limited = ["prlimit", f"--memlock={8 << 20}", *(AS_NOBODY if os.geteuid() == 0 else [])]
        plain = run(*limited, program, check=False)
        if plain.returncode:
            raise unittest.SkipTest("needs `ulimit -l` of 8 MiB")
        report = self.sample(*limited, program)
        self.assertLess(int(report.output), int(plain.stdout) + 512)
        self.assert_worked(report)
        self.assertGreater(report.row("in_thread")["total"], 0.05)
        heap = self.sample(*limited, program, options=["-m", "alloc-bytes"])
        self.assertRegex(heap.output, r"^\d+\n$")
        self.assertGreater(heap.row("main")["total"], 900000)

    def test_a_limit_on_its_address_space_is_left_to_it(self):
        need("prlimit")
        copy = "dd", "if=/dev/zero", "of=/dev/null", "bs=40M", "count=1", "status=none"
        limited = "prlimit", f"--as={64 << 20}", "env", "LC_ALL=C"
        self.assertEqual(self.sample(*limited, *copy).output, "")
        self.assert_worked(self.sample(*limited, self.habits, "plain"))

    def test_a_small_limit_on_files_costs_no_samples(self):
        need("prlimit")
        self.assert_worked(self.sample("prlimit", f"--fsize={1 << 20}", self.habits, "plain"))


class Outliving(HarmCase):
    def test_it_works_on_and_loses_its_timer(self):
        script = f"{self.program('lives_on')} >&- 2>&- & until [ -e ready ]; do sleep .1; done"
        try:
            report = self.sample("sh", "-c", script, view="threads")
        finally:
            self.write("go", "")
        self.assertIn("renamed", [row["name"] for row in report["rows"]])
        self.await_file("timers")
        self.assertEqual((self.dir / "timers").read_text(), "1, then 0")


class OldKernel(HarmCase):
    def test_the_timer_must_be_asked_for(self):
        need("setarch")
        old = ["setarch", "--uname-2.6"]
        report = self.sample("sh", "-c", "echo $PROFTUI_AGENT; sleep .1", before=old)
        self.assertEqual(report.output, "\n")
        self.assertRegex(report.note("live-limited"), "EINTR.*--sampler timer")
        self.assert_worked(
            self.sample(self.habits, "plain", before=old, options=["--sampler", "timer"])
        )
