"""What the transactions of both back ends share: the rows that they have read, and portable SQL."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from ..models.errors import StorageError
from ..models.rows import Role, Row
from ..models.states import Tier
from . import columns
from .columns import COLUMNS, DERIVED, OUTSIDE_INDEX, PLACEHOLDERS, from_columns, to_columns
from .counts import BLOCK, damaged_index
from .protocol import AuditRow, Entry, Postings, Span, VectorSummary
from .statements import ScopeStatements
from .word_index import IndexSql, WordIndex, as_json

_FORGOTTEN = "SELECT id FROM records WHERE scope = ? AND (erased OR status = 'forgotten')"
_HAS_ENDED = (
    "(status NOT IN ('current', 'fresh')"
    " OR coalesce(valid_to <= ?, FALSE) OR coalesce(overtaken_at <= ?, FALSE))"
)
SELECT = f"SELECT key, {COLUMNS} FROM records WHERE"
MIN_INTEGER, MAX_INTEGER = -(2**63), 2**63 - 1  # What SQL can hold. They stand for "no bound".
NUMBER_STEP = 1  # Numbers need only rise. The fuzzer spreads them over several blocks.

_NEW_LINK = "INSERT INTO links VALUES {}"
_NEW_AUDIT_ENTRY = "INSERT INTO audit VALUES {}"
_EARLIER = (
    f"INSERT INTO versions (scope, {COLUMNS}) VALUES (?, {PLACEHOLDERS})"
    f" ON CONFLICT (scope, id, version) DO UPDATE SET ({COLUMNS})"
    f" = (excluded.{COLUMNS.replace(', ', ', excluded.')})"
)
# For each field of a `Span`: the partial indexes that together have its records, each with its
# condition and column. What was recorded when it occurred is found by when it occurred.
_BY_OCCURRENCE = [
    ("records_by_time", columns.TIMED, "occurred_at"),
    ("records_cold_by_time", columns.TIMED_AND_COLD, "occurred_at"),
]
_SPANS = {
    "kind": [("records_by_kind", columns.UNUSUAL_KIND, "kind")],
    "occurred_at": _BY_OCCURRENCE,
    "recorded_at": [
        *_BY_OCCURRENCE,
        ("records_by_recording", columns.RECORDED_APART, "recorded_at"),
    ],
}


class _Latest(NamedTuple):
    """The scope's highest number, and the sequence and time of its audit's last entry."""

    newest: int
    sequence: int
    last_audited: int | None


def record_writes(lookup_columns: str, by_number: str) -> tuple[str, str]:
    """The statements that insert a record and update one. The scope and the number come first."""
    names = f"{COLUMNS}, {lookup_columns}"
    values = ", ".join(f"?{n}" for n, _ in enumerate(names.split(","), 3))
    return (
        f"INSERT INTO records (scope, key, {names}) VALUES {{}}",
        f"UPDATE records SET ({names}) = ({values}) WHERE {by_number} = ?1 AND key = ?2",
    )


class SqlTransaction(ABC):
    """The part of `ScopeTransaction` that is the same SQL on both back ends.

    It remembers each row that it reads or writes. It lives for one operation, so those cannot go
    out of date. The column `key` of `records` is what the protocol calls a record's number.
    """

    PAGE_BYTES = 500_000  # About how much `walk` reads at once.
    PAGE_ROWS = 1000  # How many are read at once, of rows that are always small.

    _by_number = "scope"  # How to name the scope beside a number, to get that index.

    _index_sql: IndexSql
    _new_record: str  # The statements of `record_writes`.
    _changed_record: str

    def __init__(self, statements: ScopeStatements) -> None:
        self._statements = statements
        self._query, self._change = statements.query, statements.change
        self._index = WordIndex(statements, self._index_sql)
        self._rows: dict[str, Row | None] = {}  # By id. `None` is known not to exist.
        self._keys: dict[str, int] = {}  # Each record's number, by id.
        self._by_key: dict[int, str] = {}
        self._unlinked: set[str] = set()  # Records that are known to have no link to them.
        self._removed: list[int] = []  # Documents that have yet to leave the index.
        self._known_ends: _Latest | None = None
        self._has_filled_block = False

    def finish(self) -> bool:
        """End a write. Says whether it has added documents that `post_if_due` may have to post."""
        if self._has_filled_block:
            # Or each search in a long batch would read all of it.
            self._index.post(below=self._ends().newest // BLOCK * BLOCK)
        self.flush()
        return self._index.has_added

    def post_if_due(self) -> None:
        """Call this before the commit."""
        if self._index.is_due:
            self._index.post()
            self.flush()

    def flush(self) -> None:
        self._statements.flush()

    def is_index_sound(self) -> bool:
        try:
            return self._index.is_sound()
        except StorageError:
            return False

    def latest(self, id: str) -> Row | None:
        if id not in self._rows and not self._select("AND id = ?", id):
            self._rows[id] = None
        return self._rows[id]

    def load(self, ids: Collection[str]) -> None:
        if unread := [id for id in ids if id not in self._rows]:
            self._load("id", unread)
            self._rows.update((id, None) for id in unread if id not in self._keys)

    def load_referrers(self, ids: Collection[str]) -> None:
        linked = f"SELECT DISTINCT target FROM {self._index_sql.listed('links', 'target')}"
        found = self._query(linked, as_json(ids)) if ids else []
        self._unlinked |= set(ids).difference(target for (target,) in found)

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        return [] if id in self._unlinked else self._referrers(id, roles)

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
        self._by_key.clear()
        self._unlinked.clear()

    def ids_of(self, numbers: Collection[int]) -> list[str]:
        wanted = f"SELECT id FROM {self._index_sql.listed('records', 'key')}"
        return [id for (id,) in self._query(wanted, as_json(numbers))]

    def within(self, span: Span, most: int | None) -> list[int] | None:
        if span.field == "id":
            parts = ["records WHERE scope = ?1 AND id BETWEEN ?2 AND ?3"]
        elif span.field == "kind" and str(span.low) <= columns.USUAL_KIND <= str(span.high):
            return None
        else:
            parts = [
                self._in_scope(index, f"{condition} AND {column} BETWEEN ?2 AND ?3")
                for index, condition, column in _SPANS[span.field]
            ]
        wanted = " UNION ALL ".join(f"SELECT key FROM {part}" for part in parts)
        limit = MAX_INTEGER if most is None else most + 1
        found = self._query(f"{wanted} LIMIT ?4", span.low, span.high, limit)
        return None if len(found) == limit else [number for (number,) in found]

    def untagged(self) -> list[int]:
        rows = self._in_scope("records_untagged", columns.UNTAGGED)
        return [number for (number,) in self._query(f"SELECT key FROM {rows}")]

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

    def load_documents(self, numbers: Collection[int]) -> None:
        if unread := [number for number in numbers if number not in self._by_key]:
            self._load("key", unread)

    def document(self, number: int) -> Row:
        if number in self._by_key and (row := self._rows[self._by_key[number]]):
            return row
        if found := self._select("AND key = ?", number, scope=self._by_number):
            return found[0]
        raise damaged_index()

    def totals(self) -> tuple[int, int]:
        return self._index.totals()

    def postings(self, terms: Collection[str]) -> Postings:
        return self._index.postings(terms)

    def entry(self, id: str) -> Entry | None:
        return self._index.entry(self.number(id))

    def add_to_index(self, id: str, entry: Entry) -> None:
        self._index.add(self.number(id), entry)

    def remove_from_index(self, id: str) -> None:
        """Documents that leave together mostly share their rows of postings, so this waits."""
        number = self.number(id)
        if self._statements.held:
            self.flush()
        self._removed.append(number)
        self._statements.catch_up = self._remove_documents

    def unindexed(self) -> list[int]:
        found = self._query(f"SELECT key FROM {self._index_sql.queue} AND queued IS NULL")
        return [key for (key,) in found]

    def audit(self, after: int) -> Iterator[AuditRow]:
        following = "SELECT sequence, op, at, ids FROM audit WHERE scope = ? AND sequence > ?"
        while found := self._query(f"{following} ORDER BY sequence LIMIT ?", after, self.PAGE_ROWS):
            after = found[-1][0]
            for _, op, at, ids in found:
                yield AuditRow(op, at, tuple(msgspec.json.decode(ids)))

    def last_audited(self) -> int | None:
        return self._ends().last_audited

    def log(self, entry: AuditRow) -> None:
        newest, sequence, _ = self._ends()
        ids = msgspec.json.encode(entry.ids).decode()
        self._statements.insert(_NEW_AUDIT_ENTRY, [(sequence + 1, entry.op, entry.at, ids)])
        self._known_ends = _Latest(newest, sequence + 1, entry.at)

    def vector_summary(self, space: int) -> VectorSummary:
        last_serial, size = self._query(f"SELECT max(serial), count(*) {self._in_space}", space)[0]
        return VectorSummary(last_serial, size)

    def vector_serials(self, space: int, after: int) -> list[int]:
        wanted = f"SELECT serial {self._in_space} AND serial > ?"
        return [serial for (serial,) in self._query(wanted, space, after)]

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
            self._insert(row)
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

    def put_earlier(self, row: Row) -> None:
        latest = self.latest(row.id) or row
        self._statements.change_alone(_EARLIER, *to_columns(row, latest.tier))

    @abstractmethod
    def _referrers(self, id: str, roles: Collection[Role]) -> list[str]: ...

    @abstractmethod
    def _page_after(self, rows: str, after: int) -> list[Any]:
        """What `SELECT` gives for the next of these rows, up to about `PAGE_BYTES` of them."""

    @abstractmethod
    def _in_scope(self, index: str | None, condition: str) -> str:
        """What to put after FROM for the scope's rows that meet a condition, by this index."""

    @abstractmethod
    def _before_first_number(self) -> int:
        """What the numbers of the scope's new records are above. It makes the scope if need be."""

    @abstractmethod
    def _lookup_values(self, row: Row) -> tuple[Any, ...]:
        """The values of the columns that the back end adds, to find a row by."""

    def _ends(self) -> _Latest:
        if self._known_ends is None:
            self._known_ends = _Latest(*self._statements.first_ends()[:3])
        return self._known_ends

    def _insert(self, row: Row) -> None:
        """Numbers are dense within a scope, so that its documents fill the index's blocks."""
        newest, sequence, last_audited = self._ends()
        newest = max(newest, self._before_first_number())
        number = newest + NUMBER_STEP
        self._has_filled_block |= number // BLOCK != newest // BLOCK
        self._known_ends = _Latest(number, sequence, last_audited)
        self._keys[row.id], self._by_key[number] = number, row.id
        self._unlinked.add(row.id)
        self._statements.insert(
            self._new_record, [(number, *to_columns(row, row.tier), *self._lookup_values(row))]
        )

    def _update(self, key: int, row: Row) -> None:
        values = (key, *to_columns(row, row.tier), *self._lookup_values(row))
        self._statements.change_alone(self._changed_record, *values)

    def _relink(
        self, holder: int, gone: Iterable[tuple[str, Role]], new: Collection[tuple[str, Role]]
    ) -> None:
        """Update the index of links for the record numbered `holder`. Each is a target and role."""
        for target, role in gone:
            self._statements.change_alone(
                "DELETE FROM links WHERE (scope, target, role, holder) = (?, ?, ?, ?)",
                *(target, role, holder),
            )
        self._statements.insert(_NEW_LINK, [(target, role, holder) for target, role in new])
        self._unlinked.difference_update(target for target, _ in new)

    def _remove_documents(self) -> None:
        numbers, self._removed = self._removed, []
        self._index.remove(numbers)

    @property
    def _in_space(self) -> str:
        return f"FROM vectors WHERE {self._by_number} = ? AND space = ?"

    def _select(self, condition: str, *values: Any, scope: str = "scope") -> list[Row]:
        """The latest rows that meet a condition. `scope` is the SQL for the scope's column."""
        return list(map(self._remember, self._query(f"{SELECT} {scope} = ? {condition}", *values)))

    def _load(self, column: str, values: Iterable[Any]) -> None:
        wanted = f"SELECT key, {COLUMNS} FROM {self._index_sql.listed('records', column)}"
        for found in self._query(wanted, as_json(values)):
            self._remember(found)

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
        self._keys[row.id], self._by_key[found[0]], self._rows[row.id] = found[0], row.id, row
        return row
