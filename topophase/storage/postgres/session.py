"""One transaction on the server: its statements, and what it has yet to write at commit."""

import re
from functools import lru_cache
from itertools import count
from typing import Any

from attrs import define, field

from ..protocol import BatchToken
from .pool import Connection


@define
class Locks:
    """The scopes that a transaction has locked. Undoing a savepoint must put this back too."""

    # For each scope, the documents and terms to add to its totals at commit.
    scopes: dict[str, tuple[int, int]] = field(factory=dict)
    # Rows made only to be locked, which must not name a scope that stays empty.
    empty: frozenset[str] = frozenset()


class Session:
    """An open transaction. `writes` counts its writes, to tell whether a savepoint made any."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.token = BatchToken()
        self.locks = Locks()
        self.writes = 0

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Run a statement whose parameters are `?` or `$1`, `$2`, and return any rows it gives."""
        cursor = self.connection.execute(_numbered(statement), values)
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

    def control(self, statement: str) -> None:
        """Run statements such as `COMMIT`, which take no values and are never prepared."""
        self.connection.execute(statement, prepare=False)

    def lock(self, scope: str) -> None:
        """Lock the scope's row, making it if need be, so that what is read next is the latest."""
        if scope not in self.locks.scopes:
            # `WHERE false` locks a row that is already there without changing or returning it.
            is_new = self.run(
                "INSERT INTO scopes (scope) VALUES (?)"
                " ON CONFLICT (scope) DO UPDATE SET terms = 0 WHERE false RETURNING 1",
                scope,
            )
            self.locks.scopes[scope] = 0, 0
            if is_new:
                self.locks.empty |= {scope}

    def add_to_totals(self, scope: str, documents: int, terms: int) -> None:
        """Note a change to the scope's totals, for `finish` to write.

        It waits because each update of one row in one transaction is slower than the last.
        """
        documents_before, terms_before = self.locks.scopes[scope]
        self.locks.scopes[scope] = documents_before + documents, terms_before + terms

    def finish(self) -> None:
        """Just before the commit, write the totals and delete the rows of scopes left empty."""
        for scope, (documents, terms) in self.locks.scopes.items():
            if scope in self.locks.empty:
                self.run("DELETE FROM scopes WHERE scope = ?", scope)
            elif documents or terms:
                self.run(
                    "UPDATE scopes SET documents = documents + $2, terms = terms + $3"
                    " WHERE scope = $1",
                    scope,
                    documents,
                    terms,
                )


@lru_cache(maxsize=256)
def _numbered(statement: str) -> str:
    """The statement with `$1`, `$2` and so on in place of each `?`."""
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)
