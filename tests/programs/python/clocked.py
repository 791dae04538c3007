"""Never sleeps, and by the clock spends the first quarter of every 4 ms in `first`."""

import time

CLOCK_MONOTONIC_COARSE = 6


def spin(until):
    while time.monotonic() < until:
        pass


def first(start):
    spin(start + 0.001)


def second(start):
    spin(start + 0.004)


def frames():
    # The coarse clock moves on a tick. The ticks then fall well inside `second`.
    before = time.clock_gettime(CLOCK_MONOTONIC_COARSE)
    while time.clock_gettime(CLOCK_MONOTONIC_COARSE) == before:
        pass
    start = time.monotonic() - 0.0025
    for frame in range(400):
        first(start + frame * 0.004)
        second(start + frame * 0.004)


frames()
