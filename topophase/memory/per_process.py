"""Thread pools and locks that a forked child makes anew.

A child has none of its parent's threads. A pool that it inherited would queue work for ever, and a
lock that one of those threads held would never be released.
"""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PerProcess(Generic[T]):
    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._by_process: dict[int, T] = {}

    def get(self) -> T:
        process = os.getpid()
        if process not in self._by_process:
            self._by_process.setdefault(process, self._make())  # Of two threads, the first wins.
        return self._by_process[process]
