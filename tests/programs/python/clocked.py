"""Never sleeps, and by the clock spends the first quarter of every 4 ms in `first`."""

import time


def spin(until):
    while time.monotonic() < until:
        pass


def first(start):
    spin(start + 0.001)


def second(start):
    spin(start + 0.004)


def frames():
    start = time.monotonic()
    for frame in range(400):
        first(start + frame * 0.004)
        second(start + frame * 0.004)


frames()
