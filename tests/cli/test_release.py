"""A script written against a release keeps working: its options, statuses, JSON and TSV hold."""

import gzip
import json
import re
from pathlib import Path

from release.record import run
from support import PROFTUI, ROOT, Case

# Results that a release got wrong: a pattern on the command line, a pattern on the place in the
# output, and why it changed. Nothing else may differ.
CORRECTIONS = [
    (r"--describe", r"/output/options/split-unknown is gone", "It is now the only way."),
    (
        r"-r threads",
        r"/output/(rows/\d+/waiting|\d+/10): '?[\d.]+'? became '?[\d.]",
        "A thread's waiting held the time that it was ready to run, unlike the header's.",
    ),
    (
        r"-r threads",
        r"/output/spread/imbalance: .* became None",
        "Threads that do different jobs were given an imbalance.",
    ),
    (
        r"(live-perf.proftui|runs.proftui|saved-perf.data) .*-m wall .*--by (line|module)",
        r"/output/rows(: |/4/name: '\[unknown\]' became '\[not sampled\]')",
        "Time with no sample shared the row of code whose line or module is unknown.",
    ),
    (
        r"^gmem-leaks.out",
        r"/output/(rows/\d+/recursive|\d+/9): .?[Tt]rue",
        "Different functions with no name were called recursive.",
    ),
    (
        r"pprof-gopher.pb folded-editor.txt",
        r"/output/metrics/samples/samples",
        "The number of samples depended on the order of the inputs.",
    ),
    (
        r"--base gmem-leaks.out",
        r"/output/rows",
        "Code with no name was compared with that of another module.",
    ),
    (
        r"mlpd",
        r"/output/(rows/\d+/module: None|\d+/1: '') became '[\w.]+\.(exe|dll)'",
        "The methods of a Mono log had no assembly.",
    ),
    (
        r"mlpd.* --by (module|file|line)",
        r"/output/(rows|notes/no-symbols is gone)",
        "All assemblies of a Mono log shared one row.",
    ),
]

# perf-zstd-pipe.data names libc by its build id, so its runs were recorded with these symbols.
ITS_LIBC = Path("/usr/lib/debug/.build-id/93/ac61ec5a8eb1396f9fbd350e3169a558528a40.debug")


def differences(old, new, place=""):
    """The places where `new` lacks or changes something of `old`. It may hold more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key in new:
                yield from differences(old[key], new[key], f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new)):
            yield from differences(before, after, f"{place}/{index}")
    elif old != new or type(old) is not type(new):
        yield f"{place}: {old!r:.200} became {new!r:.200}"


def description(text):
    described = json.loads(text)
    options = {
        option["long"]: {
            "short": option["short"],
            "takes_argument": option["argument"] is not None,
            "choices": dict.fromkeys(option["choices"]),
        }
        for option in described["options"]
    }
    return {
        "options": options,
        "notes": {note["code"]: dict.fromkeys(note) for note in described["notes"]},
        "key_fields": dict.fromkeys(described["keys"][0]),
    }


def contract(arguments, text):
    """What a script can rely on. The words and the order of notes are for people."""
    if not text:
        return None
    if "--describe" in arguments:
        return description(text)
    if "json" in arguments:
        report = json.loads(text)
        report["notes"] = {note["code"]: dict.fromkeys(note) for note in report["notes"]}
        report["metrics"] = {metric["name"]: metric for metric in report["metrics"]}
        return report
    lines = [line.split("\t") for line in text.splitlines()]
    if "info" in arguments:
        facts = {}
        for section, key, value in lines:
            facts.setdefault(f"{section}.{key}", []).append(value)
        return facts
    return [dict(enumerate(line)) for line in lines]


def is_corrected(command, difference):
    return any(
        re.search(commands, command) and re.match(places, difference)
        for commands, places, _ in CORRECTIONS
    )


class Release(Case):
    def test_every_recorded_run_gives_what_it_gave(self):
        recordings = sorted((ROOT / "tests/release").glob("*.jsonl.gz"))
        runs = [json.loads(line) for path in recordings for line in gzip.open(path)]
        self.assertGreater(len(runs), 700)
        broken = []
        for old in runs:
            if old["arguments"][:1] == ["perf-zstd-pipe.data"] and not ITS_LIBC.exists():
                continue
            arguments, command = old["arguments"], " ".join(old["arguments"])
            before, after = (
                {"status": entry["status"], "output": contract(arguments, entry["output"])}
                for entry in (old, run(PROFTUI, arguments))
            )
            changes = [d for d in differences(before, after) if not is_corrected(command, d)]
            broken += [f"{command}: {change}" for change in changes[:3]]
        self.assertFalse(broken, "\n".join(broken[:60]))

    def test_an_added_field_is_no_break_and_a_changed_one_is(self):
        old = {"rows": [{"self": 1, "calls": None}]}
        self.assertFalse(list(differences(old, {"rows": [{"self": 1, "calls": None, "new": 2}]})))
        for rows in ([{"self": 2, "calls": None}], [{"self": 1, "calls": 0}], [{"self": 1}], []):
            self.assertTrue(list(differences(old, {"rows": rows})), rows)
