"""One thread keeps the GIL through long native calls, which delays another that mostly sleeps."""

import threading
import time

done = threading.Event()


def hog():
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        sum(range(3000000))  # holds the GIL
    done.set()


def poll():
    while not done.is_set():
        time.sleep(0.001)


class Idler(threading.Thread):
    def run(self):
        done.wait()


threads = [
    Idler(name="idler № 1, with a long name"),
    threading.Thread(target=poll, name="poller"),
    threading.Thread(target=hog, name="hog"),
]
# This gives it a real dict, which the others lack.
vars(threads[1])["extra"] = 1
for thread in threads:
    thread.start()
    time.sleep(0.05)
for thread in threads:
    thread.join()
