"""Gathers a table's doubts, so that one which many rows share takes only one warning."""

from collections import Counter, defaultdict
from collections.abc import Iterator

_MOST_PLACES = 10


class Doubts:
    def __init__(self) -> None:
        self._places: dict[str, list[str]] = defaultdict(list)
        self._counts: Counter[str] = Counter()

    def add(self, place: str, doubt: str) -> None:
        """`place` is a file's name, a colon and a line."""
        self._counts[doubt] += 1
        if self._counts[doubt] <= _MOST_PLACES:
            self._places[doubt].append(place)

    def warnings(self) -> Iterator[str]:
        for doubt, (first, *others) in self._places.items():
            message = f"{first}: {doubt}"
            if others:
                lines = ", ".join(place.rpartition(":")[2] for place in others)
                message += f". So too at line {lines}"
            if (unnamed := self._counts[doubt] - _MOST_PLACES) > 0:
                message += f" and {unnamed:,} more"
            yield message
