"""Files large enough to be read ahead: the same on any number of cores, and from a pipe."""

import json
import os
import random
import struct
from collections import Counter

from cli import perf_files as perf
from cli.test_perf_built import EMIT, MAIN, PARSE, SCAN, SYMBOLS, program
from mlpd_writer import SECOND, Buffer, header
from support import PROFTUI, Case, run

SIZE = 7 << 20


class Large(Case):
    def stacks(self, content, *options):
        """By every way of reading it, which must all agree."""
        path = self.write("large", content)
        one_core = "taskset", "-c", min(os.sched_getaffinity(0))

        def outputs(*asked):
            command = PROFTUI, *options, *asked
            return [
                run(*command, path, cwd=self.dir).stdout,
                run(*one_core, *command, path, cwd=self.dir).stdout,
                run(*command, "-", cwd=self.dir, input=content).stdout,
            ]

        reports = [json.loads(text) for text in outputs("-r", "flat", "--format", "json")]
        self.assertEqual(reports[0], reports[1])
        self.assertEqual(reports[0]["rows"], reports[2]["rows"])
        self.codes = [note["code"] for note in reports[0]["notes"]]
        folded = outputs("--export", "folded")
        self.assertEqual(folded[1:], folded[:1] * 2)
        return {line.split(" ")[0]: int(line.split(" ")[1]) for line in folded[0].splitlines()}


class Mono(Large):
    @classmethod
    def setUpClass(cls):
        """A few kinds of buffer, which are repeated at later times. One is longer than a chunk."""
        super().setUpClass()
        dice, kinds = random.Random(7), []
        for events in 2, 900, 9000, 12000, 14000, 150000:
            b, stack, calls, sizes = Buffer(17), [], Counter(), Counter()
            allocating = 0.9 if events == 9000 else 0.01
            for _ in range(events):
                b.wait(dice.choice((1, 90, 200, 16383, 16384)) if dice.random() < 0.05 else 3)
                if dice.random() < allocating:
                    methods = dice.choices((1, 2, 3), k=dice.randint(1, 4))
                    b.allocate(1, 24, methods)
                    sizes[";".join(f"m{method}" for method in methods)] += 24
                elif len(stack) > dice.randrange(5):
                    b.leave(stack.pop())
                else:
                    stack.append(dice.randrange(3) + len(stack) + 1)
                    b.enter(stack[-1])
                    calls[";".join(f"m{method}" for method in stack)] += 1
            while stack:
                b.leave(stack.pop())
            kinds.append((b, calls, sizes))
        names = Buffer(17)
        for number in range(1, 9):
            names.jit(number, f"m{number}")
        # A name that looks like the start of a buffer of calls.
        names.jit(9, "\x01LPM" + "#\x01\x01" * 40)
        cls.parts = [(header(17, "log:calls,alloc"), Counter(), Counter())]
        while sum(len(part[0]) for part in cls.parts) < SIZE:
            b, calls, sizes = dice.choices(kinds, (5, 5, 5, 5, 5, 1))[0]
            names.start = b.start = len(cls.parts) * SECOND
            cls.parts.append((bytes(names) + bytes(b), calls, sizes))

    def check(self, parts):
        content = b"".join(part[0] for part in parts)
        for metric, at in ("calls", 1), ("alloc-bytes", 2):
            expected = sum((part[at] for part in parts), Counter())
            self.assertEqual(self.stacks(content, "-m", metric), expected)

    def test_calls_and_allocations(self):
        self.check(self.parts)
        self.assertNotIn("damaged", self.codes)

    def test_damage_and_a_cut_end(self):
        parts = list(self.parts)
        for at in range(len(parts) - 5, 10, -15):
            parts[at] = bytes(len(parts[at][0])), Counter(), Counter()
        self.check([*parts, (b"\x01LPM\x10", Counter(), Counter())])
        self.assertIn("damaged", self.codes)


class Perf(Large):
    def test_samples_that_come_before_their_mapping(self):
        """Each round has two CPUs' records, and the second's has the first's mapping."""
        self.write("tool.syms", SYMBOLS)
        dice, recording = random.Random(7), program(fields=perf.PLAIN | perf.RAW)
        expected, size = Counter(), 0
        for pid in range(100, 10000):
            if size > SIZE:
                break
            for time in range(pid * 100 + 1, pid * 100 + 41):
                padding = dice.choice((4, 100, 9004, 60004))
                name, stack = dice.choice((("parse;scan", (SCAN, PARSE + 9)), ("emit", (EMIT,))))
                tail = struct.pack("<I", padding) + bytes(padding)
                recording.sample(*stack, MAIN + 9, pid=pid, time=time, tail=tail)
                expected["main;" + name] += 1
                size += padding
            recording.map("/opt/example/tool", MAIN, 0x1000, 0x1000, pid=pid, time=pid * 100)
            recording.round()
        for content in recording.file(), recording.piped():
            self.assertEqual(self.stacks(content, "-S", "tool.syms"), expected)
