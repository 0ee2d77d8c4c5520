"""Things that wait to be written together."""

from typing import Generic, TypeVar

T = TypeVar("T")

_MOST_RECORDS = 500
_MOST_BYTES = 500_000


class Chunk(Generic[T]):
    """Each comes with its place, such as a line of a file, for an error to name."""

    def __init__(self) -> None:
        self._waiting: list[tuple[T, str]] = []
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= _MOST_RECORDS or self._bytes >= _MOST_BYTES

    def add(self, item: T, place: str, size: int) -> None:
        self._waiting.append((item, place))
        self._bytes += size

    def take(self) -> list[tuple[T, str]]:
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        return waiting
