"""Writing a snapshot from the viewer while the command runs."""

from snapshot_support import build_ledger
from terminal import ScreenCase


class Live(ScreenCase):
    def write_while_running(self, *options):
        screen = self.open(*options, "--", build_ledger(self.dir), "1000000000")
        screen.expect("balance")
        return screen.press("W", "Enter")

    def test_it_opens_whole_and_says_that_it_has_the_source(self):
        self.write_while_running().expect(r"Wrote ledger.proftui: .* lines of source")
        (self.dir / "ledger.c").unlink()
        report = self.report("ledger.proftui", "-f", "balance", view="source")
        self.assertIn("        mix(round);", [row["text"] for row in report["rows"]])
        self.assertFalse({"truncated", "damaged", "command-failed"} & set(report.codes()))

    def test_no_source_holds_there_too(self):
        self.write_while_running("--no-source").expect("Wrote ledger.proftui: .* no source text")
