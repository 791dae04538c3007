"""What we store can be handed on: it holds no file that a profile named, and no password."""

import gzip
import os
import sys

from live_support import LiveCase, need_perf_events
from snapshot_support import build_ledger
from support import Case, need, run

SECRET = "hunter2"


def stored(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode("latin-1")


class SourceFiles(Case):
    def setUp(self):
        super().setUp()
        self.secret = self.write("secret.env", f"KEY={SECRET}\n" * 100)
        self.write("src/main.c", "int main(void) { return 0; }\n" * 100)

    def naming(self, path):
        return self.write("given", f"events: Ir\nfl={path}\nfn=main\n1 1000\n60 10\n")

    def keep(self, *arguments):
        said = self.proftui(*arguments, "-o", "x.proftui").stderr
        return said, stored(self.dir / "x.proftui")

    def test_a_profile_cannot_have_a_file_copied(self):
        for path in "secret.env", self.secret:
            said, content = self.keep(self.naming(path))
            self.assertNotIn(SECRET, content)
            self.assertRegex(said, r"no source text.*1 file \(secret\.env\).*--source-dir")

    def test_nor_through_a_source_dir_that_does_not_hold_it(self):
        (self.dir / "src/link.c").symlink_to(self.secret)
        (self.dir / "src/secret.env").symlink_to(self.secret)
        (self.dir / "src/up").symlink_to("..")
        self.write("src2/near.c", self.secret.read_text())
        ways = "../secret.env", "src/../secret.env", "link.c", "up/secret.env", "src2/near.c"
        for path in *ways, self.secret:
            with self.subTest(path):
                self.assertNotIn(SECRET, self.keep(self.naming(path), "--source-dir", "src")[1])

    def test_a_file_below_the_source_dir_is_taken_and_named(self):
        (self.dir / "linked").symlink_to("src")
        for path in "src/main.c", "/elsewhere/main.c":
            said, content = self.keep(self.naming(path), "--source-dir", "linked")
            self.assertIn("int main(void)", content)
            self.assertIn("source from 1 file (src/main.c).", said)

    def gmon(self):
        program = build_ledger(self.dir / "home", "-pg", "-DIN_TURN")
        run(program, 3, cwd=self.dir)
        return "gmon.out", program

    def test_a_snapshot_passes_on_its_text_but_is_no_debug_data(self):
        recording = self.gmon()
        self.proftui(*recording, "-o", "with.proftui")
        self.proftui(*recording, "--no-source", "-o", "without.proftui")
        self.write("home/ledger.c", self.secret.read_text())
        self.assertNotIn(SECRET, self.keep("without.proftui")[1])
        said, content = self.keep("with.proftui")
        self.assertIn("calloc(1, 1000)", content)
        self.assertNotIn(SECRET, content)
        self.assertIn("(home/ledger.c", said)

    def test_a_source_file_that_is_a_link_to_something_else(self):
        recording = self.gmon()
        source = self.dir / "home/ledger.c"
        source.rename(self.dir / "src/ledger.c")
        source.symlink_to("../src/ledger.c")
        said, content = self.keep(*recording)
        self.assertIn("calloc(1, 1000)", content)
        self.assertIn("(src/ledger.c", said)
        source.unlink()
        source.symlink_to(self.secret)
        self.assertNotIn(SECRET, self.keep(*recording)[1])

    def test_a_snapshot_is_private_even_in_place_of_a_public_file(self):
        self.addCleanup(os.umask, os.umask(0o022))
        self.write("old.proftui", "old").chmod(0o644)
        for name, mode in ("new.proftui", 0o600), ("old.proftui", 0o600), ("x.svg", 0o644):
            self.proftui(self.naming("main.c"), "-o", name)
            self.assertEqual((self.dir / name).stat().st_mode & 0o777, mode, name)


class ArgumentsInFiles(Case):
    COMMAND = f"./tool --password={SECRET} -p {SECRET} in.txt --log=in.txt db://me:{SECRET}@h/tool"
    FILES = {
        "callgrind": f"cmd: {COMMAND}\nevents: Ir\nfn=main\n1 1000\n",
        "massif": f"desc: (none)\ncmd: {COMMAND}\ntime_unit: i\n#---\nsnapshot=0\n#---\ntime=0\n"
        "mem_heap_B=8\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=peak\n"
        "n1: 8 (heap allocation functions)\n n0: 8 0x1: main (a.c:1)\n",
        "script": f"# ========\n# cmdline : {COMMAND}\n# ========\n#\n"
        "tool 1 1.0: 1000 cpu-clock:\n\t1 main (/bin/tool)\n\n",
    }

    def test_only_the_program_and_its_files_are_kept(self):
        self.write("in.txt", "")
        for name, text in self.FILES.items():
            self.write(name, text)
            for output in "x.svg", "x.folded", "x.pb.gz", "x.proftui":
                with self.subTest(f"{name} {output}"):
                    said = self.proftui(name, "--force", "-o", output).stderr
                    self.assertNotIn(SECRET, stored(self.dir / output))
            self.assertIn("--all-arguments keeps them", said)
            info = self.report("x.proftui", view="info")["info"]
            self.assertEqual(info["command"], "./tool in.txt --log=in.txt ...")

    def test_all_arguments_keeps_them_until_it_is_exported_without(self):
        self.write("given", self.FILES["callgrind"])
        for output in "all.svg", "all.proftui":
            self.proftui("given", "--all-arguments", "-o", output)
            self.assertIn(self.COMMAND, stored(self.dir / output))
        self.proftui("all.proftui", "-o", "x.proftui")
        self.assertNotIn(SECRET, stored(self.dir / "x.proftui"))


class ArgumentsOfARun(LiveCase):
    def test_a_script_and_its_children(self):
        self.write("job", 'sh -c "sleep $NAP; true" sh --password="$SECRET" job\n')
        for output in "x.svg", "x.pb.gz", "x.folded", "x.proftui":
            options = "-m", "wall", "--save", "kept", "-o", output
            # Only a snapshot lists the children, which must last until they are seen.
            env = {"SECRET": SECRET, "NAP": "2" if output == "x.proftui" else "0.1"}
            self.proftui(*options, "--", "sh", "job", f"--token={SECRET}", env=env)
            self.assertNotIn(SECRET, stored(self.dir / output))
        self.assertNotIn(SECRET, stored(self.dir / "kept/perf.data"))
        threads = self.report("x.proftui", "--idle", view="threads")
        self.assertEqual(threads["command"]["argv"], ["sh", "job"])
        self.assertIn("sleep ...", [row["command"] for row in threads["rows"]])

    def test_a_title_that_the_process_set(self):
        titles = f"worker --key={SECRET}", SECRET, f"worker:{SECRET}"
        script = "".join(f"exec -a '{title}' sleep 2 & " for title in titles) + "wait"
        self.proftui("--all-arguments", "-o", "all.proftui", "--", "bash", "-c", script)
        rows = self.report("all.proftui", "-m", "wall", "--idle", view="threads")["rows"]
        self.assertLess({f"{title} 2" for title in titles}, {row["command"] for row in rows})
        self.proftui("all.proftui", "-o", "x.proftui")
        self.assertNotIn(SECRET, stored(self.dir / "x.proftui"))

    def test_a_process_that_we_attach_to(self):
        need_perf_events()
        script = "import time; open('ready', 'w'); time.sleep(60)"
        target = self.start(sys.executable, "-c", script, SECRET)
        self.await_file("ready")
        for output in "x.svg", "x.proftui":
            self.proftui("-p", target.pid, "-m", "wall", "--duration", 0.3, "-o", output)
            self.assertNotIn(SECRET, stored(self.dir / output))

    def test_perfs_own_command_line(self):
        need("perf")
        need_perf_events()
        loop = "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"
        record = "perf record -N -e cpu-clock:u -o perf.data".split()
        run(*record, "sh", "-c", loop, SECRET, cwd=self.dir)
        self.assertIn(SECRET, stored(self.dir / "perf.data"))
        for output in "x.svg", "x.pb.gz", "x.proftui":
            self.proftui("perf.data", "-o", output)
            self.assertNotIn(SECRET, stored(self.dir / output))
