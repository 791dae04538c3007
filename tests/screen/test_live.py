"""Running targets whose hot function changes in mid-run, when the test creates a file."""

import subprocess

from live_support import is_running, need_perf_events, wait_until
from planted import build_phases
from support import PROGRAMS, need, run
from terminal import ScreenCase


class Live(ScreenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.profiled = build_phases(cls.shared, "-pg")
        cls.plain = build_phases(cls.shared, name="plain")

    def setUp(self):
        super().setUp()
        self.gate = self.dir / "gate"

    def start(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], cwd=self.dir, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.terminate)
        return process

    def follow_the_change(self, screen, early=r"early\b", late=r"late\b"):
        """The chosen row stays chosen while the other overtakes it."""
        screen.expect("● live", rf"Function.*\n▌.*{early}")
        # The help shows that the key before it has been taken.
        screen.press("g", "?").expect_and("Keys in").press("?")
        self.gate.touch()
        # On a busy machine, the wait for a processor may overtake it too.
        screen.expect(rf"Function.*\n .*{late}.*\n( .*\n)*▌.*{early}")
        self.gate.unlink()

    def test_a_pg_program(self):
        screen = self.open("--", self.profiled, 0, 0, self.gate)
        self.follow_the_change(screen)
        screen.expect("finished, exit 0")
        calls = self.report("gmon.out", self.profiled).row("late")["calls"]
        screen.expect(rf" ~{calls:,} +late")

    def test_a_plain_program(self):
        need_perf_events()
        self.follow_the_change(self.open("--", self.plain, 0, 0, self.gate))

    def test_attaching_and_quitting_leave_it_running(self):
        target = self.start(self.profiled, 0, 0, self.gate, stdout=subprocess.PIPE)
        target.stdout.readline()
        screen = self.open("-p", target.pid)
        screen.expect(f"pid {target.pid}", "● live", r"^▌.*early")
        self.assertEqual(screen.press("q").status(), 0)
        self.assertIsNone(target.poll())

    def test_a_growing_perf_data(self):
        need("perf")
        need_perf_events()
        screen = self.open("--wait", "perf.data")
        screen.expect("Waiting for perf.data")
        record = "perf record -q -N -g -F 500 -e cpu-clock:u --no-buffering -o perf.data".split()
        self.start(*record, self.plain, 0, 0, self.gate, stdout=subprocess.DEVNULL)
        self.follow_the_change(screen)
        screen.expect(r"samples$", absent="live")
        screen.expect(f" {self.report('perf.data')['samples']:,} samples$")

    def test_perf_through_a_pipe(self):
        need("perf")
        need_perf_events()
        record = "perf record -q -N -g -F 500 -e cpu-clock:u --no-buffering -o -".split()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        perf = self.start(*record, self.plain, 0, 0, self.gate, **pipes)
        screen = self.open("-", stdin=perf.stdout)
        self.follow_the_change(screen)
        screen.expect(r"samples$", absent="live")

    def test_mono(self):
        need("mcs", "mono")
        run("mcs", "-out:phases.exe", PROGRAMS / "views/Phases.cs", cwd=self.dir)
        screen = self.open("-m", "time", "--", "mono", "phases.exe", self.gate)
        self.follow_the_change(screen, "Phases:Early", "Phases:Late")
        screen.press("9").expect("--profile=log:calls", "finished, exit 0")

    def test_mpi_ranks(self):
        need("mpiexec.mpich")
        screen = self.open("--", "mpiexec.mpich", "-n", 2, self.profiled, 0, 0, self.gate)
        screen.expect("● live", r"^▌.*early")
        screen.press("7").expect("rank 0", "rank 1", "imbalance")
        self.follow_the_change(screen.press("Backspace"))

    def test_pausing_and_counting_from_now(self):
        screen = self.open("--", self.profiled, 0, 0, self.gate)
        screen.expect(r"^▌.*early")
        screen.press("Space").expect("paused")
        self.gate.touch()
        while screen.pump(0.7):
            continue
        total = screen.expect(r"(time|cpu-clock) [\d.]+ m?s")[0]
        screen.press("4").expect("▾ run_phase", total, absent="late")
        screen.press("1", "Space").expect("● live", "late")
        screen.press("z").expect(r"from [\d.]+ s", "%.* late", absent="%.* early")
        screen.press("u", "w").expect("last 5 s")

    def test_quitting_a_long_run_offers_to_keep_it(self):
        screen = self.open("--", "sleep", 21).expect_and("finished").press("q")
        screen.expect_and("not kept. Write it to sleep.proftui").press("Esc", "q", "y")
        self.assertEqual(screen.status(), 0)
        waited = self.report("sleep.proftui", "-m", "wall").row("[waiting: sleep]")["self"]
        self.assertAlmostEqual(waited, 21, delta=1)

    def test_output_is_kept_off_the_screen_and_never_lost(self):
        screen = self.open("--", self.profiled, 100, 0)
        screen.expect("finished, exit 0")
        self.assertNotIn(b"has started", screen.received)
        screen.press("O").expect("^ phases has started")
        self.assertEqual(screen.press("O", "q").status(), 0)
        screen.expect("^phases has started")

    def test_a_command_that_fails_says_so(self):
        self.open("--", self.profiled).expect("failed, with exit status 2. O shows")

    def test_quitting_asks_before_it_stops_the_command(self):
        screen = self.open("--", self.profiled, 0, 0, self.gate)
        screen.expect(r"^▌.*early")
        pid = int(screen.press("7").expect(r"pid (\d+)$")[1])
        screen.press("q").expect("Stop it and quit")
        screen.press("n").expect("q quit")
        self.assertTrue(is_running(pid))
        self.assertEqual(screen.press("q", "y").status(), 0)
        wait_until(lambda: not is_running(pid), "the command has gone")

    def test_a_killed_command_keeps_its_profile_and_can_run_again(self):
        screen = self.open("--", self.profiled, 0, 0, self.gate)
        screen.expect(r"^▌.*early")
        run("sh", "-c", "kill -9 " + screen.press("7").expect(r"pid (\d+)$")[1])
        screen.press("1").expect("killed by SIGKILL", r"^▌.*early")
        self.gate.touch()
        screen.press("R").expect("● live", r"% .* late")
        screen.press("d").expect(r"gone.*early", r"new.*late")
        screen.press("R", "y").expect(r"([\d.]+ m?s +){2} *late\b", absent="gone|new.*late")
