"""Remakes screenshots/ from the real program on profiles that it records here and now."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from picture import DARK, LIGHT, Colour, cells_of, picture  # noqa: E402
from planted import build_convoy  # noqa: E402
from support import DATA, PROFTUI, PROGRAMS, ROOT, run  # noqa: E402
from terminal import Terminal  # noqa: E402

OUT = ROOT / "screenshots"
BUILD = "cc -O2 -g -pg -fno-math-errno raytrace.c -o raytrace -lm".split()
SLOW = "sqrt(x * x + y * y + z * z - along * along) / s->radius > 1"
FAST = "x * x + y * y + z * z - along * along > s->radius * s->radius"


def start(folder: Path, *arguments: str, size: tuple[int, int] = (96, 24)) -> Terminal:
    return Terminal([PROFTUI, *arguments], folder, size)


def save(screen: Terminal, name: str, sign: str, theme: tuple[Colour, Colour] = DARK) -> None:
    screen.expect(sign)
    while screen.pump(0.4):
        continue
    picture(cells_of(screen), theme).quantize(256).save(OUT / f"{name}.png", optimize=True)
    print(f"screenshots/{name}.png")


def an_optimisation(folder: Path) -> None:
    run(*BUILD, cwd=folder)
    run("./raytrace", cwd=folder)
    screen = start(folder, "gmon.out")
    save(screen, "flat", "Called by")
    save(screen.press("Enter", "e"), "callers", "main")
    save(screen.press("Backspace", "6"), "source", "Line")
    save(screen.press("a"), "assembly", "Instruction")
    save(screen.press("9"), "info", "unsampled")
    save(screen.press("1", "/trace", "Enter", "3", "e"), "callees", "in_shadow", LIGHT)
    screen.press("1").expect("Called by")
    source = folder / "raytrace.c"
    source.write_text(source.read_text().replace(SLOW, FAST))
    run(*BUILD, cwd=folder)
    run("./raytrace", cwd=folder)
    screen.expect("Reloaded")
    save(screen.press("d"), "diff", "Change")
    assert "within noise" not in screen.text(), "the demo is too short to show its gain"
    screen.close()


def containers(folder: Path) -> None:
    run("g++", "-O2", "-g", PROGRAMS / "views/index.cpp", "-o", "index", "-pthread", cwd=folder)
    run(
        *"perf record -N -e cpu-clock:u -F 999 --call-graph dwarf -o perf.data ./index".split(),
        cwd=folder,
    )
    screen = start(folder, "perf.data", size=(132, 28))
    save(screen, "wide", "Called by")
    save(screen.press("/count_words", "Enter", "4", "e"), "tree", "▾ .*count_words")
    save(screen.press("5"), "flame", "▏")
    screen.close()
    screen = start(folder, "perf.data")
    save(screen.press("c", "/count_words", "Enter", "6", "Right"), "own", "▾ +counts")
    screen.close()


def a_convoy(folder: Path) -> None:
    screen = start(folder, "--", f"./{build_convoy(folder).name}", size=(96, 22))
    screen.expect("finished")
    save(screen, "waiting", "held by")
    screen.close()


def a_stall(folder: Path) -> None:
    run("gcc", "-O1", "-g", PROGRAMS / "live/stalls.c", "-o", "server", cwd=folder)
    screen = start(folder, "-m", "cpu-clock", "--", "./server", "idle", "3", size=(96, 20))
    screen.expect("finished")
    screen.press("8").expect("Mostly in")
    save(screen.press("Down", "Enter"), "timeline", "5 Timeline")
    screen.close()


def a_native_heap(folder: Path) -> None:
    run("g++", "-O2", "-g", PROGRAMS / "views/index.cpp", "-o", "index", "-pthread", cwd=folder)
    screen = start(folder, "-m", "peak-bytes", "--", "./index", size=(96, 18))
    save(screen, "memory", "finished")
    screen.close()


def ranks(folder: Path) -> None:
    run("mpicc.mpich", "-g", "-pg", PROGRAMS / "gmon/ranks.c", "-o", "ranks", cwd=folder)
    screen = start(folder, "--", "mpiexec.mpich", "-n", "2", "./ranks", size=(120, 14))
    screen.expect("finished")
    save(screen.press("7"), "threads", "rank 1")
    screen.close()


def a_leak(folder: Path) -> None:
    run("mcs", "-out:till.exe", PROGRAMS / "views/Leak.cs", cwd=folder)
    run("mono", "--profile=log:heapshot", "till.exe", cwd=folder)
    screen = start(folder, "output.mlpd", size=(110, 18))
    screen.expect("Receipt")
    save(screen, "heap", "Growth")
    screen.close()


def a_live_run(folder: Path) -> None:
    run(*BUILD, cwd=folder)
    screen = start(folder, "-m", "cpu-clock", "--", "./raytrace", size=(96, 22))
    screen.expect("nearest_hit")
    frames = []
    while not frames or "finished" not in screen.text():
        time.sleep(0.15)
        while screen.pump(0.02):
            continue
        frames.append(cells_of(screen))
    images = [picture(frame).quantize(128) for frame in frames]
    pauses = [200] * (len(images) - 1) + [2500]
    images[0].save(
        OUT / "live.gif", save_all=True, append_images=images[1:], duration=pauses, loop=0
    )
    print("screenshots/live.gif")
    screen.close()


def main() -> None:
    OUT.mkdir(exist_ok=True)
    scenes = an_optimisation, containers, a_convoy, a_stall, a_native_heap, ranks, a_leak
    for scene in *scenes, a_live_run:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(DATA / "demo", folder, dirs_exist_ok=True)
            scene(Path(folder))


if __name__ == "__main__":
    main()
