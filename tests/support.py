"""What the command-line and screen tests share."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROFTUI = Path(os.environ.get("PROFTUI", ROOT / "build/proftui")).resolve()
PROGRAMS = ROOT / "tests/programs"
DATA = ROOT / "data"
CORPUS = Path(os.environ.get("CORPUS", ROOT / "../shared/corpus")).resolve()
MONO_PATIENCE = 90
SANITIZED = "sanitized" in PROFTUI.parent.name

# Neither may look like one of our own exit statuses.
# No test may reach a server that it did not start.
os.environ.pop("DEBUGINFOD_URLS", None)
# Nor may one write to, or read from, the runs that were kept for this user.
STATE_HOME = tempfile.TemporaryDirectory(prefix="proftui-state-")
os.environ["XDG_STATE_HOME"] = STATE_HOME.name
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99")
os.environ.setdefault("LSAN_OPTIONS", f"suppressions={ROOT}/tests/leaks.supp:print_suppressions=0")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


def need(*programs):
    """Skips the test unless every program, or file given by an absolute path, is installed."""
    for program in programs:
        if not (os.path.exists(program) if os.path.isabs(program) else shutil.which(program)):
            if os.environ.get("STRICT_SKIPS"):
                raise AssertionError(f"{program} is not installed")
            raise unittest.SkipTest(f"needs {program}")


def need_ocaml_4():
    need("ocamlopt")
    if not run("ocamlopt", "-version").stdout.startswith("4."):
        raise unittest.SkipTest("OCaml 5 switches stacks, so its tables cannot be followed")


def corpus(name):
    if not (CORPUS / name).exists():
        raise unittest.SkipTest("needs the corpus")
    return CORPUS / name


@functools.cache
def private_network():
    """What to put before a command so that nobody can reach its ports, where that can be done.

    Mono's log profiler listens on every interface, and no option stops it.
    """
    for words in ("unshare", "--net"), ("unshare", "--net", "--map-root-user"):
        if not subprocess.run([*words, "true"], capture_output=True).returncode:
            return words
    return ()


def starts_monos_profiler(command):
    """Whether it does so by itself, or in a script. Under proftui the profiler opens no port."""
    line = " ".join(map(str, command))
    return command[0] in ("mono", "bash") and re.search(r"(?<!-- )mono .*--profile=log", line)


def run(*command, cwd=None, env=None, input=None, check=True, timeout=300):
    """Runs a program. Its output comes back as text."""
    # On a busy machine, Mono's own profiler now and then hangs as it shuts down.
    if timeout > MONO_PATIENCE and "mono --profile=log" in " ".join(map(str, command)):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return run(*command, cwd=cwd, env=env, input=input, check=check, timeout=MONO_PATIENCE)
    before = private_network() if starts_monos_profiler(command) else ()
    done = subprocess.run(
        [str(word) for word in (*before, *command)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=input.encode() if isinstance(input, str) else input or b"",
        capture_output=True,
        timeout=timeout,
    )
    done.stdout = done.stdout.decode(errors="surrogateescape")
    done.stderr = done.stderr.decode(errors="surrogateescape")
    if check and done.returncode:
        raise AssertionError(f"{command} gave {done.returncode}: {done.stderr[-4000:]}")
    return done


class Report(dict):
    """A JSON report."""

    def row(self, name):
        rows = [row for row in self["rows"] if row["name"] == name]
        assert rows, f"no row {name!r} among {self.names()[:40]}"
        return rows[0]

    def names(self):
        return [row["name"] for row in self["rows"]]

    def codes(self):
        return [note["code"] for note in self["notes"]]

    def note(self, code):
        texts = [note["text"] for note in self["notes"] if note["code"] == code]
        assert texts, f"no note {code!r} among {self['notes']}"
        return " ".join(texts)


def scratch_folder(add_cleanup):
    folder = Path(tempfile.mkdtemp(prefix="proftui-test-"))
    add_cleanup(shutil.rmtree, folder, ignore_errors=True)
    return folder


class Case(unittest.TestCase):
    """`self.dir` is an empty folder for one test, `self.shared` one for the whole class."""

    @classmethod
    def setUpClass(cls):
        cls.shared = scratch_folder(cls.addClassCleanup)

    def setUp(self):
        self.dir = scratch_folder(self.addCleanup)

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def proftui(self, *arguments, status=0, cwd=None, **options):
        done = run(PROFTUI, *arguments, cwd=cwd or self.dir, check=False, **options)
        allowed = status if isinstance(status, tuple) else (status,)
        self.assertIn(done.returncode, allowed, done.stderr[-4000:])
        return done

    def report(self, *arguments, view="flat", **options):
        done = self.proftui("--report", view, "--format", "json", *arguments, **options)
        return Report(json.loads(done.stdout))

    def refusal(self, *arguments, status=1, **options):
        """The one message of a run that shows nothing."""
        done = self.proftui(*arguments, status=status, **options)
        self.assertEqual(done.stdout, "")
        self.assertEqual(done.stderr.replace(".proftui: ", "").count("proftui: "), 1, done.stderr)
        return done.stderr
