"""The statements on one scope. Each one is bound to the scope's key and served by an index."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import apsw
import msgspec

from ...models.rows import Role, Row
from ..columns import COLUMNS, PLACEHOLDERS, to_columns
from ..protocol import AuditRow, Entry, Position, Posting
from ..transaction import MAX_INTEGER, MIN_INTEGER, SqlTransaction
from .connection import Connection
from .word_index import WordIndex

_INSERT = f"INSERT INTO records (scope, {COLUMNS}, lookup) VALUES (?, {PLACEHOLDERS}, ?)"
_UPDATE = f"UPDATE records SET ({COLUMNS}, lookup) = ({PLACEHOLDERS}, ?) WHERE key = ?"
_LINKS_AT = 1 + COLUMNS.split(", ").index("links")  # In a result of `SELECT`.
_SCOPE = (
    "SELECT key, (SELECT at FROM audit WHERE scope = scopes.key ORDER BY sequence DESC LIMIT 1)"
    " FROM scopes WHERE name = ?"
)
_POSTINGS = (
    "SELECT term, doc, count(*), length FROM json_each(?) AS asked"
    " CROSS JOIN postings ON term = asked.value CROSS JOIN documents ON documents.key = doc"
    " WHERE doc NOT IN (SELECT document FROM recent_words) GROUP BY term, doc"
)
_RECENT = "SELECT document, terms FROM recent_words WHERE terms GLOB ?"
# A removal may still be waiting in the buffer, but its length has already left `documents`.
_HAVING = (
    "SELECT * FROM (SELECT DISTINCT doc FROM postings CROSS JOIN documents ON key = doc"
    " WHERE term = ?1 AND length IS NOT NULL AND doc NOT IN (SELECT document FROM recent_words)"
    " LIMIT ?2)"
    " UNION SELECT document FROM recent_words CROSS JOIN documents ON key = document"
    " WHERE length IS NOT NULL AND instr(' ' || terms || ' ', ' ' || ?1 || ' ')"
    " ORDER BY 1 LIMIT ?2"
)
_DOCUMENTS_AFTER = (
    "SELECT key, length FROM records CROSS JOIN documents USING (key)"
    " WHERE records.scope = ? AND key > ? ORDER BY key LIMIT ?"
)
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


class SQLiteTransaction(SqlTransaction):
    """A `ScopeTransaction` on SQLite. Rows name their scope by its key in the table `scopes`."""

    def __init__(self, connection: Connection, name: str, words: WordIndex) -> None:
        self._run = connection.run
        self._get = connection.get
        self._connection = connection
        self._name = name
        self._words = words
        # The key is `None` until the first write, and then equal to no row's scope.
        scope, last_audited = self._get(_SCOPE, (name,)) or (None, None)
        SqlTransaction.__init__(self, scope, last_audited)

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        placeholders = ",".join("?" for _ in roles)
        found = self._run(
            "SELECT id FROM records WHERE key IN (SELECT holder FROM links"
            f" WHERE scope = ? AND target = ? AND role IN ({placeholders}))"
            " ORDER BY key",
            (self._scope, id, *roles),
        )
        return [holder for (holder,) in found]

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

    def beside(self, number: int, thread: str, at: int) -> tuple[int | None, int | None]:
        before, after = self._get(_BESIDE, (self._scope, thread, at, number))
        return before, after

    def position(self) -> Position:
        last = self._query("SELECT max(sequence) FROM audit WHERE scope = ?")[0][0]
        return Position(self._scope, last or 0)

    def totals(self) -> tuple[int, int]:
        found = self._get("SELECT documents, terms FROM scopes WHERE key = ?", (self._scope,))
        return found or (0, 0)

    def postings(self, terms: Collection[str]) -> dict[str, list[Posting]]:
        self._words.write()
        found: dict[str, list[Posting]] = {self._scoped(term): [] for term in terms}
        asked = msgspec.json.encode(list(found)).decode()
        for term, document, occurrences, length in self._run(_POSTINGS, (asked,)):
            found[term].append(Posting(document, occurrences, length))
        recent = self._run(_RECENT, (self._scoped("*"),))
        for term, postings in found.items():
            for document, joined in recent:
                # Looking for the substring first saves splitting most of them.
                if term in joined:
                    words = joined.split()
                    if term in words:
                        postings.append(Posting(document, words.count(term), len(words)))
        return dict(zip(terms, found.values(), strict=True))

    def having(self, term: str, limit: int) -> list[int]:
        self._words.write_additions()
        return [number for (number,) in self._run(_HAVING, (self._scoped(term), limit))]

    def entry(self, id: str) -> Entry | None:
        self._words.write()
        found = self._get(
            "SELECT length, coalesce((SELECT terms FROM recent_words WHERE document = key),"
            " (SELECT terms FROM words WHERE rowid = key)) FROM documents WHERE key = ?",
            (self.number(id),),
        )
        if found is None:
            return None
        length, terms = found
        prefix = self._scoped("")
        return Entry(length, [term.removeprefix(prefix) for term in (terms or "").split()])

    def spaces(self) -> list[tuple[int, str, bytes]]:
        return self._run("SELECT key, name, probe FROM spaces ORDER BY key")

    def vectors(self, space: int, serials: Sequence[int]) -> list[tuple[int, bytes]]:
        wanted = "SELECT document, vector FROM json_each(?) CROSS JOIN vectors ON serial = value"
        return self._run(wanted, (msgspec.json.encode(serials).decode(),))

    def vector(self, id: str, space: int) -> bytes | None:
        found: bytes | None = self._get(
            "SELECT vector FROM vectors WHERE document = ? AND space = ?", (self.number(id), space)
        )
        return found

    def nearest(self, space: int, query: bytes, count: int | None) -> None:
        """SQLite has no arithmetic on vectors."""

    def add_space(self, name: str, probe: bytes) -> int:
        self._run("INSERT INTO spaces (name, probe) VALUES (?, ?)", (name, probe))
        return self._last_key()

    def put_vector(self, id: str, space: int, vector: bytes) -> None:
        self._run(
            "INSERT OR REPLACE INTO vectors (document, scope, space, vector) VALUES (?, ?, ?, ?)",
            (self.number(id), self._scope, space, vector),
        )

    def put_earlier(self, row: Row) -> None:
        latest = self.latest(row.id) or row
        self._run(
            f"INSERT OR REPLACE INTO versions (scope, {COLUMNS}) VALUES (?, {PLACEHOLDERS})",
            (self._scope, *to_columns(row, latest.tier)),
        )

    def add_to_index(self, id: str, terms: Sequence[str] | None) -> None:
        key = self.number(id)
        length = None if terms is None else len(terms)
        self._run("INSERT INTO documents VALUES (?, ?, ?)", (key, self._scope, length))
        if terms is not None:
            prefix = self._scoped("")
            # Each term gets the prefix. One join does that faster than adding it to each.
            joined = prefix + f" {prefix}".join(terms) if terms else ""
            self._words.add(key, joined)
            self._add_to_totals(1, len(terms))

    def remove_from_index(self, id: str) -> None:
        key = self.number(id)
        length = self._get("DELETE FROM documents WHERE key = ? RETURNING length", (key,))
        if length is not None:
            self._words.remove(key, length)
            self._run("DELETE FROM vectors WHERE document = ?", (key,))
            self._add_to_totals(-1, -length)

    def _append_to_audit(self, entry: AuditRow) -> None:
        self._run(
            "INSERT INTO audit VALUES (?1,"
            " 1 + coalesce((SELECT max(sequence) FROM audit WHERE scope = ?1), 0), ?2, ?3, ?4)",
            (self._scope, entry.op, entry.at, msgspec.json.encode(entry.ids).decode()),
        )

    def mark_erasure_pending(self) -> None:
        self._run("INSERT INTO owed_erasures DEFAULT VALUES")

    def mark_upgraded(self) -> None:
        self._query("UPDATE scopes SET needs_upgrade = 0 WHERE key = ?")

    def drop(self) -> None:
        own = "(SELECT key FROM records WHERE scope = ?)"
        # First, so that the word index leaves these terms out when it weighs a rebuild.
        self._run("UPDATE scopes SET terms = 0 WHERE key = ?", (self._scope,))
        after = 0
        while page := self._query(_DOCUMENTS_AFTER, after, self.PAGE_ROWS):
            for key, length in page:
                self._words.remove(key, length or 0)
            after = page[-1][0]
        self._run(f"DELETE FROM documents WHERE key IN {own}", (self._scope,))
        for table in ("records", "versions", "links", "audit", "vectors"):
            self._run(f"DELETE FROM {table} WHERE scope = ?", (self._scope,))
        self._run("DELETE FROM scopes WHERE key = ?", (self._scope,))

    def _query(self, statement: str, *values: Any) -> list[Any]:
        return self._run(statement, (self._scope, *values))

    def _in_scope(self, index: str | None, condition: str) -> str:
        table = f"records INDEXED BY {index}" if index else "records"
        return f"{table} WHERE scope = ? AND {condition}"

    def _page_after(self, rows: str, after: int) -> list[Any]:
        following = f"SELECT key, {COLUMNS} FROM {rows} AND key > ? ORDER BY key"

        def read(raw: apsw.Connection) -> list[Any]:
            page, size = [], 0
            # The cursor has no name, so leaving the loop in any way frees it and ends its read.
            for found in raw.execute(following, (self._scope, after)):
                page.append(found)
                links, text, packed = found[_LINKS_AT : _LINKS_AT + 3]
                # A rough guess at the memory that the row takes once it is decoded.
                size += 600 + 5 * len(links or "") + len(text or "") + 10 * len(packed or "")
                if size > self.PAGE_BYTES:
                    break
            return page

        return self._connection.call(read)

    def _insert(self, row: Row) -> int:
        if self._scope is None:
            self._run("INSERT INTO scopes (name) VALUES (?)", (self._name,))
            self._scope = self._last_key()
        self._run(_INSERT, (self._scope, *to_columns(row, row.tier), row.key))
        return self._last_key()

    def _update(self, key: int, row: Row) -> None:
        self._run(_UPDATE, (*to_columns(row, row.tier), row.key, key))

    def _relink(
        self, holder: int, gone: Iterable[tuple[str, Role]], new: Iterable[tuple[str, Role]]
    ) -> None:
        self._connection.run_each(
            "DELETE FROM links WHERE (scope, target, role, holder) = (?, ?, ?, ?)",
            [(self._scope, target, role, holder) for target, role in gone],
        )
        self._connection.run_each(
            "INSERT INTO links VALUES (?, ?, ?, ?)",
            [(self._scope, target, role, holder) for target, role in new],
        )

    def _last_key(self) -> int:
        return self._connection.call(lambda raw: raw.last_insert_rowid())

    def _add_to_totals(self, documents: int, terms: int) -> None:
        self._run(
            "UPDATE scopes SET documents = documents + ?, terms = terms + ? WHERE key = ?",
            (documents, terms, self._scope),
        )

    def _scoped(self, term: str) -> str:
        """Each scope has its own terms, so a search costs nothing for other scopes' words."""
        return f"{self._scope}x{term}"
