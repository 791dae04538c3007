"""Holding a snapshot against what it was made from."""

import json
import re
import shutil

from support import PROFTUI, PROGRAMS, run

EVERY_ANSWER = PROFTUI.parent / "tools/every_answer"
LEDGER = PROGRAMS / "snapshots/ledger.c"


def every_answer(folder, *arguments):
    """A list of questions with their answers. Info loses what tells of the snapshot itself."""
    _, info, *rest = run(EVERY_ANSWER, *arguments, cwd=folder).stdout.split("\f")
    report = json.loads(info.partition("\n")[2])
    if "snapshot" in report["info"]:
        report["info"]["files"] = report["info"].pop("snapshot").get("made_from", [])
    return [json.dumps(report, indent=1), *rest]


def build_ledger(folder, *flags):
    """From a copy of its source, so that a test can remove both."""
    folder.mkdir(parents=True, exist_ok=True)
    source = shutil.copy(LEDGER, folder)
    run("gcc", "-O2", "-g", "-pthread", *flags, source, "-o", folder / "ledger")
    return folder / "ledger"


def pprof_totals(path):
    """Each sample type's total as `go tool pprof` reads it, in seconds where it is a time."""
    text = run("go", "tool", "pprof", "-symbolize=none", "-raw", path).stdout
    heading, *lines = text.split("Samples:\n")[1].split("Locations\n")[0].splitlines()
    types = re.findall(r"(\S.*?)/(count|nanoseconds|bytes|millionths)(?:\[dflt\])?", heading)
    rows = [line.split(":")[0].split() for line in lines]
    scales = {"nanoseconds": 1e9, "millionths": 1e6}
    return {
        name: sum(int(row[column]) for row in rows) / scales.get(unit, 1)
        for column, (name, unit) in enumerate(types)
    }


def number_at(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def own_fields(data):
    """Where the bytes of each of our fields start and end, in an uncompressed snapshot."""
    at, found = 0, []
    while at < len(data):
        tag, at = number_at(data, at)
        value, at = number_at(data, at)
        if tag >> 3 == 1000:
            found.append((at, at + value))
        at += value if tag & 7 == 2 else 0
    return found
