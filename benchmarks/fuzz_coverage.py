"""The share of the core's branches that the default fuzz takes, with no test beside it.

    pip install coverage
    python benchmarks/fuzz_coverage.py [STEPS [SEED]]

It is bounded by steps, since measuring slows it down. It lists the lines with a branch not taken.
"""

import sys

import coverage

from topophase.verify.core.areas import AREAS, ROOT, files_of
from topophase.verify.fuzzing import fuzz


def main(steps=20_000, seed=0):
    paths = {file: str((ROOT / file).resolve()) for area in AREAS for file in files_of(area)}
    measure = coverage.Coverage(data_file=None, branch=True, include=list(paths.values()))
    with measure.collect():
        report = fuzz(seconds=3600, seed=seed, steps=steps)
    if report.failure:
        raise SystemExit("\n".join(report.failure.story()))

    print(f"{report.steps:,} steps, seed {seed}\n")
    print("| code | branches | taken |\n|---|---|---|")
    missed = []
    for area in AREAS:
        stats = {file: measure.branch_stats(paths[file]) for file in files_of(area)}
        counts = [count for by_line in stats.values() for count in by_line.values()]
        total, taken = map(sum, zip(*counts, strict=True))
        print(f"| {area} | {total} | {taken / total:.1%} |")
        for file, by_line in stats.items():
            if lines := [line for line, (exits, seen) in sorted(by_line.items()) if seen < exits]:
                missed.append(f"{file}: {', '.join(map(str, lines))}")
    print("", *missed, sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
