"""The statements on one scope. Each one is bound to the scope's key and served by an index."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import apsw

from ...models.rows import Role, Row
from ..columns import COLUMNS, SCOPED_TABLES
from ..protocol import Position
from ..statements import Ends, Inserts, ScopeStatements
from ..transaction import MAX_INTEGER, MIN_INTEGER, SqlTransaction, record_writes
from ..word_index import IndexSql, as_json
from .connection import Connection

_LINKS_AT = 1 + COLUMNS.split(", ").index("links")  # In a result of `SELECT`.
_SCOPE = (
    "SELECT key, coalesce((SELECT max(key) FROM records WHERE scope = scopes.key), 0),"
    " coalesce(sequence, 0), at, posted, coalesce((SELECT max(queued) FROM documents"
    " WHERE scope = scopes.key), 0) FROM scopes LEFT JOIN audit ON scope = key"
    " AND sequence = (SELECT max(sequence) FROM audit WHERE scope = scopes.key) WHERE name = ?"
)
_IN_LIST = "IN (SELECT value FROM json_each(?2))"


def _listed(table: str, column: str) -> str:
    # A number is unique in the whole file. The plus keeps SQLite from going by the scope instead.
    scope = "+scope" if column in ("key", "document") else "scope"
    return f"{table} WHERE {scope} = ?1 AND {column} {_IN_LIST}"


_INDEX_SQL = IndexSql(
    listed=_listed,
    in_every_block=(
        "SELECT blocks.block, term, counts FROM json_each(?2) CROSS JOIN blocks CROSS JOIN postings"
        " WHERE blocks.scope = ?1 AND (postings.scope, postings.block, term)"
        " = (?1, blocks.block, value)"
    ),
    in_one_block=(
        "SELECT term, counts FROM json_each(?2) CROSS JOIN postings"
        " WHERE (scope, block, term) = (?1, ?3, value)"
    ),
    deletion=f"DELETE FROM postings WHERE scope = ?1 AND block = ?3 AND term {_IN_LIST}",
    queue="documents INDEXED BY documents_by_queue WHERE scope = ?1",
    own_row="key = ?1",
)
_IN_THREAD = (
    "SELECT key FROM records INDEXED BY records_by_thread"
    " WHERE scope = ?1 AND text ->> 'thread' = ?2 AND occurred_at"
)
# Two steps each way, since SQLite would walk through all that occurred at the same instant.
_BESIDE = " UNION ALL ".join(
    f"SELECT {after}, key FROM (SELECT * FROM"
    f" ({_IN_THREAD} = ?3 AND key {side} ?4 ORDER BY key {order} LIMIT 2) UNION ALL SELECT * FROM"
    f" ({_IN_THREAD} {side} ?3 ORDER BY occurred_at {order}, key {order} LIMIT 2) LIMIT 2)"
    for after, side, order in [(0, "<", "DESC"), (1, ">", "ASC")]
)


class _Statements(ScopeStatements):
    def __init__(self, connection: Connection, name: str) -> None:
        # The key is `None` until the first write, and then equal to no row's scope.
        scope, *ends = connection.get(_SCOPE, (name,)) or (None,)
        ScopeStatements.__init__(self, scope)
        self._connection = connection
        self._ends = Ends(*ends)

    def first_ends(self) -> Ends:
        return self._ends

    def execute(self, statement: str, values: tuple[Any, ...]) -> list[Any]:
        return self._connection.run(statement, values)

    def insert_all(self, inserts: Inserts) -> None:
        for statement, rows in inserts.items():
            self._connection.run_each(statement.format(f"({'?,' * (len(rows[0]) - 1)}?)"), rows)

    def count_change(self) -> None:
        """SQLite counts them."""


class SQLiteTransaction(SqlTransaction):
    """A `ScopeTransaction` on SQLite. Rows name their scope by its key in the table `scopes`."""

    _index_sql = _INDEX_SQL
    _new_record, _changed_record = record_writes("lookup", "+scope")

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._name = name
        SqlTransaction.__init__(self, _Statements(connection, name))

    def keyed(self, key: str, is_prefix: bool, after: int, limit: int) -> list[Row]:
        last = key.encode()
        if is_prefix:
            # As bytes, a prefix with FF after it comes after all the text that starts with it.
            last += b"\xff"
        return self._select(
            "AND key IN (SELECT key FROM records INDEXED BY records_by_lookup WHERE scope = ?1"
            " AND lookup BETWEEN ? AND CAST(? AS TEXT) AND key > ? ORDER BY +key LIMIT ?)"
            " ORDER BY key",
            key,
            last,
            after,
            limit,
        )

    def by_time(
        self,
        start: int | None,
        end: int | None,
        within: Mapping[str, str],
        limit: int | None,
        backwards: bool,
    ) -> list[Row]:
        # Left to choose, SQLite would walk the whole scope in order of time.
        index = f"records_by_{min(within, default='time')}"
        inside = "".join(f"text ->> '{name}' = ? AND " for name in within)
        order = "DESC" if backwards else "ASC"
        return self._select_in(
            index,
            f"{inside}tier != 'cold' AND occurred_at >= ? AND occurred_at < ?"
            f" ORDER BY occurred_at {order}, key {order} LIMIT ?",
            *within.values(),
            MIN_INTEGER if start is None else start,
            MAX_INTEGER if end is None else end,
            MAX_INTEGER if limit is None else limit,
        )

    def beside(self, number: int, thread: str, at: int) -> tuple[list[int], list[int]]:
        sides: tuple[list[int], list[int]] = [], []
        for is_after, other in self._query(_BESIDE, thread, at, number):
            sides[is_after].append(other)
        return sides

    def position(self) -> Position:
        last = self._query("SELECT max(sequence) FROM audit WHERE scope = ?")[0][0]
        return Position(self._statements.scope, last or 0)

    def spaces(self) -> list[tuple[int, str, bytes]]:
        return self._connection.run("SELECT key, name, probe FROM spaces ORDER BY key")

    def vectors(self, space: int, serials: Sequence[int]) -> list[tuple[int, bytes]]:
        wanted = "SELECT document, vector FROM json_each(?2) CROSS JOIN vectors ON serial = value"
        return self._query(wanted, as_json(serials))

    def vectors_of(self, space: int, numbers: Sequence[int]) -> list[tuple[int, bytes]]:
        wanted = f"SELECT document, vector FROM {_listed('vectors', 'document')} AND +space = ?3"
        return self._query(wanted, as_json(numbers), space)

    def vector(self, id: str, space: int) -> bytes | None:
        wanted = "SELECT vector FROM vectors WHERE document = ?2 AND space = ?3"
        found = self._query(wanted, self.number(id), space)
        return found[0][0] if found else None

    def nearest(self, space: int, query: bytes, count: int | None) -> None:
        """SQLite has no arithmetic on vectors."""

    def add_space(self, name: str, probe: bytes) -> int:
        self._connection.run("INSERT INTO spaces (name, probe) VALUES (?, ?)", (name, probe))
        return self._last_key()

    def put_vector(self, id: str, space: int, vector: bytes) -> None:
        self._change(
            "INSERT OR REPLACE INTO vectors (scope, document, space, vector) VALUES (?, ?, ?, ?)",
            *(self.number(id), space, vector),
        )

    def mark_erasure_pending(self) -> None:
        self._connection.run("INSERT INTO owed_erasures DEFAULT VALUES")

    def mark_upgraded(self) -> bool:
        marked = "UPDATE scopes SET needs_upgrade = 0 WHERE key = ? AND needs_upgrade RETURNING 1"
        return bool(self._change(marked))

    def drop(self) -> None:
        for table in SCOPED_TABLES:
            self._change(f"DELETE FROM {table} WHERE scope = ?")
        self._change("DELETE FROM scopes WHERE key = ?")

    def _referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        placeholders = ",".join("?" for _ in roles)
        found = self._query(
            "SELECT id FROM records WHERE key IN (SELECT holder FROM links"
            f" WHERE scope = ? AND target = ? AND role IN ({placeholders}))"
            " ORDER BY key",
            id,
            *roles,
        )
        return [holder for (holder,) in found]

    def _in_scope(self, index: str | None, condition: str) -> str:
        table = f"records INDEXED BY {index}" if index else "records"
        return f"{table} WHERE scope = ?1 AND {condition}"

    def _page_after(self, rows: str, after: int) -> list[Any]:
        following = f"SELECT key, {COLUMNS} FROM {rows} AND key > ? ORDER BY key"

        def read(raw: apsw.Connection) -> list[Any]:
            page, size = [], 0
            # The cursor has no name, so leaving the loop in any way frees it and ends its read.
            for found in raw.execute(following, (self._statements.scope, after)):
                page.append(found)
                links, text, packed = found[_LINKS_AT : _LINKS_AT + 3]
                # A rough guess at the memory that the row takes once it is decoded.
                size += 600 + 5 * len(links or "") + len(text or "") + 10 * len(packed or "")
                if size > self.PAGE_BYTES:
                    break
            return page

        self.flush()
        return self._connection.call(read)

    def _before_first_number(self) -> int:
        """A number is a rowid, so each scope has a range of its own. Older formats' are below."""
        if self._statements.scope is None:
            self._connection.run("INSERT INTO scopes (name) VALUES (?)", (self._name,))
            self._statements.scope = self._last_key()
        return int(self._statements.scope) << 32

    def _lookup_values(self, row: Row) -> tuple[Any, ...]:
        return (row.key,)

    def _last_key(self) -> int:
        return self._connection.call(lambda raw: raw.last_insert_rowid())
