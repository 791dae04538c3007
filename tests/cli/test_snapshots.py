"""A snapshot shows what its original showed, wherever it is opened."""

import shutil

from snapshot_support import all_reports, info_of, pprof_totals, questions_for
from support import DATA, Case, need


def samples():
    for path in sorted((DATA / "samples").iterdir()):
        symbols = path.with_suffix(".syms")
        if path != symbols:
            yield path, symbols if symbols.exists() else None


class Comparing(Case):
    maxDiff = 3000

    def assert_travels(self, inputs, leave_behind, more_questions=()):
        """Writes a snapshot, removes `leave_behind`, and asks both the same."""
        questions = [*questions_for(self, inputs), *more_questions]
        before, info = all_reports(self, inputs, questions), info_of(self, inputs)
        self.assertTrue(any(isinstance(r, dict) and r["rows"] for r in before.values()))
        self.proftui(*inputs, "-o", "kept.proftui")
        shutil.rmtree(leave_behind)
        after = all_reports(self, ["kept.proftui"], questions)
        for question, report in before.items():
            self.assertEqual(after[question], report, question)
        self.assertEqual(info_of(self, ["kept.proftui"]), info)
        return before


class Formats(Comparing):
    def test_every_sample_gives_the_same_reports(self):
        for path, symbols in samples():
            if path.suffix == ".proftui":
                continue
            with self.subTest(path.name):
                inputs = [self.write(f"in/{path.name}", path.read_bytes())]
                if symbols:
                    inputs += ["-S", self.write("in/symbols", symbols.read_bytes())]
                self.assert_travels(inputs, self.dir / "in")

    def test_go_tool_pprof_agrees_on_every_total(self):
        need("go")
        for path, symbols in samples():
            with self.subTest(path.name):
                inputs = [path, *(["-S", symbols] if symbols else [])]
                self.proftui(*inputs, "-o", "kept.proftui")
                totals = pprof_totals(self.dir / "kept.proftui")
                for metric in self.report(*inputs)["metrics"]:
                    total = self.report(*inputs, "-m", metric["name"])["total"]
                    self.assertAlmostEqual(totals.get(metric["name"], 0), total, 6, metric)
