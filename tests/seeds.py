"""The seeds of the tests that are random. SEEDS=100-199 tries others."""

import os


def seeds(count):
    first, _, last = os.environ.get("SEEDS", f"1-{count}").partition("-")
    return range(int(first), int(last or first) + 1)
