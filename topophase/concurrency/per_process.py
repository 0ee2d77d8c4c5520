"""Something that a forked child makes anew, such as a pool of threads.

A child has none of its parent's threads, so a pool that it inherited would queue work for ever.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

from . import forks

T = TypeVar("T")

_generation = 0  # Forks since the first process. A process id can be that of a dead ancestor.


class PerProcess(Generic[T]):
    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._by_generation: dict[int, T] = {}

    def get(self) -> T:
        forks.clear_up_if_forked()
        if _generation not in self._by_generation:
            # Of two threads, the first wins.
            self._by_generation.setdefault(_generation, self._make())
        return self._by_generation[_generation]


def _count_fork() -> None:
    global _generation
    _generation += 1


forks.in_child(_count_fork)
