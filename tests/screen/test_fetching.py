"""--debuginfod in the viewer, against a server that answers only when the test lets it."""

from live_support import need_perf_events
from stripped_support import SPINNER, SlowServer, record, split
from support import run
from terminal import ScreenCase


class Fetching(ScreenCase):
    def open_slowly(self, *arguments):
        self.server = SlowServer(self, self.dir)
        screen = self.open("--debuginfod", *arguments, env=self.server.settings, size=(120, 30))
        screen.expect("fetching names 1/")
        return screen

    def test_a_file_is_shown_first_and_named_later(self):
        record(self.dir, split(self.dir))
        screen = self.open_slowly("perf.data")
        screen.expect("Function", absent=r"\bright\b")
        self.server.released.set()
        screen.expect(r"75\.0.*\bright\b", absent="fetching|no symbols")

    def test_quitting_does_not_wait_for_the_server(self):
        record(self.dir, split(self.dir))
        self.assertEqual(self.open_slowly("perf.data").press("q").status(), 0)

    def test_a_running_program_is_renamed_in_place(self):
        need_perf_events()
        split(self.dir, self.write("spin.c", SPINNER), name="spin")
        screen = self.open_slowly("--", "./spin", "gate")
        screen.expect("Function", "live", absent="secret")
        self.server.released.set()
        screen.expect("secret", "live", absent=r"fetching|spin\+0x")

    def test_a_stripped_pg_program_is_not_refused_while_its_symbols_may_come(self):
        split(self.dir, "-pg", self.write("spin.c", SPINNER), name="spin")
        run("./spin", cwd=self.dir)
        screen = self.open_slowly("gmon.out", "spin")
        self.server.released.set()
        screen.expect("secret")
