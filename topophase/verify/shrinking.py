"""Makes a failure as small as it will go."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Failure = TypeVar("Failure")
Steps = TypeVar("Steps")
Step = TypeVar("Step")


def shrink(
    failure: Failure,
    simpler: Callable[[Failure], Iterable[Steps]],
    replay: Callable[[Steps], Failure | None],
) -> Failure:
    """Go on with the first of the simpler sequences that still fails, until none does."""
    while True:
        for steps in simpler(failure):
            if (smaller := replay(steps)) is not None:
                failure = smaller
                break
        else:
            return failure


def with_fewer(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """Without half of the steps, and so on down to without one; then without any two."""
    size = max(1, len(steps) // 2)
    while size:
        for start in range(0, len(steps), size):
            yield [*steps[:start], *steps[start + size :]]
        size //= 2
    for pair in itertools.combinations(range(len(steps)), 2):
        yield [step for number, step in enumerate(steps) if number not in pair]
