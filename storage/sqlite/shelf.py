"""The statements on one scope. Each one is bound to the scope's key and served by an index."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import apsw
import msgspec

from ...models.errors import StorageError
from ...models.rows import Role, Row
from ...models.states import Tier
from ..protocol import Entry, Logged, Position, Posting, VectorStock
from .columns import COLUMNS, SLOTS, from_columns, to_columns
from .word_index import WordIndex

_SELECT = f"SELECT key, {COLUMNS} FROM records WHERE scope = ?"
_IN_SPACE = "FROM vectors WHERE scope = ? AND space = ?"
_FIRST, _LAST = -(2**63), 2**63 - 1
_IN_THREAD = (
    "SELECT key FROM records INDEXED BY records_by_thread"
    " WHERE scope = ?1 AND text ->> 'thread' = ?2 AND occurred_at"
)
# Two steps each way, since SQLite would walk through all that occurred at the same instant.
_BESIDE = "SELECT " + ", ".join(
    f"coalesce(({_IN_THREAD} = ?3 AND key {side} ?4 ORDER BY key {order} LIMIT 1),"
    f" ({_IN_THREAD} {side} ?3 ORDER BY occurred_at {order}, key {order} LIMIT 1))"
    for side, order in [("<", "DESC"), (">", "ASC")]
)
_PAGE_BYTES = 500_000


class SQLiteShelf:
    """Lives for one operation, so what it remembers cannot go out of date."""

    def __init__(self, connection: apsw.Connection, name: str, words: WordIndex) -> None:
        self._run = connection.execute
        self._connection = connection
        self._name = name
        self._words = words
        # `None` until the first write, and then equal to no row's scope.
        self._scope: int | None = self._run("SELECT key FROM scopes WHERE name = ?", (name,)).get
        self._rows: dict[str, Row | None] = {}
        self._keys: dict[str, int] = {}

    def latest(self, id: str) -> Row | None:
        if id not in self._rows and not self._select("AND id = ?", id):
            self._rows[id] = None
        return self._rows[id]

    def earlier(self, id: str, version: int) -> Row | None:
        found = self._run(
            f"SELECT {COLUMNS} FROM versions WHERE scope = ? AND id = ? AND version = ?",
            (self._scope, id, version),
        ).get
        return from_columns(found) if found else None

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        found = self._run(
            "SELECT id FROM records WHERE key IN (SELECT holder FROM links"
            f" WHERE scope = ? AND target = ? AND role IN ({','.join('?' * len(roles))}))"
            " ORDER BY key",
            (self._scope, id, *roles),
        )
        return [holder for (holder,) in found]

    def ids(self) -> list[str]:
        return [row.id for row in self.page("", None)]

    def page(self, after: str, limit: int | None, before: str | None = None) -> list[Row]:
        bounds, up_to = ([after], "") if before is None else ([after, before], "AND id < ?")
        most = -1 if limit is None else limit
        return self._select(f"AND id > ? {up_to} ORDER BY id LIMIT ?", *bounds, most)

    def keyed(self, key: str, is_prefix: bool, after: int, limit: int) -> list[Row]:
        # As bytes, a prefix with FF after it comes after all the text that starts with it.
        last = key.encode() + b"\xff" * is_prefix
        return self._select(
            "AND key IN (SELECT key FROM records INDEXED BY records_by_lookup WHERE scope = ?1"
            " AND lookup BETWEEN ? AND CAST(? AS TEXT) AND key > ? ORDER BY +key LIMIT ?)"
            " ORDER BY key",
            *(key, last, after, limit),
        )

    def walk(self, after: int = 0, skip_damaged: bool = False) -> Iterator[list[Row]]:
        while True:
            self.release()
            rows, size, start = [], 0, after
            cursor = self._run(f"{_SELECT} AND key > ? ORDER BY key", (self._scope, after))
            for found in cursor:
                after = found[0]
                with suppress(StorageError) if skip_damaged else nullcontext():
                    rows.append(self._remember(found))
                    size += rows[-1].weight
                if size > _PAGE_BYTES:
                    break
            cursor.close()
            if after == start:
                return
            yield rows

    def release(self) -> None:
        self._rows.clear()
        self._keys.clear()

    def count(self) -> int:
        return int(self._run("SELECT count(*) FROM records WHERE scope = ?", (self._scope,)).get)

    def newest(self) -> int:
        return self._run("SELECT max(key) FROM records WHERE scope = ?", (self._scope,)).get or 0

    def number(self, id: str) -> int:
        self.latest(id)
        return self._keys[id]

    def by_time(self, start: int | None, end: int | None, within: Mapping[str, str]) -> list[Row]:
        during = "AND tier != 'cold' AND {0} >= ? AND {0} < ? ORDER BY {0}, key"
        bounds = (_FIRST if start is None else start, _LAST if end is None else end)
        if not within:
            return self._select(during.format("occurred_at"), *bounds)
        # The plus keeps SQLite from walking the whole scope in order of time.
        inside = "".join(f"AND text ->> '{name}' = ? " for name in within)
        return self._select(inside + during.format("+occurred_at"), *within.values(), *bounds)

    def beside(self, number: int, thread: str, at: int) -> tuple[int | None, int | None]:
        before, after = self._run(_BESIDE, (self._scope, thread, at, number)).get
        return before, after

    def audit(self, after: int) -> Iterator[Logged]:
        found = self._run(
            "SELECT op, at, ids FROM audit WHERE scope = ? AND sequence > ? ORDER BY sequence",
            (self._scope, after),
        )
        return (Logged(op, at, tuple(msgspec.json.decode(ids))) for op, at, ids in found)

    def position(self) -> Position:
        last = self._run("SELECT max(sequence) FROM audit WHERE scope = ?", (self._scope,)).get
        return Position(self._scope, last or 0)

    def totals(self) -> tuple[int, int]:
        found = self._run("SELECT documents, terms FROM scopes WHERE key = ?", (self._scope,)).get
        return found or (0, 0)

    def postings(self, terms: Collection[str]) -> dict[str, list[Posting]]:
        self._words.write()
        found: dict[str, list[Posting]] = {self._scoped(term): [] for term in terms}
        for term, document, occurrences, length in self._run(
            "SELECT term, doc, count(*), length FROM json_each(?) AS asked"
            " CROSS JOIN postings ON term = asked.value"
            " CROSS JOIN documents ON documents.key = doc GROUP BY term, doc",
            (msgspec.json.encode(list(found)).decode(),),
        ):
            found[term].append(Posting(document, occurrences, length))
        return dict(zip(terms, found.values(), strict=True))

    def document(self, number: int) -> Row:
        return self._select("AND key = ?", number)[0]

    def unindexed(self) -> list[int]:
        found = self._run(
            "SELECT key FROM documents WHERE scope = ? AND length IS NULL", (self._scope,)
        )
        return [key for (key,) in found]

    def entry(self, id: str) -> Entry | None:
        self._words.write()
        found = self._run(
            "SELECT length, (SELECT terms FROM words WHERE rowid = key) FROM documents"
            " WHERE key = ?",
            (self.number(id),),
        ).get
        if found is None:
            return None
        length, terms = found
        prefix = self._scoped("")
        return Entry(length, [term.removeprefix(prefix) for term in (terms or "").split()])

    def spaces(self) -> list[tuple[int, str, bytes]]:
        return list(self._run("SELECT key, name, probe FROM spaces ORDER BY key"))

    def vector_stock(self, space: int) -> VectorStock:
        return VectorStock(
            *self._run(f"SELECT max(serial), count(*) {_IN_SPACE}", (self._scope, space)).get
        )

    def vector_serials(self, space: int) -> list[int]:
        return [
            serial for (serial,) in self._run(f"SELECT serial {_IN_SPACE}", (self._scope, space))
        ]

    def vectors(self, serials: Sequence[int]) -> list[tuple[int, bytes]]:
        wanted = "SELECT document, vector FROM json_each(?) CROSS JOIN vectors ON serial = value"
        return list(self._run(wanted, (msgspec.json.encode(serials).decode(),)))

    def vector(self, id: str, space: int) -> bytes | None:
        found: bytes | None = self._run(
            "SELECT vector FROM vectors WHERE document = ? AND space = ?", (self.number(id), space)
        ).get
        return found

    def lacking_vectors(self, space: int | None, after: int, limit: int) -> list[Row]:
        return self._select(
            "AND key > ? AND (SELECT length FROM documents WHERE key = records.key) IS NOT NULL"
            " AND NOT EXISTS (SELECT * FROM vectors WHERE document = records.key AND space = ?)"
            " ORDER BY key LIMIT ?",
            *(after, space, limit),
        )

    def add_space(self, name: str, probe: bytes) -> int:
        self._run("INSERT INTO spaces (name, probe) VALUES (?, ?)", (name, probe))
        return self._connection.last_insert_rowid()

    def put_vector(self, id: str, space: int, vector: bytes) -> None:
        self._run(
            "INSERT OR REPLACE INTO vectors (document, scope, space, vector) VALUES (?, ?, ?, ?)",
            (self.number(id), self._scope, space, vector),
        )

    def put(self, row: Row) -> None:
        before = self.latest(row.id)
        if self._scope is None:
            self._run("INSERT INTO scopes (name) VALUES (?)", (self._name,))
            self._scope = self._connection.last_insert_rowid()
        if before is None:
            self._run(
                f"INSERT INTO records (scope, {COLUMNS}, lookup) VALUES (?, {SLOTS}, ?)",
                (self._scope, *to_columns(row, row.tier), row.key),
            )
            self._keys[row.id] = self._connection.last_insert_rowid()
        else:
            self._run(
                f"UPDATE records SET ({COLUMNS}, lookup) = ({SLOTS}, ?) WHERE key = ?",
                (*to_columns(row, row.tier), row.key, self._keys[row.id]),
            )
        self._rows[row.id] = row
        if row.links != (before.links if before else ()):
            self._relink(before, row)
        if before and (before.tier == Tier.COLD) != (row.tier == Tier.COLD):
            for version in range(1, row.version):
                if earlier := self.earlier(row.id, version):
                    self.put_earlier(earlier)

    def put_earlier(self, row: Row) -> None:
        self._run(
            f"INSERT OR REPLACE INTO versions (scope, {COLUMNS}) VALUES (?, {SLOTS})",
            (self._scope, *to_columns(row, (self.latest(row.id) or row).tier)),
        )

    def enlist(self, id: str, terms: Sequence[str] | None) -> None:
        key = self.number(id)
        length = None if terms is None else len(terms)
        self._run("INSERT INTO documents VALUES (?, ?, ?)", (key, self._scope, length))
        if terms is not None:
            prefix = self._scoped("")
            self._words.add(key, prefix + f" {prefix}".join(terms) if terms else "")
            self._count(1, len(terms))

    def delist(self, id: str) -> None:
        key = self.number(id)
        length = self._run("DELETE FROM documents WHERE key = ? RETURNING length", (key,)).get
        if length is not None:
            self._words.remove(key, length)
            self._run("DELETE FROM vectors WHERE document = ?", (key,))
            self._count(-1, -length)

    def log(self, entry: Logged) -> None:
        self._run(
            "INSERT INTO audit VALUES (?1,"
            " 1 + coalesce((SELECT max(sequence) FROM audit WHERE scope = ?1), 0), ?2, ?3, ?4)",
            (self._scope, entry.op, entry.at, msgspec.json.encode(entry.ids).decode()),
        )

    def owe_erasure(self) -> None:
        self._run("INSERT INTO owed_erasures DEFAULT VALUES")

    def drop(self) -> None:
        own = "(SELECT key FROM records WHERE scope = ?)"
        self._run("UPDATE scopes SET terms = 0 WHERE key = ?", (self._scope,))
        for key, length in self._run(
            f"SELECT key, length FROM documents WHERE key IN {own}", (self._scope,)
        ):
            self._words.remove(key, length or 0)
        self._run(f"DELETE FROM documents WHERE key IN {own}", (self._scope,))
        for table in ("records", "versions", "links", "audit", "vectors"):
            self._run(f"DELETE FROM {table} WHERE scope = ?", (self._scope,))
        self._run("DELETE FROM scopes WHERE key = ?", (self._scope,))

    def _select(self, condition: str, *values: Any) -> list[Row]:
        found = self._run(f"{_SELECT} {condition}", (self._scope, *values)).fetchall()
        return list(map(self._remember, found))

    def _remember(self, found: tuple[Any, ...]) -> Row:
        row = from_columns(found[1:])
        self._keys[row.id], self._rows[row.id] = found[0], row
        return row

    def _relink(self, before: Row | None, row: Row) -> None:
        scope, holder = self._scope, self._keys[row.id]
        old = {(scope, link.id, link.role, holder) for link in (before.links if before else ())}
        new = {(scope, link.id, link.role, holder) for link in row.links}
        self._connection.executemany(
            "DELETE FROM links WHERE (scope, target, role, holder) = (?, ?, ?, ?)", old - new
        )
        self._connection.executemany("INSERT INTO links VALUES (?, ?, ?, ?)", new - old)

    def _count(self, documents: int, terms: int) -> None:
        self._run(
            "UPDATE scopes SET documents = documents + ?, terms = terms + ? WHERE key = ?",
            (documents, terms, self._scope),
        )

    def _scoped(self, term: str) -> str:
        """Each scope has its own terms, so a search costs nothing for other scopes' words."""
        return f"{self._scope}x{term}"
