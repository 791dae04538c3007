"""Takes 30 MB from malloc on one line, and 10 MB on another."""


def large():
    return [bytearray(100000) for _ in range(300)]


def small():
    return [bytearray(100000) for _ in range(100)]


kept = large(), small()
