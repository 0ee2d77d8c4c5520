"""The statements on one scope. Where they are numbered, `$1` is the scope."""

import hashlib
import struct
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from ...models.rows import Role, Row
from ...models.states import Tier
from ..columns import COLUMNS, PLACEHOLDERS, to_columns
from ..protocol import AuditRow, Entry, Position, Posting
from ..transaction import MAX_INTEGER, MIN_INTEGER, SqlTransaction
from .schema import BY_NUMBER, BY_SORT, BY_TEXT, LOOKUP_START, SCOPED_TABLES
from .session import Session

_LOOKUP_COLUMNS = "thread_hash, group_hash, lookup"
_IN_THREAD = (
    f"SELECT key FROM records WHERE {BY_TEXT} = $1 AND thread_hash = $2 AND (occurred_at, key)"
)
_BESIDE = "SELECT " + ", ".join(
    f"({_IN_THREAD} {side} ($3, $4) ORDER BY occurred_at {order}, key {order} LIMIT 1)"
    for side, order in [("<", "DESC"), (">", "ASC")]
)
_ARRAY_HEADER = struct.Struct(">5i")


class PostgresTransaction(SqlTransaction):
    """A `ScopeTransaction` on PostgreSQL. `pgvector` is that extension's schema, if it has one."""

    _by_number = BY_NUMBER

    def __init__(self, session: Session, name: str, pgvector: str | None) -> None:
        super().__init__(name)
        self._session = session
        self._pgvector = pgvector

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        found = self._query(
            f"SELECT (SELECT id FROM records WHERE {BY_NUMBER} = $1 AND key = holder) FROM links"
            " WHERE scope = $1 AND target = $2 AND role = ANY($3) GROUP BY holder ORDER BY holder",
            id,
            [str(role) for role in roles],
        )
        return [holder for (holder,) in found if holder is not None]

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

    def beside(self, number: int, thread: str, at: int) -> tuple[int | None, int | None]:
        ((before, after),) = self._query(_BESIDE, _hashed(thread), at, number)
        return before, after

    def position(self) -> Position:
        ((generation, changes),) = self._query(
            "SELECT (SELECT generation FROM scopes WHERE scope = $1),"
            " (SELECT max(sequence) FROM audit WHERE scope = $1)"
        )
        return Position(generation, changes) if changes else Position(None, 0)

    def totals(self) -> tuple[int, int]:
        stored = self._query("SELECT documents, terms FROM scopes WHERE scope = ?")
        documents, terms = stored[0] if stored else (0, 0)
        new_documents, new_terms = self._session.locked.get(self._scope, (0, 0))
        return documents + new_documents, terms + new_terms

    def postings(self, terms: Collection[str]) -> dict[str, list[Posting]]:
        found: dict[str, list[Posting]] = {term: [] for term in terms}
        # Given `term = ANY(...)`, PostgreSQL 15 may walk the whole scope. OFFSET keeps this a loop.
        for term, document, occurrences, length in self._query(
            "SELECT term, document, occurrences, length FROM unnest($2::text[]) AS asked,"
            " LATERAL (SELECT * FROM postings WHERE scope = $1 AND term = asked OFFSET 0) AS found",
            list(found),
        ):
            found[term].append(Posting(document, occurrences, length))
        return found

    def having(self, term: str, limit: int) -> list[int]:
        wanted = "SELECT document FROM postings WHERE scope = ? AND term = ? ORDER BY 1 LIMIT ?"
        return [number for (number,) in self._query(wanted, term, limit)]

    def entry(self, id: str) -> Entry | None:
        wanted = "SELECT length, terms FROM documents WHERE scope = ? AND key = ?"
        found = self._query(wanted, self.number(id))
        if not found:
            return None
        length, terms = found[0]
        return Entry(length, (terms or "").split())

    def spaces(self) -> list[tuple[int, str, bytes]]:
        return self._session.run("SELECT key, name, probe FROM spaces ORDER BY key")

    def vectors(self, space: int, serials: Sequence[int]) -> list[tuple[int, bytes]]:
        found = self._query(
            f"SELECT document, array_send(vector) {self._in_space} AND serial = ANY(?)",
            space,
            list(serials),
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
        self._write(
            "INSERT INTO vectors VALUES (?, ?, ?, ?::real[]) ON CONFLICT (scope, document)"
            " DO UPDATE SET (space, vector, serial) ="
            " (excluded.space, excluded.vector, excluded.serial)",
            self.number(id),
            space,
            _as_array(vector),
        )

    def put_earlier(self, row: Row) -> None:
        latest = self.latest(row.id) or row
        replaced = ", ".join(f"excluded.{name.strip()}" for name in COLUMNS.split(","))
        self._write(
            f"INSERT INTO versions (scope, {COLUMNS}) VALUES (?, {PLACEHOLDERS})"
            f" ON CONFLICT (scope, id, version) DO UPDATE SET ({COLUMNS}) = ({replaced})",
            *to_columns(row, latest.tier),
        )

    def add_to_index(self, id: str, terms: Sequence[str] | None) -> None:
        length = None if terms is None else len(terms)
        joined = None if terms is None else " ".join(terms)
        counts = Counter(terms or ())
        self._write(
            "WITH listed AS (INSERT INTO documents VALUES ($1, $2, $3, $4))"
            " INSERT INTO postings SELECT $1, term, $2, times::int, $3"
            " FROM unnest(string_to_array($5, ' '), string_to_array($6, ' '))"
            " AS counted (term, times)",
            self.number(id),
            length,
            joined,
            " ".join(counts),
            " ".join(map(str, counts.values())),
        )
        if terms is not None:
            self._session.add_to_totals(self._scope, 1, len(terms))

    def remove_from_index(self, id: str) -> None:
        found = self._write(
            "WITH gone AS (DELETE FROM documents WHERE scope = $1 AND key = $2 RETURNING *),"
            " vector AS (DELETE FROM vectors WHERE scope = $1 AND document = $2),"
            " words AS (DELETE FROM postings WHERE scope = $1 AND document = $2"
            " AND term = ANY((SELECT string_to_array(terms, ' ') FROM gone)::text[]))"
            " SELECT length FROM gone WHERE length IS NOT NULL",
            self.number(id),
        )
        for (length,) in found:
            self._session.add_to_totals(self._scope, -1, -length)

    def _append_to_audit(self, entry: AuditRow) -> None:
        self._write(
            "INSERT INTO audit VALUES ($1, 1 + coalesce((SELECT sequence FROM audit"
            " WHERE scope = $1 ORDER BY sequence DESC LIMIT 1), 0), $2, $3, $4)",
            entry.op,
            entry.at,
            msgspec.json.encode(entry.ids).decode(),
        )

    def mark_erasure_pending(self) -> None:
        """Does nothing: dead tuples and the server's log are out of a client's reach."""

    def mark_upgraded(self) -> None:
        self._write("UPDATE scopes SET needs_upgrade = FALSE WHERE scope = ?")

    def drop(self) -> None:
        for table in (*SCOPED_TABLES, "scopes"):
            self._write(f"DELETE FROM {table} WHERE scope = ?")
        del self._session.locked[self._scope]

    def _query(self, statement: str, *values: Any) -> list[Any]:
        return self._session.run(statement, self._scope, *values)

    def _write(self, statement: str, *values: Any) -> list[Any]:
        """`_query` for a statement that changes something, which the session counts."""
        self._session.writes += 1
        return self._query(statement, *values)

    def _in_scope(self, index: str | None, condition: str) -> str:
        return f"records WHERE {BY_SORT if index else BY_NUMBER} = ? AND {condition}"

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

    def _insert(self, row: Row) -> int:
        found = self._write(
            f"INSERT INTO records (scope, {COLUMNS}, {_LOOKUP_COLUMNS})"
            f" VALUES (?, {PLACEHOLDERS}, ?, ?, ?) RETURNING key",
            *to_columns(row, row.tier),
            *_lookup_values(row),
        )
        return int(found[0][0])

    def _update(self, key: int, row: Row) -> None:
        self._session.writes += 1
        self._session.run(
            f"UPDATE records SET ({COLUMNS}, {_LOOKUP_COLUMNS}) = ({PLACEHOLDERS}, ?, ?, ?)"
            f" WHERE {BY_NUMBER} = ? AND key = ?",
            *to_columns(row, row.tier),
            *_lookup_values(row),
            self._scope,
            key,
        )

    def _relink(
        self, holder: int, gone: Iterable[tuple[str, Role]], new: Iterable[tuple[str, Role]]
    ) -> None:
        for target, role in gone:
            self._write(
                "DELETE FROM links WHERE (scope, target, role, holder) = (?, ?, ?, ?)",
                target,
                role,
                holder,
            )
        if added := list(new):
            self._write(
                "INSERT INTO links SELECT $1, *, $4 FROM unnest($2::text[], $3::text[])",
                [target for target, _ in added],
                [str(role) for _, role in added],
                holder,
            )


def _lookup_values(row: Row) -> tuple[bytes | None, ...]:
    """The values for `_LOOKUP_COLUMNS`.

    They are bytes, since this text can hold NUL and be longer than an index allows.
    """
    fields = {} if row.tier == Tier.COLD else row.fields()
    thread_hash = _hashed(fields["thread"]) if "thread" in fields else None
    group_hash = _hashed(fields["group"]) if "group" in fields else None
    lookup = None if row.key is None else row.key.encode()
    return thread_hash, group_hash, lookup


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
