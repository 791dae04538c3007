"""Builds a fresh clone of the last commit, deletes it, and uses what it made."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import termios
import time
from pathlib import Path

from support import ROOT, Case, need, run

PREFIX = "opt/my tools"
INSTALLED = [
    "bin/proftui",
    "share/bash-completion/completions/proftui",
    "share/fish/vendor_completions.d/proftui.fish",
    "share/man/man1/proftui.1",
    "share/zsh/site-functions/_proftui",
]
TERMS = (
    "xterm xterm-256color screen screen-256color tmux-256color linux vt100 xterm-kitty alacritty"
)
STACKS = "main;parse;read_token 70\nmain;emit 30\n"


def files_below(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


class Packages(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("git", "clang", "dpkg-shlibdeps")
        clone = cls.shared / "clone"
        run("git", "clone", "-q", f"file://{ROOT}", clone)

        def make(*words):
            outer = {"MAKEFLAGS": "", "MAKELEVEL": ""}
            run("make", f"-j{os.cpu_count()}", *words, cwd=clone, env=outer, timeout=1200)

        make("deb", "static")
        cls.deb = Path(shutil.copy(next(clone.glob("build/proftui_*.deb")), cls.shared))
        cls.static = Path(shutil.copy(clone / "build/proftui-static", cls.shared))
        place = [f"DESTDIR={cls.shared}/staged", f"PREFIX=/{PREFIX}"]
        flags = [
            "CC=clang",
            "CFLAGS=-O1 -Werror -frecord-gcc-switches",
            "LDFLAGS=-Wl,--build-id=0xfeedf00d",
        ]
        make("install", "BUILD=build/clang", *flags, *place)
        shutil.copytree(cls.shared / "staged", cls.shared / "installed")
        make("uninstall", *place)
        shutil.rmtree(clone)

    def check_opens_a_profile(self, *command):
        self.write("stacks", STACKS)
        done = run(*command, "--report", "flat", "--format", "json", "stacks", cwd=self.dir)
        first = json.loads(done.stdout)["rows"][0]
        self.assertEqual((first["name"], first["self"]), ("read_token", 70))

    def test_install_and_uninstall(self):
        prefix = self.shared / "installed" / PREFIX
        self.assertEqual(
            files_below(self.shared / "installed"), [f"{PREFIX}/{f}" for f in INSTALLED]
        )
        self.check_opens_a_profile(prefix / "bin/proftui")
        self.assertEqual(files_below(self.shared / "staged"), [])

    def test_the_compiler_and_flags_are_honoured(self):
        program = self.shared / "installed" / PREFIX / "bin/proftui"
        marks = run("readelf", "-n", "-p", ".GCC.command.line", program).stdout
        self.assertRegex(marks, r"clang.* -O1 ")
        self.assertIn("feedf00d", marks)

    def test_the_package_works_and_names_what_it_needs(self):
        run("dpkg-deb", "-x", self.deb, self.dir)
        program = self.dir / "usr/bin/proftui"
        self.check_opens_a_profile(program)
        for file in "man/man1/proftui.1.gz", "zsh/vendor-completions/_proftui":
            self.assertTrue((self.dir / "usr/share" / file).exists(), file)
        depends = run("dpkg-deb", "-f", self.deb, "Depends").stdout
        libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", program).stdout)
        native = run("gcc", "-print-multiarch").stdout.strip()
        owners = {
            run("dpkg", "-S", f"*/lib/{native}/{name}").stdout.split(":")[0] for name in libraries
        }
        self.assertEqual({entry.split()[0] for entry in depends.split(",")}, owners)
        self.assertIn(
            "Inst proftui", run("apt-get", "-s", "--reinstall", "install", self.deb).stdout
        )

    def empty_root(self):
        """The command that runs the static program with nothing around it."""
        shutil.copy(self.static, self.dir / "proftui")
        as_root = ["unshare", "--map-root-user"] if os.geteuid() else []
        chroot = [*as_root, shutil.which("chroot") or "/usr/sbin/chroot"]
        if run(*chroot, "/", "true", check=False).returncode:
            self.skipTest("chroot is not allowed here")
        return [*chroot, self.dir, "/proftui"]

    def test_the_static_program_is_small_and_needs_nothing(self):
        self.assertLess(self.static.stat().st_size, 6_000_000)
        self.check_opens_a_profile(*self.empty_root())

    def test_the_static_viewer_needs_no_terminfo_or_locale(self):
        command = [*self.empty_root(), "/stacks"]
        self.write("stacks", STACKS)
        for term in TERMS.split():
            with self.subTest(term):
                self.check_viewer(command, {"TERM": term, "LANG": "en_US.UTF-8"})

    def check_viewer(self, command, environment):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        termios.tcsetwinsize(theirs, (24, 80))
        ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        viewer = subprocess.Popen(["setsid", "--ctty", *command], env=environment, **ends)
        self.addCleanup(viewer.kill)
        shown, deadline = b"", time.monotonic() + 30
        while b"read_token" not in shown:
            self.assertTrue(viewer.poll() is None and time.monotonic() < deadline, shown)
            if select.select([ours], [], [], 0.1)[0]:
                shown += os.read(ours, 65536)
        self.assertIn(b"\x1b[", shown)
        os.write(ours, b"q")
        self.assertEqual(viewer.wait(30), 0)
