"""The statements on one scope. Where they are numbered, `$1` is the scope."""

import hashlib
import struct
from array import array
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ...models.rows import Role, Row
from ...models.states import Tier
from ..columns import COLUMNS, SCOPED_TABLES
from ..protocol import Position
from ..transaction import MAX_INTEGER, MIN_INTEGER, SqlTransaction, record_writes
from ..word_index import IndexSql, as_json
from .schema import BY_NUMBER, BY_SORT, BY_TEXT, LOOKUP_START
from .session import Session
from .statements import PostgresStatements


def _listed(table: str, column: str, within: str = "") -> str:
    """It finds each row by itself. Given `= ANY(...)`, PostgreSQL 15 may walk the whole scope."""
    scope = BY_NUMBER if (table, column) == ("records", "key") else "scope"
    value = "asked::bigint" if column in ("key", "document") else "asked"
    one = f"SELECT ctid FROM {table} WHERE {scope} = $1 {within} AND {column} = {value} LIMIT 1"
    each = f"SELECT ({one}) FROM json_array_elements_text($2::json) AS asked"
    return f"{table} WHERE ctid = ANY(ARRAY({each}))"


# For the same reason, OFFSET keeps this a loop.
_ASKED = (
    "json_array_elements_text($2::json) AS asked, LATERAL (SELECT term, counts FROM postings"
    " WHERE scope = $1 AND block = {} AND term = asked OFFSET 0) AS found"
)
_INDEX_SQL = IndexSql(
    listed=_listed,
    in_every_block=(
        f"SELECT block, term, counts FROM blocks, {_ASKED.format('blocks.block')} WHERE scope = $1"
    ),
    in_one_block=f"SELECT term, counts FROM {_ASKED.format('$3')}",
    deletion=f"DELETE FROM {_listed('postings', 'term', within='AND block = $3')}",
    queue=f"documents WHERE {BY_NUMBER} = $1",
    own_row="scope = $1",
)
_IN_THREAD = (
    f"SELECT key FROM records WHERE {BY_TEXT} = $1 AND thread_hash = $2 AND (occurred_at, key)"
)
_BESIDE = "SELECT " + ", ".join(
    f"ARRAY({_IN_THREAD} {side} ($3, $4) ORDER BY occurred_at {order}, key {order} LIMIT 2)"
    for side, order in [("<", "DESC"), (">", "ASC")]
)
_ARRAY_HEADER = struct.Struct(">5i")


class PostgresTransaction(SqlTransaction):
    """A `ScopeTransaction` on PostgreSQL. `pgvector` is that extension's schema, if it has one."""

    _by_number = BY_NUMBER
    _index_sql = _INDEX_SQL
    _new_record, _changed_record = record_writes("thread_hash, group_hash, lookup", BY_NUMBER)

    def __init__(self, session: Session, name: str, pgvector: str | None = None) -> None:
        super().__init__(PostgresStatements(session, name))
        self._session = session
        self._pgvector = pgvector

    def keyed(self, key: str, is_prefix: bool, after: int, limit: int) -> list[Row]:
        # As bytes, a prefix with FF after it comes after all the text that starts with it.
        suffix = b"\xff" if is_prefix else b""
        whole = key.encode()
        indexed = whole[:LOOKUP_START]  # The index has only the start of each key.
        return self._select(
            f"AND substr(lookup, 1, {LOOKUP_START}) BETWEEN ? AND ? AND lookup BETWEEN ? AND ?"
            " AND key > ? ORDER BY key LIMIT ?",
            indexed,
            indexed + suffix,
            whole,
            whole + suffix,
            after,
            limit,
            scope=BY_TEXT,
        )

    def by_time(
        self,
        start: int | None,
        end: int | None,
        within: Mapping[str, str],
        limit: int | None,
        backwards: bool,
    ) -> list[Row]:
        order = "DESC" if backwards else "ASC"
        inside = "".join(f"AND {name}_hash = ? " for name in within)
        # A cold record has no hashes.
        return self._select(
            (inside or "AND tier != 'cold' ")
            + "AND occurred_at >= ? AND occurred_at < ?"
            + f" ORDER BY occurred_at {order}, key {order} LIMIT ?",
            *map(_hashed, within.values()),
            MIN_INTEGER if start is None else start,
            MAX_INTEGER if end is None else end,
            MAX_INTEGER if limit is None else limit,
            scope=BY_TEXT,
        )

    def beside(self, number: int, thread: str, at: int) -> tuple[list[int], list[int]]:
        ((before, after),) = self._query(_BESIDE, _hashed(thread), at, number)
        return before, after

    def position(self) -> Position:
        ((generation, changes),) = self._query(
            "SELECT (SELECT generation FROM scopes WHERE scope = $1),"
            " (SELECT max(sequence) FROM audit WHERE scope = $1)"
        )
        return Position(generation, changes) if changes else Position(None, 0)

    def spaces(self) -> list[tuple[int, str, bytes]]:
        return self._session.run("SELECT key, name, probe FROM spaces ORDER BY key")

    def vectors(self, space: int, serials: Sequence[int]) -> list[tuple[int, bytes]]:
        found = self._query(
            f"SELECT document, array_send(vector) {self._in_space} AND serial = ANY(?)",
            space,
            list(serials),
        )
        return [(document, _from_array(sent)) for document, sent in found]

    def vectors_of(self, space: int, numbers: Sequence[int]) -> list[tuple[int, bytes]]:
        found = self._query(
            f"SELECT document, array_send(vector) FROM {_listed('vectors', 'document')}"
            " AND space = $3",
            as_json(numbers),
            space,
        )
        return [(document, _from_array(sent)) for document, sent in found]

    def vector(self, id: str, space: int) -> bytes | None:
        wanted = (
            "SELECT array_send(vector) FROM vectors WHERE scope = ? AND document = ? AND space = ?"
        )
        found = self._query(wanted, self.number(id), space)
        return _from_array(found[0][0]) if found else None

    def nearest(
        self, space: int, query: bytes, count: int | None
    ) -> list[tuple[int, float]] | None:
        # The column is a plain array, so the extension can come and go. It takes 16,000 numbers.
        if self._pgvector is None or len(query) > 4 * 16_000:
            return None
        cast = f"::{self._pgvector}.vector"
        return self._query(
            f"SELECT document, {self._pgvector}.inner_product(vector{cast}, $3::real[]{cast})"
            f" FROM vectors WHERE {BY_NUMBER} = $1 AND space = $2 ORDER BY 2 DESC, 1 LIMIT $4",
            space,
            _as_array(query),
            count,
        )

    def add_space(self, name: str, probe: bytes) -> int:
        # Two hosts, in different scopes, can meet one embedder at the same moment.
        self._session.control("LOCK spaces IN SHARE ROW EXCLUSIVE MODE")
        found = self._session.run(
            "SELECT key FROM spaces WHERE name = ? AND probe = ?", name, probe
        )
        if not found:
            found = self._session.run(
                "INSERT INTO spaces (name, probe) VALUES (?, ?) RETURNING key", name, probe
            )
        return int(found[0][0])

    def put_vector(self, id: str, space: int, vector: bytes) -> None:
        self._change(
            "INSERT INTO vectors VALUES (?, ?, ?, ?::real[]) ON CONFLICT (scope, document)"
            " DO UPDATE SET (space, vector, serial) ="
            " (excluded.space, excluded.vector, excluded.serial)",
            self.number(id),
            space,
            _as_array(vector),
        )

    def mark_erasure_pending(self) -> None:
        """Does nothing: dead tuples and the server's log are out of a client's reach."""

    def mark_upgraded(self) -> bool:
        marked = "UPDATE scopes SET needs_upgrade = FALSE WHERE scope = ? AND needs_upgrade"
        return bool(self._change(f"{marked} RETURNING 1"))

    def drop(self) -> None:
        for table in (*SCOPED_TABLES, "scopes"):
            self._change(f"DELETE FROM {table} WHERE scope = ?")
        self._session.locked.remove(self._statements.scope)

    def _referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        found = self._query(
            f"SELECT (SELECT id FROM records WHERE {BY_NUMBER} = $1 AND key = holder) FROM links"
            " WHERE scope = $1 AND target = $2 AND role = ANY($3) GROUP BY holder ORDER BY holder",
            id,
            [str(role) for role in roles],
        )
        return [holder for (holder,) in found if holder is not None]

    def _before_first_number(self) -> int:
        return 0

    def _lookup_values(self, row: Row) -> tuple[bytes | None, ...]:
        """They are bytes, since this text can hold NUL and be longer than an index allows."""
        fields = {} if row.tier == Tier.COLD else row.fields()
        thread_hash = _hashed(fields["thread"]) if "thread" in fields else None
        group_hash = _hashed(fields["group"]) if "group" in fields else None
        lookup = None if row.key is None else row.key.encode()
        return thread_hash, group_hash, lookup

    def _in_scope(self, index: str | None, condition: str) -> str:
        scope = {None: BY_NUMBER, "records_by_time": BY_TEXT}.get(index, BY_SORT)
        return f"records WHERE {scope} = ?1 AND {condition}"

    def _page_after(self, rows: str, after: int) -> list[Any]:
        # Of the next 500 records, those that start within the first `PAGE_BYTES`.
        size = (
            "coalesce(octet_length(text), 10 * octet_length(packed), 0)"
            " + coalesce(octet_length(links), 0)"
        )
        return self._query(
            f"SELECT key, {COLUMNS} FROM (SELECT *, sum({size}) OVER (ORDER BY key"
            " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before FROM"
            f" (SELECT * FROM {rows} AND key > ? ORDER BY key LIMIT 500)"
            " AS next)"
            f" AS page WHERE coalesce(before, 0) < {self.PAGE_BYTES} ORDER BY key",
            after,
        )


def _hashed(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _as_array(vector: bytes) -> str:
    """Little-endian 32-bit floats as an array literal, such as `{0.5,1.0}`."""
    numbers = struct.unpack(f"<{len(vector) // 4}f", vector)
    return "{" + ",".join(map(repr, numbers)) + "}"


def _from_array(sent: bytes) -> bytes:
    """What `array_send` gives, as little-endian 32-bit floats."""
    # After the header, 32-bit words alternate: a length, and then a big-endian float.
    words = array("I", sent[_ARRAY_HEADER.size :])
    numbers = words[1::2]
    numbers.byteswap()
    return numbers.tobytes()
