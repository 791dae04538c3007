import time


def work():
    while time.process_time() < 0.4:
        total = 0
        for number in range(100000):
            total = number
    return bytearray(total * 100)


work()
