"""The manual's tables say what the program does, its links lead somewhere, and its commands run."""

import json
import os
import re
import shutil
import subprocess

from cli.test_perf_recorded import can_record
from support import DATA, PROFTUI, PROGRAMS, ROOT, Case, need, run

MEASURES = True
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Pages about building proftui itself are tried by `make test-packages` and by CI.
USING = [page for page in PAGES if page.stem not in ("installing", "developing", "performance")]


# What a command's output must hold, by the first pattern that its page and words match. Each
# program's hot function is known from its source. A row has a figure above 0, and then the name.
ROW = r"(?m)^.*[1-9].* {}\b"
FIRST_ROW = r"(?m)(Function|Who calls it|Type)\n.*[1-9].* {}\b"
EXPECTED = [
    (r"^walkthrough", FIRST_ROW.format("nearest_hit")),
    (r"traced\.json", ROW.format("Frontend")),
    (r"^stalls .* -f ", r"1 call: median .*\n(.*\n)+.* Shop:"),
    (r"^stalls .*slowest", "No stalls"),
    (r"^calls ", r"(?m)^work: (10 calls|\d+ calls? seen): median"),
    (r"job\.py", ROW.format("work")),
    (r"--by object", r"(?m)^.*[1-9].* journal$"),
    (r"-m blocking", FIRST_ROW.format("flush_log")),
    (r"--holders Order --holders", ROW.format("Shop")),
    (r"--holders", r" 600 +1  Order\[\]"),
    (r"--shot 5 --base-shot 2", r"(?m)^.*\+300 .* Order$"),
    (r"--report heap", r" 600  Order\n"),
    (r"app\.exe|\.mlpd", ROW.format("Shop:Main")),
    (r"--growth .*\./server", r"Function\n~?\+.* open_session\n"),
    (r"\./server", r"68\.4 KiB.* open_session\n"),
    (r"leak-bytes", r"(?s)29\.3 KiB.*forget"),
    (r"heaptrack\.main|massif\.out", r"29\.3 KiB.* main__make_block"),
    (r"cpu\.pprof", ROW.format(r"\S*TestSpin")),
    (r"go tool pprof", r"cum%\n.* work\n"),
    (r"-m wall", ROW.format("work")),
    (r"page-faults", ROW.format("_dl_start")),
    # MPI's own start, and a rank that spins while it waits, can cost more than all the work.
    (r"mpiexec|proftui out/", r"\A(.*(?<!\[app\])\n)+.*[1-9].* work  \[app\]"),
    (r"--format json", r'"rows": \[\n.*"name": "work".*"calls": 10,'),
    (r"--report source", r"(?m)for \(long i.*\n.*sink \+= i;"),
    (r"--report threads", r"(?m)^work: (.*\n)+.*100\.0%.* prog$"),
    # The gate lists only functions that changed, and two runs of one program can come out equal.
    (r"--fail-above", r"(?m)^((base|now):( +[0.]*[1-9][\d.]* m?s,?){5}\n){2}pass: "),
    (r"--report tree|--base", ROW.format("work")),
    (r"", FIRST_ROW.format("work")),
]


def table(page, heading):
    """The rows of the first table after the heading, without their backquotes."""
    text = (ROOT / "docs" / page).read_text().partition(heading)[2]
    lines = re.search(r"(^\|.*\n)+", text, re.M)[0].splitlines()[2:]
    return [line.replace("`", "")[2:-2].split(" | ") for line in lines]


def commands(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    lines = re.findall(r"^    (\S.*)$", prose, re.M)
    return [line for line in lines if not re.match(r"make |main;|\d", line)]


class Tables(Case):
    def setUp(self):
        super().setUp()
        self.description = json.loads(self.proftui("--describe").stdout)

    def test_options(self):
        expected = []
        for option in self.description["options"]:
            short = f"-{option['short']}, " if option["short"] else ""
            spelling = f"{short}--{option['long']} {option['argument'] or ''}".strip()
            choices = ": " + ", ".join(option["choices"]) if option["choices"] else ""
            expected.append([spelling, option["help"] + choices])
        self.assertEqual(table("reports.md", "## Options"), expected)

    def test_keys(self):
        expected = [[key["keys"], key["action"], key["help"]] for key in self.description["keys"]]
        self.assertEqual(table("views.md", "## Keys"), expected)

    def test_notes(self):
        expected = [[note["code"], note["meaning"]] for note in self.description["notes"]]
        self.assertEqual([row[:2] for row in table("notes.md", "# Notes")], expected)

    def test_every_flag_that_replaces_a_peers_exists(self):
        known = {f"--{option['long']}" for option in self.description["options"]}
        for peer in "gprof", "perf report", "mprof-report":
            ours = " ".join(row[1] for row in table("coming-from.md", f"## {peer}"))
            self.assertLessEqual(set(re.findall(r"--[a-z-]+", ours)), known)

    def test_links(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                if anchor:
                    titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                    anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                    self.assertIn(anchor, anchors, f"{page.name}: {path}")
            if page.name != "README.md":
                self.assertIn(f"(docs/{page.name})", PAGES[0].read_text())


class Commands(Case):
    """Each page's commands run in order, in a folder with the files that it takes as given."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("perf", "mcs", "mono", "mpicc", "mpiexec", "valgrind", "gnatmake", "go", "heaptrack")
        need("node", "clang")
        given = cls.shared
        shutil.copytree(PROGRAMS / "docs", given, dirs_exist_ok=True)
        shutil.copytree(DATA / "demo", given, dirs_exist_ok=True)
        shutil.copy(PROGRAMS / "gmon/ranks.c", given / "app.c")
        shutil.copy(PROGRAMS / "leaks.adb", given)
        shutil.copy(PROGRAMS / "live/culprits.c", given)
        script = """
            gcc -g -O1 -pthread -D_GNU_SOURCE culprits.c -o culprits
            gcc -g -pg prog.c -o prog && ./prog
            gcc -g server.c -o server
            mkdir old && cp prog gmon.out old
            mpicc -g -pg app.c -o app
            mcs -out:app.exe Shop.cs && mono --profile=log:heapshot,output=shots.mlpd app.exe
            mono --profile=log:calls,output=calls.mlpd app.exe
            sed 's/Leaks/Main/g' leaks.adb > main.adb
        """
        run("bash", "-ec", script, cwd=given)

    def setUp(self):
        super().setUp()
        if not can_record():
            self.skipTest("perf may not record here")

    def check_output(self, command, output, folder):
        written = re.search(r"proftui .*-o (\S+)", command.partition(" -- ")[0])
        if written and not output and written[1].endswith(".svg"):
            self.assertIn("<title>work ", (folder / written[1]).read_text())
            return
        if written and written[1].endswith(".trace.json"):
            events = json.loads((folder / written[1]).read_text())["traceEvents"]
            self.assertIn("work", [event["name"] for event in events])
            return
        if written and not output:
            output = self.proftui(written[1], cwd=folder).stdout
        self.assertRegex(output, next(text for key, text in EXPECTED if re.search(key, command)))

    def try_page(self, page, folder):
        shutil.copytree(self.shared, folder)
        run("perf", "record", "-N", "-g", "-o", "perf.data", "./prog", cwd=folder)
        target = subprocess.Popen(["./prog", "for ever"], cwd=folder / "old")
        self.addCleanup(target.wait)
        self.addCleanup(target.terminate)
        # What stands for the reader's own machine, processes and patience.
        stand_ins = {
            "ssh server ": "",
            "--duration 10 ": "",
            "object -- ./prog": "object -- ./culprits mutex",
            "--own -- ./prog": "--own -- ./culprits mutex",
            "make -j8": "make -j8 --eval 'all: ; ./prog'",
            "proftui output.mlpd --report slowest": "proftui calls.mlpd --report slowest",
            "-p 4711 --export": f"-p {target.pid} --duration 0.5 --export",
            "-p 4711": f"-p {target.pid} -r flat --duration 0.5",
            "--fail-above 5 ": "--fail-above 5000 ",
            "-n 64": "-n 2",
            "prog.unstripped": "prog",
            "valgrind": "gcc -g prog.c -o prog && valgrind",
            "perf record -g ./prog": "perf record -N -g -o perf.data ./prog",
            "go tool pprof": "go tool pprof -top",
            "go test": "cd gopher && go test",
        }
        environment = {"PATH": f"{PROFTUI.parent}:{os.environ['PATH']}"}
        for command in commands(page):
            if "--report heap" in command:
                command = command.replace("output.mlpd", "shots.mlpd")
            for shown, tried in stand_ins.items():
                command = command.replace(shown, tried)
            with self.subTest(page=page.name, command=command):
                done = run(
                    "bash",
                    "-eo",
                    "pipefail",
                    "-c",
                    f"exec </dev/null; {command}",
                    cwd=folder,
                    env=environment,
                )
                if "proftui" in command:
                    self.check_output(f"{page.stem} {command}", done.stdout, folder)
        target.terminate()

    def test_every_page(self):
        self.assertGreater(sum(len(commands(page)) for page in USING), 40)
        for page in USING:
            if commands(page):
                self.try_page(page, self.dir / page.stem)
