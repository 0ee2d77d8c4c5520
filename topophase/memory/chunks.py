"""Observations that wait to be written together."""

import msgspec

from ..models.operations import Observe

_MOST_RECORDS = 500
_MOST_BYTES = 2_000_000


class Chunk:
    """Each comes with its place, such as a line of a file, for an error to name."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Observe, str]] = []
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= _MOST_RECORDS or self._bytes >= _MOST_BYTES

    def add(self, operation: Observe, place: str) -> None:
        self._waiting.append((operation, place))
        self._bytes += len(msgspec.json.encode(operation.text))

    def take(self) -> list[tuple[Observe, str]]:
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        return waiting
