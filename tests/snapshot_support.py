"""Holding a snapshot against what it was made from."""

import gzip
import json
import re
import struct
import zlib

from support import run

OWN_TAG = b"\xc2\x3e"
VARIANTS = [
    ["--report", "flat"],
    ["--report", "flat", "--inline", "--wrappers", "--idle", "--split-unknown"],
    ["--report", "flat", "--by", "line"],
    ["--report", "flat", "--by", "type"],
    ["--report", "flat", "--own", "--by", "module"],
    ["--report", "tree", "--min", "0", "--inline"],
    ["--report", "callers"],
    ["--report", "source"],
    ["--report", "threads"],
]


def ask(case, inputs, words):
    """All that the user gets, but for the input's name in a refusal."""
    done = case.proftui("--format", "json", *words, *inputs, status=(0, 1))
    if done.returncode:
        return re.sub(r"^proftui: [^:]*: ", "", done.stderr)
    return json.loads(done.stdout)


def questions_for(case, inputs):
    """Every view of every metric, some ranges of time, and the source of the costliest."""
    head = case.report(*inputs, view="info")
    questions = [["--report", "heap"], ["--report", "heap", "--shot", "1", "--holders", "."]]
    for metric in head["metrics"]:
        variants = VARIANTS if metric["name"] == head["metric"] else VARIANTS[:1] + VARIANTS[-2:]
        questions += [["-m", metric["name"], *words] for words in variants]
        if head["duration"]:
            span = f"{head['duration'] * 0.3:.6f}-{head['duration'] * 0.7:.6f}"
            questions.append(["-m", metric["name"], "--report", "threads", "--time", span])
    return questions


def all_reports(case, inputs, questions):
    return {" ".join(words): ask(case, inputs, words) for words in questions}


def info_of(case, inputs):
    """Without what tells of the snapshot itself."""
    report = case.report(*inputs, view="info")
    made_from = report["info"].pop("snapshot", {}).get("made_from")
    report["info"]["files"] = made_from or report["info"]["files"]
    return report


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


def replaced(path, old, new):
    """The snapshot, uncompressed, with other bytes of the same length and its checksums mended."""
    assert len(old) == len(new)
    data = bytearray(gzip.decompress(path.read_bytes()).replace(old, new))
    for start, end in own_fields(data)[1:]:
        struct.pack_into("<I", data, start, zlib.crc32(data[start + 4 : end]))
    return bytes(data)
