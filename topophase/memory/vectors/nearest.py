"""Compares a query with all of a scope's vectors, of which as many as fit are kept in memory."""

from collections import OrderedDict
from collections.abc import Collection
from typing import NamedTuple

from ...concurrency.locks import Lock
from ...storage.protocol import ScopeTransaction, VectorSummary
from .arithmetic import joined, largest, likenesses

MAX_BYTES = 128 * 1024 * 1024
_OVERHEAD = 500  # Bytes for each scope.
_BLOCK = 1024  # Vectors. After a write, only a block that has changed is read again.


class _Block(NamedTuple):
    serials: tuple[int, ...]
    documents: list[int]
    rows: bytes | None  # `None` if there was no room for them, so that each query reads them.


class _Held(NamedTuple):
    summary: VectorSummary
    blocks: list[_Block]


class VectorCache:
    """Each use asks the store which vectors there are, so none outlives its removal."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._held: OrderedDict[tuple[str, int], _Held] = OrderedDict()
        self._weight = 0

    def nearest(
        self,
        transaction: ScopeTransaction,
        scope: str,
        space: int,
        query: bytes,
        count: int | None,
        may_keep: bool,
    ) -> list[tuple[int, float]]:
        """What an open batch sees may be undone, so it must not be kept."""
        summary = transaction.vector_summary(space)
        with self._lock.held():
            held = self._held.get((scope, space))
        parts, documents, kept = [], [], []
        room = MAX_BYTES - _OVERHEAD if may_keep else 0
        for block in _blocks(transaction, space, held, summary):
            rows = block.rows
            if rows is None:
                found = transaction.vectors(space, block.serials)
                rows = b"".join([row for _, row in found])
                block = _Block(block.serials, [number for number, _ in found], rows)
            parts.append(likenesses(rows, query))
            documents += block.documents
            room -= len(rows)
            kept.append(block if room >= 0 else _Block(block.serials, [], None))
        if may_keep:
            self._keep((scope, space), _Held(summary, kept))
        return largest(joined(parts), documents, count)

    def clear(self) -> None:
        with self._lock.held():
            self._held.clear()
            self._weight = 0

    def _keep(self, key: tuple[str, int], held: _Held) -> None:
        with self._lock.held():
            self._weight += _weight(held) - _weight(self._held.pop(key, None))
            self._held[key] = held
            while self._held and self._weight > MAX_BYTES:
                self._weight -= _weight(self._held.popitem(last=False)[1])


def among_some(
    transaction: ScopeTransaction,
    space: int,
    query: bytes,
    numbers: Collection[int],
    count: int | None,
) -> list[tuple[int, float]]:
    """The nearest of these documents, whose vectors alone are read."""
    ordered, parts, documents = sorted(numbers), [], []
    for start in range(0, len(ordered), _BLOCK):
        found = transaction.vectors_of(space, ordered[start : start + _BLOCK])
        parts.append(likenesses(b"".join([row for _, row in found]), query))
        documents += [number for number, _ in found]
    return largest(joined(parts), documents, count)


def _weight(held: _Held | None) -> int:
    return 0 if held is None else _OVERHEAD + sum(len(block.rows or b"") for block in held.blocks)


def _blocks(
    transaction: ScopeTransaction, space: int, held: _Held | None, summary: VectorSummary
) -> list[_Block]:
    """Those blocks that are still good and at least half full, then unread ones for the rest."""
    if held and held.summary == summary:
        return held.blocks
    old = held.blocks if held else []
    blocks = [block for block in old if len(block.serials) > _BLOCK // 2]
    new = transaction.vector_serials(space, after=held.summary.last_serial or 0) if held else []
    if held and held.summary.size + len(new) == summary.size:  # None has been removed.
        small = (block.serials for block in old if len(block.serials) <= _BLOCK // 2)
        unplaced = set(new).union(*small)
    else:
        unplaced = set(transaction.vector_serials(space, after=0))
        blocks = [block for block in blocks if unplaced.issuperset(block.serials)]
        unplaced.difference_update(*(block.serials for block in blocks))
    serials = tuple(sorted(unplaced))
    starts = range(0, len(serials), _BLOCK)
    return [*blocks, *(_Block(serials[start : start + _BLOCK], [], None) for start in starts)]
