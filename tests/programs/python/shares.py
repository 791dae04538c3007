"""Spends 0.4, 0.2 and 0.1 s of CPU time in three functions and 0.5 s in brief calls, then sleeps.

Given a file's name, it makes that file, and starts once it has been removed.
"""

import os
import sys
import time
import zlib

PACKED = zlib.compress(bytes(range(251)) * 2000)


def score(end):
    total = 0
    while time.thread_time() < end:
        total += 7**30000 % (total + 11)  # the hot line
    return total


class Ledger:
    def entrées(self, end):
        while time.thread_time() < end:
            yield sum(range(30000))


def tally(end):
    return list(Ledger().entrées(end))


def unpack(end):
    while time.thread_time() < end:
        zlib.decompress(PACKED)  # the native call


def a_3(n):
    return n + 1


def a_2(n):
    return a_3(n) + a_3(n)


def a_1(n):
    return a_2(n)


def b_2(n):
    return n * 2


def b_1(n):
    return b_2(n) + b_2(n)


def c_2(n):
    return -n


def c_1(n):
    return max((n, 1), key=c_2)


def calls(end):
    while time.thread_time() < end:
        for n in range(2000):
            a_1(n)
            b_1(n)
            c_1(n)


def warm_up(end):
    """From outside, a new process has Python's frames only once it has been found."""
    while time.thread_time() < end:
        sum(range(30000))


def nap():
    time.sleep(0.15)  # the wait


def main():
    if len(sys.argv) > 1:
        open(sys.argv[1], "w").close()
        while os.path.exists(sys.argv[1]):
            time.sleep(0.01)
    warm_up(time.thread_time() + 0.1)
    for function, seconds in (score, 0.4), (tally, 0.2), (unpack, 0.1), (calls, 0.5):
        function(time.thread_time() + seconds)
    nap()


main()
