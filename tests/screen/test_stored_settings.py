"""A settings file that was written for a release is still taken whole."""

from support import ROOT
from terminal import ScreenCase

STORED = ROOT / "tests/release/3cf734b"


class StoredSettings(ScreenCase):
    def test_its_options_keys_and_colours_hold(self):
        screen = self.open(STORED / "live-perf.proftui", "--config", STORED / "settings.ini")
        screen.expect(r"\[waiting: pipe\]", "hide \\^spin", "Q quit", absent="mistake")
        cell = screen.cell(*screen.find("[waiting: pipe]"))
        self.assertEqual((cell.colours, cell.bold), ((0, 6), True))
        screen.press("Q")
        self.assertEqual(screen.status(), 0)
