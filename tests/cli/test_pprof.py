"""pprof files in and out, against Go's own pprof and hand-made messages."""

import gzip
import os
import re

from support import DATA, PROGRAMS, Case, need, run

SAMPLES = DATA / "samples"


def varint(number):
    number %= 1 << 64
    return bytes([number & 0x7F | 0x80]) + varint(number >> 7) if number > 0x7F else bytes([number])


def message(*fields):
    """Each field is (number, value), and a value a number, bytes, text or a list of fields."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
            continue
        value = message(*value) if isinstance(value, list) else value
        value = value.encode() if isinstance(value, str) else value
        data += varint(number << 3 | 2) + varint(len(value)) + value
    return data


def profile(*fields, unit="count", strings=()):
    """One measure, and locations 1 and 2 for leaf and main. Further strings start at 5."""
    texts = [(6, text) for text in ["", "cost", unit, "leaf", "main", *strings]]
    tables = []
    for id in 1, 2:
        tables += [(4, [(1, id), (4, [(1, id)])]), (5, [(1, id), (2, id + 2)])]
    return message((1, [(1, 1), (2, 2)]), *texts, *tables, *fields)


def sample(value, locations=(1, 2), labels=()):
    return 2, [(1, b"".join(map(varint, locations))), (2, value), *[(3, it) for it in labels]]


def costs(report, scale=1):
    return {
        row["name"]: (round(row["self"] * scale), round(row["total"] * scale))
        for row in report["rows"]
        if row["total"]
    }


class AgainstGo(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("go")
        cls.go = {"GOCACHE": str(cls.shared / "cache"), "GOPROXY": "off", "GOFLAGS": ""}
        cls.go.update(GOTOOLCHAIN="local", HOME=os.environ.get("HOME", str(cls.shared)))
        run("go", "build", "-o", "gopher", PROGRAMS / "gopher.go", cwd=cls.shared, env=cls.go)
        run("./gopher", cwd=cls.shared)

    def pprof(self, path, *options):
        """The peer's total, and its flat and cumulative costs by name."""
        top = ["-top", "-nodefraction=0", "-symbolize=none", *options]
        text = run("go", "tool", "pprof", *top, path, env=self.go).stdout
        rows = re.findall(r"(?m)^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", text)
        inline = r" \((partial-)?inline\)$"
        total = int(re.search(r"of (\d+)\w* total", text).group(1))
        return total, {re.sub(inline, "", name): (int(a), int(b)) for a, b, name in rows}

    def assert_agrees(self, report, path, *options):
        is_time = any(
            m["unit"] == "seconds" and m["name"] == report["metric"] for m in report["metrics"]
        )
        scale, unit = (1e9, "ns") if is_time else (1, "B")
        total, rows = self.pprof(path, f"-unit={unit}", *options)
        self.assertGreater(total, 0)
        self.assertEqual((round(report["total"] * scale), costs(report, scale)), (total, rows))

    def test_cpu_profile(self):
        path = self.shared / "cpu.pprof"
        report = self.report(path)
        self.assertEqual((report["format"], report["metric"]), ("pprof", "cpu"))
        self.assert_agrees(report, path)
        self.assertEqual(report["samples"], self.pprof(path, "-sample_index=samples")[0])
        self.assert_agrees_on_lines(path)
        labelled = self.report(path, "-t", "labelled")
        self.assertEqual(
            costs(labelled, 1e9), self.pprof(path, "-unit=ns", "-tagfocus=labelled")[1]
        )

    def assert_agrees_on_lines(self, path):
        expected = {}
        for name, (flat, _) in self.pprof(path, "-lines", "-unit=ns")[1].items():
            if flat and name.startswith("main.spin "):
                expected[int(name.split(":")[-1])] = flat
        rows = self.report(path, "-f", "main.spin", view="source")["rows"]
        self.assertTrue(expected)
        self.assertEqual({r["line"]: round(r["self"] * 1e9) for r in rows if r["self"]}, expected)

    def test_heap_profile(self):
        path = self.shared / "heap.pprof"
        report = self.report(path)
        self.assertEqual(report["metric"], "inuse_space")
        self.assertEqual(report.row("main.hoard")["self"], 100 * 4096)
        self.assertEqual(len(report["metrics"]), 4)
        for metric in report["metrics"]:
            name = metric["name"]
            self.assert_agrees(self.report(path, "-m", name), path, f"-sample_index={name}")

    def test_go_reads_our_export(self):
        names = self.write("names", "main;geo::Acc<int>::add(int) 5\nmain;Calls:Fib (int) 2\n")
        for arguments in [
            [names],
            [SAMPLES / "perf-script-rounds.txt"],
            [SAMPLES / "gmem-leaks.out", "-S", SAMPLES / "gmem-leaks.syms", "-m", "leak-bytes"],
            [self.shared / "cpu.pprof", "--focus", "pprof.Do", "--hide", "main.mix"],
        ]:
            with self.subTest(arguments):
                self.proftui(*arguments, "--export", "pprof", "-o", "out.pb.gz")
                self.assert_agrees(self.report(*arguments), self.dir / "out.pb.gz")


class RoundTrip(Case):
    def assert_unchanged(self, *arguments):
        self.proftui(*arguments, "--export", "pprof", "-o", "out.pb.gz")
        gzip.decompress((self.dir / "out.pb.gz").read_bytes())
        for view in "flat", "tree":
            before = self.report(*arguments, "--min", "0", view=view)
            after = self.report("out.pb.gz", "--min", "0", view=view)
            for key in "metric", "total", "samples":
                self.assertEqual(after[key], before[key], key)
            self.assertTrue(before["rows"])
            self.assertCountEqual(after["rows"], before["rows"])

    def test_export_then_import_changes_nothing(self):
        self.assert_unchanged(SAMPLES / "perf-script-rounds.txt")
        self.assert_unchanged(SAMPLES / "pprof-gopher.pb")
        self.assert_unchanged(SAMPLES / "gmem-leaks.out", "-S", SAMPLES / "gmem-leaks.syms")
        self.assert_unchanged(self.write("stacks", "a;b;a;b 3\na 1\n_Z1fv;é 2\n"))

    def test_static_functions_of_one_name_stay_apart(self):
        twins = [(5, [(1, id), (2, 3), (4, id + 2), (5, 9)]) for id in (3, 4)]
        twins += [(4, [(1, id), (4, [(1, id)])]) for id in (3, 4)]
        data = profile(*twins, sample(5, [3, 2]), sample(7, [4, 2]), strings=["a.c", "b.c"])
        self.assertEqual(self.report(self.write("in", data)).names(), ["leaf", "leaf", "main"])
        self.assert_unchanged("in")


class Messages(Case):
    def read(self, data, *options, **more):
        return self.report(self.write("profile", data), *options, **more)

    def test_units(self):
        for unit, expected in {
            "milliseconds": ("seconds", 0.005),
            "us": ("seconds", 0.000005),
            "kilobytes": ("bytes", 5120),
            "widgets": ("count", 5),
        }.items():
            metric = self.read(profile(sample(5), unit=unit))["metrics"][0]
            self.assertEqual((metric["unit"], metric["total"]), expected)

    def test_inlined_frames_are_innermost_first(self):
        report = self.read(profile((4, [(1, 3), (4, [(1, 1)]), (4, [(1, 2)])]), sample(5, [3])))
        self.assertEqual(costs(report), {"leaf": (5, 5), "main": (0, 5)})

    def test_labels_make_threads(self):
        pid, name = [(1, 5), (3, 40)], [(1, 7), (2, 8)]
        samples = [sample(n, labels=[pid, [(1, 6), (3, 40 + n)], name]) for n in (1, 2, 2)]
        data = profile(*samples, strings=["pid", "tid", "thread_name", "worker"])
        rows = self.read(data, view="threads")["rows"]
        found = [(row["pid"], row["tid"], row["name"], row["total"]) for row in rows]
        self.assertEqual(found, [(40, 42, "worker", 4), (40, 41, "worker", 1)])

    def test_addresses_get_names_from_the_mapped_file(self):
        program = self.dir / "rounds"
        options = ["-g", "-fPIE", "-pie", "-pthread", "-Wl,--build-id=0x0123456789abcdef"]
        run("gcc", *options, PROGRAMS / "rounds.c", "-o", program)
        listing = run("objdump", "-dF", program).stdout
        offset = int(re.search(r"<fib> \(File Offset: 0x(\w+)\):", listing).group(1), 16)
        mapping = 3, [(1, 1), (2, 0x7F0000), (3, 0x800000), (5, 5), (6, 6)]
        fields = mapping, (4, [(1, 3), (2, 1), (3, 0x7F0001 + offset)]), sample(5, [3])
        report = self.read(profile(*fields, strings=[str(program), "0123456789abcdef"]))
        self.assertEqual(report.row("fib")["module"], "rounds")
        moved = profile(*fields, strings=["/gone/app", "0123456789abcdef"])
        self.assertIn("app", self.read(moved).note("no-symbols"))
        self.assertEqual(self.read(moved, "--exe", program).names(), ["fib"])
        report = self.read(profile(*fields, strings=[str(program), "fedcba9876543210"]))
        self.assertEqual(report.names(), ["[unknown]"])
        self.assertIn("stale-binary", report.codes())

    def test_a_kernel_symbol_has_its_module_after_a_tab(self):
        fields = (5, [(1, 3), (2, 5)]), (4, [(1, 3), (4, [(1, 3)])]), sample(5, [3])
        (row,) = self.read(profile(*fields, strings=["virtnet_poll\t[virtio_net]"]))["rows"]
        self.assertEqual((row["name"], row["module"]), ("virtnet_poll", "[virtio_net]"))

    def test_a_half_decoded_rust_name(self):
        fields = (5, [(1, 3), (2, 5)]), (4, [(1, 3), (4, [(1, 3)])]), sample(5, [3])
        report = self.read(profile(*fields, strings=["core::ptr::drop_in_place$LT$a..B$GT$"]))
        self.assertEqual(report.names(), ["core::ptr::drop_in_place<a::B>"])

    def test_broken_records_are_noted(self):
        report = self.read(profile(sample(5), sample(7, [9, 2]), (2, [(1, 1)])))
        self.assertEqual(costs(report), {"leaf": (5, 5), "[unknown]": (7, 7), "main": (0, 12)})
        self.assertIn("66.7%", report.note("damaged"))
        report = self.read(profile(sample(5), sample(-7)))
        self.assertEqual(report["total"], 5)
        self.assertIn("--base", report.note("damaged"))

    def test_cut_and_empty(self):
        report = self.read(profile(sample(5), sample(7))[:-1])
        self.assertEqual((report["total"], report.codes()), (5, ["truncated"]))
        self.assertIn("no samples", self.refusal(self.write("empty", profile())))

    def test_a_small_file_cannot_fill_the_memory(self):
        empty_entries = profile(sample(5), (4, [(1, 3), (4, [(1, 1)])])) + b"\x1a\x00" * 4000000
        self.assertIn("more memory", self.refusal(self.write("wide", empty_entries)))
        deep = (4, [(1, 3)] + [(4, [(1, 1)])] * 60000)
        report = self.read(profile(deep, *[sample(1, [3])] * 5000))
        self.assertLess(report["total"], 5000)
        self.assertIn("damaged", report.codes())
