"""From a launched Python to its hot line."""

from support import PROGRAMS, need
from terminal import ScreenCase


class Python(ScreenCase):
    def test_own_code_and_then_source_reach_the_hot_line(self):
        need("/usr/bin/python3")
        screen = self.open("--", "/usr/bin/python3", PROGRAMS / "python/shares.py", size=(120, 40))
        screen.expect_and("finished").press("c").expect_and(r"^▌.*score", absent="Py_RunMain")
        screen.press("6").expect_and(r"^▌.*# the hot line")
