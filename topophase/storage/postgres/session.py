"""One transaction on the server: its statements, and what it has yet to write at commit."""

import re
from collections.abc import Hashable
from functools import lru_cache
from itertools import count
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
        # The scopes that it has locked, each with the documents and terms to add to its totals.
        self.locked: dict[str, tuple[int, int]] = {}
        # Those whose rows may have been made only to be locked. If they stay empty, they must go.
        self.maybe_empty: set[str] = set()
        self.writes = 0
        self._where = where
        self._timeout = timeout

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Run a statement whose parameters are `?` or `$1`, `$2`, and return any rows it gives."""
        return self.connection.run(_numbered(statement), values)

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

    def add_to_totals(self, scope: str, documents: int, terms: int) -> None:
        """Note a change to the scope's totals, for `finish` to write.

        It waits because each update of one row in one transaction is slower than the last.
        """
        documents_before, terms_before = self.locked[scope]
        self.locked[scope] = documents_before + documents, terms_before + terms

    def empty_scopes(self) -> list[str]:
        """The scopes whose rows were made only to be locked."""
        any_record = "SELECT 1 FROM records WHERE scope = ? LIMIT 1"
        return [scope for scope in self.maybe_empty if not self.run(any_record, scope)]

    def finish(self) -> None:
        """Just before the commit, write the totals and delete the rows of scopes left empty."""
        for scope, (documents, terms) in self.locked.items():
            if documents or terms:
                self.run(
                    "UPDATE scopes SET documents = documents + $2, terms = terms + $3"
                    " WHERE scope = $1",
                    scope,
                    documents,
                    terms,
                )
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
            " ON CONFLICT (scope) DO UPDATE SET terms = 0 WHERE false RETURNING 1",
            scope,
        )
        if not (is_new or was_in_doubt):
            self.maybe_empty.discard(scope)
        self.locked[scope] = 0, 0


@lru_cache(maxsize=256)
def _numbered(statement: str) -> str:
    """The statement with `$1`, `$2` and so on in place of each `?`."""
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)
