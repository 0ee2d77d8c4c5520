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
from ..columns import COLUMNS, SLOTS, to_columns
from ..protocol import AuditRow, Entry, Position, Posting
from ..transaction import FIRST, LAST, PAGE_BYTES, SqlTransaction
from .schema import BY_NUMBER, BY_TEXT, LOOKUP_START, SCOPED_TABLES
from .session import Session

_FINDERS = "thread_hash, group_hash, lookup"
_IN_THREAD = (
    f"SELECT key FROM records WHERE {BY_TEXT} = $1 AND thread_hash = $2 AND (occurred_at, key)"
)
_BESIDE = "SELECT " + ", ".join(
    f"({_IN_THREAD} {side} ($3, $4) ORDER BY occurred_at {order}, key {order} LIMIT 1)"
    for side, order in [("<", "DESC"), (">", "ASC")]
)
_ARRAY_HEADER = struct.Struct(">5i")


class PostgresTransaction(SqlTransaction):
    _by_number = BY_NUMBER

    def __init__(self, session: Session, name: str, pgvector: str | None) -> None:
        super().__init__(name)
        self._session = session
        self._pgvector = pgvector

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        found = self._query(
            f"SELECT (SELECT id FROM records WHERE {BY_NUMBER} = $1 AND key = holder) FROM links"
            " WHERE scope = $1 AND target = $2 AND role = ANY($3) GROUP BY holder ORDER BY holder",
            *(id, [*map(str, roles)]),
        )
        return [holder for (holder,) in found if holder is not None]

    def keyed(self, key: str, is_prefix: bool, after: int, limit: int) -> list[Row]:
        first, end = key.encode(), b"\xff" * is_prefix
        return self._select(
            f"AND substr(lookup, 1, {LOOKUP_START}) BETWEEN ? AND ? AND lookup BETWEEN ? AND ?"
            " AND key > ? ORDER BY key LIMIT ?",
            *(first[:LOOKUP_START], first[:LOOKUP_START] + end, first, first + end, after, limit),
            scope=BY_TEXT,
        )

    def by_time(self, start: int | None, end: int | None, within: Mapping[str, str]) -> list[Row]:
        inside = "".join(f"AND {name}_hash = ? " for name in within)
        # A cold record has no hashes.
        return self._select(
            (inside or "AND tier != 'cold' ")
            + "AND occurred_at >= ? AND occurred_at < ? ORDER BY occurred_at, key",
            *map(_hashed, within.values()),
            *(FIRST if start is None else start, LAST if end is None else end),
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
        stored = self._query("SELECT documents, terms FROM scopes WHERE scope = ?") or [(0, 0)]
        documents, terms = self._session.held.scopes.get(self._scope, (0, 0))
        return stored[0][0] + documents, stored[0][1] + terms

    def postings(self, terms: Collection[str]) -> dict[str, list[Posting]]:
        found: dict[str, list[Posting]] = {term: [] for term in terms}
        # Given `term = ANY(...)`, PostgreSQL 15 may walk the whole scope. OFFSET keeps this a loop.
        for term, *posting in self._query(
            "SELECT term, document, occurrences, length FROM unnest($2::text[]) AS asked,"
            " LATERAL (SELECT * FROM postings WHERE scope = $1 AND term = asked OFFSET 0) AS found",
            list(found),
        ):
            found[term].append(Posting(*posting))
        return found

    def entry(self, id: str) -> Entry | None:
        wanted = "SELECT length, terms FROM documents WHERE scope = ? AND key = ?"
        found = self._query(wanted, self.number(id))
        return Entry(found[0][0], (found[0][1] or "").split()) if found else None

    def spaces(self) -> list[tuple[int, str, bytes]]:
        return self._session.run("SELECT key, name, probe FROM spaces ORDER BY key")

    def vectors(self, space: int, serials: Sequence[int]) -> list[tuple[int, bytes]]:
        found = self._query(
            f"SELECT document, array_send(vector) {self._in_space} AND serial = ANY(?)",
            *(space, list(serials)),
        )
        return [(document, _from_array(sent)) for document, sent in found]

    def vector(self, id: str, space: int) -> bytes | None:
        wanted = (
            "SELECT array_send(vector) FROM vectors WHERE scope = ? AND document = ? AND space = ?"
        )
        return next(
            (_from_array(sent) for (sent,) in self._query(wanted, self.number(id), space)), None
        )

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
            *(space, _as_array(query), count),
        )

    def add_space(self, name: str, probe: bytes) -> int:
        # Two hosts, in different scopes, can meet one embedder at the same moment.
        self._session.control("LOCK spaces IN SHARE ROW EXCLUSIVE MODE")
        found = self._session.run(
            "SELECT key FROM spaces WHERE name = ? AND probe = ?", name, probe
        )
        adding = "INSERT INTO spaces (name, probe) VALUES (?, ?) RETURNING key"
        return int((found or self._session.run(adding, name, probe))[0][0])

    def put_vector(self, id: str, space: int, vector: bytes) -> None:
        self._write(
            "INSERT INTO vectors VALUES (?, ?, ?, ?::real[]) ON CONFLICT (scope, document)"
            " DO UPDATE SET (space, vector, serial) ="
            " (excluded.space, excluded.vector, excluded.serial)",
            *(self.number(id), space, _as_array(vector)),
        )

    def put_earlier(self, row: Row) -> None:
        replaced = ", ".join(f"excluded.{name.strip()}" for name in COLUMNS.split(","))
        self._write(
            f"INSERT INTO versions (scope, {COLUMNS}) VALUES (?, {SLOTS})"
            f" ON CONFLICT (scope, id, version) DO UPDATE SET ({COLUMNS}) = ({replaced})",
            *to_columns(row, (self.latest(row.id) or row).tier),
        )

    def add_to_index(self, id: str, terms: Sequence[str] | None) -> None:
        counts = Counter(terms or ())
        self._write(
            "WITH listed AS (INSERT INTO documents VALUES ($1, $2, $3, $4))"
            " INSERT INTO postings SELECT $1, term, $2, times::int, $3"
            " FROM unnest(string_to_array($5, ' '), string_to_array($6, ' '))"
            " AS counted (term, times)",
            self.number(id),
            *((None, None) if terms is None else (len(terms), " ".join(terms))),
            *(" ".join(counts), " ".join(map(str, counts.values()))),
        )
        if terms is not None:
            self._session.count(self._scope, 1, len(terms))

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
            self._session.count(self._scope, -1, -length)

    def log(self, entry: AuditRow) -> None:
        self._write(
            "INSERT INTO audit VALUES ($1, 1 + coalesce((SELECT sequence FROM audit"
            " WHERE scope = $1 ORDER BY sequence DESC LIMIT 1), 0), $2, $3, $4)",
            *(entry.op, entry.at, msgspec.json.encode(entry.ids).decode()),
        )

    def mark_erasure_pending(self) -> None:
        """Dead tuples and the server's log are out of a client's reach."""

    def drop(self) -> None:
        for table in (*SCOPED_TABLES, "scopes"):
            self._write(f"DELETE FROM {table} WHERE scope = ?")
        del self._session.held.scopes[self._scope]
        self._session.held.empty -= {self._scope}

    def _query(self, statement: str, *values: Any) -> list[Any]:
        return self._session.run(statement, self._scope, *values)

    def _write(self, statement: str, *values: Any) -> list[Any]:
        self._session.writes += 1
        return self._query(statement, *values)

    def _following(self, after: int) -> list[Any]:
        size = (
            "coalesce(octet_length(text), 10 * octet_length(packed), 0)"
            " + coalesce(octet_length(links), 0)"
        )
        return self._query(
            f"SELECT key, {COLUMNS} FROM (SELECT *, sum({size}) OVER (ORDER BY key"
            " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before FROM"
            f" (SELECT * FROM records WHERE {BY_NUMBER} = ? AND key > ? ORDER BY key LIMIT 500)"
            " AS next)"
            f" AS page WHERE coalesce(before, 0) < {PAGE_BYTES} ORDER BY key",
            after,
        )

    def _insert(self, row: Row) -> int:
        if self._scope in self._session.held.empty:
            self._session.held.empty -= {self._scope}
        found = self._write(
            f"INSERT INTO records (scope, {COLUMNS}, {_FINDERS}) VALUES (?, {SLOTS}, ?, ?, ?)"
            " RETURNING key",
            *(*to_columns(row, row.tier), *_finders(row)),
        )
        return int(found[0][0])

    def _update(self, key: int, row: Row) -> None:
        self._session.writes += 1
        self._session.run(
            f"UPDATE records SET ({COLUMNS}, {_FINDERS}) = ({SLOTS}, ?, ?, ?)"
            f" WHERE {BY_NUMBER} = ? AND key = ?",
            *(*to_columns(row, row.tier), *_finders(row), self._scope, key),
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
                *([target for target, _ in added], [str(role) for _, role in added], holder),
            )


def _finders(row: Row) -> tuple[bytes | None, ...]:
    """As bytes, since this text can hold NUL and be longer than an index allows."""
    fields = {} if row.tier == Tier.COLD else row.fields()
    hashes = (_hashed(fields[name]) if name in fields else None for name in ("thread", "group"))
    return *hashes, None if row.key is None else row.key.encode()


def _hashed(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _as_array(vector: bytes) -> str:
    return "{" + ",".join(map(repr, struct.unpack(f"<{len(vector) // 4}f", vector))) + "}"


def _from_array(sent: bytes) -> bytes:
    """From the wire's big-endian floats, each after its length."""
    numbers = array("I", sent[_ARRAY_HEADER.size :])[1::2]
    numbers.byteswap()
    return numbers.tobytes()
