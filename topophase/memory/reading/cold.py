"""Cold records are in no index, so a search that wants them reads them all."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ...models.rows import Row
from ...storage.protocol import ScopeTransaction
from ..policy import as_if_restored, may_be_hit
from .reader import Reader


class ColdRecords:
    """Call `read` to its end, and then `beside` knows the order of each thread."""

    def __init__(self, reader: Reader, transaction: ScopeTransaction) -> None:
        self._reader = reader
        self._transaction = transaction
        self._threads: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def read(self) -> Iterator[tuple[int, Row]]:
        """Each that search could find if it were restored, with its number."""
        for rows in self._transaction.cold():
            for row in map(as_if_restored, rows):
                number = self._transaction.number(row.id)
                if not may_be_hit(row, self._reader.access(row)):
                    continue
                thread = row.fields().get("thread")
                if thread is not None and row.occurred_at is not None:
                    self._threads[thread].append((row.occurred_at, number))
                yield number, row

    def beside(self, number: int) -> tuple[list[int], list[int]]:
        """The two cold records before this one in its thread, and the two after, nearest first."""
        return self._neighbours.get(number, ([], []))

    @cached_property
    def _neighbours(self) -> dict[int, tuple[list[int], list[int]]]:
        found = {}
        for turns in self._threads.values():
            numbers = [number for _, number in sorted(turns)]
            for place, number in enumerate(numbers):
                before = numbers[max(0, place - 2) : place]
                found[number] = before[::-1], numbers[place + 1 : place + 3]
        return found
