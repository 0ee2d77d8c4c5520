"""A store of a million records against one of ten thousand, and propagation to many dependents."""

import random
import resource
import sys
import tempfile
from pathlib import Path

from timing import growth, in_turns, question, say, seconds, sentence

from topophase import Memory

SCOPE = 1000  # Records in each.


def load(memory, records):
    for start in range(0, records, 10 * SCOPE):
        with memory.batch():
            for n in range(start, start + 10 * SCOPE):
                scoped(memory, n).observe(sentence(n), id=str(n), speaker="ann")


def scoped(memory, number):
    return memory.scope(f"user {number // SCOPE}")


def sizes(folder, records):
    works = {
        "`get`": lambda memory, n: memory.get(str(n)),
        "Scoped search": lambda memory, n: memory.search(question(n)),
        "`observe`": lambda memory, n: memory.observe(sentence(-n), speaker="ann"),
        "`correct`": lambda memory, n: memory.correct(str(n), sentence(-n)),
        "`forget`": lambda memory, n: memory.forget(str(n)),
    }
    with Memory(folder / "few.db") as few, Memory(folder / "many.db") as many:
        stores = {10_000: few, records: many}
        for size, memory in stores.items():
            load(memory, size)
        shares = [n / 10_000 for n in random.Random(0).sample(range(10_000), 500)]
        for work, call in works.items():

            def on(size, call=call):
                return lambda share: call(scoped(stores[size], n := round(share * size)), n)

            times = in_turns({size: on(size) for size in stores}, shares)
            growth(f"{work} at {records:,} records", "At 10,000", times[records], times[10_000], 2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    verdict = "met" if peak < 200 else "**missed**"
    say("Peak memory, loading and serving those", "", f"{peak} MB", "", f"under 200 MB: {verdict}")


def propagation(path, dependents):
    with Memory(path) as memory:
        with memory.batch():
            root = memory.observe("the root", source="form")
            for n in range(dependents):
                memory.derive("summary", f"summary {n} of the root", sources=[root], loss="all")
        return seconds(memory.correct, root, "another root")


def main(records=1_000_000):
    with tempfile.TemporaryDirectory() as name:
        sizes(folder := Path(name), int(records))
        before, many, after = (
            propagation(folder / f"{n}.db", size)
            for n, size in enumerate([10_000, 100_000, 10_000])
        )
    growth("Propagation to 100,000 dependents", "To 10,000", many, (before + after) / 2, 12)


if __name__ == "__main__":
    main(*sys.argv[1:])
