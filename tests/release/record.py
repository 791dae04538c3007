"""Records what a release prints for data/samples, for tests/cli/test_release.py.

    python3 tests/release/record.py RELEASED_PROGRAM tests/release/NAME.jsonl.gz

It also records what the release prints for its own files in tests/release/NAME: see `store`.
"""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator

SAMPLES = Path(__file__).resolve().parents[2] / "data/samples"
VIEWS = ["flat", "callers", "callees", "tree", "source", "threads", "heap", "info"]
CHOICES = [
    "--by module",
    "--by file",
    "--by line",
    "--by type",
    "--by process -r threads",
    "-s total",
    "-s calls",
    "-s name",
    "-n 3",
    "--filter a",
    "--focus ^[a-m]",
    "--ignore ^[n-z]",
    "--hide ^[a-h]",
    "--inline",
    "--wrappers",
    "--idle",
    "--time 0.01-0.2",
    "-t 1",
    "-f main -r callees",
    "-f main -r threads",
    "-f nosuchfunction -r callers",
    "-m nosuchmetric",
    "-r tree --invert --min 0",
    "-r tree --fold-recursion --depth 3",
    "-r heap --shot 1",
    "-r heap --base-shot 1",
]
STORED_CHOICES = [
    "-r flat --idle",
    "-r tree --min 0 --inline",
    "-r callers",
    "-r source",
    "-r threads",
    "-r heap",
    "--by line",
    "--time 0.05-0.15",
]
# The C library's functions have names only on a machine with the same build, so they are left out.
OWN_ROWS = r"^(main|deep|spin|listen_for_end|\[(?!unknown).*\])$"
SAVED_CHOICES = [
    f"--idle --filter {OWN_ROWS}",
    f"--time 0.05-0.15 --filter {OWN_ROWS}",
    "--idle --by module",
    "-r threads",
]
COMMAND_LINES = [
    "--no-such-option",
    "--by nothing folded-editor.txt",
    "--top x folded-editor.txt",
    "--time 3 folded-editor.txt",
    "--focus ( folded-editor.txt",
    "-r flat --export svg folded-editor.txt",
    "--save x folded-editor.txt",
    "--base-exe x folded-editor.txt",
    "-p 1 folded-editor.txt",
    "--call-graph nothing -- true",
    "--",
    "no-such-file",
    "gmon-x86-64.syms",
    "--format json folded-editor.txt --base folded-editor.txt",
    "--format json pprof-gopher.pb folded-editor.txt",
    "--describe",
]


def run(program: Path, arguments: list[str]) -> dict[str, Any]:
    # With no home there is no build-id cache, whose files differ from one machine to the next.
    done = subprocess.run(
        [program, *arguments],
        cwd=SAMPLES,
        env={**os.environ, "HOME": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    return {"arguments": arguments, "status": done.returncode, "output": done.stdout}


def runs_of_sample(program: Path, sample: Path) -> Iterator[dict[str, Any]]:
    symbols = sample.with_suffix(".syms")
    # The symfs keeps this machine's libraries out.
    given = [sample.name, "--symfs", ".", *(["-S", symbols.name] if symbols.exists() else [])]
    for view in VIEWS:
        for form in ("json", "tsv"):
            yield run(program, [*given, "-r", view, "--format", form])
    info = json.loads(run(program, [*given, "-r", "info", "--format", "json"])["output"])
    metrics = [f"-m {metric['name']}" for metric in info["metrics"]]
    for choice in [*CHOICES, *metrics, f"--base {sample.name}"]:
        yield run(program, [*given, "--format", "json", *choice.split()])


def runs_of_stored(program: Path, file: Path) -> Iterator[dict[str, Any]]:
    given = [os.path.relpath(file, SAMPLES), "--format", "json"]
    choices = STORED_CHOICES
    if file.suffix == ".data":
        given += ["--symfs", ".", "-S", os.path.relpath(file.with_suffix(".syms"), SAMPLES)]
        choices = SAVED_CHOICES
    info = run(program, [*given, "-r", "info"])
    if file.suffix != ".data":
        yield info
        yield run(program, given)
    for metric in json.loads(info["output"])["metrics"]:
        for choice in choices:
            yield run(program, [*given, "-m", metric["name"], *choice.split()])


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    runs = [run(program, line.split()) for line in COMMAND_LINES]
    for sample in sorted(SAMPLES.iterdir()):
        if sample.suffix != ".syms":
            runs += runs_of_sample(program, sample)
    for file in sorted(Path(sys.argv[2].removesuffix(".jsonl.gz")).resolve().glob("*")):
        if file.suffix not in (".syms", ".ini"):
            runs += runs_of_stored(program, file)
    text = "".join(json.dumps(entry) + "\n" for entry in runs)
    Path(sys.argv[2]).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
