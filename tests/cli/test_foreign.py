"""Files that are not ours: none passes for a profile, and those we know come with a way in."""

import bz2
import gzip
import json
import platform
import re
import struct
import tarfile
import zipfile

from support import Case, need, run

FOLDED = "main;parse 30\nmain;draw 15\n"


class NoEvidence(Case):
    def test_lines_that_end_in_a_number_are_not_enough(self):
        texts = {
            "table": "alice   30   170\nbob     41   182\ncarol   29   165\n",
            "two columns": "name count\nalice 30\nbob 41\ncarol 29\ndave 7\nerin 8\nfrank 9\n",
            "padded": "alice     30\nbob       41\ncarol     29\n",
            "tabs": "alice\tParis\t30\nbob\tRome\t41\n",
            "commas": "alice, Paris, 30\nbob, Rome, 41\n",
            "semicolons": "alice; Paris; 30\nbob; Rome; 41\n",
            "figures": "alice;30;170;2 5\nbob;41;182;3 6\n",
            "counters": "nr_free_pages 5861\nnr_mlock 0\nnr_dirty 12\npswpin 0\npgfault 90211\n",
            "log": "12:00:01 started job 1\n12:00:02 started job 2\n",
            "code": "int a = 1; // line 1\nint b = 2; // line 2\n",
            "long json": json.dumps([{"style": "color:red;top:0", "n": i} for i in range(9000)]),
            "minified script": "var a=b;c(a);" * 9000,
        }
        for name, text in texts.items():
            with self.subTest(name):
                self.assertIn("not a profile", self.refusal(self.write("file", text)))

    def test_stacks_that_count_nothing_do_not_hide_the_others(self):
        for text in "main;a 0\nmain;b 0\nmain;c 9\n", "a 2\nb 0\nc 3\nd 1\ne 3\n":
            self.assertEqual(self.report(self.write("file", text))["total"], 9)


class Known(Case):
    def follow(self, path, kind, result):
        """Runs the command of the refusal, and opens what it makes."""
        message = self.refusal(path.name)
        self.assertIn(kind, message)
        run("sh", "-ec", re.search("`(.*?)`", message)[1].replace("PROGRAM", "a.out"), cwd=self.dir)
        return self.report(result)

    def test_archives_and_encodings(self):
        need("tar", "unzip", "bzip2", "iconv")
        inner = self.write("in/stacks", FOLDED)
        for name, mode in ("a.tar", "w"), ("it's a.tgz", "w:gz"):
            with tarfile.open(self.dir / name, mode) as archive:
                archive.add(inner, mode)
            self.assertEqual(self.follow(self.dir / name, "tar archive", mode)["total"], 45)
        with zipfile.ZipFile(self.dir / "a.zip", "w") as archive:
            archive.write(inner, "zipped")
        self.assertEqual(self.follow(self.dir / "a.zip", "zip archive", "zipped")["total"], 45)
        path = self.write("a.bz2", bz2.compress(FOLDED.encode()))
        self.assertEqual(self.follow(path, "bzip2", "profile")["total"], 45)
        path = self.write("wide", FOLDED.encode("utf-16"))
        self.assertEqual(self.follow(path, "UTF-16", "profile.txt")["total"], 45)

    def test_json_profiles(self):
        need("jq")
        gecko_thread = {
            "samples": {"data": [[1], [1], [0]]},
            "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": [[None, 0], [0, 1]]},
            "frameTable": {"data": [[0], [1]]},
            "stringTable": ["main", "leaf"],
        }
        documents = {
            "speedscope": {
                "$schema": "https://www.speedscope.app/file-format-schema.json",
                "shared": {
                    "frames": [{"name": "main"}, {"name": "leaf", "file": "a.py", "line": 3}]
                },
                "profiles": [{"type": "sampled", "samples": [[0, 1], [0]], "weights": [2, 1]}],
            },
            "Gecko": {"meta": {"stackwalk": 1}, "threads": [gecko_thread]},
        }
        for kind, document in documents.items():
            for text in json.dumps(document, indent=1), gzip.compress(
                json.dumps(document).encode()
            ):
                with self.subTest(kind):
                    report = self.follow(self.write("json", text), kind, "stacks.folded")
                    self.assertEqual(
                        (report.row("main")["total"], report.row("leaf")["self"]), (3, 2)
                    )

    def build_allocator(self):
        source = "#include <stdlib.h>\nvoid *grab(void) { return malloc(1000); }\n"
        self.write("a.c", source + "int main(void) { for (int i = 0; i < 7; i++) grab(); }\n")
        run("gcc", "-g", "a.c", cwd=self.dir)

    def test_dhat(self):
        need("valgrind", "jq")
        self.build_allocator()
        run("valgrind", "--tool=dhat", "--dhat-out-file=dhat", "./a.out", cwd=self.dir)
        report = self.follow(self.dir / "dhat", "DHAT", "stacks.folded")
        self.assertEqual(report.row("grab")["total"], 7000)

    def test_the_profilers_of_allocators(self):
        tcmalloc, jemalloc = (
            f"/usr/lib/{platform.machine()}-linux-gnu/{name}"
            for name in ("libtcmalloc.so.4", "libjemalloc.so.2")
        )
        need("go", "jeprof", tcmalloc, jemalloc)
        self.build_allocator()
        run("./a.out", cwd=self.dir, env={"LD_PRELOAD": tcmalloc, "HEAPPROFILE": "tc"})
        report = self.follow(self.dir / "tc.0001.heap", "gperftools", "profile.pb.gz")
        self.assertEqual(report.row("grab")["total"], 7000)
        settings = "prof:true,prof_final:true,lg_prof_sample:0,prof_prefix:je"
        run("./a.out", cwd=self.dir, env={"LD_PRELOAD": jemalloc, "MALLOC_CONF": settings})
        report = self.follow(next(self.dir.glob("je.*")), "jemalloc", "stacks.folded")
        self.assertEqual(report.row("grab")["total"], 7 * 1024)

    def test_the_others_are_named(self):
        picture = self.proftui(self.write("stacks", FOLDED), "--export", "svg").stdout
        for words, content in (
            ("JFR.*jfr print", b"FLR\0\0\2\0\1" + bytes(60)),
            ("gperftools.*pprof -proto", struct.pack("<9Q", 0, 3, 0, 10000, 0, 5, 1, 4096, 0)),
            ("gperftools.*pprof -proto", struct.pack("<9I", 0, 3, 0, 10000, 0, 5, 1, 4096, 0)),
            ("gperftools.*pprof -proto", "heap profile:    1:  64 [   1:  64] @ heapprofile\n"),
            ("jemalloc.*jeprof", "heap_v2/524288\n  t*: 1: 64 [0: 0]\n"),
            ("Firefox Profiler", '{"meta": {"preprocessedProfileVersion": 48}}'),
            ("flame graph", picture),
        ):
            self.assertRegex(self.refusal(self.write("file", content)), words)
