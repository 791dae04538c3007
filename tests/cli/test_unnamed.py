"""The functions of stripped code, against nm and objdump on the same program unstripped."""

import re

from stripped_support import record, split
from support import Case, run


class Unnamed(Case):
    def setUp(self):
        super().setUp()
        addresses = split(self.dir)
        record(self.dir, addresses)
        self.main, self.right = (f"prog+{addresses[name]:#x}" for name in ("main", "right"))

    def figures(self, *options, view="flat"):
        rows = self.report("perf.data", *options, view=view)["rows"]
        return {row["name"]: (row["self_samples"], row["total_samples"]) for row in rows}

    def test_each_has_a_row_and_the_module_has_their_sum(self):
        self.assertEqual(self.figures(), {self.right: (3, 3), self.main: (1, 4)})
        self.assertEqual(list(self.figures("--by", "module").values()), [(4, 4)])

    def test_they_still_count_as_having_no_symbols(self):
        self.assertRegex(self.report("perf.data").note("no-symbols"), r"^100(\.0)?% ")

    def test_callers(self):
        report = self.report("perf.data", "-f", self.right, view="callers")
        self.assertIn(self.main, report.names())

    def test_assembly_is_that_of_the_whole_function_and_no_more(self):
        whole = self.dir / "served/prog"
        found = re.search(r"^(\w+) (\w+) T right$", run("nm", "-S", whole).stdout, re.M)
        start, size = int(found[1], 16), int(found[2], 16)
        span = f"--start-address={start}", f"--stop-address={start + size}"
        listing = run("objdump", "-d", "--no-show-raw-insn", *span, whole)
        wanted = re.findall(r"^ +\w+:\t(\w+)", listing.stdout, re.M)
        options = "-f", self.right, "--disassemble"
        rows = self.report("perf.data", *options, view="source")["rows"]
        self.assertGreater(len(wanted), 5)
        self.assertEqual([row["text"].split()[0] for row in rows], wanted)
