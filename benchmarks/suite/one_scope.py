"""One scope of 100,000 records against one of 10,000: searches, filters, vectors and erasure."""

import random
import resource
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy
from timing import common_words, growth, in_turns, question, say, seconds, sentence

from topophase import Memory

START = datetime(2020, 1, 1, tzinfo=UTC)
RARE = 20  # How many records each selective filter matches, in a scope of any size.


def turns(size):
    """Threads of twenty turns, which have 5 to 40 words each."""
    for n in range(size):
        is_rare = n % (size // RARE) == 0
        yield {
            "content": sentence(n, random.Random(-n).randint(5, 40)),
            "id": f"turn{n}",
            "thread": f"thread {n // RARE}",
            "speaker": "visitor" if is_rare else ("ann", "bo")[n % 2],
            "kind": "user_self_report" if is_rare else "observed_evidence",
            "occurred_at": START + timedelta(minutes=n),
            "metadata": {"ticket": n // RARE},
        }


def some_minutes(n):
    start = START + timedelta(minutes=n * RARE)
    return {"$gte": start, "$lt": start + timedelta(minutes=RARE)}


FILTERS = {
    "id": lambda n: {"id": {"$in": [f"turn{n * RARE + each}" for each in range(RARE)]}},
    "time": lambda n: {"occurred_at": some_minutes(n)},
    "kind": lambda n: {"kind": "user_self_report"},
    "thread": lambda n: {"thread": f"thread {n}"},
    "speaker": lambda n: {"speaker": "visitor"},
    "metadata": lambda n: {"metadata.ticket": n},
}


def compare(work, stores, call, at_most=3):
    few, many = stores
    calls = {size: lambda n, m=memory: call(m, n) for size, memory in stores.items()}
    times = in_turns(calls, [*range(100, 160)], rounds=6)
    growth(f"{work}, in {many:,}", f"In {few:,}", times[many], times[few], at_most)


def searches(stores):
    for words in (1, 3, 6, 12):
        compare(
            f"Search for {words} of the commonest words",
            stores,
            lambda memory, n, words=words: memory.search(common_words(n, words)),
        )
    for words, query in {4: question, 20: sentence}.items():
        compare(f"Search for {words} words of a text", stores, lambda m, n, q=query: m.search(q(n)))
    for name, where in FILTERS.items():
        compare(
            f"Search for common words, by {name}",
            stores,
            lambda memory, n, where=where: memory.search(common_words(n, 3), where=where(n)),
        )
        compare(f"`records` by {name}", stores, lambda m, n, w=where: m.records(where=w(n)))


def forgetting(folder, sizes):
    def forget_a_copy(size):
        with Memory(shutil.copy(folder / f"{size}.db", folder / "copy.db")) as memory:
            return seconds(memory.forget_scope)

    few, many = (median(forget_a_copy(size) for _ in range(3)) for size in sizes)
    growth(f"`forget_scope` of {sizes[1]:,}", f"Of {sizes[0]:,}", many, few, 12)


def snapshot_peak(path):
    """In a process of its own, where nothing else has taken memory."""
    with Memory(path) as memory:
        memory.snapshot()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


def noise(texts):
    return numpy.random.default_rng(len(texts[0])).random((len(texts), 384)) - 0.5


def vectors(folder, sizes):
    """128 MiB holds about 87,000 of these."""
    times = {}
    with Memory(folder / "vectors.db", embedder=noise) as memory:
        for before, size in zip((0, *sizes), sizes, strict=False):
            memory.observe_all({"content": f"n{n}", "source": "x"} for n in range(before, size))
            times[size] = median(seconds(memory.search, "absent") for _ in range(7))
    for size, time in times.items():
        each = f"{time / size * 1e6:.2f} µs a vector"
        say(f"Search of {size:,} vectors", "", each, f"{time * 1000:.0f} ms", "")


def main(records=100_000):
    sizes = int(records) // 10, int(records)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Memory(folder / f"{sizes[0]}.db") as few, Memory(folder / f"{sizes[1]}.db") as many:
            stores = dict(zip(sizes, (few, many), strict=True))
            for size, memory in stores.items():
                memory.observe_all(turns(size))
            searches(stores)
        forgetting(folder, sizes)
        path = folder / f"{sizes[1]}.db"
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            peak = pool.submit(snapshot_peak, path).result()
        share = f"{peak / path.stat().st_size:.1f}x the file"
        say(f"Peak memory of `snapshot` of {sizes[1]:,}", "", share, f"{peak >> 20} MB", "")
        vectors(folder, [sizes[1] * tenths // 10 for tenths in (1, 8, 10, 15)])


if __name__ == "__main__":
    main(*sys.argv[1:])
