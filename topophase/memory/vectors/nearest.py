"""Compares a query with all of a scope's vectors, which are kept in memory while they fit."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from ...concurrency.locks import Lock
from ...storage.protocol import ScopeTransaction, VectorSummary
from .arithmetic import joined, largest, likenesses

MAX_BYTES = 128 * 1024 * 1024
_BLOCK = 1024  # Vectors. After a write, only a block that has changed is read again.


class _Block(NamedTuple):
    serials: tuple[int, ...]
    documents: list[int]
    rows: bytes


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
        may_keep = may_keep and summary.size * len(query) <= MAX_BYTES
        is_current = held is not None and held.summary == summary
        blocks = held.blocks if held and is_current else _blocks(transaction, space, held)
        parts, documents, kept = [], [], []
        for block in blocks:
            parts.append(likenesses(block.rows, query))
            documents += block.documents
            if may_keep:
                kept.append(block)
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


def _weight(held: _Held | None) -> int:
    return 0 if held is None else 500 + sum(len(block.rows) for block in held.blocks)


def _blocks(transaction: ScopeTransaction, space: int, held: _Held | None) -> Iterator[_Block]:
    """Those blocks that are still good and at least half full, then new ones for the rest."""
    serials = transaction.vector_serials(space)
    unplaced = set(serials)
    for block in held.blocks if held else []:
        if len(block.serials) > _BLOCK // 2 and unplaced.issuperset(block.serials):
            unplaced.difference_update(block.serials)
            yield block
    serials = sorted(unplaced)
    for start in range(0, len(serials), _BLOCK):
        wanted = tuple(serials[start : start + _BLOCK])
        found = transaction.vectors(space, wanted)
        yield _Block(wanted, [number for number, _ in found], b"".join(row for _, row in found))
