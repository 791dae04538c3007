"""What our pprof files hold for other tools: lines, and a header that servers accept."""

import gzip
import re
import time

from snapshot_support import number_at, own_fields
from support import ROOT, Case, need, run

STORED = ROOT / "tests/release/3cf734b"


def fields(data):
    """A protocol buffer's numbers and bytes, by field."""
    at, found = 0, {}
    while at < len(data):
        tag, at = number_at(data, at)
        value, at = number_at(data, at)
        if tag & 7 == 2:
            value, at = data[at:][:value], at + value
        found.setdefault(tag >> 3, []).append(value)
    return found


def without_own_field(snapshot):
    """As `pprof -proto` leaves it."""
    data, at, plain = gzip.decompress(snapshot.read_bytes()), 0, b""
    for start, end in own_fields(data):
        tag = data.rindex(b"\xc2\x3e", at, start - 1)
        plain += data[at:tag]
        at = end
    return plain


class Lines(Case):
    def line_costs(self, *arguments):
        rows = self.report(*arguments, "--by", "line", "-n", 0)["rows"]
        return {row["name"]: row["self"] for row in rows if row["self"]}

    def test_go_lists_the_lines_of_an_export(self):
        """In vault.c, `deep` calls `spin` on line 21, and `main` calls it on line 38."""
        need("go")
        self.proftui(STORED / "live-perf.proftui", "-o", "x.pb.gz")
        command = "go", "tool", "pprof", "-symbolize=none", "-top", "-lines", "x.pb.gz"
        top = run(*command, cwd=self.dir).stdout
        self.assertIn("deep /srv/vault.c:21", top)
        self.assertIn("main /srv/vault.c:38", top)
        self.assertNotIn("#proftui", top)

    def test_filters_apply_and_the_lines_stay(self):
        given = STORED / "live-timer.proftui"
        for options in [], ["--focus", "deep"], ["--hide", "spin"], ["--time", "0.05-0.15"]:
            with self.subTest(options):
                self.proftui(given, *options, "-o", "x.pb.gz")
                exported = self.line_costs("x.pb.gz")
                self.assertEqual(exported, self.line_costs(given, *options))
                self.assertTrue(any(name.startswith("vault.c:") for name in exported))

    def test_a_function_with_lines_in_two_files_stays_one(self):
        self.write("given", "events: Ir\nfl=parse.c\nfn=parse\n5 10\nfi=parse.y\n70 30\n")
        self.proftui("given", "-o", "x.proftui")
        self.write("plain.pb", without_own_field(self.dir / "x.proftui"))
        self.assertEqual([row["self"] for row in self.report("plain.pb")["rows"]], [40])
        self.assertEqual(self.line_costs("plain.pb"), {"parse.c:5": 10, "parse.y:70": 30})


class Header(Case):
    def header(self, name):
        """Checks what Pyroscope and Parca do. Returns the types, the period's, and the start."""
        profile = fields(gzip.decompress((self.dir / name).read_bytes()))
        strings = [text.decode() for text in profile[6]]
        self.assertEqual(strings[0], "")
        for table in 3, 4, 5:
            ids = [fields(entry)[1][0] for entry in profile.get(table, [])]
            self.assertEqual(ids, list(range(1, len(ids) + 1)))
        types = [
            ":".join(strings[fields(entry)[part][0]] for part in (1, 2))
            for entry in profile[1] + profile[11]
        ]
        for text in types:
            self.assertTrue(re.fullmatch(r"[A-Za-z_]\w*:[a-z]+", text, re.ASCII), text)
        self.assertGreater(profile[12][0], 0)
        return types[:-1], types[-1], profile[9][0] / 1e9

    def test_a_live_run_and_an_export_of_its_snapshot(self):
        before = time.time()
        self.proftui("-m", "wall", "-o", "x.proftui", "--", "sleep", 0.2)
        _, period, start = self.header("x.proftui")
        self.assertEqual(period, "wall:nanoseconds")
        self.assertTrue(before - 0.1 < start < time.time() - 0.15, start - before)
        self.proftui("x.proftui", "-o", "x.pb.gz")
        self.assertAlmostEqual(self.header("x.pb.gz")[2], start, 2)

    def test_metrics_get_plain_names_and_come_back_under_their_own(self):
        self.proftui(STORED / "live-perf.proftui", "-o", "x.pb.gz")
        clock = "cpu_clock:nanoseconds"
        self.assertEqual(self.header("x.pb.gz")[:2], (["samples:count", clock], clock))
        self.assertEqual(self.report("x.pb.gz")["metric"], "cpu-clock")
        self.assertNotIn("#proftui", self.proftui("x.pb.gz", "-r", "info").stdout)

    def test_names_that_would_be_the_same_stay_apart(self):
        self.write("given", "events: a-b a:b 9é\nfn=main\n1 1 2 3\n")
        self.proftui("given", "-o", "x.proftui")
        self.assertEqual(len(set(self.header("x.proftui")[0])), 3)
        for name, total in ("a-b", 1), ("a:b", 2), ("9é", 3):
            self.proftui("given", "-m", name, "--force", "-o", "x.pb.gz")
            report = self.report("x.pb.gz")
            self.assertEqual((report["metric"], report["total"]), (name, total))
