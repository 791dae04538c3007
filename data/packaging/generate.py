"""Writes the manual page or a shell's completions from the output of `proftui --describe`.

    generate.py man|bash|zsh|fish VERSION < DESCRIPTION
"""

import itertools
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable

HERE = Path(__file__).parent
Description = dict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Option:
    long: str
    short: str
    argument: str
    choices: list[str]
    group: str
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.short}"] * bool(self.short) + [f"--{self.long}"]

    @property
    def takes(self) -> str:
        """What can be offered for its argument."""
        if self.choices:
            return "choice"
        kinds = {"": "nothing", "FILE": "file", "PATH": "file", "DIR": "folder", "PID": "pid"}
        return kinds.get(self.argument, "text")

    @property
    def summary(self) -> str:
        return self.help.split(". ")[0].rstrip(".")


def options_of(description: Description) -> list[Option]:
    return [
        Option(
            entry["long"],
            entry["short"] or "",
            entry["argument"] or "",
            entry["choices"] or [],
            entry["group"],
            entry["help"],
        )
        for entry in description["options"]
    ]


def fill(template: str, **parts: str) -> str:
    text = (HERE / template).read_text()
    for name, part in parts.items():
        text = text.replace(f"@{name.upper()}@", part)
    return text


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")
    text = text.replace("~", r"\(ti").replace("^", r"\(ha")
    return r"\&" + "".join(c if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)


def roff_list(entries: Iterable[tuple[str, str, str]]) -> str:
    """From each entry's group, term (in roff already) and meaning."""
    lines = []
    for group, members in itertools.groupby(entries, lambda entry: entry[0]):
        lines += [f".SS {roff(group)}"] * bool(group)
        lines += [f".TP\n{term}\n{roff(meaning)}" for _, term, meaning in members]
    return "\n".join(lines)


def bold(text: str) -> str:
    return rf"\fB{roff(text)}\fR"


def manual_term(option: Option) -> str:
    argument = "|".join(map(bold, option.choices)) or rf"\fI{roff(option.argument)}\fR"
    return ", ".join(map(bold, option.spellings)) + f" {argument}" * bool(option.argument)


def manual(description: Description, version: str) -> str:
    return fill(
        "proftui.1.in",
        version=version,
        options=roff_list((o.group, manual_term(o), o.help) for o in options_of(description)),
        keys=roff_list(
            (k["group"], bold(k["keys"]), f"{k['help']} ({k['action']})")
            for k in description["keys"]
        ),
        notes=roff_list(("", bold(n["code"]), n["meaning"]) for n in description["notes"]),
    )


def bash(options: list[Option]) -> str:
    def offer(option: Option) -> str:
        return {
            "choice": f"-W '{' '.join(option.choices)}'",
            "file": "-f",
            "folder": "-d",
            "pid": '-W "$(cd /proc && echo [0-9]*)"',
            "text": "-W ''",
        }[option.takes]

    cases = [f"    {'|'.join(o.spellings)}) offer=({offer(o)}) ;;" for o in options if o.argument]
    names = " ".join(f"--{option.long}" for option in options)
    return fill("completion.bash.in", cases="\n".join(cases), names=names)


def zsh(options: list[Option]) -> str:
    lines = []
    for option in options:
        action = {
            "choice": f"({' '.join(option.choices)})",
            "file": "_files",
            "folder": "_files -/",
            "pid": "_pids",
        }.get(option.takes, " ")
        argument = f":{option.argument.lower()}:{action}" * bool(option.argument)
        summary = "".join(f"\\{c}" if c in "\\[]:" else c for c in option.summary)
        for spelling in option.spellings:
            joiner = ("=" if spelling.startswith("--") else "+") * bool(option.argument)
            rule = f"*{spelling}{joiner}[{summary}]{argument}".replace("'", "'\\''")
            lines.append(f"    '{rule}' \\")
    return fill("completion.zsh.in", options="\n".join(lines))


def fish(options: list[Option]) -> str:
    lines = []
    for option in options:
        offer = {
            "nothing": "",
            "choice": f" -x -a '{' '.join(option.choices)}'",
            "file": " -r -F",
            "folder": " -x -a '(__fish_complete_directories)'",
            "pid": " -x -a '(__fish_complete_pids)'",
            "text": " -x",
        }[option.takes]
        short = f" -s {option.short}" * bool(option.short)
        summary = option.summary.replace("\\", "\\\\").replace("'", "\\'")
        lines.append(f"complete -c proftui{short} -l {option.long}{offer} -d '{summary}'\n")
    return "".join(lines)


def main() -> None:
    kind, version = sys.argv[1:]
    description = json.load(sys.stdin)
    if kind == "man":
        text = manual(description, version)
    else:
        text = {"bash": bash, "zsh": zsh, "fish": fish}[kind](options_of(description))
    sys.stdout.buffer.write(text.encode())


if __name__ == "__main__":
    main()
