"""Recordings from perf 3.2 to 6.16, on four architectures, against the figures that perf gives."""

import csv

from support import Case, corpus


def table(name):
    with open(corpus("perf") / name) as file:
        return list(csv.DictReader(file, delimiter="\t"))


class PerfCorpus(Case):
    def open(self, name, *arguments):
        return self.report(corpus("perf") / name, "--symfs", self.dir, *arguments)

    def test_events_have_perfs_samples_and_periods(self):
        expected = {}
        for row in table("expected.tsv"):
            figures = row["event"], int(row["samples"]), int(row["period"])
            expected.setdefault(row["file"], []).append(figures)
        # perf lists no sum of the two kinds of core. Here only one has samples.
        hybrid = expected["perf.data.hybrid_topology"]
        hybrid.insert(0, ("cycles", *hybrid[0][1:]))
        self.assertGreater(len(expected), 30)
        for name, events in expected.items():
            with self.subTest(name):
                report = self.open(name)
                scale = {"seconds": 10**9, "count": 1}
                found = [
                    (each["name"], each["samples"], round(each["total"] * scale[each["unit"]]))
                    for each in report["metrics"]
                    if each["name"] != "wall"  # no event, but made from context switches
                ]
                self.assertEqual(found, events)
                self.assertNotIn("truncated", report.codes())
                has_stray_text = name == "sleep.compressed2.pipe.data"
                self.assertEqual("damaged" in report.codes(), has_stray_text)

    def test_modules_have_perfs_samples(self):
        expected = {}
        for row in table("expected-modules.tsv"):
            modules = expected.setdefault((row["file"], row["event"]), {})
            modules[row["module"]] = int(row["self_samples"])
        self.assertGreater(len(expected), 50)
        for (name, event), modules in expected.items():
            with self.subTest(name, event=event):
                report = self.open(name, "-m", event, "--by", "module")
                found = {module: report.row(module)["self_samples"] for module in modules}
                self.assertEqual(found, modules)

    def test_losses_are_noted(self):
        self.assertIn("2 samples", self.open("perf.data.lost_samples-4.4").note("lost-samples"))
