"""src/symbols against binutils, through tests/tools/symbol_probe.c."""

import os
import random
import re
import shutil
from collections import namedtuple

from support import PROFTUI, PROGRAMS, Case, need, run

PROBE = PROFTUI.parent / "tools/symbol_probe"
SOURCES = PROGRAMS / "symbols"
Symbol = namedtuple("Symbol", "address size raw name owner")


def nm(path, tool="nm"):
    lines = [line.split() for line in run(tool, path).stdout.splitlines()]
    return [(int(line[0], 16), line[1], line[2]) for line in lines if len(line) == 3]


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


class ProbeCase(Case):
    def build(self, *flags, compiler="gcc", name="prog"):
        need(compiler)
        run(compiler, "-O2", "-g", *flags, "left.c", "right.c", "-o", self.dir / name, cwd=SOURCES)
        return self.dir / name

    def probe(self, *arguments, env=None, **options):
        return run(PROBE, *arguments, env={"HOME": str(self.dir), **(env or {})}, **options)

    def symbols(self, *arguments):
        rows = [line.split("\t") for line in self.probe(*arguments, "symbols").stdout.splitlines()]
        return [Symbol(int(r[0], 16), int(r[1], 16), r[2], r[3], int(r[4], 16)) for r in rows]

    def names(self, *arguments):
        return [symbol.name for symbol in self.symbols(*arguments)]

    def layout(self, *arguments):
        lines = self.probe(*arguments, "layout").stdout.splitlines()
        return dict(line.split("\t") for line in lines)

    def lines(self, path, addresses):
        text = "".join(f"{address:x}\n" for address in addresses)
        return [
            row.split("\t") for row in self.probe(path, "lines", input=text).stdout.splitlines()
        ]

    def place_of_main(self, path):
        return self.lines(path, [int(self.layout(path)["main"], 16)])[0][1]

    def complaint(self, *arguments, **options):
        done = self.probe(*arguments, check=False, **options)
        self.assertEqual(done.returncode, 1, done.stderr)
        return done.stderr


class Tables(ProbeCase):
    def check_against_binutils(self, path, prefix=""):
        symbols = self.symbols(path)
        ours = {symbol.raw: symbol.address for symbol in symbols}
        theirs = {name: address for address, _, name in nm(path, prefix + "nm")}
        for name in "main", "right":
            self.assertEqual(ours[name], theirs[name] & ~(1 if "arm" in prefix else 0))
        self.assertEqual([name for name in ours if name[0] == "$" or "alias" in name], [])
        for symbol, following in zip(symbols, symbols[1:]):
            self.assertLessEqual(symbol.address + symbol.size, following.address)
        listing = run(prefix + "objdump", "-d", path).stdout
        stubs = {
            name: int(at, 16) for at, name in re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.M)
        }
        if "powerpc" not in prefix:
            self.assertIn("puts@plt", stubs)
            self.assertEqual({k: v for k, v in ours.items() if k.endswith("@plt")}, stubs)

    def test_native_links(self):
        for flags in [], ["-no-pie"], ["-fcf-protection", "-Wl,-z,ibtplt"], ["-Wl,-z,now"]:
            with self.subTest(flags):
                self.check_against_binutils(self.build(*flags))

    def test_lld(self):
        need("ld.lld")
        self.check_against_binutils(self.build("-fuse-ld=lld"))

    def test_other_machines(self):
        for triple, flags, machine in [
            ("i686-linux-gnu", [], ("3", "4", "0")),
            ("i686-linux-gnu", ["-no-pie"], ("3", "4", "0")),
            ("aarch64-linux-gnu", [], ("183", "8", "0")),
            ("arm-linux-gnueabihf", ["-mthumb"], ("40", "4", "0")),
            ("powerpc-linux-gnu", [], ("20", "4", "1")),
        ]:
            path = self.build(*flags, compiler=triple + "-gcc")
            with self.subTest(triple):
                self.check_against_binutils(path, triple + "-")
                layout = self.layout(path)
                self.assertEqual((layout["machine"], layout["word"], layout["big"]), machine)

    def test_layout(self):
        layout = self.layout(self.build())
        self.assertEqual((layout["pie"], layout["static"], layout["lowest"]), ("1", "0", "0"))
        self.assertEqual(layout["needed"].split(), ["libc.so.6"])
        path = self.build("-static")
        layout = self.layout(path)
        self.assertEqual((layout["pie"], layout["static"], layout["needed"]), ("0", "1", ""))
        self.assertIn((int(layout["entry"], 16), "T", "_start"), nm(path))
        self.assertIn("strlen@plt", self.names(path))

    def test_each_static_twin_owns_its_cold_part(self):
        path = self.build()
        symbols = self.symbols(path)
        colds = [symbol for symbol in symbols if symbol.raw == "twin.cold"]
        twins = [symbol.address for symbol in symbols if symbol.raw == "twin"]
        self.assertEqual([cold.owner for cold in colds], twins)
        self.assertEqual([cold.name for cold in colds], ["twin", "twin"])

    def test_windows_executables(self):
        for triple, word, underscore in ("x86_64", "8", ""), ("i686", "4", "_"):
            prefix = f"{triple}-w64-mingw32-"
            path = self.build(compiler=prefix + "gcc", name="prog.exe")
            theirs = {(address, name) for address, _, name in nm(path, prefix + "nm")}
            symbols = self.symbols(path)
            self.assertEqual([s.name for s in symbols if s.raw == "twin"], ["twin", "twin"])
            for symbol in symbols:
                spellings = {(symbol.address, start + symbol.raw) for start in ("", underscore)}
                self.assertTrue(spellings & theirs, symbol)
            layout = self.layout(path)
            self.assertEqual((layout["pe"], layout["word"]), ("1", word))
            self.assertIn("msvcrt.dll", layout["needed"].split())
            run(prefix + "strip", path)
            self.assertEqual(self.layout(path)["stripped"], "1")

    def test_cut_and_changed_files_never_crash(self):
        content, dice = self.build().read_bytes(), random.Random(1)
        for _ in range(60):
            damaged = bytearray(
                content[: dice.choice([len(content), dice.randrange(len(content))])]
            )
            for _ in range(20):
                damaged[dice.randrange(len(damaged))] = dice.randrange(256)
            path = self.write("damaged", bytes(damaged))
            for command in "symbols", "lines":
                addresses = "".join(f"{address:x}\n" for address in range(0x1000, 0x1300, 7))
                done = self.probe(path, command, input=addresses, check=False, timeout=60)
                self.assertIn(done.returncode, (0, 1), done.stderr)

    def test_files_that_are_no_programs(self):
        os.mkfifo(self.dir / "fifo")
        self.assertIn("not a regular file", self.complaint(self.dir / "fifo", "layout"))
        self.assertIn("not an ELF", self.complaint(SOURCES / "left.c", "layout"))
        run("gcc", "-c", SOURCES / "left.c", cwd=self.dir)
        self.assertIn("not a linked program", self.complaint(self.dir / "left.o", "layout"))


class StrippedPrograms(ProbeCase):
    def split(self, *flags, debug="prog.debug", link=True):
        path = self.build(*flags)
        (self.dir / debug).parent.mkdir(parents=True, exist_ok=True)
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", path, self.dir / debug)
        run("strip", path)
        if link:
            run("objcopy", f"--add-gnu-debuglink={self.dir / debug}", path)
        return path

    def test_stripped_alone(self):
        path = self.split(debug="elsewhere/x", link=False)
        layout = self.layout(path)
        self.assertEqual((layout["stripped"], layout["mentions_puts"]), ("1", "1"))
        self.assertTrue(all(name.endswith("@plt") for name in self.names(path)))

    def test_exported_symbols(self):
        path = self.split("-shared", "-fPIC", debug="elsewhere/x", link=False)
        self.assertIn("right", self.names(path))
        self.assertNotIn("twin", self.names(path))

    def test_debug_link(self):
        for flags in [], ["-Wl,--build-id=none"]:
            path = self.split(*flags, debug=".debug/prog.dbg")
            self.assertIn("twin", self.names(path))
            self.assertEqual(self.place_of_main(path), f"{SOURCES}/left.c:6")
            self.build("-O1", *flags, name=".debug/prog.dbg")
            self.assertNotIn("twin", self.names(path))

    def test_build_id_below_a_symfs(self):
        path = self.split(debug="elsewhere/x", link=False)
        wanted = build_id(path)
        self.write("root/opt/app", path.read_bytes())
        filed = f"root/usr/lib/debug/.build-id/{wanted[:2]}/{wanted[2:]}.debug"
        self.write(filed, (self.dir / "elsewhere/x").read_bytes())
        self.assertIn("twin", self.names("-r", self.dir / "root", "/opt/app"))
        self.assertEqual(self.complaint("-r", self.dir / "root", path, "layout"), "absent\n")

    def test_a_rebuilt_program_is_refused_and_the_cache_serves(self):
        path = self.build()
        wanted, original = build_id(path), path.read_bytes()
        self.build("-O0")
        self.assertEqual(self.complaint("-i", wanted, path, "layout"), "differs\n")
        cached = self.write(f".debug/.build-id/{wanted[:2]}/{wanted[2:]}/elf", original)
        self.assertEqual(self.layout("-i", wanted, path)["path"], str(cached))

    def test_functions_of_stripped_code_are_those_that_nm_knew(self):
        for prefix in "", "aarch64-linux-gnu-", "i686-linux-gnu-", "powerpc-linux-gnu-":
            path = self.build("-fasynchronous-unwind-tables", compiler=prefix + "gcc")
            rows = [line.split() for line in run(prefix + "nm", "-S", path).stdout.splitlines()]
            known = {
                (f"prog+{int(row[0], 16):#x}", f"{int(row[1], 16):x}")
                for row in rows
                if len(row) == 4 and row[3] in ("main", "right", "twin")
            }
            run(prefix + "strip", path)
            found = self.probe(path, "unnamed").stdout.splitlines()
            self.assertEqual(len(known), 4)
            self.assertLessEqual(known, {tuple(line.split("\t")) for line in found})

    def test_mini_debug_info(self):
        need("xz")
        path = self.split(debug="elsewhere/x", link=False)
        run("strip", "--strip-debug", self.dir / "elsewhere/x")
        run("xz", self.dir / "elsewhere/x")
        run("objcopy", "--add-section", f".gnu_debugdata={self.dir}/elsewhere/x.xz", path)
        self.assertIn("twin", self.names(path))

    def test_symbols_given_as_text_or_file(self):
        whole = self.build(name="whole")
        run("strip", "-o", self.dir / "prog", whole)
        wanted = {(s.address, s.name) for s in self.symbols(whole) if s.name in ("twin", "right")}
        for flags in [], ["-S"], ["-n", "-C"], ["-l"]:
            text = "$ nm whole\n" + run("nm", *flags, whole).stdout
            listing = self.write("prog.syms", text.replace("\n", "\r\n"))
            for given, path in (
                (listing, self.dir / "prog"),
                (listing, ""),
                (whole, self.dir / "prog"),
            ):
                found = {(s.address, s.name) for s in self.symbols("-S", given, path)}
                self.assertLessEqual(wanted, found)

    def test_wrong_symbols_are_refused(self):
        path = self.build()
        for given, reason in [
            (self.build("-O0", name="other"), "another build"),
            (SOURCES / "left.c", "lists no functions"),
            (self.write("empty", ""), "lists no functions"),
            (self.write("kallsyms", "0000000000000000 T _text\n"), "every address is zero"),
            (self.dir / "absent", "No such file"),
        ]:
            self.assertIn(reason, self.complaint("-S", given, path, "symbols"))


class Lines(ProbeCase):
    def check_lines(self, path, reference=None):
        symbols = [s for s in self.symbols(path) if s.raw in ("main", "twin", "right")]
        addresses = [a for s in symbols for a in range(s.address, s.address + s.size)]
        # Not GNU addr2line, which in 2.40 names the wrong file for a DWARF 5 table's first rows.
        need("llvm-addr2line")
        done = run("llvm-addr2line", "-e", reference or path, *map(hex, addresses))
        theirs = done.stdout.splitlines()
        rows = self.lines(path, addresses)
        for row, line in zip(rows, theirs, strict=True):
            if not line.split(" (")[0].endswith(":0"):
                self.assertEqual(row[0], os.path.normpath(line.split(" (")[0]))
        header = f"{SOURCES}/shared.h"
        inside_inner = [row[1:] for row in rows if row[0] == f"{header}:7" and len(row) > 4]
        self.assertIn(
            [f"{header}:15", "outer", f"{header}:19", "inner", f"{header}:12"], inside_inner
        )
        self.assertEqual(self.place_of_main(path), f"{SOURCES}/left.c:6")

    def test_gcc(self):
        for flags in ["-gdwarf-5"], ["-gdwarf-4"], ["-gz", "-no-pie"]:
            with self.subTest(flags):
                self.check_lines(self.build(*flags))

    def test_zstd_sections(self):
        path = self.build()
        run("objcopy", "--compress-debug-sections=zstd", path, self.dir / "packed")
        self.check_lines(self.dir / "packed", reference=path)

    def test_clang(self):
        self.check_lines(self.build(compiler="clang"))

    def test_windows_executables(self):
        for machine in "x86_64", "i686":
            self.check_lines(self.build(compiler=f"{machine}-w64-mingw32-gcc", name="prog.exe"))

    def test_shared_by_dwz(self):
        need("dwz")
        path = self.build("-gdwarf-4")
        for copy in "second", "whole":
            shutil.copy(path, self.dir / copy)
        run("dwz", "-m", "common", "-r", "prog", "second", cwd=self.dir)
        self.check_lines(path, reference=self.dir / "whole")
        (self.dir / "common").unlink()
        os.mkfifo(self.dir / "common")
        self.assertEqual(self.place_of_main(path), "??:0")

    def test_disassembly(self):
        for compiler, instruction in ("gcc", "call"), ("aarch64-linux-gnu-gcc", "bl"):
            path = self.build(compiler=compiler)
            main = next(symbol for symbol in self.symbols(path) if symbol.raw == "main")
            span = f"{main.address:x}", f"{main.address + main.size:x}"
            listing = self.probe(path, "code", *span).stdout
            self.assertTrue(listing.startswith(f"{main.address:x}\t"))
            self.assertRegex(listing, rf"\t{instruction} +\w+ <twin>")
            self.assertIn(
                "Install binutils", self.complaint(path, "code", *span, env={"PATH": "/"})
            )

    def test_objdump_runs_once_for_a_function_even_if_it_fails(self):
        path = self.build()
        for status in 0, 1:
            script = f"#!/bin/sh\necho >> {self.dir}/runs{status}\necho '10: nop'\nexit {status}\n"
            self.write("bin/objdump", script).chmod(0o755)
            done = self.probe(
                path, "code", "10", "11", env={"PATH": str(self.dir / "bin")}, check=False
            )
            self.assertEqual(done.returncode, status)
            self.assertEqual((self.dir / f"runs{status}").read_text(), "\n")


class Namesakes(ProbeCase):
    def rows(self, path, command):
        return [tuple(row.split("\t")) for row in self.probe(path, command).stdout.splitlines()]

    def test_marks_name_the_source_file(self):
        for compiler in "gcc", "x86_64-w64-mingw32-gcc":
            marks = self.rows(self.build(compiler=compiler, name="prog.exe"), "marks")
            self.assertEqual(
                {row[1:] for row in marks if row[0].startswith("twin")},
                {("left.c", "0", "1"), ("right.c", "0", "1")},
            )
            self.assertIn(("right", "", "0", "0"), marks)

    def test_files_of_one_name_are_ranked(self):
        body = "static void step(void) {} void %s(void) { step(); }"
        files = [self.write(f"{name}/util.c", body % name) for name in ("main", "b", "c")]
        run("gcc", "-w", *files, "-o", self.dir / "prog")
        marks = [row[1:3] for row in self.rows(self.dir / "prog", "marks") if row[0] == "step"]
        self.assertEqual(marks, [("util.c", "1"), ("util.c", "2"), ("util.c", "3")])

    def test_inlined_code_finds_its_own_ordinary_copy(self):
        self.write("s.h", "extern volatile int v;\nstatic inline void shared(void) { v += 9; }\n")
        for name, kept in ("a", "shared, own"), ("b", "shared, own"), ("c", "0"):
            self.write(
                f"{name}.c",
                f'#include "s.h"\nstatic void own(void) {{ v *= {ord(name)}; }}\n'
                f"void (*keep_{name}[])(void) = {{{kept}}};\n"
                f"void {name}(void) {{ own(); shared(); }}\n",
            )
        self.write("main.c", "volatile int v; int main(void) {}")
        run("gcc", "-O2", "-g", "a.c", "b.c", "c.c", "main.c", "-o", "prog", cwd=self.dir)
        own, shared = (
            sorted(f"{at:x}" for at, _, name in nm(self.dir / "prog") if name == wanted)
            for wanted in ("own", "shared")
        )
        self.assertEqual(
            set(self.rows(self.dir / "prog", "inlined")),
            {
                ("a", "own", f"{self.dir}/a.c:2", own[0]),
                ("b", "own", f"{self.dir}/b.c:2", own[1]),
                ("c", "own", f"{self.dir}/c.c:2", "0"),
                ("a", "shared", f"{self.dir}/s.h:2", shared[0]),
                ("b", "shared", f"{self.dir}/s.h:2", shared[1]),
                ("c", "shared", f"{self.dir}/s.h:2", shared[0]),
            },
        )


class Languages(ProbeCase):
    def check(self, command, expected, with_debug_info=()):
        need(command[0])
        run(*command, cwd=self.dir)
        self.assertLessEqual({*expected, *with_debug_info}, set(self.names(self.dir / "prog")))
        run("strip", "--strip-debug", self.dir / "prog")
        self.assertLessEqual(set(expected), set(self.names(self.dir / "prog")))

    def c_object(self):
        self.write("side.c", "void my__c_func(void) {}\nvoid trailing_(void) {}\n")
        run("gcc", "-g", "-c", "side.c", cwd=self.dir)
        return "side.o"

    def test_ada_beside_c(self):
        self.write(
            "prog.adb",
            "procedure Prog is procedure Nested is begin null; end Nested; begin Nested; end Prog;",
        )
        command = ["gnatmake", "-g", "prog.adb", "-largs", self.c_object()]
        self.check(command, ["prog", "prog.nested", "trailing_"], ["my__c_func"])

    def test_fortran_beside_c(self):
        self.write(
            "prog.f90",
            "module solver\ncontains\nsubroutine relax\nend subroutine\nend module\n"
            "subroutine report\nend subroutine\n"
            "program heat\ncall reset\ncontains\nsubroutine reset\nend subroutine\nend program\n",
        )
        command = ["gfortran", "-g", "prog.f90", self.c_object(), "-o", "prog"]
        self.check(
            command, ["solver::relax", "report", "reset", "my__c_func"], ["heat", "trailing_"]
        )

    def test_ocaml(self):
        self.write(
            "solver.ml", "let rec step n = if n > 0 then step (n - 1)\nlet (+++) a b = a * b"
        )
        self.check(["ocamlopt", "-g", "solver.ml", "-o", "prog"], ["Solver.step", "Solver.+++"])

    def test_a_go_function_named_cold_is_no_clone(self):
        source = 'package main\nimport "C"\nfunc main() { cold() }\n'
        source += "//go:noinline\nfunc cold() { println() }"
        for text, mode in (source.replace('import "C"', ""), "internal"), (source, "external"):
            need("go")
            self.write("prog.go", text)
            run("go", "build", f"-ldflags=-linkmode={mode}", "prog.go", cwd=self.dir)
            cold = next(s for s in self.symbols(self.dir / "prog") if s.raw == "main.cold")
            self.assertEqual((cold.name, cold.owner), ("main.cold", cold.address))

    def test_the_c_library_has_the_names_that_programmers_write(self):
        for library, wanted in [
            ("libc.so.6", {"free", "malloc", "write", "open", "fopen", "strtol", "raise", "puts"}),
            ("libm.so.6", {"exp", "pow", "sqrt"}),
        ]:
            path = run("gcc", f"-print-file-name={library}").stdout.strip()
            self.assertLessEqual(wanted, set(self.names(path)))

    def test_rust(self):
        self.write("prog.rs", "mod geo { pub fn area() {} }\nfn main() { geo::area() }")
        for flags in [], ["-C", "symbol-mangling-version=v0"]:
            self.check(["rustc", *flags, "prog.rs"], ["prog::geo::area", "prog::main"])
