"""A thread sleeps in known calls. Prints its tid once it is in them, and ends with its input."""

import sys
import threading


def inner(_):
    print(threading.get_native_id(), flush=True), sys.stdin.read()  # line 8


def outer():
    sorted(
        [1],
        key=inner,
    )  # the call starts on line 12


threading.Thread(target=outer, name="sleeper").start()
