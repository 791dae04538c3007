"""The check behind `make lint` that dependencies run one way."""

import sys

from support import ROOT, Case, run


class Layers(Case):
    def check(self):
        return run(sys.executable, ROOT / "tests/check_layers.py", self.dir, check=False)

    def test_each_kind_of_fault_is_found(self):
        self.write("src/base/text.h", "")
        self.write("src/load/loader.h", '#include "base/text.h"\n')
        self.write("ui/view.c", '#include <curses.h>\n#include "load/loader.h"\n')
        self.assertEqual(self.check().returncode, 0)
        self.write("src/query/flat.c", '#include "../load/loader.h"\n#include <ncurses.h>\n')
        self.write("src/model/long.c", "\n" * 601)
        self.write("src/query/views/view.h", "struct row {\n};\n")
        self.write("src/query/arcs/graph.c", '#include "query/views/view.h"\nstruct row {\n};\n')
        done = self.check()
        self.assertEqual(done.returncode, 1)
        for fault in "flat.c:1: query may not use load", "flat.c:2: only ui/", "has 601 lines":
            self.assertIn(fault, done.stderr)
        self.assertIn("graph.c:1: arcs may not use views", done.stderr)
        self.assertIn("struct row is something else", done.stderr)
