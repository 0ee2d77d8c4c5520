"""One observation with very many dependents: ten times as many should take ten times as long.

python benchmarks/limits.py
"""

import resource
import tempfile
import time
from pathlib import Path

from topophase import Memory


def seconds_to(change, dependents):
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory:
        with memory.batch():
            root = memory.observe("the root", source="form")
            for n in range(dependents):
                memory.derive("summary", f"summary {n} of the root", sources=[root], loss="all")
        started = time.perf_counter()
        assert len(change(memory, root).changed) == dependents
        return time.perf_counter() - started


def main():
    changes = {
        "correct": lambda memory, root: memory.correct(root, "other"),
        "forget": Memory.forget,
    }
    for name, change in changes.items():
        few, many = seconds_to(change, 10_000), seconds_to(change, 100_000)
        print(f"{name}: 100,000 dependents take {many / few:.1f} times 10,000 ({many:.1f} s)")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
