"""Fails if an include runs against the layers of docs/architecture.md, a C file is too long,
or two structs share a name."""

import re
import sys
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parent.parent
MOST_LINES = 600
CURSES = re.compile(r"(^|/)(n?curses|term|panel)\.h$")
# A layer may also use whatever those that it names may use. "main" is the files directly in src/.
USES: dict[str, list[str]] = {
    "base": [],
    "model": ["base"],
    "symbols": ["base"],
    "pprof": ["model"],
    "load": ["model", "symbols", "pprof", "mono_agent"],
    "agent": [],
    "mono_agent": [],
    "live": ["load", "agent", "mono_agent"],
    "runtimes": ["live"],
    "query": ["model", "symbols"],
    "report": ["query", "pprof"],
    "engine": ["live", "report"],
    "ui": ["engine"],
    "main": ["ui"],
}
# Within a layer, each of these folders may use only those before it.
STAGES: dict[str, list[str]] = {
    "agent": ["shared", "library"],
    "symbols": ["file", "table", "source", "unwind"],
    "query": ["labels", "stacks", "arcs", "heap", "views"],
}


def within_reach(layer: str) -> set[str]:
    return {layer}.union(*map(within_reach, USES[layer]))


def layer_of(path: Path) -> str:
    parts = path.parts
    return "ui" if parts[0] == "ui" else parts[1] if len(parts) > 2 else "main"


def stage_of(path: Path) -> int:
    stages = STAGES.get(layer_of(path), [])
    return stages.index(path.parent.name) if path.parent.name in stages else -1


def faults(root: Path, path: Path) -> Iterator[str]:
    layer, lines = layer_of(path), (root / path).read_text().splitlines()
    if layer not in USES:
        yield f"{path}: '{layer}' is not a layer"
        return
    if len(lines) > MOST_LINES:
        yield f"{path}: has {len(lines)} lines; split it below {MOST_LINES}"
    for number, line in enumerate(lines, 1):
        include = re.match(r'\s*#\s*include\s*["<](.*?)[">]', line)
        if not include:
            continue
        if CURSES.search(include[1]) and layer != "ui":
            yield f"{path}:{number}: only ui/ may use curses"
        if include[1].startswith("agent/library/") and layer != "agent":
            yield f"{path}:{number}: the agent's library is not linked into proftui"
        places = [folder / include[1] for folder in (root / path.parent, root, root / "src")]
        found = next((place.resolve() for place in places if place.exists()), None)
        if not found:
            continue
        used = found.relative_to(root)
        if layer_of(used) not in within_reach(layer):
            yield f"{path}:{number}: {layer} may not use {layer_of(used)}"
        elif layer_of(used) == layer and 0 <= stage_of(path) < stage_of(used):
            yield f"{path}:{number}: {path.parent.name} may not use {used.parent.name}"


def shared_names(root: Path, files: list[Path]) -> Iterator[str]:
    first: dict[str, Path] = {}
    for path in files:
        for name in re.findall(r"^struct (\w+) \{", (root / path).read_text(), re.M):
            if first.setdefault(name, path) != path:
                yield f"{path}: struct {name} is something else in {first[name]}"


def main() -> int:
    root = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT
    files = sorted(path for top in ("src", "ui") for path in (root / top).rglob("*.[ch]"))
    files = [path.relative_to(root) for path in files]
    found = [fault for path in files for fault in faults(root, path)]
    found += shared_names(root, files)
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found or not files else 0


if __name__ == "__main__":
    sys.exit(main())
