"""Fails if an include runs against the layers of docs/architecture.md, or a C file is too long."""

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
    "load": ["model", "symbols"],
    "live": ["load"],
    "query": ["model", "symbols"],
    "report": ["query"],
    "engine": ["live", "report"],
    "ui": ["engine"],
    "main": ["ui"],
}


def within_reach(layer: str) -> set[str]:
    return {layer}.union(*map(within_reach, USES[layer]))


def layer_of(path: Path) -> str:
    parts = path.parts
    return "ui" if parts[0] == "ui" else parts[1] if len(parts) > 2 else "main"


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
        places = [folder / include[1] for folder in (root / path.parent, root, root / "src")]
        found = next((place.resolve() for place in places if place.exists()), None)
        if found and (used := layer_of(found.relative_to(root))) not in within_reach(layer):
            yield f"{path}:{number}: {layer} may not use {used}"


def main() -> int:
    root = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT
    files = sorted(path for top in ("src", "ui") for path in (root / top).rglob("*.[ch]"))
    found = [fault for path in files for fault in faults(root, path.relative_to(root))]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found or not files else 0


if __name__ == "__main__":
    sys.exit(main())
