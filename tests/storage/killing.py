"""Kills a writer at random moments, and checks the store after each. Run as a program.

Each step's effect follows from its number, so the store must be as some number of steps left it.
"""

import os
import random
import signal
import sys
import time

from topophase import Memory
from topophase.memory.memory import engine_of
from topophase.transfer.doctor import examine

WORDS = ("first", "second", "short")


def take(memory, step):
    n, part = divmod(step, 4)
    if part == 0:
        with memory.batch():
            fact = memory.observe(f"first{n}x", id=f"fact{n}", source="x")
            memory.derive("summary", f"short{n}x", id=f"view{n}", sources=[fact], loss="all")
    elif part == 1:
        memory.correct(f"fact{n}", f"second{n}x")
    elif part == 2:
        memory.move(f"fact{n}", "cold")
    elif n % 2:
        memory.forget(f"fact{n}")
    else:
        memory.restore(f"fact{n}")


def state(memory):
    return [
        (each.id, each.version, each.status, getattr(each, "tier", None), text_of(each))
        for each in memory.disclose() + memory.records(limit=10**6)
    ]


def text_of(record):
    return getattr(record, "content", None) or getattr(record, "body", None)


def write_until_killed(path, step, pipe):
    with Memory(path) as memory:
        while True:
            take(memory, step)
            os.write(pipe, b".")
            step += 1


def kill_once(path, done, chance):
    """Returns how many steps had been acknowledged."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            write_until_killed(path, done, writing)
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading, "rb", buffering=0) as pipe:
        # Now and then the kill comes while the store is being opened.
        done += len(pipe.read(1)) if chance.random() < 0.9 else 0
        time.sleep(chance.uniform(0, 0.008))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        return done + len(pipe.read())


def main(folder, kills):
    chance, unacknowledged = random.Random(0), 0
    for kill in range(kills):
        if kill % 25 == 0:
            path, done, unharmed = f"{folder}/{kill}.db", 0, Memory()
        acknowledged = kill_once(path, done, chance)
        for step in range(done, acknowledged):
            take(unharmed, step)
        done = acknowledged
        with Memory(path) as memory:
            image = engine_of(memory).store.image()  # Before any write could finish an erasure.
            if state(memory) != state(unharmed):
                take(unharmed, done)
                done, unacknowledged = done + 1, unacknowledged + 1
            assert state(memory) == state(unharmed), f"kill {kill}"
            assert list(examine(engine_of(memory).store, memory.scopes())) == []
            for n in range(1, done // 4, 2):
                assert not any(f"{word}{n}x".encode() in image for word in WORDS), f"kill {kill}"
    print(kills, "kills;", unacknowledged, "unacknowledged writes were whole")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
