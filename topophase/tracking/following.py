"""Keeps a ledger's table up with the scope's audit, whoever wrote to it."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ..concurrency.blocks import block
from ..concurrency.locks import Lock
from ..models.rows import Row
from ..storage.protocol import BatchToken, Position, ScopeTransaction, Store
from .table import Table, is_number

MAX_SEQ = 2**63 - 1
_MOST_FOLLOWED = 256
_PAGE = 500
_HARMLESS = frozenset({"move", "restore", "rebalance", "trace"})
# These can end the windows of other records, or narrow their consent, and the audit does not name
# those.
_REACHING = frozenset({"update", "end", "withdraw", "correct", "assemble", "crystallize"})


def update_id(ledger: str, seq: int) -> str:
    """Padded, so that the order of ids is the order of updates."""
    return f"{ledger}~{seq:019}"


class _Known(NamedTuple):
    """A table, and how far into the audit it is up to date."""

    table: Table
    position: Position | None = None


class _Tentative(NamedTuple):
    batch: BatchToken
    known: _Known


class Follower:
    """What an open batch wrote goes into a table of its own, which others see once it commits."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = Lock()
        self._committed = _Known(Table())
        self._tentative: _Tentative | None = None

    @block
    def current(
        self, store: Store, scope: str, batch: BatchToken | None
    ) -> Iterator[tuple[Table, ScopeTransaction]]:
        """`batch` is the open transaction, if it may already have written something."""
        while True:
            with store.reading(scope) as transaction, self._lock.held():
                if self._tentative and self._tentative.batch.is_committed:
                    self._committed, self._tentative = self._tentative.known, None
                position, known = transaction.position(), self._committed
                if _is_behind(position, known.position):
                    continue  # Another thread has since seen a later commit.
                if batch is None:
                    self._committed = _Known(Table())  # In case catching up fails half way.
                    known = self._committed = self._caught_up(known, transaction, position)
                else:
                    own, self._tentative = self._tentative, None
                    if own and own.batch is batch:
                        known = own.known
                    else:
                        known = known._replace(table=known.table.copy())
                    known = self._caught_up(known, transaction, position)
                    self._tentative = _Tentative(batch, known)
                yield known.table, transaction
                return

    def _caught_up(
        self, known: _Known, transaction: ScopeTransaction, position: Position
    ) -> _Known:
        table = known.table
        if known.position is None or known.position.scope != position.scope:
            table = Table()
        elif (seq := self._earliest_change(table, transaction, known.position.changes)) is None:
            return _Known(table, position)
        else:
            table = table.before(seq)
        after = update_id(self._name, table.last) if table.last >= 0 else f"{self._name}~"
        while rows := transaction.page(after, _PAGE, before=f"{self._name}~:"):
            for row in rows:
                if label := self._label(row):
                    table.take(row, label)
            after = rows[-1].id
            transaction.release()
        return _Known(table, position)

    def _earliest_change(
        self, table: Table, transaction: ScopeTransaction, since: int
    ) -> int | None:
        prefix, earliest = f"{self._name}~", MAX_SEQ + 1
        for op, _, ids in transaction.audit(since):
            if op in _REACHING and table.has_sources:
                earliest = 0
            if op in _HARMLESS:
                continue
            for id in ids:
                if id.startswith(prefix) and (digits := id.removeprefix(prefix)).isdecimal():
                    earliest = min(earliest, int(digits))
        return None if earliest > MAX_SEQ else earliest

    def _label(self, row: Row) -> dict[str, Any] | None:
        """`None` for a record that only has an id like an update's."""
        label = row.labels()
        is_update = (
            type(seq := label.get("seq")) is int
            and seq >= 0
            and (label.get("ledger"), row.id) == (self._name, update_id(self._name, seq))
            and label.get("op") in ("set", "copy", "add")
            and all(isinstance(name, str) for name in (label.get("slot"), label.get("from", "")))
            and all(is_number(label.get(name, 0)) for name in ("modulus", "uses"))
        )
        return label if is_update else None


def _is_behind(position: Position, known: Position | None) -> bool:
    return known is not None and position.scope == known.scope and position.changes < known.changes


_followers: WeakKeyDictionary[Store, OrderedDict[tuple[str, str], Follower]] = WeakKeyDictionary()
_finding = Lock()


def follower(store: Store, scope: str, name: str) -> Follower:
    """Shared, so that making a `Ledger` for each request does not replay the log each time."""
    with _finding.held():
        recent = _followers.setdefault(store, OrderedDict())
        found = recent.setdefault((scope, name), Follower(name))
        recent.move_to_end((scope, name))
        if len(recent) > _MOST_FOLLOWED:
            recent.popitem(last=False)
        return found
