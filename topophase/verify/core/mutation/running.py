"""Plants each mutant with the commit-time checks off, and sees which checker catches it."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

from attrs import frozen

from ...findings import Finding
from ...parallel import in_order
from ..check import shortest_failure
from ..fuzzing.target import fuzz
from ..search import DEFAULT
from .faults import FAULTS, Mutant
from .guards import guard_mutants
from .patching import without_commit_checks

MUTANTS = {mutant.name: mutant for mutant in (*FAULTS, *guard_mutants())}
CHECKERS = ("fuzz", "search")


@frozen
class Catch:
    """`checker` and `finding` are `None` for a survivor."""

    mutant: str
    seconds: float
    checker: str | None = None
    finding: Finding | None = None


def mutate(
    names: Sequence[str],
    checkers: Sequence[str] = CHECKERS,
    seconds: float = 60,
    seed: int = 0,
    workers: int = 1,
) -> Iterator[Catch]:
    return in_order(partial(hunt, checkers=checkers, seconds=seconds, seed=seed), names, workers)


def hunt(
    name: str, checkers: Sequence[str] = CHECKERS, seconds: float = 60, seed: int = 0
) -> Catch:
    """Try each checker in turn. `seconds` limits the fuzzer; the time given includes shrinking."""
    mutant, started = MUTANTS[name], time.perf_counter()
    with without_commit_checks(), mutant.plant():
        for checker in checkers:
            if finding := _run(checker, mutant, seconds, seed):
                return Catch(name, time.perf_counter() - started, checker, finding)
    return Catch(name, time.perf_counter() - started)


def _run(checker: str, mutant: Mutant, seconds: float, seed: int) -> Finding | None:
    if checker == "fuzz":
        return fuzz(seconds=seconds, seed=seed, backend=mutant.backend).failure
    return shortest_failure(DEFAULT)
