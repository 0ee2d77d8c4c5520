"""A store of a million records against one of ten thousand, and propagation to many dependents."""

import random
import resource
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

from timing import growth, in_turns, question, say, seconds, sentence

from topophase import Memory

SCOPE = 1000  # Records in each.


def load(memory, records):
    for start in range(0, records, SCOPE):
        numbers = range(start, start + SCOPE)
        scoped(memory, start).observe_all(
            {"id": str(n), "content": sentence(n), "speaker": "ann"} for n in numbers
        )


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


def propagation(folder):
    def correct_a_copy(dependents):
        with Memory(shutil.copy(folder / f"{dependents}.db", folder / "copy.db")) as memory:
            return seconds(memory.correct, "root", "another root")

    for dependents in (10_000, 100_000):
        with Memory(folder / f"{dependents}.db") as memory, memory.batch():
            memory.observe("the root", id="root", source="form")
            for n in range(dependents):
                memory.derive("summary", f"summary {n} of the root", sources=["root"], loss="all")
    # Ten of the small one, so that both sides run for as long and meet the same drift.
    rounds = [(mean(map(correct_a_copy, [10_000] * 10)), correct_a_copy(100_000)) for _ in range(3)]
    few, many = map(median, zip(*rounds, strict=True))
    growth("Propagation to 100,000 dependents", "To 10,000", many, few, 12)


def main(records=1_000_000):
    with tempfile.TemporaryDirectory() as name:
        sizes(folder := Path(name), int(records))
        propagation(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
