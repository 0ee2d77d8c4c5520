"""Reads the records that a search meets, best first, and admits those that it may return."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from ...models.rows import Row
from ...models.states import Tier
from ...storage.protocol import ScopeTransaction
from .. import lookups
from ..filters import Filter
from ..policy import as_if_restored, may_be_hit
from .cold import ColdRecords
from .own_scores import OwnScores
from .reader import Reader

_MOST_MISSES = 20  # Records that a filter turns away, after which the indexes are asked for it.


class Found(NamedTuple):
    row: Row
    text: dict[str, Any]  # For ranking. Empty if it may not be shown, even when restored.


class Matches:
    def __init__(
        self, reader: Reader, transaction: ScopeTransaction, matches: Filter, include_cold: bool
    ) -> None:
        self._reader = reader
        self._transaction = transaction
        self._matches = matches
        self._include_cold = include_cold
        self._cold = ColdRecords(reader, transaction)

    def cold(self) -> Iterable[tuple[int, Row]]:
        return self._cold.read() if self._include_cold else ()

    def admitted(self, number: int) -> Found | None:
        row = self._transaction.document(number)
        judged = as_if_restored(row) if self._include_cold else row
        allowed = self._reader.access(judged)
        if may_be_hit(judged, allowed) and self._matches(self._reader, row):
            return Found(row, {} if allowed.blocked else row.fields())
        return None

    def passing(self, own: OwnScores, at_once: int) -> Iterator[tuple[int, Found]]:
        """The admitted matches, best first.

        A filter that most of them pass costs nothing more. For any other, it is quicker to rank
        only what the indexes give for it.
        """
        lookup, seen, passed = self._matches.lookup, set(), 0
        ranked = self._loaded(own.best_first(), at_once)
        while (number := next(ranked, None)) is not None:
            if number in seen:
                continue
            seen.add(number)
            if each := self.admitted(number):
                passed += 1
                yield number, each
            elif lookup is not None and len(seen) >= _MOST_MISSES + 10 * passed:
                among, lookup = lookups.numbers(lookup, self._transaction), None
                if among is not None:
                    ranked = self._loaded(own.best_first(among), at_once)

    def narrowed(
        self, own: OwnScores, narrower: Filter, at_once: int
    ) -> Iterator[tuple[int, Found]]:
        """Those of the admitted matches that pass another filter too, which has a lookup."""
        both = lookups.all_of([narrower.lookup, self._matches.lookup])
        if both is not None and (among := lookups.numbers(both, self._transaction)):
            for number in self._loaded(own.best_first(among), at_once):
                if (each := self.admitted(number)) and narrower(self._reader, each.row):
                    yield number, each

    def around(self, found: dict[int, Found]) -> dict[int, tuple[list[int], list[int]]]:
        """For each match that has a thread, the turns before it and those after, nearest first."""
        sides = {}
        for number, (row, text) in found.items():
            if "thread" not in text or row.occurred_at is None:
                continue
            if row.tier == Tier.COLD:
                sides[number] = self._cold.beside(number)
            else:
                sides[number] = self._transaction.beside(number, text["thread"], row.occurred_at)
        self._transaction.load_documents({n for each in sides.values() for n in chain(*each)})
        return sides

    def _loaded(self, numbers: Iterator[int], at_once: int) -> Iterator[int]:
        while some := list(islice(numbers, min(at_once, 500))):
            self._transaction.load_documents(some)
            yield from some
