"""One transaction on the server: its statements, and what it has yet to write at commit."""

import re
from functools import lru_cache
from itertools import count
from typing import Any

from attrs import define, field

from ..protocol import BatchToken
from .pool import Connection


@define
class Held:
    """What a savepoint must put back. Each locked scope has its changes to the word statistics."""

    scopes: dict[str, tuple[int, int]] = field(factory=dict)
    # Rows made only to be locked, which must not name a scope that stays empty.
    empty: frozenset[str] = frozenset()


class Session:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.token = BatchToken()
        self.held = Held()
        self.writes = 0

    def run(self, statement: str, *values: Any) -> list[Any]:
        cursor = self.connection.execute(_numbered(statement), values)
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

    def control(self, statement: str) -> None:
        self.connection.execute(statement, prepare=False)

    def lock(self, scope: str) -> None:
        """Writers take turns at the scope's row, so what each then reads is the latest."""
        if scope not in self.held.scopes:
            is_new = self.run(
                "INSERT INTO scopes (scope) VALUES (?)"
                " ON CONFLICT (scope) DO UPDATE SET terms = 0 WHERE false RETURNING 1",
                scope,
            )
            self.held.scopes[scope] = 0, 0
            self.held.empty |= {scope} if is_new else set()

    def count(self, scope: str, documents: int, terms: int) -> None:
        """Kept until commit: each update of one row in one transaction is slower than the last."""
        before = self.held.scopes[scope]
        self.held.scopes[scope] = before[0] + documents, before[1] + terms

    def finish(self) -> None:
        for scope, (documents, terms) in self.held.scopes.items():
            if scope in self.held.empty:
                self.run("DELETE FROM scopes WHERE scope = ?", scope)
            elif documents or terms:
                self.run(
                    "UPDATE scopes SET documents = documents + $2, terms = terms + $3"
                    " WHERE scope = $1",
                    *(scope, documents, terms),
                )


@lru_cache(maxsize=256)
def _numbered(statement: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)
