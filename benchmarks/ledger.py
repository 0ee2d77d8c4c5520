"""A ledger at a million updates against one at a thousand, and solving against a program's length.

python benchmarks/ledger.py [UPDATES]
"""

import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from topophase import Ledger, Memory
from topophase.tracking.families import Recipe, source
from topophase.tracking.programs import run

SLOTS = [f"slot {n}" for n in range(20)]


def append(ledger, chance):
    slot, other = chance.sample(SLOTS, 2)
    if (odds := chance.random()) < 0.5:
        ledger.copy(slot, other)
    else:
        ledger.add(slot, 1, 100) if odds < 0.95 else ledger.set(slot, 0)


def filled(memory, updates):
    ledger, chance = Ledger(memory, "log"), random.Random(0)
    with memory.batch():
        for slot in SLOTS:
            ledger.set(slot, 0)
        for _ in range(updates - len(SLOTS)):
            append(ledger, chance)
    return ledger


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def main(updates=1_000_000):
    chance, updates = random.Random(1), int(updates)
    with tempfile.TemporaryDirectory() as folder:
        with Memory(Path(folder, "small.db")) as small, Memory(Path(folder, "large.db")) as large:
            ledgers = [filled(small, 1000), filled(large, updates)]
            # Taking turns gives both the same machine.
            rounds = [
                [(seconds(append, each, chance), seconds(each.value, SLOTS[0])) for each in ledgers]
                for _ in range(300)
            ]
        for n, name in enumerate(["append", "read"]):
            few, many = (median(times[size][n] for times in rounds) for size in (0, 1))
            print(f"{name}: {many / few:.2f} times as long at {updates:,} ({many * 1e6:.0f} µs)")
        with Memory(Path(folder, "large.db")) as again:
            print(f"first read in a new process: {seconds(Ledger(again, 'log').table):.1f} s")
    short, long = (source(Recipe(length=length), 0) for length in (updates // 10, updates))
    print(f"ten times the program: {seconds(run, long) / seconds(run, short):.1f} times as long")


if __name__ == "__main__":
    main(*sys.argv[1:])
