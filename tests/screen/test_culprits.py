"""From a wait to its culprit, and from what is unseen to the run that sees it."""

import shutil

from live_support import NOBODY, SOURCES, can_be_nobody, need_perf_events, need_tick_of_4_ms
from support import PROFTUI, PROGRAMS, need, run
from terminal import ScreenCase

MEASURES = True


class Waits(ScreenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.shared / "culprits"
        run(
            "gcc",
            "-g",
            "-O1",
            "-pthread",
            "-D_GNU_SOURCE",
            SOURCES / "culprits.c",
            "-o",
            cls.program,
        )
        cls.snapshot = cls.shared / "run.proftui"
        run(PROFTUI, "-m", "wall", "-o", cls.snapshot, "--", cls.program, "mutex")

    def test_info_gives_no_total_for_a_metric_that_has_none(self):
        self.open(self.snapshot).expect_and("Function").press("9").expect("latency[ │]*$")

    def test_the_panes_say_who_waited_for_what_and_who_held_it(self):
        for size in (80, 24), (160, 50):
            screen = self.open(self.snapshot, "--filter", "waiting: lock", size=size)
            screen.expect_and("in 2 threads", "look_up, in pthread_mutex_lock")
            screen.expect_and("journal, held by audit in flush_log")

    def test_one_key_leads_to_the_holders_and_back(self):
        screen = self.open(self.snapshot).expect_and("H holders")
        screen.press("H").expect_and("blocking", r"^▌.*flush_log")
        screen.press("H").expect_and("wall", r"\[waiting: lock\]", absent="my code in")

    def test_an_object_opens_into_those_who_waited(self):
        screen = self.open(self.snapshot).expect_and("waiting: lock")
        screen.press("b", "/", *"journal", "Enter").expect_and(
            r"^▌.*journal", "Held by", "audit in flush_log"
        )
        screen.press("Enter").expect_and("object journal", "look_up", absent="prepare")

    def test_a_stripped_caller_gives_way_to_a_name_and_a_file_has_no_holder(self):
        self.write("store.c", "#include <unistd.h>\nint store_nap(void) { return usleep(300000); }")
        self.write("app.c", "int store_nap(void); int main(void) { return store_nap(); }")
        run("gcc", "-shared", "-fPIC", "store.c", "-o", "store.so", cwd=self.dir)
        run("gcc", "-s", "app.c", "./store.so", "-o", "app", cwd=self.dir)
        screen = self.open("-m", "wall", "--", "./app", size=(160, 50))
        screen.expect_and("finished", "store_nap, in usleep")
        screen.press("b").expect_and("Waited for", r"% +store_nap", absent="Held by")
        screen.press("/", *"running", "Enter").expect_and(r"^▌.*\[running\]", "Ran in")

    def test_a_deadlock_is_on_the_first_screen(self):
        screen = self.open("--", self.program, "deadlock")
        screen.expect_and("Deadlock: 2 threads", r"culprits\.c:\d+", "accounts", "journal")

    def test_the_header_counts_only_what_a_focus_leaves(self):
        screen = self.open(self.snapshot, "--focus", "flush_log", size=(160, 50))
        screen.expect_and(r"waiting 0\.00 s")


class BetterRuns(ScreenCase):
    def test_from_time_in_the_kernel_to_the_call_that_took_it(self):
        need_perf_events()
        if not can_be_nobody():
            self.skipTest("needs root, and perf_event_paranoid at 2")
        self.dir.chmod(0o777)
        viewer = shutil.copy(PROFTUI, self.dir)
        command = "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=30000"
        screen = self.open(*NOBODY[1:], viewer, "--", *command, program=shutil.which(NOBODY[0]))
        screen.expect_and("finished", r"^▌.*\[kernel, not sampled\]", "U see more")
        screen.press("U").expect_and("by timer", "finished", r"^▌.*read", absent="U see more")

    def test_from_python_in_step_with_the_timer_to_both_of_its_functions(self):
        need_perf_events()
        need("/usr/bin/python3")
        need_tick_of_4_ms()
        screen = self.open("--", "/usr/bin/python3", PROGRAMS / "python/clocked.py")
        screen.expect_and("finished", "by timer", "U see more")
        screen.press("U").expect_and("finished", "% +first", "% +second", absent="by timer")

    def test_from_gmon_out_to_real_stacks_once_the_command_is_confirmed(self):
        run("gcc", "-g", "-pg", SOURCES / "acts.c", "-o", self.dir / "my acts")
        run("./my acts", "first", 200, cwd=self.dir)
        screen = self.open("gmon.out").expect_and("U see more")
        screen.press("U").expect_and(r"Run: \./my\\ acts").press("Esc").expect_and(
            "gmon.out", absent="Run:"
        )
        screen.press("U", *"second 300 $(touch ran)", "Enter").expect_and("No shell")
        screen.press("U", *"second 300", "Enter").expect_and("cpu-clock", "finished, exit 0")
        screen.press("/", *"second").expect_and(r"^▌.*second")
        self.assertFalse((self.dir / "ran").exists())
