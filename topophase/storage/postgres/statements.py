"""Sends one scope's statements: to its own partition, and its inserts in few round trips."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count
from typing import Any

from ..columns import SCOPED_TABLES
from ..statements import Ends, Inserts, ScopeStatements
from .schema import BY_NUMBER
from .session import Session

_MOST_ROWS = 500  # For one table in one statement, which may have 65,535 values in all.
_MOST_PREPARED = 4  # Rows. A larger insert seldom has the same shape twice.
_TABLE = re.compile(rf"\b(FROM|INTO|UPDATE) ({'|'.join(SCOPED_TABLES)})\b")
# All that a write needs to know of its scope, in one round trip. Given `max`, a plan that was
# made while a table was small would read all the scope's rows.
_ENDS = f"""
    SELECT coalesce((SELECT key FROM records WHERE {BY_NUMBER} = $1 ORDER BY key DESC LIMIT 1), 0),
        coalesce(sequence, 0), at, posted,
        coalesce((SELECT queued FROM documents WHERE {BY_NUMBER} = $1 AND queued IS NOT NULL
            ORDER BY queued DESC LIMIT 1), 0)
    FROM scopes LEFT JOIN
        (SELECT sequence, at FROM audit WHERE scope = $1 ORDER BY sequence DESC LIMIT 1) AS last
    ON TRUE WHERE scope = $1
"""


class PostgresStatements(ScopeStatements):
    def __init__(self, session: Session, scope: str) -> None:
        super().__init__(scope)
        self._session = session
        self._partition = session.partition(scope)
        self._ends: Ends | None = None

    def first_ends(self) -> Ends:
        if self._ends is None:
            found = self.query(_ENDS)
            self._ends = Ends(*found[0]) if found else Ends()
        return self._ends

    def execute(self, statement: str, values: tuple[Any, ...]) -> list[Any]:
        return self._session.run(_routed(statement, self._partition), *values)

    def insert_all(self, inserts: Inserts) -> None:
        for part in _in_parts(inserts):
            shape = tuple(
                (_routed(statement, self._partition), len(rows), len(rows[0]))
                for statement, rows in part.items()
            )
            values = list(chain.from_iterable(chain.from_iterable(part.values())))
            if max(map(len, part.values())) <= _MOST_PREPARED:
                self._session.connection.run(_usual(shape), values)
            else:
                self._session.connection.run(_as_one(shape), values, may_prepare=False)

    def count_change(self) -> None:
        self._session.writes += 1


@lru_cache(maxsize=4096)
def _routed(statement: str, partition: int | None) -> str:
    """With the partition's own tables.

    The server could find them, but not from a scope in another collation, which is how a statement
    is held to its index. This way each has the plan that it has on whole tables.
    """
    return statement if partition is None else _TABLE.sub(rf"\1 \2_{partition} AS \2", statement)


def _in_parts(inserts: Inserts) -> Iterator[Inserts]:
    for start in range(0, max(map(len, inserts.values())), _MOST_ROWS):
        yield {
            statement: rows[start : start + _MOST_ROWS]
            for statement, rows in inserts.items()
            if len(rows) > start
        }


def _as_one(shape: tuple[tuple[str, int, int], ...]) -> str:
    """One statement that makes all these inserts. Each is given with its rows and columns."""
    numbers = count(1)

    def row(columns: int) -> str:
        return "(" + ",".join(f"${next(numbers)}" for _ in range(columns)) + ")"

    *others, last = (
        statement.format(",".join(row(columns) for _ in range(rows)))
        for statement, rows, columns in shape
    )
    named = ", ".join(f"part{n} AS ({statement})" for n, statement in enumerate(others))
    return f"WITH {named} {last}" if others else last


_usual = lru_cache(maxsize=1024)(_as_one)
