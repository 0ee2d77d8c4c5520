"""One transaction on the server: its statements, and the scopes that it has locked."""

import re
from collections.abc import Hashable
from functools import lru_cache
from typing import Any

from psycopg import errors

from ..batches import WAIT_FOR_PARENT, forked_inside_batch, held_by_parent
from .address import Address
from .connection import Connection

READING = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"
# With `synchronous_commit` off, a commit returns before it is on disk. Any other level is kept.
WRITING = (
    "BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE;"
    " SELECT pg_catalog.set_config('synchronous_commit', 'on', true)"
    " WHERE pg_catalog.current_setting('synchronous_commit') = 'off'"
)
_MOST_KNOWN = 10_000  # Scopes whose partition a connection remembers.


def settings(where: Address, timeout: float) -> str:
    """The statements that follow each `BEGIN`, in the same round trip."""
    # Unless it is named last, `pg_temp` comes first, and may have another client's tables.
    # Every statement has an index. A plan made while a table was empty must not outlast that.
    return (
        f'SET LOCAL search_path = "{where.schema}", pg_temp; {lock_timeout(timeout)};'
        " SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
    )


def lock_timeout(seconds: float) -> str:
    return f"SET LOCAL lock_timeout = {min(max(1, int(seconds * 1000)), 2**31 - 1)}"


class Session:
    """An open transaction. `writes` counts its writes, to tell whether a savepoint made any."""

    def __init__(self, connection: Connection, where: Address, timeout: float) -> None:
        self.connection = connection
        self.locked: set[str] = set()  # Scopes.
        # Those whose rows may have been made only to be locked. If they stay empty, they must go.
        self.maybe_empty: set[str] = set()
        self.writes = 0
        self._where = where
        self._timeout = timeout

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Run a statement whose parameters are `?`, `?1` or `$1`, and return any rows it gives."""
        return self.connection.run(_numbered(statement), values)

    def partition(self, scope: str) -> int | None:
        """Which part of each table has this scope, if the tables are partitioned."""
        count, known = self._where.partitions, self.connection.partitions
        if not count:
            return None
        if scope not in known:
            if len(known) >= _MOST_KNOWN:
                known.clear()
            ((known[scope],),) = self.run(
                "SELECT part FROM generate_series(0, $1::int - 1) AS part"
                " WHERE satisfies_hash_partition('records'::regclass, $1::int, part, $2::text)",
                *(count, scope),
            )
        return known[scope]

    def control(self, statements: str) -> list[Any]:
        return self.connection.control(statements)

    def begin_again(self) -> None:
        """Replace a transaction that failed before it had locked anything."""
        self.control(f"ROLLBACK; {WRITING}; {settings(self._where, self._timeout)}")

    def lock(self, scope: str) -> None:
        """Lock the scope's row, making it if need be, so that what is read next is the latest."""
        if scope in self.locked:
            return
        if not (held_by_parent and self.lock_name(scope) in held_by_parent):
            self._lock(scope)
            return
        self.control(lock_timeout(WAIT_FOR_PARENT))
        try:
            self._lock(scope)
        except errors.LockNotAvailable:
            raise forked_inside_batch(str(self._where)) from None
        held_by_parent.discard(self.lock_name(scope))
        self.control(lock_timeout(self._timeout))

    def lock_name(self, scope: str) -> Hashable:
        return str(self._where), scope

    def empty_scopes(self) -> list[str]:
        """The scopes whose rows were made only to be locked."""
        any_record = "SELECT 1 FROM records WHERE scope = ? LIMIT 1"
        return [scope for scope in self.maybe_empty if not self.run(any_record, scope)]

    def finish(self) -> None:
        """Just before the commit, delete the rows of scopes left empty."""
        for scope in self.maybe_empty:
            self.run(
                "DELETE FROM scopes"
                " WHERE scope = $1 AND NOT EXISTS (SELECT FROM records WHERE scope = $1)",
                scope,
            )

    def _lock(self, scope: str) -> None:
        # Noted first, since an interrupt could come between making the row and hearing of it.
        was_in_doubt = scope in self.maybe_empty
        self.maybe_empty.add(scope)
        # `WHERE false` locks a row that is already there without changing or returning it.
        is_new = self.run(
            "INSERT INTO scopes (scope) VALUES (?)"
            " ON CONFLICT (scope) DO UPDATE SET generation = 0 WHERE false RETURNING 1",
            scope,
        )
        if not (is_new or was_in_doubt):
            self.maybe_empty.discard(scope)
        self.locked.add(scope)


@lru_cache(maxsize=4096)
def _numbered(statement: str) -> str:
    """The statement with `$1`, `$2` and so on. As in SQLite, a bare `?` follows the highest yet."""
    highest = 0

    def number(found: re.Match[str]) -> str:
        nonlocal highest
        own = int(found[1] or highest + 1)
        highest = max(highest, own)
        return f"${own}"

    return re.sub(r"[?$](\d*)", number, statement)
