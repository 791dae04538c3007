"""Stripped Go programs have names, lines and callers, from their pclntab."""

import random
import re
import subprocess

from live_support import need_perf_events
from runtime_support import SOURCES, assert_shares, hot_line_of, own_names
from support import PROFTUI, Case, need, run

PROBE = PROFTUI.parent / "tools/symbol_probe"
STRIPPED = "-ldflags=-s -w"
SHARES = "main.price", "main.parse", "main.render"


def symbols_of(path):
    rows = [line.split("\t") for line in run(PROBE, path, "symbols").stdout.splitlines()]
    return [(int(row[0], 16), int(row[1], 16), row[2]) for row in rows]


def lines_at(path, addresses):
    text = "".join(f"{address:x}\n" for address in addresses)
    return [line.split("\t") for line in run(PROBE, path, "lines", input=text).stdout.splitlines()]


def share_of(report, name):
    return sum(row["total"] for row in report["rows"] if row["name"] == name) / report["total"]


class GoCase(Case):
    @classmethod
    def build(cls, name, *flags, source="shares.go"):
        need("go")
        run("go", "build", *flags, "-o", cls.shared / name, SOURCES / source, cwd=cls.shared)
        return cls.shared / name


class Table(GoCase):
    def test_it_agrees_with_the_symbols_and_dwarf_that_were_stripped(self):
        for mode in "internal", "external":
            whole = self.build(mode, f"-ldflags=-linkmode={mode}")
            stripped = self.dir / mode
            run("strip", "-o", stripped, whole)
            listed = re.findall(
                r"(\w+) [Tt] (main\.\w+|(?:internal/)?strconv\.\w+)$", run("nm", whole).stdout, re.M
            )
            self.assertGreater(len(listed), 20)
            names = {address: name for address, _, name in symbols_of(stripped)}
            for address, name in listed:
                self.assertEqual(names[int(address, 16)], name)
            wanted = {name for _, name in listed}
            addresses = [
                address
                for start, size, name in symbols_of(whole)
                for address in range(start, start + size, 11)
                if name in wanted
            ]
            ours = lines_at(stripped, addresses)
            text = "".join(f"{address:#x}\n" for address in addresses)
            peer = run(
                "go", "tool", "addr2line", stripped if mode == "internal" else whole, input=text
            )
            self.assertEqual([row[0] for row in ours], peer.stdout.splitlines()[1::2])
            inlined = [row[2::2] for row in ours]
            self.assertIn(["main.mix"], inlined)
            self.assertEqual(inlined, [row[2::2] for row in lines_at(whole, addresses)])

    def small_table(self):
        flags = "-s", "-static", "-nostdlib", "-Wl,-e,0"
        run("gcc", *flags, SOURCES / "pclntab.S", "-o", self.dir / "small")
        return self.dir / "small"

    def test_the_format_since_go_1_20(self):
        small = self.small_table()
        (start, *outer), (_, *leaf) = symbols_of(small)
        self.assertEqual((outer, leaf), ([32, "main.outer"], [16, "main.leaf"]))
        self.assertEqual(
            lines_at(small, [start, start + 8, start + 31, start + 32, start + 48]),
            [
                ["/src/main.go:10", "/src/main.go:9"],
                ["/src/lib.go:4", "/src/main.go:9", "lib.inner", "/src/main.go:11"],
                ["/src/main.go:11", "/src/main.go:9"],
                ["/src/main.go:21", "/src/main.go:20"],
                ["??:0", "??:0"],
            ],
        )

    def test_damage_to_any_byte_neither_crashes_nor_hides_everything(self):
        small = self.small_table()
        content, start = small.read_bytes(), symbols_of(small)[0][0]
        first = content.index(b"\xf1\xff\xff\xff\0\0")
        chance, with_lines = random.Random(1), 0
        places = range(first, first + 300, 2)
        for place in places:
            changed = bytearray(content)
            changed[place + chance.randrange(2)] ^= chance.choice([1, 0x10, 0x80, 0xFF])
            path = self.write("changed", changed)
            text = b"".join(b"%x\n" % (start + offset) for offset in range(0, 56, 4))
            lines = subprocess.check_output([PROBE, path, "lines"], input=text)
            with_lines += b"/src/main.go:21" in lines
        self.assertGreater(with_lines, len(places) / 3)


class Running(GoCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need_perf_events()
        cls.program = cls.build("shares", STRIPPED)
        cls.kept = cls.shared / "run.proftui"
        run(PROFTUI, "-o", cls.kept, "--", cls.program, "park")

    def assert_leads_to_the_hot_line(self, path):
        report = self.report("--own", "-n", 0, path)
        assert_shares(self, report, SHARES)
        self.assertLessEqual(
            own_names(report), {*SHARES, "main.main", "main.spend", "main.cpuTime"}
        )
        lines = self.report("--own", path, view="source")["rows"]
        self.assertEqual(max(lines, key=lambda row: row["total"])["line"], hot_line_of("shares.go"))
        return report

    def test_live(self):
        report = self.assert_leads_to_the_hot_line(self.kept)
        self.assertNotIn("shares (", str(report["notes"]))
        # main.price makes no frame, so frame pointers would skip its caller.
        self.assertGreaterEqual(report.row("main.spend")["total"], report.row("main.price")["self"])
        self.assertGreater(share_of(self.report("--inline", self.kept), "main.mix"), 0.1)

    def test_perf_data(self):
        need("perf")
        options = (
            "-q",
            "-N",
            "-F",
            999,
            "-e",
            "cpu-clock",
            "--call-graph",
            "dwarf,4096",
            "-o",
            "perf.data",
        )
        run("perf", "record", *options, self.program, cwd=self.dir)
        report = self.assert_leads_to_the_hot_line("perf.data")
        self.assertGreater(share_of(report, "main.main"), 0.9)

    def test_wall_tells_of_parked_goroutines_and_leaves_out_the_scheduler(self):
        report = self.report("-m", "wall", "-n", 0, self.kept)
        self.assertIn("Parked goroutines are not seen", report.note("unsampled"))
        self.assertLess(share_of(report, "[waiting: sleep]"), 0.02)
        self.assertLess(share_of(report, "[waiting: condition]"), 0.02)
        self.assertIn("--idle", report.note("idle-hidden"))
        everything = self.report("-m", "wall", "--idle", "-n", 0, self.kept)
        self.assertGreater(everything.row("runtime.sysmon")["total"], 1)
        self.assertLess(share_of(everything, "[truncated]"), 0.05)

    def test_callers_go_on_across_the_runtimes_stacks(self):
        report = self.report("-n", 0, "--", self.build("garbage", STRIPPED, source="garbage.go"))
        self.assertGreater(share_of(report, "runtime.systemstack"), 0.1)
        self.assertLess(
            share_of(report, "[truncated]"), share_of(report, "runtime.systemstack") / 4
        )
