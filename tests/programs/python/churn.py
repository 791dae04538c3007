"""Runs code that is freed at once, so that the next takes its address; then forks, and recurses."""

import os
import sys
import time

SOURCE = "def {}(end):\n    while time.thread_time() < end:\n        sum(range(9999))\n"


def generated(name, seconds):
    names = {"time": time}
    exec(compile(SOURCE.format(name), name + ".gen", "exec"), names)
    names.pop(name)(time.thread_time() + seconds)


def descend(depth):
    return descend(depth - 1) if depth else generated("at_depth", 0.1)


def in_child():
    generated("forked", 0.1)
    os._exit(0)


for letter in "abc":
    generated("made_" + letter, 0.1)
if os.fork() == 0:
    in_child()
os.wait()
sys.setrecursionlimit(2000)
descend(900)
