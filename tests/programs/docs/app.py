"""Something for cProfile to profile, with known counts, namesakes and a cycle."""


def work(rounds):
    total = 0
    for i in range(rounds):
        total += i * i % 7
    return total


class Small:
    def __init__(self):
        work(1000)


class Large:
    def __init__(self):
        work(30000)


def even(depth):
    return odd(depth - 1) if depth else work(100)


def odd(depth):
    return work(5000) + even(depth - 1)


def main():
    for _ in range(20):
        Small()
        Small()
        Large()
        even(6)
    return sorted(range(1000))


main()
