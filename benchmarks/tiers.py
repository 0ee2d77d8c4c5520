"""What a record costs in each tier, against warm.

    python benchmarks/tiers.py [CHARACTERS]

The text is cut from this project's manual. Sizes are of a backup, which has no free pages.
"""

import random
import sys
import tempfile
import timeit
from pathlib import Path

from topophase import Memory

RECORDS = 5000


def texts(length):
    pages = sorted(Path(__file__).parents[1].glob("docs/*.md"))
    manual = " ".join(" ".join(page.read_text(encoding="utf-8").split()) for page in pages)
    starts = random.Random(0).choices(range(len(manual) - length), k=RECORDS)
    return [manual[start : start + length] for start in starts]


def measure(folder, tier, contents):
    with Memory(folder / f"{tier}.db") as memory:
        with memory.batch():
            ids = [memory.observe(text, speaker="alice", tier=tier).id for text in contents]
        memory.backup(copy := folder / f"{tier}-copy.db")
        seconds = min(timeit.repeat(lambda: [*map(memory.get, ids)], number=1, repeat=6))
    return copy.stat().st_size / RECORDS, seconds / RECORDS * 1e6


def main(length=1000):
    contents = texts(int(length))
    with tempfile.TemporaryDirectory() as folder:
        found = {tier: measure(Path(folder), tier, contents) for tier in ("hot", "warm", "cold")}
    for tier, (size, micros) in found.items():
        print(
            f"{tier:<5} {size:6,.0f} bytes ({size / found['warm'][0]:.2f})"
            f"   get in {micros:5.1f} µs ({micros / found['warm'][1]:.2f})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
