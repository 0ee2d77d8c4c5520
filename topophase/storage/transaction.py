"""What the transactions of both back ends share: the rows that they have read, and portable SQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from ..models.errors import StorageError
from ..models.rows import Role, Row
from ..models.states import Tier
from .columns import COLUMNS, DERIVED, OUTSIDE_INDEX, from_columns
from .protocol import AuditRow, VectorSummary

_FORGOTTEN = "SELECT id FROM records WHERE scope = ? AND (erased OR status = 'forgotten')"
_HAS_ENDED = (
    "(status NOT IN ('current', 'fresh')"
    " OR coalesce(valid_to <= ?, FALSE) OR coalesce(overtaken_at <= ?, FALSE))"
)
SELECT = f"SELECT key, {COLUMNS} FROM records WHERE"
MIN_INTEGER, MAX_INTEGER = -(2**63), 2**63 - 1  # What SQL can hold. They stand for "no bound".


class SqlTransaction(ABC):
    """The part of `ScopeTransaction` that is the same SQL on both back ends.

    It remembers each row that it reads or writes. It lives for one operation, so those cannot go
    out of date. The column `key` of `records` is what the protocol calls a record's number.
    """

    PAGE_BYTES = 500_000  # About how much `walk` reads at once.
    PAGE_ROWS = 1000  # How many are read at once, of rows that are always small.

    _by_number = "scope"  # How to name the scope beside a number, to get that index.

    def __init__(self, scope: object, last_audited: int | None = None) -> None:
        self._scope: Any = scope
        self._rows: dict[str, Row | None] = {}  # By id. `None` is known not to exist.
        self._keys: dict[str, int] = {}  # Each record's number, by id.
        self._last_audited = last_audited  # Looked up when it is wanted, if not given.

    def latest(self, id: str) -> Row | None:
        if id not in self._rows and not self._select("AND id = ?", id):
            self._rows[id] = None
        return self._rows[id]

    def earlier(self, id: str, version: int) -> Row | None:
        wanted = f"SELECT {COLUMNS} FROM versions WHERE scope = ? AND id = ? AND version = ?"
        found = self._query(wanted, id, version)
        return from_columns(found[0]) if found else None

    def ids(self) -> list[str]:
        return [row.id for row in self.page("", None)]

    def page(self, after: str, limit: int | None, before: str | None = None) -> list[Row]:
        most = MAX_INTEGER if limit is None else limit
        if before is None:
            return self._select("AND id > ? ORDER BY id LIMIT ?", after, most)
        return self._select("AND id > ? AND id < ? ORDER BY id LIMIT ?", after, before, most)

    def walk(self, after: int = 0, skip_damaged: bool = False) -> Iterator[list[Row]]:
        return self._walk(self._in_scope(None, "TRUE"), after, skip_damaged)

    def release(self) -> None:
        self._rows.clear()
        self._keys.clear()

    def idle(self, since: int) -> Iterator[list[Row]]:
        condition = f"touched_at <= {max(since, MIN_INTEGER):d} AND tier != 'cold'"
        return self._walk(self._in_scope(None, condition))

    def cold(self) -> Iterator[list[Row]]:
        condition = f"{OUTSIDE_INDEX} AND tier = 'cold'"
        return self._walk(self._in_scope("records_outside_index", condition))

    def outside_index(self) -> Iterator[list[Row]]:
        return self._walk(self._in_scope("records_outside_index", OUTSIDE_INDEX))

    def count_outside_index(self) -> int:
        rows = self._in_scope("records_outside_index", OUTSIDE_INDEX)
        return int(self._query(f"SELECT count(*) FROM {rows}")[0][0])

    def ended(self, now: int) -> list[Row]:
        wanted = f"{DERIVED} AND NOT has_successor AND {_HAS_ENDED} ORDER BY key"
        return self._select_in("records_derived", wanted, now, now)

    def standing(self, view_kind: str, now: int, limit: int) -> list[Row]:
        wanted = (
            f"{DERIVED} AND NOT {_HAS_ENDED} AND tier != 'cold' AND label IS NULL"
            " AND (type = 'observation' OR kind = ?) ORDER BY key DESC LIMIT ?"
        )
        return self._select_in("records_derived", wanted, now, now, view_kind, limit)

    def count(self) -> int:
        return int(self._query("SELECT count(*) FROM records WHERE scope = ?")[0][0])

    def has_forgotten(self) -> bool:
        return bool(self._query(f"{_FORGOTTEN} LIMIT 1"))

    def forgotten_ids(self) -> list[str]:
        return [id for (id,) in self._query(f"{_FORGOTTEN} ORDER BY key")]

    def newest(self) -> int:
        return self._query(f"SELECT max(key) FROM records WHERE {self._by_number} = ?")[0][0] or 0

    def number(self, id: str) -> int:
        self.latest(id)  # Reading a row also notes its number.
        return self._keys[id]

    def document(self, number: int) -> Row:
        if found := self._select("AND key = ?", number, scope=self._by_number):
            return found[0]
        raise StorageError("the word index is damaged; run `topophase doctor --rebuild`")

    def unindexed(self) -> list[int]:
        found = self._query(
            f"SELECT key FROM documents WHERE {self._by_number} = ? AND length IS NULL"
        )
        return [key for (key,) in found]

    def audit(self, after: int) -> Iterator[AuditRow]:
        following = "SELECT sequence, op, at, ids FROM audit WHERE scope = ? AND sequence > ?"
        while found := self._query(f"{following} ORDER BY sequence LIMIT ?", after, self.PAGE_ROWS):
            after = found[-1][0]
            for _, op, at, ids in found:
                yield AuditRow(op, at, tuple(msgspec.json.decode(ids)))

    def last_audited(self) -> int | None:
        if self._last_audited is None:
            latest = "SELECT at FROM audit WHERE scope = ? ORDER BY sequence DESC LIMIT 1"
            for (at,) in self._query(latest):
                self._last_audited = at
        return self._last_audited

    def log(self, entry: AuditRow) -> None:
        self._append_to_audit(entry)
        self._last_audited = entry.at

    def vector_summary(self, space: int) -> VectorSummary:
        last_serial, size = self._query(f"SELECT max(serial), count(*) {self._in_space}", space)[0]
        return VectorSummary(last_serial, size)

    def vector_serials(self, space: int) -> list[int]:
        return [serial for (serial,) in self._query(f"SELECT serial {self._in_space}", space)]

    def lacking_vectors(self, space: int | None, after: int, limit: int) -> list[Row]:
        return self._select(
            "AND key > ? AND (SELECT length FROM documents"
            " WHERE scope = records.scope AND key = records.key) IS NOT NULL"
            " AND (SELECT serial FROM vectors"
            " WHERE scope = records.scope AND document = records.key AND space = ?) IS NULL"
            " ORDER BY key LIMIT ?",
            after,
            space,
            limit,
            scope=self._by_number,
        )

    def put(self, row: Row) -> None:
        before = self.latest(row.id)
        if before is None:
            self._keys[row.id] = self._insert(row)
        else:
            self._update(self._keys[row.id], row)
        self._rows[row.id] = row
        links_before = before.links if before else ()
        if row.links != links_before:
            old = {(link.id, link.role) for link in links_before}
            new = {(link.id, link.role) for link in row.links}
            self._relink(self._keys[row.id], old - new, new - old)
        if before and (before.tier == Tier.COLD) != (row.tier == Tier.COLD):
            # Storing the earlier versions again compresses or expands their text to match.
            for version in range(1, row.version):
                if earlier := self.earlier(row.id, version):
                    self.put_earlier(earlier)

    @abstractmethod
    def put_earlier(self, row: Row) -> None: ...

    @abstractmethod
    def _query(self, statement: str, *values: Any) -> list[Any]:
        """Run a statement and return its rows. The scope is bound first, and then the values."""

    @abstractmethod
    def _append_to_audit(self, entry: AuditRow) -> None: ...

    @abstractmethod
    def _page_after(self, rows: str, after: int) -> list[Any]:
        """What `SELECT` gives for the next of these rows, up to about `PAGE_BYTES` of them."""

    @abstractmethod
    def _in_scope(self, index: str | None, condition: str) -> str:
        """What to put after FROM for the scope's rows that meet a condition, by this index."""

    @abstractmethod
    def _insert(self, row: Row) -> int:
        """Store a new record, and return its number."""

    @abstractmethod
    def _update(self, key: int, row: Row) -> None:
        """Overwrite the record with this number."""

    @abstractmethod
    def _relink(
        self, holder: int, gone: Iterable[tuple[str, Role]], new: Iterable[tuple[str, Role]]
    ) -> None:
        """Update the index of links for the record numbered `holder`. Each is a target and role."""

    @property
    def _in_space(self) -> str:
        return f"FROM vectors WHERE {self._by_number} = ? AND space = ?"

    def _select(self, condition: str, *values: Any, scope: str = "scope") -> list[Row]:
        """The latest rows that meet a condition. `scope` is the SQL for the scope's column."""
        return list(map(self._remember, self._query(f"{SELECT} {scope} = ? {condition}", *values)))

    def _select_in(self, index: str, condition: str, *values: Any) -> list[Row]:
        """`_select` through a partial index, whose own condition is part of this one."""
        wanted = f"SELECT key, {COLUMNS} FROM {self._in_scope(index, condition)}"
        return list(map(self._remember, self._query(wanted, *values)))

    def _walk(self, rows: str, after: int = 0, skip_damaged: bool = False) -> Iterator[list[Row]]:
        while page := self._page_after(rows, after):
            self.release()
            decoded = []
            for found in page:
                after = found[0]
                try:
                    decoded.append(self._remember(found))
                except StorageError:
                    if not skip_damaged:
                        raise
            yield decoded

    def _remember(self, found: Sequence[Any]) -> Row:
        """Decode a result of `SELECT`, and keep the row and its number."""
        row = from_columns(found[1:])
        self._keys[row.id], self._rows[row.id] = found[0], row
        return row
