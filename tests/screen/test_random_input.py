"""Random keys, pastes, clicks and sizes never end the viewer, hang it or upset a sanitizer."""

import json
import re
import shutil
from random import Random

import random_profiles
from planted import build_phases
from seeds import seeds
from support import DATA, PROFTUI, run
from terminal import KEYS, ScreenCase

STEPS = 150
# With no slash ever typed, every file that is written lands in the test's own folder.
SETTINGS = "[keys]\nsearch = F2\nquit = F3\n"
SEQUENCES = {
    **KEYS,
    "Home": "\x1bOH",
    "End": "\x1bOF",
    "Shift-Tab": "\x1b[Z",
    "F1": "\x1bOP",
    "/": "\x1bOQ",
}
QUIT = "\x1bOR"
TEXTS = [
    *["a", "ma", ".", "(", "[a-", "\\", "^$", "e|o", "%s%n", "計算", "e\u0301", "w" * 200],
    *["0-0.001", "0.1-", "-0.2", "5-1", "1e30-", "0-0"],
    *[f"out.{ending}" for ending in "txt tsv json svg folded pb.gz proftui".split()],
]
WIDTHS, HEIGHTS = [1, 2, 9, 20, 40, 59, 80, 100, 160, 400], [1, 2, 3, 5, 8, 12, 24, 40, 100]


def sequence_of(key):
    return chr(ord(key[-1]) & 31) if key.startswith("Ctrl-") else SEQUENCES.get(key, key)


def click(random, screen):
    button = random.choice([0, 0, 0, 1, 2, 32, 64, 65])
    x, y = (random.randint(1, size + 2) for size in screen.claimed_size)
    moved = random.choice([x, random.randint(1, x + 20)])
    return f"\x1b[<{button};{x};{y}M\x1b[<{button};{moved};{y}m" * random.randint(1, 2)


class RandomInput(ScreenCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        actions = json.loads(run(PROFTUI, "--describe").stdout)["keys"]
        cls.keys = {a["action"]: a["keys"].split() for a in actions if a["action"] != "quit"}
        cls.prompts = [cls.keys[a][0] for a in "search find type-range correct-own write".split()]
        cls.views = [a["keys"] for a in actions if a["keys"].isdigit()]
        cls.moves = [*cls.keys["down"], *cls.keys["open"], *cls.keys["right"]]

    def strokes(self, random, screen, unpressed):
        """What the user does next. Every action comes up before any comes up again."""
        kind = random.choices(
            ["action", "view", "move", "prompt", "paste", "mouse", "size"], [12, 2, 3, 1, 0.5, 2, 1]
        )[0]
        text = random.choice(TEXTS)
        paste = f"\x1b[200~{text}\n{text}\x1b[201~"
        if kind == "action":
            unpressed += [] if unpressed else random.sample(list(self.keys), len(self.keys))
            keys = [random.choice(self.keys[unpressed.pop()])]
            # Or else the keys that follow would mostly be typed into prompts.
            keys += [random.choice(["Enter", "Esc", "x"])] if keys[0] in self.prompts else []
        elif kind == "prompt":
            ending = random.choice([["Enter"], ["Enter", "y"], ["Esc"], ["Up", "Enter"]])
            keys = [random.choice(self.prompts), random.choice([text, paste]), *ending]
        elif kind == "size":
            screen.claim_size(random.choice(WIDTHS), random.choice(HEIGHTS))
            keys = []
        else:
            choices = {"view": self.views, "move": self.moves, "paste": [paste]}
            keys = [random.choice(choices.get(kind) or [click(random, screen)])]
        return "".join(map(sequence_of, keys))

    def storm(self, seed, *arguments):
        random, unpressed, pictures = Random(f"{seed} {self.id()}"), [], set()
        stand_ins = {"EDITOR": "true", "HOME": str(self.dir), "TMPDIR": str(self.dir)}
        screen = self.open("--config", self.write("settings", SETTINGS), *arguments, env=stand_ins)
        screen.expect_selected("")
        for _ in range(STEPS):
            screen.send(self.strokes(random, screen, unpressed))
            screen.pump(random.choice([0, 0.03, 0.03]))
            pictures.add(screen.received[-200:])
            self.assertIsNone(screen.process.poll(), screen.received[-6000:].decode("latin-1"))
        self.assertGreater(len(pictures), 5)

        screen.claim_size(80, 24)
        screen.press("Esc", "Esc", "Esc", SEQUENCES["F1"]).expect("Any other key closes this")
        screen.press("Esc", QUIT)

        def has_quit():
            if re.search("y/n$", screen.text()):
                screen.press("n" if "Write it" in screen.text() else "y").pump(1)
            return screen.process.poll() is not None

        screen.until(has_quit, "the viewer quit")
        self.assertEqual(screen.status(), 0, screen.received[-6000:].decode("latin-1"))
        self.assertTrue(screen.is_restored())
        screen.close()

    def storms(self, arguments_for):
        for seed in seeds(1):
            with self.subTest(seed=seed):
                self.storm(seed, *arguments_for(Random(seed)))

    def test_stacks_with_a_base(self):
        def two_scripts(random):
            old, new = (self.write(n, random_profiles.perf_script(random)[0]) for n in "ab")
            return "--base", old, new

        self.storms(two_scripts)

    def test_arcs_with_source(self):
        run(build_phases(self.dir, "-pg"), 3, 3, cwd=self.dir)
        self.storms(lambda _: ["gmon.out", "phases"])

    def test_heap_shots(self):
        self.storms(lambda _: [shutil.copy(DATA / "samples/mlpd-built-v15.mlpd", self.dir)])

    def test_any_sample(self):
        samples = shutil.copytree(DATA / "samples", self.dir / "samples")

        def one_sample(random):
            path = random.choice(sorted(p for p in samples.iterdir() if p.suffix != ".syms"))
            symbols = path.with_suffix(".syms")
            return path, *(["-S", symbols] if symbols.exists() else [])

        self.storms(one_sample)

    def test_a_live_run(self):
        program = build_phases(self.dir)
        self.storms(lambda _: ["-m", "wall", "--", program, 0, 0, self.dir / "gate"])
