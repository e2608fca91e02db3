"""split.py MODE MILLISECONDS: spends that CPU time 6:3:1 in six(), three() and one().

It prints "ready", and spins in warm_up() until the file "go" exists.
"""
import os
import sys
import threading
import time


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(1000):  # the hot line
            pass


def six(unit):
    burn(6 * unit)


def three(unit):
    for _ in range(3):
        burn(unit)
        yield


class Größe:
    def one(self, unit):
        burn(unit)


def consume(unit):
    list(three(unit))


def sort(unit):
    sorted([unit], key=Größe().one)


def plain(unit):
    for part in six, consume, sort:
        part(unit)


def threads(unit):
    parts = [threading.Thread(target=part, args=(unit,)) for part in (six, consume, sort)]
    for part in parts:
        part.start()
    for part in parts:
        part.join()


def forked(unit):
    plain(unit)


def await_function(thread, name):
    while sys._current_frames()[thread.ident].f_code.co_name != name:
        time.sleep(0.001)


def contended(unit):
    """audit() holds a lock that post_entry() needs."""

    def post_entry():
        with ledger:
            pass

    def audit():
        with ledger:
            clerk.start()
            await_function(clerk, "post_entry")
            time.sleep(10 * unit)

    ledger, clerk = threading.Lock(), threading.Thread(target=post_entry)
    audit()
    clerk.join()


def deep(unit, depth=1500):
    sys.setrecursionlimit(5000)
    if depth:
        deep(unit, depth - 1)
    else:
        plain(unit)


def generated(unit):
    """Each function is freed before the next is made, so they share their addresses."""
    for number in range(10):
        names = {"burn": burn}
        exec(f"def made_{number}(unit): burn(unit)", names)
        names[f"made_{number}"](unit)
        names.clear()


def await_work():
    threading.Event().wait()


def warm_up():
    while not os.path.exists("go"):
        pass


def main():
    if sys.argv[1] == "forked" and os.fork():
        os.wait()
        return
    idler = threading.Thread(target=await_work, daemon=True)
    idler.start()
    await_function(idler, "wait")
    print("ready", flush=True)
    warm_up()
    globals()[sys.argv[1]](int(sys.argv[2]) / 10000)


main()
